package engine

import (
	"context"
	"slices"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

// Proven is a change that a recheck has just proven, with every read and its tags, and that the guards have let through.
// Nothing else makes one, and a write takes nothing else.
type Proven struct{ finding *Finding }

// Changes returns what a write is to do.
func Changes(batch []Proven) []journal.Change {
	return lists.Map(batch, func(p Proven) journal.Change { return p.finding.Proof.Change })
}

func findingsOf(batch []Proven) []*Finding {
	return lists.Map(batch, func(p Proven) *Finding { return p.finding })
}

// recheck runs the rule again for these findings, on fresh reads, and replaces them with what it finds now. It returns those that are due.
func (p *placeRun) recheck(ctx context.Context, findings []*Finding) []Proven {
	pass := p.runRules(ctx, Work{Recheck: true, MaxGroups: p.work.MaxGroups, Refs: lists.Map(findings, (*Finding).Ref)})
	var still []*Finding
	for _, f := range findings {
		now, found := pass.finding(f.ID)
		whole, unread := pass.finding(f.resourceID())
		switch {
		case found && (now.Outcome != Unknown || ctx.Err() == nil):
			now.Subjects = append(now.Subjects, f.Subjects...)
			// A recheck loads less of the ledger than the pass before it.
			if now.Proof != nil && f.Proof != nil && now.Owner == f.Owner && f.Proof.OwnerLastAliveAt.After(now.Proof.OwnerLastAliveAt) {
				now.Proof.OwnerLastAliveAt, now.Proof.AliveWasStranger = f.Proof.OwnerLastAliveAt, f.Proof.AliveWasStranger
			}
			*f = now
			still = append(still, f)
		case ctx.Err() != nil:
			p.outOfTime(ctx, []*Finding{f})
		case unread && whole.Outcome == Unknown:
			*f = f.as(Unknown, whole.Reason, whole.Advice)
		case pass.coverage(f.ID, f.Rule, f.Resource, true) == NotLookedAt:
			*f = f.as(Unknown, f.ruleReason+"; it could not be read again just before the write", "See the errors, and run again.")
		default:
			p.drop(f)
		}
	}
	p.applyGuards(ctx, pass, still, nil)
	return lists.Pick(still, func(f *Finding) (Proven, bool) { return Proven{f}, f.Outcome == due && !f.Proof.NeedsRecheck })
}

// recheckParts splits a rule's findings, so that a function can stop between two rechecks and keep what it has done.
func (p *placeRun) recheckParts(findings []*Finding) [][]*Finding {
	remedy, _ := p.place.Remedy(findings[0].Rule)
	if remedy.ChangesPerRecheck == 0 || p.request.Deadline.IsZero() {
		return [][]*Finding{findings}
	}
	return slices.Collect(slices.Chunk(findings, remedy.ChangesPerRecheck))
}

func (f *Finding) lacksReads() bool {
	return f.Proof != nil && f.Proof.NeedsRecheck && !f.Proof.Unchanged && f.Outcome != Unknown
}

// completeProofs rechecks the wanted findings whose proof lacks reads, so that none is shown as proven on less than a write would need.
// It returns those that it had no time for.
func (p *placeRun) completeProofs(ctx context.Context, wanted func(*Finding) bool) (late []*Finding) {
	partial := p.where(func(f *Finding) bool { return f.lacksReads() && wanted(f) })
	for _, ofRule := range lists.GroupBy(partial, func(f *Finding) string { return f.Rule }) {
		parts := p.recheckParts(ofRule)
		for _, part := range parts {
			if len(parts) > 1 && p.request.Deadline.Sub(p.Clock.Now()) < 2*quietBeforeDeadline {
				late = append(late, part...)
			} else {
				p.completePart(ctx, part)
			}
		}
	}
	return late
}

func (p *placeRun) completePart(ctx context.Context, findings []*Finding) {
	before := lists.Map(findings, func(f *Finding) Finding { return *f })
	p.recheck(ctx, findings)
	for i, f := range findings {
		// The pause and the budget were judged on the whole run, and their outcome stands.
		if held := before[i]; f.Outcome == due && held.Outcome != due {
			f.Outcome = held.Outcome
			f.Reason = held.Reason
			f.Advice = held.Advice
			f.overBudget = held.overBudget
		}
	}
}

// completeReport leaves waiting, for a follow-up, what would otherwise be shown on too few reads.
func (p *placeRun) completeReport(ctx context.Context) {
	shown := func(f *Finding) bool { return f.Outcome != Waiting || p.request.reviewing && f.onlySettles() }
	for _, f := range p.completeProofs(ctx, shown) {
		f.conclude(Waiting, "the run had no time left to finish its proof", judge.LaterRun)
		f.Due = p.Clock.Now()
	}
}
