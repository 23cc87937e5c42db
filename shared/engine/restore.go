package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// restoring is one removal on its way back.
type restoring struct {
	journal.Entry
	result *Undone
	// held says that something has its address.
	held bool
	// lookedAt is from just before the read that showed that.
	lookedAt time.Time
}

func changesOf(batch []*restoring) []journal.Change {
	return lists.Map(batch, func(r *restoring) journal.Change { return r.Change })
}

func failAll(batch []*restoring, err error) {
	for _, r := range batch {
		r.result.Err = errors.Join(r.result.Err, err)
	}
}

// restore puts back removals of one resource in one write, and gives each its result.
func (u *undoing) restore(ctx context.Context, remedy Remedy, batch []*restoring) {
	if ctx.Err() != nil {
		failAll(batch, errors.New("not tried: the command was interrupted"))
		return
	}
	present, err := remedy.present(ctx, changesOf(batch))
	if err != nil {
		failAll(batch, err)
		return
	}
	if present[batch[0].ID] && remedy.AwaitRestore != nil && !u.DryRun {
		failAll(batch, remedy.AwaitRestore(ctx, batch[0].Change))
	}
	if batch = lists.Where(batch, func(r *restoring) bool { return !present[r.ID] }); len(batch) > 0 {
		u.checkRestore(ctx, remedy, batch)
	}
	batch = lists.Where(batch, func(r *restoring) bool { return r.result.Err == nil })
	for _, r := range batch {
		r.result.WouldRestore = u.DryRun
	}
	if u.DryRun || len(batch) == 0 {
		return
	}
	// Both notes come before the write, since this run may not outlive it.
	free := lists.Pick(batch, func(r *restoring) (journal.Entry, bool) { return r.Entry, !r.held })
	if err := errors.Join(u.journal().NotePutBack(ctx, free...), u.tellLedger(ctx, free, batch[0].lookedAt), ctx.Err()); err != nil {
		failAll(batch, err)
	} else if halve := u.writeBack(ctx, remedy, batch); halve {
		u.restore(ctx, remedy, batch[:len(batch)/2])
		u.restore(ctx, remedy, batch[len(batch)/2:])
	}
}

// writeBack journals the undo, makes it and reads it back. It reports whether the batch must be tried again in smaller parts.
func (u *undoing) writeBack(ctx context.Context, remedy Remedy, batch []*restoring) (halve bool) {
	inFlight, cancel := context.WithTimeout(context.WithoutCancel(ctx), journal.InFlight)
	defer cancel()
	entries := lists.Map(batch, func(r *restoring) journal.Entry {
		return u.journal().Stamp(journal.Entry{
			Undo: true, Rule: r.Rule, Place: r.Place, Name: r.Name, Change: r.Change, Reason: "put back on request",
			Evidence: []string{}, Owner: r.Owner, OwnerName: r.OwnerName, OwnerPrimary: r.OwnerPrimary,
			Principal: u.principal(ctx, r.Place), Team: r.Team, AccountName: r.AccountName,
		})
	})
	if err := u.journal().Begin(inFlight, entries); err != nil {
		failAll(batch, err)
		return false
	}
	err := remedy.Restore(inFlight, changesOf(batch))
	switch refusal, refused := errors.AsType[*Refusal](err); {
	case refused && refusal.Kind != Superseded:
		for i := range entries {
			entries[i].Result, entries[i].Detail = journal.NotMade, message(err)
		}
		if halve = refusal.OfSome && len(batch) > 1; !halve {
			failAll(batch, errors.New(strings.TrimSpace("not put back: "+err.Error()+". "+refusal.Advice)))
		}
	case remedy.AwaitRestore != nil:
		// This wait can take minutes, so an interruption ends it. The next run then finds out what became of the write.
		entries[0].Result, batch[0].result.Err = awaited(ctx, err, remedy.AwaitRestore(ctx, batch[0].Change))
	default:
		present, readErr := u.readBack(inFlight, remedy, changesOf(batch), true)
		for i, r := range batch {
			entries[i].Result, r.result.Err = readBackResult(present[r.ID], err, readErr)
		}
	}
	var back []journal.Entry
	for i, r := range batch {
		if r.result.Restored = entries[i].Result == journal.Done; r.result.Restored && !r.held {
			back = append(back, r.Entry)
		}
	}
	// The ledger is told again: a run that read the container just before the write has dropped the note.
	err = errors.Join(u.tellLedger(inFlight, back, batch[0].lookedAt), u.recordResults(inFlight, entries))
	failAll(batch, err)
	return halve && err == nil
}

func (u *undoing) tellLedger(ctx context.Context, removals []journal.Entry, freeAt time.Time) error {
	if removals = lists.Where(removals, ofEntry); len(removals) == 0 {
		return nil
	}
	back := lists.Map(removals, putBack)
	for i := range back {
		back[i].FreeAt = freeAt
	}
	return ledger.Open(u.Store, removals[0].Place, nil, u.Clock).NotePutBack(ctx, back...)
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

func readBackResult(present bool, writeErr, readErr error) (journal.Result, error) {
	switch {
	case readErr != nil:
		return journal.Unrecorded, errors.Join(writeErr, fmt.Errorf("the write could not be read back: %w", readErr))
	case present:
		return journal.Done, nil
	}
	return journal.NoEffect, errors.Join(errors.New("not put back: the write had no effect"), writeErr)
}

// checkRestore finds which addresses are held. Unless forced, it objects to a stranger on one, and to a protect tag.
func (u *undoing) checkRestore(ctx context.Context, remedy Remedy, batch []*restoring) {
	var last, before Look
	var err error
	lookedAt := u.Clock.Now()
	withAddress := lists.Where(changesOf(batch), func(c journal.Change) bool { return c.Address.IP.IsValid() })
	if remedy.LastLook != nil && len(withAddress) > 0 {
		last, err = remedy.LastLook(ctx, withAddress)
	}
	for _, r := range batch {
		_, r.held = last.Held[r.ID]
		r.lookedAt = lookedAt
	}
	if u.Force && !u.DryRun {
		return
	}
	if err == nil && remedy.BeforeRestore != nil {
		before, err = remedy.BeforeRestore(ctx, changesOf(batch))
	}
	if err != nil || u.Force {
		failAll(batch, err)
		return
	}
	for _, r := range batch {
		if why := u.objection(r.Entry, last, before); why != "" {
			r.result.Err = errors.New(why + "; pass --force to put it back all the same")
		}
	}
}

func (u *undoing) objection(removal journal.Entry, last, before Look) string {
	for _, look := range []Look{last, before} {
		if h, taken := look.Held[removal.ID]; taken && !h.replaces(removal) {
			return removal.Address.IP.String() + " now belongs to " + h.Label() + ", which would get the traffic"
		}
	}
	if before.Tags == nil {
		return "its tags were not read"
	}
	return u.protectedBy(before.Tags)
}
