package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheHostsProbeIsAnswered(t *testing.T) {
	recorder := httptest.NewRecorder()
	newApp(t).routes.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
	if recorder.Code != http.StatusOK {
		t.Errorf("the probe got %d", recorder.Code)
	}
}

// Every test checks the form of a success, in post. This one makes sure that each function has one.
func TestEveryFunctionSucceedsWithAJSONObject(t *testing.T) {
	a := newApp(t)
	ignored := string(sample(t, "ignored/azure-eventgrid-vm-restarted.json"))
	for name, envelope := range map[string][]byte{
		"Events":      queueInvocation(ignored),
		"Sweep":       sample(t, "azure-functions-timer.json"),
		"ActivityLog": hubInvocation(string(sample(t, "ignored/azure-eventhub-delete-started.json"))),
		"Webhook":     httpInvocation(http.MethodPost, nil, ignored),
		"Backfill":    httpInvocation(http.MethodPost, nil, `{"command": "scan"}`),
	} {
		if status, _ := a.post(name, envelope); status != http.StatusOK {
			t.Errorf("%s answered %d", name, status)
		}
	}
}

func TestABadInvocationIsRefusedAndLogged(t *testing.T) {
	for _, name := range []string{"Events", "ActivityLog", "Webhook", "Backfill"} {
		for _, envelope := range []string{"", "not JSON", "[]", "null", `{"Data": {"other": "x"}}`} {
			a := newApp(t)
			if status, _ := a.post(name, []byte(envelope)); status < http.StatusBadRequest || len(a.lines("the invocation failed")) != 1 {
				t.Errorf("%s answered %q with %d, and logged %s", name, envelope, status, a.log)
			}
		}
	}
}

func TestAnOversizedInvocationIsRefused(t *testing.T) {
	if status, _ := newApp(t).post("Events", make([]byte, maxInvocation+1)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d", status)
	}
}

func TestAMessageIsReadHoweverOftenTheHostQuotesIt(t *testing.T) {
	for quotes := range 4 {
		a := newApp(t)
		_, deleted := a.deadScaleSet()
		value := json.RawMessage(deleted)
		for range quotes {
			value = encode(string(value))
		}
		if status, _ := a.post("Events", envelope("event", value)); status != http.StatusOK || len(a.lines("finding")) != 1 {
			t.Errorf("quoted %d times, it got %d and logged %s", quotes, status, a.log)
		}
	}
}

func TestBadSettingsStopTheStartAndAreNamed(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"JANITOR_CONFIG", `{"setle": "1m"}`, "setle"},
		{"JANITOR_CONFIG", `{}`, "subscription"},
		{"JANITOR_ENFORCE", "stale-pools", "stale-pools"},
		{"JANITOR_STATE", "", "JANITOR_STATE"},
		{"JANITOR_STATE", "dynamodb://janitor", "aztable://"},
		{"JANITOR_QUEUE_URL", "events", "JANITOR_QUEUE_URL"},
	} {
		if _, err := startApp(t, map[string]string{c.name: c.value}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s gave %v, want it to name %s", c.name, c.value, err, c.want)
		}
	}
}
