package entries

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// givesUpAfter is how many containers a sweep tries when every one of them fails.
const givesUpAfter = 25

// sweep reads the containers in order, from where an earlier run stopped. Out of time, it has the engine save its place.
func (l *lister[C, E, Facts]) sweep(ctx context.Context) error {
	listed, unlisted := l.All(ctx)
	if unlisted != nil && len(listed) == 0 {
		l.markUnknown(unlisted, ctx.Err() == nil)
		return unlisted
	}
	all, point := l.inScope(listed), l.pass.ResumePoint()
	slices.SortFunc(all, func(a, b *Container[C]) int { return strings.Compare(a.id(), b.id()) })
	if most := l.pass.MaxGroups; l.OneByOne != nil && most > 0 && len(all) > most {
		l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
		l.pass.NoteUnread("the " + text.Count(len(all), l.OneByOne.Noun) + " of " + l.pass.Place() + " were not read; --sweep reads them")
		return nil
	}
	l.useEarlierRuns(ctx, all)
	finished, err := l.readInOrder(ctx, all)
	switch {
	case err != nil:
		return err
	case !finished:
		l.pass.Stop()
		for _, c := range lists.Where(all, func(c *Container[C]) bool { return c.id() > point.After }) {
			l.leaveOut(c)
		}
	case l.LeavesSomeOut:
		l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	case !l.lacksMachines:
		exists := lists.Set(listed, func(c Container[C]) string { return c.id() })
		l.ledger.FinishSweep(*point, len(all), func(container string) bool {
			id, ours := l.ListedAs(container)
			return ours && !exists[id] && unlisted == nil
		})
	}
	return unlisted
}

// leaveOut keeps open what earlier runs have found in a container. The records of a zone that is not read cannot be named.
func (l *lister[C, E, Facts]) leaveOut(c *Container[C]) {
	if l.Within != nil {
		l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	} else {
		l.pass.Cover(c.thing(""), engine.NotLookedAt)
	}
}

// useEarlierRuns decides what a scheduled sweep need not read again. If their findings cannot be read, that is nothing.
func (l *lister[C, E, Facts]) useEarlierRuns(ctx context.Context, all []*Container[C]) {
	point := l.pass.ResumePoint()
	plansSkips := l.OneByOne != nil && point.After == ""
	mayReuse := l.pass.ReuseEarlierReads && !l.lacksMachines && (plansSkips || l.Reuse != nil)
	var open []engine.OpenFinding
	if mayReuse {
		var err error
		if open, err = l.pass.OpenFindings(ctx); err != nil {
			mayReuse = false
			l.pass.Note("everything is read again, since it is not known what earlier runs have found: " + err.Error())
		}
	}
	if plansSkips {
		l.ledger.PlanSkips(point, lists.Map(all, l.inLedger), mayReuse, l.OneByOne.UnplacedDeath())
		withFindings := lists.Set(open, func(f engine.OpenFinding) string { return f.Resource })
		for _, c := range lists.Where(all, func(c *Container[C]) bool { return withFindings[c.Resource] }) {
			point.SetQuiet(l.inLedger(c), false)
		}
	}
	// Thousands of entries can stand for weeks where the rule only reports, and asking about each costs a call or two.
	if l.Reuse != nil {
		proven := lists.Where(open, func(f engine.OpenFinding) bool {
			return f.Outcome == engine.WouldRemove || f.Outcome == engine.Blocked || f.Unattributed
		})
		l.proven = lists.ToMap(proven, func(f engine.OpenFinding) (string, engine.OpenFinding) { return f.ID, f })
		l.Reuse(lists.Set(proven, func(f engine.OpenFinding) string { return f.Owner }))
	}
}

// progress is what a sweep has read in this run, and not yet judged.
type progress[C, E any] struct {
	read []contents[C, E]
	// last is the ID of the last container that was tried.
	last string
	// tried and failed count containers, and judged entries.
	tried, failed, judged int
}

// readInOrder reports whether it came to the end. Where one call tells of many addresses, it judges once, after all its reads.
func (l *lister[C, E, Facts]) readInOrder(ctx context.Context, all []*Container[C]) (finished bool, err error) {
	point := l.pass.ResumePoint()
	p, resumedAfter := &progress[C, E]{last: point.After}, point.After
	finished = true
	for n, c := range all {
		if c.id() <= resumedAfter {
			l.leaveOut(c)
			continue
		}
		if l.OneByOne != nil && l.ledger.MaySkip(*point, l.inLedger(c)) {
			l.leaveOut(c)
			l.pass.Count(l.OneByOne.SkippedAs, 1)
			continue
		}
		if finished = ctx.Err() == nil && !l.pass.OutOfTime(p.tried+p.judged); !finished {
			break
		}
		if l.OneByOne != nil {
			l.pass.Progress(l.OneByOne.Noun+"s read in "+l.pass.Place(), n, len(all))
		}
		read, err := l.read(ctx, c)
		if finished = err == nil || ctx.Err() == nil; !finished {
			break
		}
		if p.tried, p.last = p.tried+1, c.id(); err != nil {
			l.pass.Unknown(c.thing(""), err)
			l.leaveOut(c)
			point.NoteUnread(l.inLedger(c))
			if p.failed++; l.OneByOne != nil && p.failed == givesUpAfter && p.tried == p.failed && n < len(all)-1 {
				return false, err
			}
			continue
		}
		if p.read = append(p.read, read...); l.network.CallsForEach() {
			if finished, err = l.judgeRead(ctx, p); err != nil || !finished {
				return false, err
			}
		}
	}
	judged, err := l.judgeRead(ctx, p)
	return finished && judged, err
}

// judgeRead moves the sweep's place on past what it has judged, and reports whether that is all that was read.
func (l *lister[C, E, Facts]) judgeRead(ctx context.Context, p *progress[C, E]) (whole bool, err error) {
	point := l.pass.ResumePoint()
	suspects, err := l.suspects(ctx, p.read)
	if err != nil {
		return false, err
	}
	position := func(f *Found[C, E]) string { return f.Container.id() + " " + f.Item }
	var left []*Found[C, E]
	for _, f := range suspects {
		if l.network.CallsForEach() && strings.HasPrefix(point.Within, p.last) && position(f) <= point.Within {
			l.pass.Cover(f.Thing, engine.NotLookedAt)
		} else {
			left = append(left, f)
		}
	}
	if l.network.CallsForEach() {
		slices.SortStableFunc(left, func(a, b *Found[C, E]) int { return strings.Compare(position(a), position(b)) })
	}
	positions := lists.Map(left, position) // a rule may give a finding another item
	done := l.judge(ctx, left, p.tried+p.judged)
	if p.judged += done; done < len(left) {
		if done > 0 && l.network.CallsForEach() {
			point.Within = positions[done-1]
		}
		return false, nil
	}
	// Findings are stored after the ledger. If the run dies in between, the mark still leads the next sweep to them.
	for _, c := range p.read {
		l.pass.Cover(c.thing(""), engine.Absent)
		point.SetQuiet(l.inLedger(c.Container), !l.pass.FoundIn(c.Resource) && !l.unsettled[c.Resource])
	}
	if p.read = nil; p.last != point.After {
		point.After, point.Within = p.last, ""
	}
	return true, nil
}
