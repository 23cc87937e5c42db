package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// Several places can meet one thing: a DNS value whose address lies in a network that they share, or in ranges that overlap.
// Only one of them has its machine on record, and the others must not report that no machine is known.

// explanation says which place has the machine of such a thing.
type explanation struct {
	Place string `json:"place"`
	// Alive says that the machine lives. Otherwise the place has an open finding about the thing, or had one.
	Alive bool `json:"alive,omitempty"`
}

// Explains tells the other places that a live machine of this one accounts for a thing.
func (p *Pass) Explains(ctx context.Context, t Thing) error {
	const untilNextSweep = 3 * time.Hour
	return p.run.storedExplanations().Put(ctx, p.ID(t), explanation{p.run.name, true}, p.run.Clock.Now().Add(untilNextSweep))
}

// noteExplained goes with the record of an open finding.
func (p *placeRun) noteExplained(batch *record.Batch, f *Finding, until time.Time) {
	if f.metElsewhere && f.Owner != "" {
		p.storedExplanations().Add(batch, f.ID, explanation{Place: p.name}, until)
	}
}

// keepOneOfEach leaves each such finding with the place that knows most about it.
func keepOneOfEach(ctx context.Context, places []*placeRun) {
	type found struct {
		*Finding
		in *placeRun
	}
	knowledge := func(f found) int {
		switch {
		case f.Proof != nil:
			return 2
		case f.Owner != "":
			return 1
		}
		return 0
	}
	best := map[string]found{}
	for _, p := range places {
		for _, f := range p.where(func(f *Finding) bool { return f.metElsewhere }) {
			switch earlier, met := best[f.ID]; {
			case !met:
			case knowledge(earlier) >= knowledge(found{f, p}):
				p.drop(f)
				continue
			default:
				earlier.in.drop(earlier.Finding)
			}
			best[f.ID] = found{f, p}
		}
	}
	inParallel(places, func(p *placeRun) {
		if err := p.dropExplainedElsewhere(ctx); err != nil {
			p.notes = append(p.notes, "a finding may be shown for two accounts: "+message(err))
		}
	})
}

// dropExplainedElsewhere goes by what other runs have stored. A run that leaves accounts out would then not show the thing at all.
func (p *placeRun) dropExplainedElsewhere(ctx context.Context) error {
	reports := p.where(func(f *Finding) bool { return f.metElsewhere && f.Proof == nil && f.Outcome == Reported })
	if len(reports) == 0 || !p.work.Sweep {
		return nil
	}
	explained, err := p.storedExplanations().Get(ctx, lists.Map(reports, findingID)...)
	if err != nil {
		return err
	}
	for _, same := range lists.GroupBy(reports, func(f *Finding) explanation { return explained[f.ID] }) {
		by := explained[same[0].ID]
		if by.Place == "" || by.Place == p.name || !by.Alive && (p.Narrowed || len(p.Accounts) > 0) {
			continue
		}
		open, err := p.storedFindings(by.Place).Get(ctx, lists.Map(same, findingID)...)
		if err != nil {
			return err
		}
		for _, f := range lists.Where(same, func(f *Finding) bool { return by.Alive || open[f.ID].OwnerID != "" }) {
			p.drop(f)
		}
	}
	return nil
}
