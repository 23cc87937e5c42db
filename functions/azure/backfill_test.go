package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
)

func (a *app) backfill(body string) response {
	a.t.Helper()
	return a.call("Backfill", http.MethodPost, nil, body)
}

func TestAScanIsAnsweredWithItsReportAndChangesNothing(t *testing.T) {
	a := newApp(t)
	a.deadScaleSet()
	a.backfill(`{"command": "scan"}`)
	a.time.Advance(time.Hour)
	got := a.backfill(`{"command": "scan"}`)
	report := decode[engine.Report](t, got.Body)
	if got.StatusCode != http.StatusOK || report.Count(engine.WouldRemove) != 1 || len(a.Changes)+len(a.queue.messages) > 0 {
		t.Errorf("got %v, changed %v and queued %v", got, a.Changes, a.queue.messages)
	}
}

func TestLongWorkIsAnsweredWith202AndDoneFromTheQueue(t *testing.T) {
	for body, wantChanges := range map[string]int{
		`{"command": "scan", "apply": true}`:                    1,
		`{"command": "backfill", "since": "2d", "apply": true}`: 1,
		`{"command": "backfill"}`:                               0,
	} {
		a := newApp(t)
		a.deadScaleSet()
		if got := a.backfill(body); got.StatusCode != http.StatusAccepted || len(a.queue.messages) != 1 || len(a.Calls) > 0 {
			t.Fatalf("%s got %v, queued %v and made %d calls", body, got, a.queue.messages, len(a.Calls))
		}
		a.drain()
		if len(a.Changes) != wantChanges || len(a.lines("finding")) == 0 {
			t.Errorf("%s changed %v and logged %s", body, a.Changes, a.log)
		}
	}
}

func TestAScanOfManySubscriptionsIsQueued(t *testing.T) {
	var many []string
	for i := range fewSubscriptions + 1 {
		many = append(many, fmt.Sprintf("00000000-0000-0000-0000-%012d", i))
	}
	a := newAppWith(t, map[string]string{"JANITOR_CONFIG": configFor(many...)})
	if got := a.backfill(`{"command": "scan"}`); got.StatusCode != http.StatusAccepted || len(a.queue.messages) != 1 {
		t.Errorf("got %v, and queued %v", got, a.queue.messages)
	}
}

func TestARequestThatCannotBeQueuedIsNotAccepted(t *testing.T) {
	a := newApp(t)
	a.queue.failsAt = 1
	if got := a.backfill(`{"command": "backfill"}`); got.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("got %v", got)
	}
}

func TestARequestCanNarrowWhatIsEnforcedAndNotWidenIt(t *testing.T) {
	for deployed, asked := range map[string]string{"none": `["stale-pool-members"]`, "stale-pool-members": `[]`} {
		a := newAppWith(t, map[string]string{"JANITOR_ENFORCE": deployed})
		a.deadScaleSet()
		for range 2 {
			a.backfill(`{"command": "scan", "apply": true, "enforce": ` + asked + `}`)
			a.drain()
			a.time.Advance(time.Hour)
		}
		if found := a.lines("finding"); len(a.Changes) > 0 || len(found) != 2 || found[1].Outcome != "would-remove" {
			t.Errorf("deployed with %s and asked for %s, it changed %v and found %v", deployed, asked, a.Changes, found)
		}
	}
}

func TestABadRequestIsRefusedBeforeItIsQueued(t *testing.T) {
	for body, want := range map[string]string{
		``:                                  "command",
		`not JSON`:                          "command",
		`{"command": "purge"}`:              "purge",
		`{"command": "scan", "aply": true}`: "aply",
		`{"command": "backfill", "since": "lately"}`:            "lately",
		`{"command": "scan", "apply": true, "only": []}`:        "only",
		`{"command": "scan", "apply": true, "enforce": ["no"]}`: "no",
	} {
		a := newApp(t)
		got := a.backfill(body)
		if got.StatusCode != http.StatusBadRequest || !strings.Contains(got.Body, want) || len(a.queue.messages) > 0 {
			t.Errorf("%q got %v, and queued %v", body, got, a.queue.messages)
		}
	}
}
