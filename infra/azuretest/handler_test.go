//go:build integration

package azuretest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim/rig"
)

const atOnce = `"settle": "0s"`

func TestTheStagedHandler(t *testing.T) {
	app, connection := stageApp(t), rig.Azurite(t)
	for name, c := range map[string]struct {
		config string
		check  func(*testing.T, *site)
	}{
		"PurgesAfterAWebhookCallAndItsFollowUp": {`"settle": "5s"`, webhookToJournal},
		"OutlivesAMessageThatDoesNotParse":      {atOnce, badMessage},
		"SweepsFromTheTimerThroughTheQueue":     {atOnce, timerSweep},
		"PassesOnHubRecords":                    {atOnce, hubRecords},
		"FitsABigBatchIntoTheQueue":             {atOnce, bigBatch},
		"KeepsToOneBudgetInTwoProcesses":        {atOnce + `, "limits": {"removalsPerHour": 3, "callsPerSecond": 1000}`, sharedBudget},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, newSite(t, app, connection, c.config)) })
	}
}

func webhookToJournal(t *testing.T, s *site) {
	h := s.start()
	pool, deleted := s.deadScaleSet(0)
	// An event with no time settles from the handler's first read, so a slow start cannot use up the wait.
	deleted = strings.Replace(deleted, `"eventTime":"`, `"eventTime":"unknown `, 1)
	if got := h.post("Webhook", "["+deleted+"]"); got.StatusCode != http.StatusOK || h.queued() != 1 || s.Count("") > 0 {
		t.Fatalf("the webhook gave %v, queued %d and made %d calls", got, h.queued(), s.Count(""))
	}
	if !h.deliver() || h.queued() != 1 || len(s.addresses(pool)) != 2 {
		t.Fatalf("after the event, %d are queued and the pool holds %v", h.queued(), s.addresses(pool))
	}
	if !h.deliver() || h.queued() != 0 || !slices.Equal(s.addresses(pool), []string{"10.240.0.10"}) {
		t.Fatalf("after the follow-up, %d are queued and the pool holds %v", h.queued(), s.addresses(pool))
	}
	entries, err := s.records.Journal(t.Context(), time.Time{})
	must(t, err)
	if len(entries) != 1 || entries[0].Result != journal.Done || entries[0].Address.IP.String() != "10.240.0.4" ||
		entries[0].Actor != "function app under-test" {
		t.Errorf("the journal is %s", encode(entries))
	}
}

func badMessage(t *testing.T, s *site) {
	h := s.start()
	pool, deleted := s.deadScaleSet(0)
	if h.enqueue(`{"eventType": "cut off`); h.deliver() {
		t.Error("the bad message was acknowledged")
	}
	if h.enqueue(deleted); !h.deliver() || len(s.addresses(pool)) != 1 || h.queued() != 1 {
		t.Errorf("after the good message, the pool holds %v and %d are queued", s.addresses(pool), h.queued())
	}
}

func timerSweep(t *testing.T, s *site) {
	h := s.start()
	pool, _ := s.deadScaleSet(0)
	if ok, _ := h.invoke("Sweep", "timerTrigger", `{"Schedule": {}, "IsPastDue": false}`); !ok || h.queued() != 1 {
		t.Fatalf("the timer gave %t and queued %d", ok, h.queued())
	}
	if !h.deliver() || len(s.addresses(pool)) != 1 {
		t.Errorf("the pool holds %v", s.addresses(pool))
	}
	got := h.post("Backfill", `{"command": "scan"}`)
	if got.StatusCode != http.StatusOK || len(decode[engine.Report](t, got.Body).Findings) > 0 {
		t.Errorf("a scan afterwards gave %v", got)
	}
}

func hubRecords(t *testing.T, s *site) {
	h := s.start()
	batch := encode([]string{read(t, root, "events/azure-eventhub-records.json")})
	if ok, _ := h.invoke("ActivityLog", "eventHubTrigger", encode(batch)); !ok || h.queued() != 1 {
		t.Errorf("the batch gave %t and queued %d", ok, h.queued())
	}
}

func bigBatch(t *testing.T, s *site) {
	h := s.start()
	_, deleted := s.deadScaleSet(0)
	if got := h.post("Webhook", strings.Repeat(deleted+"\n", 1000)); got.StatusCode != http.StatusOK || h.queued() < 2 {
		t.Errorf("the webhook gave %v and queued %d", got, h.queued())
	}
}

// Each event concerns a load balancer of its own, so that only the table can hold the two processes to the limit.
func sharedBudget(t *testing.T, s *site) {
	const events, budget = 8, 3
	hosts, name := []*host{s.start(), s.start()}, s.trigger("Events").Name
	var deletions []string
	for n := range events {
		s.Do(func() { s.Azure.Group = fmt.Sprint("cluster-", n) })
		_, deleted := s.deadScaleSet(n)
		deletions = append(deletions, deleted)
	}
	var running sync.WaitGroup
	for first, h := range hosts {
		running.Go(func() {
			// One at a time: events that come together share a run, which makes no write if it needs more than is left.
			for n := first; n < events; n += len(hosts) {
				if status, _, body := h.send("Events", name, quotedTwice(deletions[n])); status != http.StatusOK {
					t.Errorf("event %d got %d: %s", n, status, body)
				}
			}
		})
	}
	running.Wait()
	entries, err := s.records.Journal(t.Context(), time.Time{})
	must(t, err)
	if writes := s.Count("/write"); writes != budget || len(entries) != budget {
		t.Errorf("a budget of %d allowed %d writes and %d journal entries", budget, writes, len(entries))
	}
}
