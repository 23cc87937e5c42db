package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// The backlog is the findings of runs that the budget refused as a whole. So many at once may be the sign of a wrong proof,
// and a person should look. Without this memory, events would let them through one at a time.
//
// An entry lapses when no run has been refused it for this long, as when its place has left the scope.
const backlogLife = 7 * 24 * time.Hour

type backlogEntry struct {
	graceTimer
	Place      string `json:"place"`
	Terminates bool   `json:"terminates,omitempty"`
	// Account is as in Finding.
	Account string `json:"account,omitempty"`
}

// mayEnforce counts an entry whose unit this place cannot tell.
func (p *placeRun) mayEnforce(e backlogEntry) bool {
	enforced, unknown := p.ofCloud.units.enforce(&p.Config, e.Rule, cmp.Or(e.Account, AccountOf(e.Place)))
	return enforced || unknown != ""
}

func (f *Finding) backlogName() string { return f.Place + " " + f.ID }

// inBacklog returns the entries that there are for these findings, by finding ID.
func (b budget) inBacklog(ctx context.Context, findings []*Finding) (map[string]backlogEntry, error) {
	stored, err := b.storedBacklog().Get(ctx, lists.Map(findings, (*Finding).backlogName)...)
	entries := map[string]backlogEntry{}
	for _, f := range findings {
		if entry, found := stored[f.backlogName()]; found && entry.Owner == f.Owner {
			entries[f.ID] = entry
		}
	}
	return entries, err
}

func (b budget) addToBacklog(ctx context.Context, findings []*Finding) error {
	known, err := b.inBacklog(ctx, findings)
	if err != nil {
		return err
	}
	now := b.Clock.Now()
	var batch record.Batch
	for _, f := range findings {
		if now.Sub(known[f.ID].Renewed) > backlogLife/2 {
			b.storedBacklog().Add(&batch, f.backlogName(),
				backlogEntry{newGraceTimer(*f, now), f.Place, b.terminations, f.Account}, now.Add(backlogLife))
		}
	}
	return batch.Put(ctx)
}

// holdBacklog blocks the findings of a run that fits the budget if they belong to a backlog that does not.
// Those that a person chose, with --only or in a plan, may go.
func (b budget) holdBacklog(ctx context.Context, places []*placeRun, findings []*Finding, left int) error {
	known, err := b.inBacklog(ctx, findings)
	if err != nil || len(known) == 0 {
		return err
	}
	members := lists.Where(findings, func(f *Finding) bool { return known[f.ID].ID != "" })
	if request := places[0].request; len(request.Only) == 0 && request.planned == nil {
		others, err := b.restOfBacklog(ctx, places)
		if err != nil {
			return err
		}
		if needed := len(findings) + others; needed > left {
			b.block(members, "it is part of a backlog that needs", needed, left)
			return b.addToBacklog(ctx, members)
		}
	}
	return b.storedBacklog().Delete(ctx, lists.Map(members, (*Finding).backlogName)...)
}

// restOfBacklog counts the entries that may still be written, and that this run has not judged.
func (b budget) restOfBacklog(ctx context.Context, places []*placeRun) (int, error) {
	all, err := b.storedBacklog().All(ctx)
	judged := lists.Set(gather(places, func(f *Finding) bool { return f.Outcome != Unknown && f.Outcome != Waiting }), findingID)
	return len(slices.DeleteFunc(all, func(e backlogEntry) bool {
		return judged[e.ID] || e.Terminates != b.terminations || !places[0].mayEnforce(e) || places[0].ignores(e.ID)
	})), err
}

// pruneBacklogs drops the place's entries that a sweep no longer finds.
func (p *placeRun) pruneBacklogs(ctx context.Context, pass *Pass) error {
	// Removals and terminations share a backlog.
	for _, sharing := range lists.GroupBy(p.everyBudget(p.name), func(b budget) string { return b.place }) {
		backlog := sharing[0].storedBacklog()
		entries, err := backlog.Under(ctx, p.name+" ")
		if err != nil {
			return err
		}
		lapsed := lists.Pick(entries, func(e backlogEntry) (string, bool) { return p.name + " " + e.ID, p.refutes(pass, e.graceTimer) })
		if err := backlog.Delete(ctx, lapsed...); err != nil {
			return err
		}
	}
	return nil
}
