package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// A function has a deadline, so the rules of a pass take turns, each within a share of the time.
// A sweep's rule that runs out saves its place. After an event, what it has not come to is left to a follow-up.

const (
	// beforeAnyStop things are read in a turn however late it is, so that each run gets further than the last.
	beforeAnyStop = 25
	// staysFinished is how long a rule that has finished its part of a long sweep waits for the others.
	staysFinished = 20 * time.Minute
	// continuesWithin is how soon the rest of a sweep comes. A later run is the next sweep, in which every rule looks again.
	continuesWithin = 5 * time.Minute
	// followUpAfter keeps work that waits for a sweep out of the batch that carries the sweep on.
	followUpAfter = 30 * time.Second
)

// turn is the running rule's.
type turn struct {
	// until, unless zero, is when it should start no further read.
	until time.Time
	point ledger.ResumePoint
	// stopped says that it has left the rest of its sweep to a later run.
	stopped             bool
	leftSomeOut, failed bool
}

// shares divides the time from began to end among some who take turns. What one leaves goes to those after it.
type shares struct {
	began, end time.Time
	among      int
}

// endOf keeps a third of an equal share for each who is still to come. More would mostly go unused: few rules need long.
func (s shares) endOf(turn int, now time.Time) time.Time {
	if s.end.IsZero() {
		return s.end
	}
	least := max(s.end.Sub(s.began), 0) / time.Duration(3*s.among)
	end := s.end.Add(-least * time.Duration(s.among-turn-1))
	if late := now.Add(min(least, s.end.Sub(now))); late.After(end) {
		return late
	}
	return end
}

// ruleRun is a rule that a pass is to run.
type ruleRun struct {
	name string
	// pins says that it may keep dead machines' records.
	pins bool
	list func(context.Context) error
}

// takeTurns runs the rules in order. One that fails, or runs out of time, does not stop the others.
func (p *Pass) takeTurns(ctx context.Context, rules []ruleRun) {
	began := p.run.Clock.Now()
	sweep := p.Ledger.BeginSweep(ledger.AllRules, p.Sweep && p.Resume)
	resumed, finished := !sweep.Saved.IsZero(), map[string]time.Time{}
	p.resumed = resumed
	maps.Copy(finished, sweep.Finished)
	pending := lists.Where(rules, func(r ruleRun) bool {
		waits := began.Sub(finished[r.name]) < staysFinished && began.Sub(sweep.Saved) < continuesWithin
		p.mayLackPins = p.mayLackPins || waits && r.pins
		return !waits
	})
	var unfinished []string
	for i, rule := range pending {
		now := p.run.Clock.Now()
		p.rule, p.turn = rule.name, turn{until: shares{began, p.until, len(pending)}.endOf(i, now)}
		p.turn.point = p.Ledger.BeginSweep(ledger.KindOf(rule.name), p.Sweep && p.Resume)
		p.takeTurn(ctx, rule, shares{began, p.cutOff, len(pending)}.endOf(i, now), resumed && len(pending) == 1)
		p.mayLackPins = p.mayLackPins || rule.pins && p.turn.leftSomeOut
		switch {
		case !p.Sweep:
		case p.turn.stopped:
			p.Ledger.SuspendSweep(p.turn.point)
			if finished[rule.name].IsZero() {
				unfinished = append(unfinished, rule.name)
			}
		default:
			p.Ledger.EndSweep(p.turn.point)
			finished[rule.name] = p.run.Clock.Now()
			if p.turn.failed {
				// It holds up no sweep, but runs again: a rule after it may need to know what cannot be read.
				finished[rule.name] = began.Add(-staysFinished)
			}
		}
	}
	if resumed {
		p.leaveEventsToFollowUp()
	}
	p.rule, sweep.Finished, p.suspended = everyRule, finished, len(unfinished) > 0
	if p.suspended {
		p.Ledger.SuspendSweep(sweep)
		p.Again(p.run.place.Home())
		p.NoteUnread("the sweep of " + text.Place(p.run.name) +
			" stopped before its end, and has saved its place in " + text.List(unfinished))
	} else if p.Sweep {
		p.Ledger.EndSweep(sweep)
	}
}

// takeTurn ends the rule's reads at cutOff, unless that is zero. alone says that no later run could give it more time.
func (p *Pass) takeTurn(parent context.Context, rule ruleRun, cutOff time.Time, alone bool) {
	ctx, cancel := p.run.within(parent, cutOff)
	defer cancel()
	before := p.turn.point
	err := rule.list(ctx)
	cut := p.Sweep && err != nil && ctx.Err() != nil && (!cutOff.IsZero() || parent.Err() != nil)
	switch stuck := before.After == p.turn.point.After && before.Within == p.turn.point.Within; {
	case cut && stuck && alone && !errors.Is(parent.Err(), context.Canceled):
		p.Fail(fmt.Errorf("%s cannot finish in a function's time; the command line has no such limit: %w", rule.name, err))
	case cut:
		p.Stop()
		p.Cover(TheRest(), NotLookedAt)
	case err != nil:
		p.Fail(err)
	}
	if _, said := p.covered[p.ID(TheRest())]; !said && !p.sharedReadFailed {
		p.Cover(TheRest(), Absent)
	}
}

// leaveEventsToFollowUp is for those that came in one batch with a sweep's later part, which leaves out what the earlier has read.
func (p *Pass) leaveEventsToFollowUp() {
	for _, signal := range p.Signals {
		p.Again(signal)
	}
	for _, r := range p.Refs {
		p.rule = r.Rule
		if p.coverage(RefID(r), r.Rule, r.Resource, true) == NotLookedAt {
			p.postpone(Thing{Resource: r.Resource, Name: p.ShortName(r.Resource), Item: r.Item, Owner: r.Owner}, followUpAfter)
		}
	}
}

// OutOfTime reports whether the running rule, having read so many things, should leave the rest to a later run. A recheck never does.
func (p *Pass) OutOfTime(read int) bool {
	return read >= beforeAnyStop && !p.turn.until.IsZero() && p.run.Clock.Now().After(p.turn.until)
}

// HasTimeFor reports whether so long a read fits the running rule's share or, in a recheck, leaves time for the write.
func (p *Pass) HasTimeFor(read time.Duration) bool {
	until := p.turn.until
	if deadline := p.run.request.Deadline; p.Recheck && !deadline.IsZero() {
		until = deadline.Add(-quietBeforeDeadline)
	}
	return until.IsZero() || p.run.Clock.Now().Add(read).Before(until)
}

// ResumePoint is how far the running rule's sweep has come. Stop has the engine save it, and ask for the rest to be run.
func (p *Pass) ResumePoint() *ledger.ResumePoint { return &p.turn.point }

// Stop ends the running rule's part in a sweep for this run.
func (p *Pass) Stop() { p.turn.stopped, p.turn.leftSomeOut = true, true }

// Postpone leaves a thing that an event led to, and that the run has no time for, to a follow-up.
func (p *Pass) Postpone(t Thing) { p.postpone(t, 0) }

func (p *Pass) postpone(t Thing, wait time.Duration) {
	f := p.newFinding(t).as(Waiting, "the run had no time left to read "+t.Name, judge.LaterRun)
	f.Due, f.postponed = p.run.Clock.Now().Add(wait), true
	p.add(f)
}

// EachPage reads a sweep's list whose pages are judged apart, from where an earlier run stopped. read returns the next page's token.
func (p *Pass) EachPage(ctx context.Context, read func(token string) (next string, err error)) error {
	point := p.ResumePoint()
	if point.After != "" {
		p.Cover(TheRest(), NotLookedAt)
	}
	for pages := 1; ; pages++ {
		next, err := read(point.After)
		switch {
		case err != nil && pages == 1 && point.After != "" && ctx.Err() == nil:
			point.After = "" // the saved token may have expired
		case err != nil || next == "":
			return err
		default:
			if point.After = next; p.OutOfTime(pages) {
				p.Stop()
				p.Cover(TheRest(), NotLookedAt)
				return nil
			}
		}
	}
}

// readInTime makes the reads that cost a call for each thing. read reports whether it could finish them.
func (p *Pass) readInTime(things []Thing, read func(i int) bool) {
	position := func(i int) string { return things[i].Resource + " " + things[i].Item }
	order := make([]int, len(things))
	for i := range order {
		order[i] = i
	}
	if len(things) == 0 {
		return
	}
	point, done, late := p.ResumePoint(), 0, false
	resumedAfter := point.After
	if p.Sweep && (!p.turn.until.IsZero() || resumedAfter != "") {
		slices.SortFunc(order, func(a, b int) int {
			return cmp.Or(cmp.Compare(things[a].Resource, things[b].Resource), cmp.Compare(things[a].Item, things[b].Item))
		})
	}
	for _, i := range order {
		if resumedAfter != "" && position(i) <= resumedAfter {
			p.Cover(things[i], NotLookedAt)
			continue
		}
		switch late = late || p.OutOfTime(done) || !read(i); {
		case !late:
			done, point.After = done+1, position(i)
		case p.Sweep:
			p.Stop()
			p.Cover(things[i], NotLookedAt)
		default:
			p.Postpone(things[i])
		}
	}
}
