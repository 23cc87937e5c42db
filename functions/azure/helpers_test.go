package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
)

const (
	deadAddress = "10.240.0.4"
	liveAddress = "10.240.0.10"
)

// app is the handler on the simulator, with the test in the place of the Functions host.
type app struct {
	*sim.World
	t       *testing.T
	time    *clock.Fake
	handler *handler
	routes  http.Handler
	queue   *fakeQueue
	log     *bytes.Buffer
}

func configFor(subscriptions ...string) string {
	return fmt.Sprintf(`{"azure": {"subscriptions": %s, "endpoint": %q}}`, encode(subscriptions), sim.Endpoint)
}

func startApp(t *testing.T, changed map[string]string) (*app, error) {
	settings := map[string]string{
		"JANITOR_CONFIG": configFor(sim.Subscription), "JANITOR_STATE": t.TempDir(), "JANITOR_ENFORCE": "stale-pool-members",
	}
	maps.Copy(settings, changed)
	env := func(name string) (string, bool) {
		value, set := settings[name]
		return value, set
	}
	now := clock.NewFake(time.Date(2026, time.March, 4, 10, 15, 0, 0, time.UTC))
	a := &app{World: sim.New(now), t: t, time: now, queue: &fakeQueue{clock: now}, log: &bytes.Buffer{}}
	var err error
	if a.handler, err = newHandler(env, sim.Credential{}, sim.AzureOptions(a.World), now, a.log); err != nil {
		return nil, err
	}
	a.handler.Queue, a.handler.Engine.Store, a.routes = a.queue, state.NewMemory(now), a.handler.routes()
	return a, nil
}

func newApp(t *testing.T) *app { return newAppWith(t, nil) }

func newAppWith(t *testing.T, changed map[string]string) *app {
	t.Helper()
	a, err := startApp(t, changed)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// deadScaleSet leaves a pool with a dead entry and a live one, and returns the event of the deletion.
func (a *app) deadScaleSet() (*sim.Pool, string) {
	old, live := a.Azure.AddScaleSet("aks-old-29012786-vmss", deadAddress), a.Azure.AddScaleSet("aks-new-29012786-vmss", liveAddress)
	pool := a.Azure.AddBalancer("internal").AddPool("nodes", a.Azure.Members(old)[0], a.Azure.Members(live)[0])
	return pool, string(a.Azure.DeleteScaleSet(old).Event())
}

// post invokes a function, and fails the test on a success that the host could not read.
func (a *app) post(function string, envelope []byte) (int, result) {
	a.t.Helper()
	recorder := httptest.NewRecorder()
	a.routes.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/"+function, bytes.NewReader(envelope)))
	var out result
	if recorder.Code < http.StatusMultipleChoices {
		err := json.Unmarshal(recorder.Body.Bytes(), &out)
		if kind := recorder.Header().Get("Content-Type"); err != nil || out.Outputs == nil || kind != "application/json" {
			a.t.Fatalf("%s succeeded with %s %q, which is not the host's JSON object", function, kind, recorder.Body)
		}
	}
	return recorder.Code, out
}

// call returns what the caller of an HTTP function gets.
func (a *app) call(function, method string, headers map[string][]string, body string) response {
	a.t.Helper()
	status, out := a.post(function, httpInvocation(method, headers, body))
	if status != http.StatusOK || out.Outputs["res"].StatusCode == 0 {
		a.t.Fatalf("%s gave the host %d and %v", function, status, out)
	}
	return out.Outputs["res"]
}

type line struct {
	Msg, Outcome, Advice, Error string
	Swept                       []string
	Unfinished                  int
}

// lines returns the log's lines with a message, and fails the test on any line that is not JSON.
func (a *app) lines(msg string) (found []line) {
	a.t.Helper()
	for text := range bytes.Lines(a.log.Bytes()) {
		if l := decode[line](a.t, string(text)); l.Msg == msg {
			found = append(found, l)
		}
	}
	return found
}

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value) // the tests' own values always encode
	return text
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func sample(t *testing.T, name string) []byte { return read(t, "../../events", name) }

func envelope(binding string, value []byte) []byte {
	return fmt.Appendf(nil, `{"Data": {%q: %s}, "Metadata": {}}`, binding, value)
}

func queueInvocation(message string) []byte {
	return envelope("event", encode(string(encode(message))))
}

func hubInvocation(messages ...string) []byte {
	return envelope("records", encode(string(encode(append([]string{}, messages...)))))
}

// httpInvocation leaves out an empty body, as the host does.
func httpInvocation(method string, headers map[string][]string, body string) []byte {
	return envelope("req", encode(struct {
		URL     string `json:"Url"`
		Method  string
		Headers map[string][]string
		Body    string `json:",omitempty"`
	}{"https://janitor.invalid/api", method, headers, body}))
}
