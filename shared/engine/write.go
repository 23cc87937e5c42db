package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloudjanitor/shared/internal/deadline"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

// write is one call to a provider with all that surrounds it: lease, budget, journal, last look, read-back and result.
type write struct {
	*placeRun
	remedy   Remedy
	findings []*Finding
	entries  []journal.Entry
	// round counts the attempts at these findings, from 1.
	round int
	lease lease
	// refusal is set if the cloud gave a no that will stand until someone acts.
	refusal *lastRefusal
	// again are the findings that must be decided anew.
	again []*Finding
}

func (w *write) run(ctx context.Context) {
	defer w.returnLease(ctx, w.findings[0])
	err := w.takeLease(ctx)
	if err == nil {
		// A run that held the lease before may have finished since the recheck, or too lately for the recheck's reads to show it.
		var left []*Finding
		if left, err = w.loadLastRemovals(ctx, w.findings); err == nil {
			w.findings = left
		}
	}
	if err != nil {
		w.unknown(w.findings, err)
	} else if len(w.findings) > 0 {
		w.payAndSend(ctx)
	}
}

// pay takes the write from each of its budgets, or concludes its findings and takes it from none.
func (w *write) pay(ctx context.Context) (refund func(context.Context), paid bool) {
	var refunds []func(context.Context)
	refund = func(ctx context.Context) {
		for _, giveBack := range refunds {
			giveBack(ctx)
		}
	}
	for _, b := range w.budgets(w.name, w.findings[0].Proof.terminates) {
		price := len(w.findings)
		if w.findings[0].Proof.isSecondStep() && b.limit > 0 {
			price = 0 // the first step was the one that counted
		}
		switch left, minute, err := b.pay(ctx, price); {
		case err != nil:
			w.unknown(w.findings, err)
		case price > left:
			b.block(w.findings, "the run needs", price, left)
		default:
			refunds = append(refunds, func(ctx context.Context) { b.refund(ctx, price, minute) })
			continue
		}
		refund(ctx)
		return nil, false
	}
	return refund, true
}

func (w *write) payAndSend(ctx context.Context) {
	refund, paid := w.pay(ctx)
	if !paid {
		return
	}
	w.entries = lists.Map(w.findings, w.newEntry)

	// From here on an interruption may prevent the write, and never its record.
	inFlight, cancel := deadline.Afterwards(ctx, w.timeForWrite())
	defer cancel()
	if err := w.journal().Begin(inFlight, w.entries); err != nil {
		w.skip(err.Error(), func() { w.unknown(w.findings, err) })
	} else if w.lastLook(ctx) {
		w.send(inFlight)
	}

	after, cancelAfter := evenIfInterrupted(ctx)
	defer cancelAfter()
	if w.entries[0].Result == journal.NotMade {
		refund(after)
	}
	err := w.recordResults(after, w.entries)
	if err == nil && w.refusal != nil {
		err = w.storedRefusals(w.name).Put(after, w.findings[0].resourceID(), *w.refusal, w.Clock.Now().Add(refusalLife))
	}
	if err != nil {
		w.fail(err)
	}
}

func (w *write) timeForWrite() time.Duration {
	const longest, toRecord = 10 * time.Minute, 10 * time.Second
	if w.request.Deadline.IsZero() {
		return longest
	}
	return min(longest, w.request.Deadline.Sub(w.Clock.Now())-leftToCaller-toRecord)
}

// skip records that the write was certainly not made.
func (w *write) skip(why string, conclude func()) {
	for i := range w.entries {
		w.entries[i].Result, w.entries[i].Detail = journal.NotMade, why
	}
	conclude()
}

// lastLook comes after the journal, so that nothing but the write itself follows the last read.
func (w *write) lastLook(ctx context.Context) bool {
	var look Look
	var err error
	if w.remedy.LastLook != nil {
		look, err = w.remedy.LastLook(ctx, journal.Changes(w.entries))
	}
	switch why := w.whyNoWrite(ctx); {
	case why != "":
		w.skip(why, func() { w.outOfTime(ctx, w.findings) })
	case err != nil:
		w.skip(message(err), func() { w.unknown(w.findings, err) })
	case len(look.Held) > 0 || look.Changed || w.protectedBy(look.Tags) != "":
		const changed = "it changed just before the write, so the write was called off"
		w.skip(changed, func() { w.decideAgain(w.findings, changed) })
	case w.lease.Until.Sub(w.Clock.Now()) < leaseMargin:
		const slow = "the last look before the write took so long that another run may have taken over"
		w.skip(slow, func() { w.decideAgain(w.findings, slow) })
	default:
		return true
	}
	return false
}

func (w *write) decideAgain(findings []*Finding, why string) {
	for _, f := range findings {
		f.conclude(Waiting, why, judge.LaterRun)
	}
	w.again = append(w.again, findings...)
}

func (w *write) send(ctx context.Context) {
	err := w.remedy.Remove(ctx, journal.Changes(w.entries))
	refusal, refused := errors.AsType[*Refusal](err)
	if refused && refusal.Kind != Superseded {
		w.skip(message(err), func() { w.refused(refusal) })
		return
	}
	answered := w.Clock.Now()
	// An error does not show that the write was not made, nor a success that it was.
	present, readErr := w.readBack(ctx, w.remedy, journal.Changes(w.entries), false)
	for i, f := range w.findings {
		e := &w.entries[i]
		e.Answered = answered
		switch {
		case readErr != nil:
			f.conclude(Failed, "the write could not be read back: "+message(errors.Join(err, readErr)), "The next run finds out whether it was made.")
		case !present[f.ID] && !e.NextStep.IsZero():
			e.Result, e.NextStep = journal.Done, answered.Add(f.Proof.Interval)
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
			// A passing fault is worth one more try. Each is paid for, since the first may yet show.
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
	if r.Kind == Conflict {
		w.backOff = max(w.backOff, r.RetryAfter)
		w.decideAgain(w.findings, message(r))
		return
	}
	outcome := map[RefusalKind]Outcome{Denied: Failed, Barred: Blocked, Later: Waiting}[r.Kind]
	if r.Kind != Later {
		w.refusal = &lastRefusal{At: w.Clock.Now(), Outcome: outcome, Why: message(r)}
	}
	for _, f := range w.findings {
		f.conclude(outcome, message(r), cmp.Or(r.AdviceFor[f.ID], r.Advice))
	}
}

// readBack reads until every change is as wanted, or the provider has had a few seconds to show it.
func (e *Engine) readBack(ctx context.Context, remedy Remedy, batch []journal.Change, wantPresent bool) (present map[string]bool, err error) {
	for _, pause := range []time.Duration{0, 500 * time.Millisecond, 2 * time.Second} {
		if err = e.Clock.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		if present, err = remedy.Present(ctx, batch); err != nil {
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
