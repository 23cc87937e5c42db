package engine

import (
	"context"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// An entry is a target, a pool entry, a gateway backend or a DNS value. This file keeps the ledger's notes on them in step with the writes.

// AddRequest completes the facts about an entry with what the run was asked to do with it.
func (p *Pass) AddRequest(facts *judge.Address, t Thing) {
	facts.OnRequest = p.IsRequested(t.Resource, t.Item)
	facts.HistoryUnread = p.run.request.history == nil
	facts.RemoveUnattributed = p.Config.Unattributed == config.Remove
	facts.Commands.Remove = p.Command("remove", p.ID(t))
}

// IsRequested reports whether a person has asked for this very entry to be removed.
func (p *Pass) IsRequested(resource, item string) bool {
	return p.run.request.onRequest && p.Asked(resource, item)
}

func ofEntry(e journal.Entry) bool { return catalog.Find(e.Rule).OfEntries && e.Address.IP.IsValid() }

func putBack(removal journal.Entry) ledger.PutBack {
	return ledger.PutBack{Container: removal.Resource, Item: removal.Item, MadeFor: removal.OwnerSlot()}
}

// notePutBack tells the ledger of the entries that the run has found on a free address again, after their removal.
func (p *placeRun) notePutBack(ctx context.Context, records *ledger.Ledger, findings []*Finding) error {
	back := lists.Pick(findings, func(f *Finding) (ledger.PutBack, bool) {
		last := p.lastRemovals[f.ID]
		return putBack(last), last.Made() && ofEntry(last) && !p.newDeath(f, last)
	})
	if len(back) == 0 {
		return nil
	}
	return records.NotePutBack(ctx, back...)
}

// forgetEntries drops the ledger's notes on the entries that these writes have removed.
func (e *Engine) forgetEntries(ctx context.Context, removals []journal.Entry) error {
	for _, same := range lists.GroupBy(lists.Where(removals, ofEntry), entryResource) {
		items := lists.Map(same, func(removal journal.Entry) string { return removal.Item })
		err := ledger.Open(e.Store, same[0].Place, nil, e.Clock).NoteRemoved(ctx, same[0].Resource, items, same[0].WrittenBy())
		if err != nil {
			return err
		}
	}
	return nil
}
