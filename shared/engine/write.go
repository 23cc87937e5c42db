package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/internal/deadline"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

// write is one call to a provider with all that surrounds it: lease, budget, journal, last look, read-back and result.
type write struct {
	*placeRun
	remedy Remedy
	batch  []Proven
	// findings are the batch's.
	findings []*Finding
	entries  []journal.Entry
	// round counts the attempts at these findings, from 1.
	round int
	lease lease
	// leasedIn are the resources that the lease was asked for.
	leasedIn []string
	// turnedDown says that the provider answered with an error, and that the write has not shown since.
	turnedDown bool
	// refusal is set if the cloud gave a no that will stand until someone acts.
	refusal *lastRefusal
	// again are the findings that must be decided anew.
	again []*Finding
}

func (w *write) run(ctx context.Context) {
	defer w.returnLease(ctx)
	err := w.takeLease(ctx)
	if err == nil {
		// A run that held the lease before may have finished since the recheck, or too lately for the recheck's reads to show it.
		var left []*Finding
		if left, err = w.loadLastRemovals(ctx, w.findings); err == nil {
			left, err = w.dropNewlyIgnored(ctx, left)
		}
		if err == nil {
			stays := lists.Set(left, findingID)
			w.batch, w.findings = lists.Where(w.batch, func(c Proven) bool { return stays[c.finding.ID] }), left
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
	for _, b := range w.budgets(w.findings[0].homePlace(), w.findings[0].Proof.terminates) {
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
	principal := w.principal(ctx, w.name)
	w.entries = lists.Map(w.findings, func(f *Finding) journal.Entry { return w.newEntry(f, principal) })
	if w.remedy.ItemsLeft != nil {
		left := lists.ToMap(lists.GroupBy(w.entries, entryResource), func(same []journal.Entry) (string, int) {
			return same[0].Resource, w.remedy.ItemsLeft(journal.Changes(same))
		})
		for i, e := range w.entries {
			w.entries[i].Left = new(left[e.Resource])
		}
	}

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
	// An outage must not use up the budget. A termination stays paid for, in case it shows late.
	if w.entries[0].Result == journal.NotMade || w.turnedDown && !w.findings[0].Proof.terminates {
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
