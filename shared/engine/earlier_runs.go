package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// FirstSteps reads which of these things have had a first step, by their item.
func (p *Pass) FirstSteps(ctx context.Context, things []Thing) (map[string]*journal.Entry, error) {
	last, err := p.run.journal().LastRemovals(ctx, lists.Map(things, p.ID))
	steps := map[string]*journal.Entry{}
	for _, e := range last {
		if e.Made() && !e.NextStep.IsZero() {
			steps[e.Item] = &e
		}
	}
	return steps, err
}

// OpenFindings returns what earlier runs have left open of the running rule.
func (p *Pass) OpenFindings(ctx context.Context) ([]OpenFinding, error) {
	all, err := p.run.OpenFindings(ctx, p.run.name)
	return lists.Where(all, func(f OpenFinding) bool { return f.Rule == p.rule }), err
}

// NotJustRemoved leaves out the things that another run has removed for the same owner in the last few minutes.
func (p *Pass) NotJustRemoved(ctx context.Context, things []Thing) ([]Thing, error) {
	const recent = 15 * time.Minute
	last, err := p.run.journal().LastRemovals(ctx, lists.Map(things, p.ID))
	return lists.Where(things, func(t Thing) bool {
		e := last[p.ID(t)]
		return e.Result != journal.Done || e.Owner != t.Owner || !e.PutBack.IsZero() || p.run.Clock.Now().Sub(e.Time) > recent
	}), err
}
