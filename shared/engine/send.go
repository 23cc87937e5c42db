package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloudjanitor/shared/journal"
)

func (w *write) send(ctx context.Context) {
	err := w.remedy.Remove(ctx, w.batch)
	refusal, refused := errors.AsType[*Refusal](err)
	w.noteAnswer(w.findings[0].Rule, err)
	if refused && refusal.Kind != Superseded {
		w.skip(message(err), func() { w.refused(refusal) })
		return
	}
	answered := w.Clock.Now()
	// An error does not show that the write was not made, nor a success that it was.
	present, readErr := w.readBack(ctx, w.remedy, journal.Changes(w.entries), false)
	w.turnedDown = err != nil && !refused && !isUnanswered(err) && !errors.Is(err, ErrUnconfirmed) && ctx.Err() == nil &&
		readErr == nil && !slices.ContainsFunc(w.findings, func(f *Finding) bool { return !present[f.ID] })
	for i, f := range w.findings {
		e := &w.entries[i]
		e.Answered = answered
		if !e.NextStep.IsZero() {
			e.NextStep = answered.Add(f.Proof.Interval)
		}
		switch {
		case readErr != nil && (err == nil || errors.Is(err, ErrUnconfirmed)):
			// Somebody may put it back before the next run looks, and it must then stay.
			e.Result, f.Written = journal.Accepted, true
			f.conclude(Failed, "the write was accepted, and could not be read back: "+message(errors.Join(err, readErr)),
				w.undoAdvice(w.remedy, e.Change))
		case readErr != nil:
			f.conclude(Failed, "the write could not be read back: "+message(errors.Join(err, readErr)),
				"The next run finds out whether it was made.")
		case !present[f.ID] && !e.NextStep.IsZero():
			e.Result = journal.Done
			f.conclude(Waiting, afterFirstStep(*e), w.undoAdvice(w.remedy, e.Change))
			f.Due, f.Written = e.NextStep, true
		case !present[f.ID]:
			e.Result, f.Written = journal.Done, true
			f.conclude(Removed, "", w.undoAdvice(w.remedy, e.Change))
		case refused:
			e.Result, e.Detail = journal.NoEffect, message(err)
			w.decideAgain([]*Finding{f}, message(err))
		case err != nil:
			e.Result, e.Detail = journal.NoEffect, message(err)
			f.conclude(Failed, message(err), "The next run tries again.")
			// A passing fault is worth one more try.
			if w.round == 1 {
				w.again = append(w.again, f)
			}
		default:
			e.Result, e.TriedOnce = journal.NoEffect, f.Proof.OneShot
			f.conclude(Failed, "the write was accepted and had no effect", "The next run looks again.")
		}
	}
}

func (w *write) refused(r *Refusal) {
	// Of several resources, one may have been the cause. The next round's writes are smaller.
	if r.Kind == Conflict || len(w.leasedIn) > 1 {
		w.backOff = max(w.backOff, r.RetryAfter)
		w.decideAgain(w.findings, message(r))
		return
	}
	outcome := map[RefusalKind]Outcome{Denied: Failed, Barred: Blocked, TryLater: Waiting}[r.Kind]
	if r.Kind != TryLater {
		w.refusal = &lastRefusal{At: w.Clock.Now(), Outcome: outcome, Why: message(r)}
	}
	for _, f := range w.findings {
		f.conclude(outcome, message(r), cmp.Or(r.AdviceFor[f.ID], r.Advice))
	}
}

// readBack reads until every change is as wanted, or the provider has had a few seconds to show it.
func (e *Engine) readBack(
	ctx context.Context, remedy Remedy, batch []journal.Change, wantPresent bool,
) (present map[string]bool, err error) {
	for _, pause := range []time.Duration{0, 500 * time.Millisecond, 2 * time.Second} {
		if err = e.Clock.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		if present, err = remedy.present(ctx, batch); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(batch, func(c journal.Change) bool { return present[c.ID] != wantPresent }) {
			break
		}
	}
	return present, nil
}

func (e *Engine) undoAdvice(remedy Remedy, c journal.Change) string {
	if !remedy.restores(c) {
		return "This cannot be undone; the journal has what was recorded."
	}
	return "To put it back, run " + e.Command("undo", c.ID) + "."
}
