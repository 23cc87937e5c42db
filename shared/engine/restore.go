package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cloudjanitor/shared/journal"
)

func (e *Engine) restore(ctx context.Context, remedy Remedy, removal journal.Entry, force bool) (bool, error) {
	batch := []journal.Change{removal.Change}
	if present, err := remedy.Present(ctx, batch); err != nil || present[removal.ID] {
		return false, err
	}
	held, err := e.checkRestore(ctx, remedy, removal, force)
	if err == nil && !held {
		err = e.journal().NotePutBack(ctx, removal)
	}
	if err != nil {
		return false, err
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), journal.InFlight)
	defer cancel()
	entry := e.journal().Stamp(journal.Entry{
		Undo: true, Rule: removal.Rule, Place: removal.Place, Name: removal.Name, Change: removal.Change,
		Reason: "put back on request", Evidence: []string{}, Owner: removal.Owner, OwnerName: removal.OwnerName,
	})
	if err := e.journal().Begin(ctx, []journal.Entry{entry}); err != nil {
		return false, err
	}
	err = remedy.Restore(ctx, removal.Change)
	if refusal, refused := errors.AsType[*Refusal](err); refused && refusal.Kind != Superseded {
		entry.Result, entry.Detail = journal.NotMade, message(err)
		return false, errors.Join(errors.New(strings.TrimSpace("not put back: "+err.Error()+". "+refusal.Advice)), e.recordResults(ctx, []journal.Entry{entry}))
	}
	switch present, readErr := e.readBack(ctx, remedy, batch, true); {
	case readErr != nil:
		err = errors.Join(err, fmt.Errorf("the write could not be read back: %w", readErr))
	case present[removal.ID]:
		entry.Result, err = journal.Done, nil
	default:
		entry.Result = journal.NoEffect
		err = errors.Join(errors.New("not put back: the write had no effect"), err)
	}
	return entry.Result == journal.Done, errors.Join(err, e.recordResults(ctx, []journal.Entry{entry}))
}

// checkRestore reports whether anything holds the address. Unless forced, it objects to a stranger there, and to a protect tag.
func (e *Engine) checkRestore(ctx context.Context, remedy Remedy, removal journal.Entry, force bool) (held bool, err error) {
	var last, before Look
	if remedy.LastLook != nil && removal.Address.IP.IsValid() {
		last, err = remedy.LastLook(ctx, []journal.Change{removal.Change})
	}
	_, held = last.Held[removal.ID]
	if force {
		return held, nil
	}
	if err == nil && remedy.BeforeRestore != nil {
		before, err = remedy.BeforeRestore(ctx, removal.Change)
	}
	if err != nil {
		return held, err
	}
	const override = "; pass --force to put it back all the same"
	for _, look := range []Look{last, before} {
		if h, taken := look.Held[removal.ID]; taken && !sameName(h, removal) {
			return held, fmt.Errorf("%s now belongs to %s, which would get the traffic"+override, removal.Address.IP, h.Label())
		}
	}
	if why := e.protectedBy(before.Tags); why != "" {
		return held, errors.New(why + override)
	}
	return held, nil
}
