package aws

import (
	"context"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// sweepGroups reads each group once, unless it may skip it. Out of time, it saves its place and asks to be run again.
func (v *view) sweepGroups(ctx context.Context, use func([]group) error) error {
	inRegion, err := v.groups(ctx)
	if err != nil {
		v.markTargetsUnknown(err)
		return err
	}
	all := v.inScope(inRegion)
	if most := v.pass.MostGroups; most > 0 && len(all) > most {
		v.pass.Cover(engine.TheRest(), engine.NotLookedAt)
		v.pass.NoteUnread("the " + text.Count(len(all), "target group") + " of " + text.Place(engine.PlaceName(v.place)) + " were not read; --sweep reads them")
		return nil
	}
	point := v.ledger.BeginSweep(ledger.Backends, v.pass.Resume)
	if point.After != "" {
		v.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	} else {
		open, err := v.pass.OpenFindings(ctx)
		v.ledger.PlanSkips(&point, lists.Map(all, group.container), v.pass.Routine && err == nil, v.unplacedDeath())
		withFindings := lists.Set(open, func(f engine.OpenFinding) string { return f.Resource })
		for _, g := range lists.Where(all, func(g group) bool { return withFindings[g.arn] }) {
			point.SetQuiet(g.container(), false)
		}
	}
	var read []group
	var stopped error
	tried, finished := 0, true
	for n, g := range all {
		if g.arn <= point.After {
			continue
		}
		if v.ledger.MaySkip(point, g.container()) {
			v.pass.Cover(engine.Thing{Resource: g.arn}, engine.NotLookedAt)
			v.pass.Count("skippedTargetGroups", 1)
			continue
		}
		if tried == firstGroups && len(read) == 0 {
			_, stopped = v.targetsOf(ctx, point.After)
		}
		if stopped != nil || ctx.Err() != nil || v.outOfTime(tried) {
			finished = false
			break
		}
		v.pass.Progress("target groups read in "+v.region, n, len(all))
		tried, point.After = tried+1, g.arn
		if v.readOrReport(ctx, g, nil) {
			read = append(read, g)
			v.pass.Cover(engine.Thing{Resource: g.arn}, engine.Absent)
		} else {
			point.NoteUnread(g.container())
		}
	}
	if err := use(read); err != nil {
		return err
	}
	// Findings are stored after the ledger. If the run dies in between, no machine's record would lead the next sweep to these.
	offTheLedger := v.pass.ResourcesWithFindings()
	for _, g := range read {
		point.SetQuiet(g.container(), !offTheLedger[g.arn])
	}
	switch {
	case finished:
		existing := lists.Set(inRegion, group.id)
		v.ledger.FinishSweep(point, len(all), func(arn string) bool { return isGroup(arn) && !existing[arn] })
	case stopped != nil:
		return stopped
	default:
		*v.pass.ResumePoint() = point
		v.pass.Stop()
		v.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	}
	return nil
}

// unplacedDeath dates the terminated instances that the ledger never saw. They do not say which VPC they were in.
func (v *view) unplacedDeath() (latest time.Time) {
	for _, i := range v.everyInstance {
		if i.terminated() && v.ledger.Machine(i.id) == nil && i.started.After(latest) {
			latest = i.started
		}
	}
	return latest.Add(readLag)
}
