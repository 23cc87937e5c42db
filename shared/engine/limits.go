package engine

import (
	"context"
	"maps"
	"slices"

	"cloudjanitor/shared/internal/lists"
)

// applyRunLimits applies the guards that judge the run as a whole: the pause, and each budget, all or nothing.
// What a place's own budget refuses takes nothing from the others.
func (e *Engine) applyRunLimits(ctx context.Context, places []*placeRun) {
	isDue := func(f *Finding) bool { return f.Outcome == due }
	if ctx.Err() != nil {
		return
	}
	busy := lists.Where(places, func(p *placeRun) bool { return len(p.where(isDue)) > 0 })
	inParallel(busy, func(p *placeRun) {
		for _, ofAccount := range lists.GroupBy(p.where(isDue), (*Finding).HomeAccount) {
			p.heldByPause(ctx, ofAccount)
		}
	})
	homes := byHomePlace(busy, isDue)
	for _, terminations := range []bool{false, true} {
		toPay := func(f *Finding) bool {
			return f.Outcome == due && f.Proof.terminates == terminations && !f.Proof.isSecondStep()
		}
		apply := func(b budget, places []*placeRun) {
			toPay := func(f *Finding) bool { return toPay(f) && (b.place == "" || f.homePlace() == b.place) }
			if err := b.applyBudget(ctx, places, toPay); err != nil {
				places[0].unknown(gather(places, toPay), err)
			}
		}
		for _, home := range slices.Sorted(maps.Keys(homes)) {
			if own, has := e.ownBudget(home, terminations); has {
				apply(own, homes[home])
			}
		}
		apply(e.budget(terminations), places)
	}
}

// byHomePlace gives, for each place that has the resource of a wanted finding, the runs with such findings.
func byHomePlace(places []*placeRun, wanted func(*Finding) bool) map[string][]*placeRun {
	homes := map[string][]*placeRun{}
	for _, p := range places {
		for _, home := range lists.Distinct(lists.Map(p.where(wanted), (*Finding).homePlace)) {
			homes[home] = append(homes[home], p)
		}
	}
	return homes
}

func gather(places []*placeRun, wanted func(*Finding) bool) []*Finding {
	return lists.FlatMap(places, func(p *placeRun) []*Finding { return p.where(wanted) })
}

// applyBudget blocks all of the findings that would have to be paid for, unless they all fit.
func (b budget) applyBudget(ctx context.Context, places []*placeRun, toPay func(*Finding) bool) error {
	if len(gather(places, toPay)) == 0 {
		return nil
	}
	left, err := b.read(ctx)
	if err != nil {
		return err
	}
	if len(gather(places, toPay)) > left {
		// Dead targets that only share a group with an event's own must not block it. Their own events, or a sweep, deal with them.
		for _, p := range places {
			for _, f := range p.where(func(f *Finding) bool { return toPay(f) && f.incidental }) {
				p.drop(f)
			}
		}
	}
	if len(gather(places, toPay)) > left {
		// What fails its recheck, has been removed by another run or would be refused must not count against the rest.
		inParallel(places, func(p *placeRun) {
			p.completeProofs(ctx, toPay)
			_, err := p.loadLastRemovals(ctx, p.where(toPay))
			if err == nil {
				err = p.setAsideRefused(ctx, p.where(toPay))
			}
			if err != nil {
				p.unknown(p.where(toPay), err)
			}
		})
	}
	findings := gather(places, toPay)
	if len(findings) > left {
		b.block(findings, "the run needs", len(findings), left)
		if err := b.addToBacklog(ctx, findings); err != nil {
			places[0].fail(err)
		}
		return nil
	}
	return b.holdBacklog(ctx, places, findings, left)
}
