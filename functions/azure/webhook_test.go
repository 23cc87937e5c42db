package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/event"
)

const validation = `{"id": "1", "topic": "t", "subject": "", "eventType": "Microsoft.EventGrid.SubscriptionValidationEvent",
	"eventTime": "2026-03-04T10:15:00Z", "dataVersion": "1", "data": {"validationCode": "512d38b6"}}`

func (a *app) webhook(body string) response {
	a.t.Helper()
	return a.call("Webhook", http.MethodPost, nil, body)
}

func batchOf(n int, one string) string {
	return "[" + strings.Join(slices.Repeat([]string{one}, n), ",") + "]"
}

func TestEventGridsHandshakeGetsItsCodeBack(t *testing.T) {
	a := newApp(t)
	got := a.call("Webhook", http.MethodPost, map[string][]string{"aeg-event-type": {"SubscriptionValidation"}}, batchOf(1, validation))
	if got.StatusCode != http.StatusOK || got.Body != `{"validationResponse":"512d38b6"}` || len(a.queue.messages) > 0 {
		t.Errorf("got %v, and queued %v", got, a.queue.messages)
	}
}

func TestAnEventBesideAHandshakeIsQueuedToo(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	if got := a.webhook("[" + validation + "," + deleted + "]"); got.StatusCode != http.StatusOK || len(a.queue.signals()) != 1 {
		t.Errorf("got %v, and queued %v", got, a.queue.messages)
	}
}

func TestTheCloudEventsHandshakeAllowsItsOrigin(t *testing.T) {
	got := newApp(t).call("Webhook", http.MethodOptions, map[string][]string{"webhook-request-origin": {"eventgrid.azure.net"}}, "")
	if got.StatusCode != http.StatusOK || got.Headers["WebHook-Allowed-Origin"] != "eventgrid.azure.net" ||
		got.Headers["WebHook-Allowed-Rate"] != "*" {
		t.Errorf("got %v", got)
	}
}

func TestACloudEventsHandshakeNeedsAPlainOrigin(t *testing.T) {
	for _, origin := range [][]string{nil, {""}, {"two\r\nlines"}} {
		got := newApp(t).call("Webhook", http.MethodOptions, map[string][]string{"WebHook-Request-Origin": origin}, "")
		if got.StatusCode != http.StatusBadRequest {
			t.Errorf("%q got %v", origin, got)
		}
	}
}

func TestAlertsAndEventsAreQueuedAndNotHandled(t *testing.T) {
	for _, name := range []string{"alert-common", "alert-legacy", "cloudevent", "cloudevent-batch", "eventgrid-scale-set-deleted",
		"eventgrid-vm-write-failed"} {
		a, body := newApp(t), sample(t, "azure-"+name+".json")
		got, want := a.webhook(string(body)), event.DecodeBytes(body).Signals
		if got.StatusCode != http.StatusOK || len(want) == 0 ||
			string(encode(a.queue.signals())) != string(encode(want)) || len(a.Calls) > 0 {
			t.Errorf("%s got %v, queued %v and made %d calls", name, got, a.queue.messages, len(a.Calls))
		}
	}
}

func TestAnAlertAboutSomethingElseIsAcceptedAndDropped(t *testing.T) {
	a := newApp(t)
	got := a.webhook(string(sample(t, "ignored/azure-alert-metric.json")))
	if got.StatusCode != http.StatusOK || got.Body != `{"signals":0,"ignored":1}` || len(a.queue.messages) > 0 {
		t.Errorf("got %v, and queued %v", got, a.queue.messages)
	}
}

func TestABigBatchIsSplitAndLosesNothing(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	got := a.webhook(batchOf(1000, deleted))
	if got.StatusCode != http.StatusOK || len(a.queue.signals()) != 1000 || len(a.queue.messages) < 2 {
		t.Errorf("got %v, and queued %d signals in %d messages", got, len(a.queue.signals()), len(a.queue.messages))
	}
}

func TestNothingIsAcknowledgedUnlessAllOfItIsQueued(t *testing.T) {
	for _, failsAt := range []int{1, 2} {
		a := newApp(t)
		_, deleted := a.deadScaleSet()
		a.queue.failsAt = failsAt
		// With the bad record too, since Event Grid would not retry its 400.
		if got := a.webhook(batchOf(500, deleted) + `{"what": "else"}`); got.StatusCode != http.StatusServiceUnavailable {
			t.Errorf("with message %d refused, the caller got %v", failsAt, got)
		}
	}
}

func TestABadRecordIsNamedAndItsNeighboursAreQueued(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	got := a.webhook("[" + deleted + `, {"what": "else"}, ` + deleted + "]")
	if got.StatusCode != http.StatusBadRequest || !strings.Contains(got.Body, "[1]") || len(a.queue.signals()) != 2 {
		t.Errorf("got %v, and queued %v", got, a.queue.messages)
	}
}

func TestTheWebhookTakesNeitherJunkNorManualRequests(t *testing.T) {
	for _, body := range []string{"", "not JSON", `{"command": "scan", "apply": true}`} {
		a := newApp(t)
		if got := a.webhook(body); got.StatusCode != http.StatusBadRequest || len(a.queue.messages)+len(a.Calls) > 0 {
			t.Errorf("%q got %v", body, got)
		}
	}
}

func TestABodyIsTakenUpToTheLimitAndNotBeyond(t *testing.T) {
	a := newApp(t)
	_, deleted := a.deadScaleSet()
	for function, body := range map[string]string{"Webhook": deleted, "Backfill": `{"command": "scan"}`} {
		full := body + strings.Repeat(" ", maxBody-len(body))
		at, over := a.call(function, http.MethodPost, nil, full), a.call(function, http.MethodPost, nil, full+" ")
		if at.StatusCode != http.StatusOK || over.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("%s answered %d at the limit and %d over it", function, at.StatusCode, over.StatusCode)
		}
	}
}

func TestWithoutAQueueTheWebhookDoesTheWorkItself(t *testing.T) {
	a := newApp(t)
	pool, deleted := a.deadScaleSet()
	a.handler.Queue = nil
	a.time.Advance(a.handler.Engine.Config.Settle)
	if got := a.webhook(deleted); got.StatusCode != http.StatusOK || len(pool.Entries) != 1 {
		t.Errorf("got %v, and the pool holds %v", got, pool.Entries)
	}
}
