package worker_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestADeadTargetIsGoneWithin90SecondsOfItsEvent(t *testing.T) {
	// On a quiet queue Lambda may take 20 s to deliver, whatever the batching window.
	for _, lag := range []time.Duration{0, 5 * time.Second, 20 * time.Second} {
		r := newRig(t, "dead-targets")
		node := r.known(3)[1]
		gone := r.kill(node)
		r.lag = lag
		r.Wait(lag)
		r.handle(gone)
		if failed := r.drain(); len(failed) > 0 || len(r.Changes) != 1 || len(r.sent) != 1 {
			t.Fatalf("lag %s: %d follow-ups, %d failed, changes %v", lag, len(r.sent), len(failed), r.Changes)
		}
		if took := r.Changes[0].Time.Sub(node.Died); took < r.Config.Settle || took > 90*time.Second {
			t.Errorf("lag %s: it went after %s", lag, took)
		}
	}
}

func TestWorkGetsEightFollowUpsWithinTheLongestDelayAndIsThenLeftToTheSweep(t *testing.T) {
	r := newRig(t, "dead-targets")
	r.Config.Settle, r.Config.Grace = 3*time.Hour, 3*time.Hour
	r.handle(r.kill(r.known(1)[0]))
	r.drain()
	if len(r.sent) != 8 || len(r.Changes) > 0 || !strings.Contains(r.log.String(), "left to the sweep") {
		t.Fatalf("%d follow-ups, changes %v", len(r.sent), r.Changes)
	}
	for i, m := range r.sent {
		if m.work().Hop != i+1 || m.delay != 900*time.Second {
			t.Errorf("follow-up %d has hop %d and delay %s", i+1, m.work().Hop, m.delay)
		}
	}
	r.Wait(3 * time.Hour)
	if r.sweep(); len(r.Changes) != 1 {
		t.Errorf("the sweep made %v", r.Changes)
	}
}

func TestSteadyChurnNeitherTripsLoopDetectionNorStrandsADeath(t *testing.T) {
	r := newRig(t, "dead-targets")
	nodes := r.known(30)
	// Each death shares its batch with the follow-up of the one before.
	for _, node := range nodes {
		var batch [][]byte
		if len(r.waiting) > 0 {
			batch = append(batch, r.next().body)
		}
		r.handle(append(batch, r.kill(node))...)
	}
	r.drain()
	deepest := slices.MaxFunc(r.sent, func(a, b message) int { return a.work().Depth - b.work().Depth }).work().Depth
	if deepest != 12 {
		t.Errorf("the longest chain fed itself %d times", deepest)
	}
	if len(r.Changes) != len(nodes) {
		t.Fatalf("%d of %d targets went", len(r.Changes), len(nodes))
	}
	for i, node := range nodes {
		if took := r.Changes[i].Time.Sub(node.Died); took > 90*time.Second {
			t.Errorf("target %d went after %s", i, took)
		}
	}
}

func TestAChainsLastBatchDoesNotWaitIntoItsLastMinute(t *testing.T) {
	r := newRig(t, "dead-targets")
	nodes := r.known(2)
	r.timeout = 2 * time.Minute
	deep := []byte(`{"janitor": 1, "depth": 12, "signals": [{"cloud": "aws", "kind": "appeared", "account": "111122223333", "region": ` +
		`"us-east-2", "resource": "` + nodes[1].ID + `"}]}`)
	r.handle(deep, r.kill(nodes[0]))
	waited := r.Time.Now().Sub(nodes[0].Died)
	if waited > 10*time.Second || len(r.sent) > 0 || !strings.Contains(r.log.String(), "left to the sweep") {
		t.Errorf("it waited %s and queued %d messages", waited, len(r.sent))
	}
}

func TestAMessageWhoseFollowUpCannotBeQueuedComesAgain(t *testing.T) {
	r := newRig(t, "dead-targets")
	r.queueDown = true
	if report, again := r.handle(r.kill(r.known(1)[0])); len(again) != 1 ||
		!strings.Contains(strings.Join(report.Errors, ""), errDown.Error()) {
		t.Errorf("again %v, errors %v", again, report.Errors)
	}
}

func TestNoWriteStartsInTheLastMinuteAndTheRestIsQueued(t *testing.T) {
	r := newRig(t, "dead-targets")
	var batch [][]byte
	for _, node := range r.known(60) {
		batch = append(batch, r.kill(node))
	}
	r.Wait(61 * time.Second)
	r.Config.Limits.CallsPerSecond = 1
	deadline := r.Time.Now().Add(r.timeout)
	_, again := r.handle(batch...)
	if again != nil || len(r.Changes) == 0 || len(r.Changes) == 60 || r.Time.Now().After(deadline) {
		t.Fatalf("the first invocation made %d changes and ended %s before its deadline; again: %v", len(r.Changes),
			deadline.Sub(r.Time.Now()), again)
	}
	// The simulator dates a change after the latency of its call.
	if left := deadline.Sub(r.Changes[len(r.Changes)-1].Time); left < 59*time.Second {
		t.Errorf("a write was made %s before the deadline", left)
	}
	if failed := r.drain(); len(failed) > 0 || len(r.Changes) != 60 {
		t.Errorf("%d of 60 targets went, and %d follow-ups failed", len(r.Changes), len(failed))
	}
}
