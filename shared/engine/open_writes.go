package engine

import (
	"context"
	"fmt"
	"slices"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// reconcileOpenWrites finds out what became of the writes that have no final result. It returns an error only if they
// cannot be listed: the once guard would then not know of them.
func (p *placeRun) reconcileOpenWrites(ctx context.Context) error {
	open, err := p.journal().Open(ctx, p.name)
	if err != nil {
		p.fail(err)
		return err
	}
	// What is out of scope would read as gone.
	open = slices.DeleteFunc(open, func(e journal.Entry) bool { return !p.place.InScope(e.Change) })
	for _, entries := range lists.GroupBy(open, entryResource) {
		if err := p.reconcileResource(ctx, entries); err != nil {
			p.notes = append(p.notes, "the result of an earlier write to "+entries[0].Name+" is still not known: "+message(err))
		}
	}
	return nil
}

func entryID(e journal.Entry) string       { return e.ID }
func entryResource(e journal.Entry) string { return resourceID(e.Rule, e.Resource) }

func (p *placeRun) reconcileResource(ctx context.Context, entries []journal.Entry) (err error) {
	remedy, known := p.place.Remedy(entries[0].Rule)
	if !known {
		return fmt.Errorf("this janitor has no rule %q", entries[0].Rule)
	}
	var read journal.LaterRead
	// Read first: a lease that is gone by now was given back after its write had been made and recorded.
	if read.LeasedUntil, err = p.readLeases(ctx, entries[0].Rule, entries[0].Resource); err != nil {
		return err
	}
	if read.Present, err = remedy.present(ctx, journal.Changes(entries)); err != nil {
		return err
	}
	if read.LastRemoval, err = p.journal().LastRemovals(ctx, lists.Map(entries, entryID)); err != nil {
		return err
	}
	read.Now = p.Clock.Now()
	results, outdated := journal.Reconcile(entries, read)
	if err := p.recordResults(ctx, results); err != nil {
		return err
	}
	return p.journal().Close(ctx, p.name, outdated)
}
