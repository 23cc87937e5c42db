package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/worker"
)

func TestARequestCanNarrowWhatIsEnforcedAndNeverWidenIt(t *testing.T) {
	for request, want := range map[string]string{
		`{"command": "scan"}`:                                                                 "",
		`{"command": "scan", "apply": true}`:                                                  "deregister",
		`{"command": "scan", "apply": true, "enforce": []}`:                                   "",
		`{"command": "scan", "apply": true, "enforce": ["leaked-interfaces"]}`:                "",
		`{"command": "scan", "apply": true, "enforce": ["leaked-interfaces","dead-targets"]}`: "deregister",
		`{"command": "scan", "apply": true, "only": ["000000000000"]}`:                        "",
	} {
		r := newRig(t, "dead-targets")
		node := r.known(1)[0]
		r.AWS.LeakInterface(node, "10.0.9.9")
		r.kill(node)
		r.Scan()
		r.Wait(time.Hour)
		_, again := r.handle([]byte(request))
		r.drain()
		got := ""
		for _, c := range r.Changes {
			got += c.Kind
		}
		if again != nil || got != want {
			t.Errorf("%s made %q, want %q; again: %v", request, got, want, again)
		}
	}
}

func TestOnlyARequestWithTheWholePermissionIsFollowedUp(t *testing.T) {
	for request, want := range map[string]int{
		`{"command": "scan"}`: 0, `{"command": "scan", "apply": true, "enforce": []}`: 0, `{"command": "scan", "apply": true}`: 1,
	} {
		r := newRig(t, "dead-targets")
		r.kill(r.known(1)[0])
		report, _ := r.handle([]byte(request))
		if r.drain(); report.Count(engine.Waiting) != 1 || len(r.Changes) != want {
			t.Errorf("%s found %v and led to %v", request, report.Findings, r.Changes)
		}
	}
}

func TestARequestsMistakeIsNamed(t *testing.T) {
	for request, want := range map[string]string{
		`{"command": "undo"}`:                      "undo",
		`{"command": "scan", "aply": true}`:        "aply",
		`{"command": "scan", "apply": "yes"}`:      "(unexpected JSON string in apply)",
		`{"command": "scan", "since": "7d"}`:       "since",
		`{"command": "scan", "only": []}`:          "only",
		`{"command": "scan", "enforce": ["dead"]}`: "dead",
		`{"command": "backfill", "hop": -100}`:     "hop",
	} {
		if _, is, err := worker.ParseManual([]byte(request)); !is || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %t, %v", request, is, err)
		}
	}
	if _, is, _ := worker.ParseManual([]byte(`{"detail": {"command": "scan"}}`)); is {
		t.Error("an event passed for a request")
	}
}

func TestABackfillAttributesWhatDiedBeforeTheJanitorCame(t *testing.T) {
	r := newRig(t, "dead-targets")
	node := serve(r.AWS, 1)[0]
	r.Wait(30 * 24 * time.Hour)
	r.kill(node)
	r.Wait(24 * time.Hour)
	if report, _ := r.handle([]byte(`{"command": "scan", "apply": true}`)); report.Count(engine.Reported) != 1 {
		t.Fatalf("before the backfill: %v", report.Findings)
	}
	r.handle([]byte(`{"command": "backfill", "since": "2d", "apply": true}`))
	if failed := r.drain(); len(failed) > 0 || len(r.Changes) != 1 {
		t.Errorf("changes %v, log:\n%s", r.Changes, &r.log)
	}
}

func TestALongBackfillGoesOnInTheQueueWithNoMorePermissionThanItHad(t *testing.T) {
	r := newRig(t, "dead-targets")
	r.Config.Grace, r.Config.Limits.CallsPerSecond = 0, 0.25
	var nodes []*sim.Instance
	for i := range 100 {
		nodes = append(nodes, r.AWS.Launch(fmt.Sprint("node-", i), fmt.Sprint("10.0.0.", 10+i)))
	}
	r.AWS.AddGroup("api", 443, nodes[0].Address())
	for range 5000 {
		r.Wait(time.Minute)
		r.AWS.Terminate(r.AWS.Launch("spot", "10.0.9.9"))
	}
	r.Wait(30 * 24 * time.Hour)
	for _, node := range nodes {
		r.kill(node)
		r.Wait(time.Minute)
	}
	r.handle([]byte(`{"command": "backfill", "apply": true, "enforce": []}`))
	if failed := r.drain(); len(failed) > 0 || len(r.sent) < 2 || len(r.Changes) > 0 {
		t.Fatalf("%d continuations, %d failed, changes %v", len(r.sent), len(failed), r.Changes)
	}
	for _, m := range r.sent {
		if request, _, _ := worker.ParseManual(m.body); request.Enforce == nil {
			t.Errorf("%s has lost its limit", m.body)
		}
	}
	if r.Sweep(); len(r.Changes) != 1 {
		t.Errorf("the backfill did not reach the oldest death:\n%s", &r.log)
	}
}
