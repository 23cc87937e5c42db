package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// reportReuse adds a finding for each removal whose address a live machine may need, unless it has been put back.
func (p *placeRun) reportReuse(ctx context.Context, records *ledger.Ledger, list []*watched) {
	var suspects []journal.Entry
	findings := map[string]Finding{}
	for _, w := range list {
		m := records.LastToHave(w.Address)
		if w.Taken == nil && (m == nil || !m.Alive()) {
			continue
		}
		earlier, err := p.journal().LastRemovals(ctx, w.Earlier)
		if err != nil {
			p.fail(err)
		}
		removals := slices.Clone(w.Removals)
		for _, id := range w.Earlier {
			if e := earlier[id]; e.Address == w.Address {
				removals = append(removals, e)
			}
		}
		for _, e := range removals {
			switch {
			case p.findings[e.ID] != nil || p.Clock.Now().Sub(e.Time) > watchLife:
				continue
			case m != nil && m.Alive() && HolderOf(m).replaces(e):
				findings[e.ID] = p.reuseAfterRemoval(e, HolderOf(m), false)
			case m != nil && m.Alive() && tookByPrefix(m, w):
				findings[e.ID] = p.reuseAfterRemoval(e, HolderOf(m), true)
			case w.Taken != nil && (records.Machine(w.Taken.ID) == nil || records.Machine(w.Taken.ID).DiedAt.IsZero()):
				findings[e.ID] = p.reuseAfterRemoval(e, *w.Taken, true)
			default:
				continue
			}
			suspects = append(suspects, e)
		}
	}
	for _, entries := range lists.GroupBy(suspects, entryResource) {
		remedy, known := p.place.Remedy(entries[0].Rule)
		if !known {
			continue
		}
		present, err := remedy.present(ctx, journal.Changes(entries))
		if err != nil {
			p.fail(err)
			continue
		}
		for _, e := range entries {
			if !present[e.ID] {
				p.keep(findings[e.ID])
			}
		}
	}
}

// tookByPrefix reports whether a machine launched before the write has the address in a delegated prefix, which no last look can see.
func tookByPrefix(m *ledger.Machine, w *watched) bool {
	const recheckToWrite = 10 * time.Minute
	h, _ := m.Holding(w.Address)
	return !h.Prefix.IsSingleIP() && !m.BornAt.After(w.writtenBy()) && w.last().Time.Sub(m.BornAt) < recheckToWrite
}

// reuseAfterRemoval is the finding for a removal whose address now has a holder that may need it.
func (p *placeRun) reuseAfterRemoval(e journal.Entry, holder Holder, raced bool) Finding {
	undo := []string{"undo", e.ID}
	if !holder.replaces(e) {
		undo = append(undo, "--force")
	}
	reason := fmt.Sprintf("the janitor removed it at %s, and a replacement, %s, now holds %s", text.Time(e.Time),
		holder.Label(), e.Address.IP)
	if raced {
		reason = fmt.Sprintf("the janitor removed it at %s, just as %s took %s", text.Time(e.Time), holder.Label(), e.Address.IP)
	}
	f := Finding{
		ID: e.ID, Rule: e.Rule, Resource: e.Resource, Item: e.Item, Name: e.Name, Place: e.Place, Account: e.Account,
		Owner:  holder.ID,
		Action: e.Action, Reversible: new(true),
	}
	f.Evidence = []string{
		e.Address.IP.String() + " was free at the last read before the write", holder.Label() + " held it at a read after the write",
	}
	return f.as(Reported, reason, "If that machine should be there, run "+p.Command(undo...)+".")
}
