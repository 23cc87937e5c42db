package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

func (u *undoing) restore(ctx context.Context, remedy Remedy, removal journal.Entry) (needed bool, err error) {
	present, err := remedy.present(ctx, []journal.Change{removal.Change})
	switch {
	case err != nil:
		return false, err
	case present[removal.ID] && remedy.AwaitRestore != nil && !u.DryRun:
		return false, remedy.AwaitRestore(ctx, removal.Change)
	case present[removal.ID]:
		return false, nil
	}
	held, err := u.checkRestore(ctx, remedy, removal)
	if err != nil || u.DryRun {
		return err == nil, err
	}
	if !held {
		// Both come before the write, since this run may not outlive it.
		if err := errors.Join(u.journal().NotePutBack(ctx, removal), u.tellLedger(ctx, removal)); err != nil {
			return false, err
		}
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	return u.writeBack(ctx, remedy, removal, held)
}

// writeBack journals the undo, makes it and reads it back.
func (u *undoing) writeBack(ctx context.Context, remedy Remedy, removal journal.Entry, held bool) (restored bool, err error) {
	inFlight, cancel := context.WithTimeout(context.WithoutCancel(ctx), journal.InFlight)
	defer cancel()
	entry := u.journal().Stamp(journal.Entry{
		Undo: true, Rule: removal.Rule, Place: removal.Place, Name: removal.Name, Change: removal.Change, Reason: "put back on request",
		Evidence: []string{}, Owner: removal.Owner, OwnerName: removal.OwnerName, OwnerPrimary: removal.OwnerPrimary,
	})
	if err := u.journal().Begin(inFlight, []journal.Entry{entry}); err != nil {
		return false, err
	}
	err = remedy.Restore(inFlight, removal.Change)
	switch refusal, refused := errors.AsType[*Refusal](err); {
	case refused && refusal.Kind != Superseded:
		entry.Result, entry.Detail = journal.NotMade, message(err)
		err = errors.New(strings.TrimSpace("not put back: " + err.Error() + ". " + refusal.Advice))
	case remedy.AwaitRestore != nil:
		// This wait can take minutes, so an interruption ends it. The next run then finds out what became of the write.
		entry.Result, err = awaited(ctx, err, remedy.AwaitRestore(ctx, removal.Change))
	default:
		entry.Result, err = u.readBackRestore(inFlight, remedy, removal.Change, err)
	}
	if restored = entry.Result == journal.Done; restored && !held {
		err = u.tellLedger(inFlight, removal) // again: a run that read the container just before the write has dropped the note
	}
	return restored, errors.Join(err, u.recordResults(inFlight, []journal.Entry{entry}))
}

func (u *undoing) tellLedger(ctx context.Context, removal journal.Entry) error {
	if !ofEntry(removal) {
		return nil
	}
	return ledger.Open(u.Store, removal.Place, nil, u.Clock).NotePutBack(ctx, putBack(removal))
}

func awaited(ctx context.Context, writeErr, waitErr error) (journal.Result, error) {
	switch {
	case waitErr == nil:
		return journal.Done, nil
	case ctx.Err() != nil:
		return journal.Unrecorded, errors.New("the command was interrupted before it could see whether it is back")
	}
	return journal.NoEffect, errors.Join(fmt.Errorf("not put back: %w", waitErr), writeErr)
}

func (e *Engine) readBackRestore(ctx context.Context, remedy Remedy, c journal.Change, writeErr error) (journal.Result, error) {
	present, err := e.readBack(ctx, remedy, []journal.Change{c}, true)
	switch {
	case err != nil:
		return journal.Unrecorded, errors.Join(writeErr, fmt.Errorf("the write could not be read back: %w", err))
	case present[c.ID]:
		return journal.Done, nil
	}
	return journal.NoEffect, errors.Join(errors.New("not put back: the write had no effect"), writeErr)
}

// checkRestore reports whether anything holds the address. Unless forced, it objects to a stranger there, and to a protect tag.
func (u *undoing) checkRestore(ctx context.Context, remedy Remedy, removal journal.Entry) (held bool, err error) {
	var last, before Look
	if remedy.LastLook != nil && removal.Address.IP.IsValid() {
		last, err = remedy.LastLook(ctx, []journal.Change{removal.Change})
	}
	_, held = last.Held[removal.ID]
	if u.Force && !u.DryRun {
		return held, nil
	}
	if err == nil && remedy.BeforeRestore != nil {
		before, err = remedy.BeforeRestore(ctx, removal.Change)
	}
	if err != nil || u.Force {
		return held, err
	}
	const override = "; pass --force to put it back all the same"
	for _, look := range []Look{last, before} {
		if h, taken := look.Held[removal.ID]; taken && !h.replaces(removal) {
			return held, fmt.Errorf("%s now belongs to %s, which would get the traffic"+override, removal.Address.IP, h.Label())
		}
	}
	if before.Tags == nil {
		return held, errors.New("its tags were not read" + override)
	}
	if why := u.protectedBy(before.Tags); why != "" {
		return held, errors.New(why + override)
	}
	return held, nil
}
