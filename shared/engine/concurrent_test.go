package engine_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/state"
)

// inFunction runs as a function does: with a deadline, and so with follow-ups in place of waiting.
func inFunction(ctx context.Context, w simtest.Web, payload []byte) engine.Report {
	r := request(payload)
	r.Deadline = w.Time.Now().Add(5 * time.Minute)
	return w.Engine().Run(ctx, r)
}

func TestTwoRunsWriteJournalAndPayForOneThingOnceWhereverTheyMeet(t *testing.T) {
	reference, payload := simtest.DeadTarget()
	before := len(reference.Calls)
	reference.Replay(payload)
	for nth := range len(reference.Calls) - before {
		w, payload := simtest.DeadTarget()
		w.Config.Limits.RemovalsPerHour = 2
		var second engine.Report
		w.Before(t, "", nth+1, func() { second = inFunction(t.Context(), w, payload) })
		first := w.Replay(payload)
		both := slices.Concat(first.Findings, second.Findings)
		expect.Equal(t, "calls to deregister", w.Count("DeregisterTargets"), 1)
		expect.Equal(t, "the journal", results(t, w), []journal.Result{journal.Done})
		for _, f := range both {
			if f.Outcome != engine.Removed && f.Outcome != engine.Waiting {
				t.Errorf("at call %d: %s: %s", nth+1, f.Outcome, f.Reason)
			}
		}
		expect.Find(t, w.Replay(w.Kill(w.AWS.Instances[1])), engine.Removed, live)
	}
}

func TestManySweepsAtOnceRemoveEachThingOnce(t *testing.T) {
	const targets = 12
	w, _ := deaths(targets)
	w.Scan()
	w.Wait(w.Config.Settle)
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			e := w.Engine()
			e.Run(t.Context(), engine.Request{Signals: e.Everything(), Apply: true, Deadline: w.Time.Now().Add(time.Hour)})
		})
	}
	runs.Wait()
	expect.Equal(t, "changes", len(w.Changes), targets)
	expect.Equal(t, "journal entries", len(results(t, w)), targets)
}

// mortal is a store whose process can be killed.
type mortal struct {
	state.Store
	killed *bool
}

func (s mortal) Put(ctx context.Context, records ...state.Record) error {
	if *s.killed {
		return errStore
	}
	return s.Store.Put(ctx, records...)
}

func (s mortal) Swap(ctx context.Context, record state.Record) error {
	if *s.killed {
		return errStore
	}
	return s.Store.Swap(ctx, record)
}

// killedBeforeItsWrite leaves a lease and an open entry behind.
func killedBeforeItsWrite(t *testing.T) (simtest.Web, []byte) {
	w, payload := simtest.DeadTarget()
	killed := false
	w.Before(t, "DeregisterTargets", 1, func() { killed = true })
	w.Fail(t, "DeregisterTargets", 1, sim.Denied())
	w.EngineOn(w.World, mortal{w.Store, &killed}).Run(t.Context(), request(payload))
	return w, payload
}

func TestTheLeaseOfAKilledRunExpires(t *testing.T) {
	w, payload := killedBeforeItsWrite(t)
	f := expect.Find(t, inFunction(t.Context(), w, payload), engine.Waiting, "another run")
	if left := f.Due.Sub(w.Time.Now()); left <= 0 || left > time.Minute {
		t.Errorf("it is due in %s", left)
	}
	w.Wait(f.Due.Sub(w.Time.Now()))
	expect.Find(t, inFunction(t.Context(), w, payload), engine.Removed)
}

func TestACommandWaitsOutAKilledRunsLeaseAndFinishesItsWork(t *testing.T) {
	w, payload := killedBeforeItsWrite(t)
	expect.Find(t, w.Replay(payload), engine.Removed)
	expect.Equal(t, "the journal", results(t, w), []journal.Result{journal.NoEffect, journal.Done})
}

func TestALastLookThatOutlastsItsLeaseIsNotFollowedByAWrite(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Before(t, "DescribeNetworkInterfaces", 3, func() {
		w.Wait(2 * time.Minute)
		expect.Find(t, w.Replay(payload), engine.Removed)
	})
	w.Replay(payload)
	expect.Equal(t, "calls to deregister", w.Count("DeregisterTargets"), 1)
}
