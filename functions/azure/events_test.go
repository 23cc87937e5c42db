package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
)

const otherSubscription = "00000000-0000-0000-0000-000000000001"

func TestAnEventPurgesOnlyThroughItsFollowUp(t *testing.T) {
	a := newApp(t)
	pool, deleted := a.deadScaleSet()
	settled := a.time.Now().Add(time.Minute)
	if status, _ := a.post("Events", queueInvocation(deleted)); status != http.StatusOK || len(a.Changes) > 0 {
		t.Fatalf("the event got %d and changed %v", status, a.Changes)
	}
	if len(a.queue.messages) != 1 || a.queue.messages[0].due.Before(settled) {
		t.Fatalf("want one follow-up after %s, got %v", settled, a.queue.messages)
	}
	a.drain()
	if got := pool.Addresses(); !slices.Equal(got, []string{liveAddress}) {
		t.Errorf("the pool holds %v", got)
	}
	if found := a.lines("finding"); len(found) != 2 || found[0].Outcome != "waiting" || found[1].Outcome != "removed" {
		t.Errorf("the log has %v", found)
	}
}

func TestWithNoRuleEnforcedItReportsWithACommandForThisApp(t *testing.T) {
	const id = "/subscriptions/" + sim.Subscription + "/resourceGroups/janitor/providers/Microsoft.Web/sites/janitor"
	config := strings.Replace(configFor(sim.Subscription), "{", `{"enforce": ["stale-pool-members"], `, 1)
	a := newAppWith(t, map[string]string{"JANITOR_ENFORCE": "none", "JANITOR_APP": id, "JANITOR_CONFIG": config})
	_, deleted := a.deadScaleSet()
	a.post("Events", queueInvocation(deleted))
	a.drain()
	found := a.lines("finding")
	if len(a.Changes) > 0 || len(found) == 0 {
		t.Fatalf("it changed %v and logged %v", a.Changes, found)
	}
	if last := found[len(found)-1]; last.Outcome != "would-remove" || !strings.Contains(last.Advice, "--app "+id) {
		t.Errorf("the finding is %v", last)
	}
}

func TestABadMessageIsRefusedAndTheNextIsHandled(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	for _, bad := range []string{"", "not JSON", `{"eventType":`, `{"what": "else"}`, "null", `{"janitor": 99}`, `{"command": "purge"}`} {
		if status, _ := a.post("Events", queueInvocation(bad)); status != http.StatusInternalServerError {
			t.Errorf("%q got %d", bad, status)
		}
	}
	if status, _ := a.post("Events", queueInvocation(deleted)); status != http.StatusOK || len(a.queue.messages) != 1 {
		t.Errorf("the good message got %d and queued %v", status, a.queue.messages)
	}
}

func TestWorkThatEndsUnknownOrFailedIsRetriedUntilItIsDone(t *testing.T) {
	for _, denied := range []string{"checkIpAddressAvailability/read", "backendAddressPools/write"} {
		a := newApp(t)
		pool, deleted := a.deadScaleSet()
		a.time.Advance(2 * time.Minute)
		a.Fail(t, denied, 0, sim.Denied())
		if status, _ := a.post("Events", queueInvocation(deleted)); status != http.StatusInternalServerError ||
			a.lines("run")[0].Unfinished == 0 {
			t.Errorf("without %s it answered %d and logged %s", denied, status, a.log)
		}
		a.Mend()
		a.time.Advance(5 * time.Minute)
		if status, _ := a.post("Events", queueInvocation(deleted)); status != http.StatusOK || len(pool.Entries) != 1 {
			t.Errorf("with %s again, the retry got %d and left %v", denied, status, pool.Entries)
		}
	}
}

func TestAMessageIsRetriedWhenItsFollowUpCannotBeQueued(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	a.queue.failsAt = 1
	if status, _ := a.post("Events", queueInvocation(deleted)); status != http.StatusInternalServerError {
		t.Errorf("got %d", status)
	}
}

func TestFollowUpsEndWhenALoadBalancerStaysBusy(t *testing.T) {
	a := newApp(t)
	pool, deleted := a.deadScaleSet()
	pool.Balancer.Updating = true
	a.post("Events", queueInvocation(deleted))
	if hops := a.drain(); hops != 8 || len(a.Changes) > 0 {
		t.Errorf("%d follow-ups changed %v", hops, a.Changes)
	}
}

func TestTheTimerQueuesOneSweepForEachSubscription(t *testing.T) {
	a := newAppWith(t, map[string]string{"JANITOR_CONFIG": configFor(sim.Subscription, otherSubscription)})
	status, _ := a.post("Sweep", sample(t, "azure-functions-timer.json"))
	want := []event.Signal{
		{Cloud: event.Azure, Kind: event.Sweep, Account: sim.Subscription, Time: a.Clock.Now().UTC()},
		{Cloud: event.Azure, Kind: event.Sweep, Account: otherSubscription, Time: a.Clock.Now().UTC()},
	}
	if status != http.StatusOK || len(a.queue.messages) != 2 || !slices.Equal(a.queue.signals(), want) || len(a.Calls) > 0 {
		t.Errorf("it answered %d, queued %v and made %d calls", status, a.queue.messages, len(a.Calls))
	}
}

func TestASweepMakesUpForALostEventWhateverTheQueueDoes(t *testing.T) {
	for name, spoil := range map[string]func(*app){
		"works":      func(*app) {},
		"fails":      func(a *app) { a.queue.failsAt = 1 },
		"is not set": func(a *app) { a.handler.Queue = nil },
	} {
		a := newApp(t)
		pool, _ := a.deadScaleSet()
		spoil(a)
		for range 2 {
			a.post("Sweep", sample(t, "azure-functions-timer.json"))
			a.drain()
			a.time.Advance(30 * time.Minute)
		}
		if runs := a.lines("run"); len(pool.Entries) != 1 || !slices.Equal(runs[0].Swept, []string{"azure/" + sim.Subscription}) {
			t.Errorf("when the queue %s, the pool holds %v after the runs %v", name, pool.Entries, runs)
		}
	}
}
