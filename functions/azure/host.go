package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"cloudjanitor/shared/worker"
)

const (
	// functionTimeout is the one in host.json.
	functionTimeout = 10 * time.Minute
	// maxInvocation is above the largest Event Hubs batch that host.json allows, quoted twice.
	maxInvocation = 64 << 20
)

type handler struct {
	*worker.Worker
	gatherer gatherer
}

// invocation is the host's request.
type invocation struct {
	Data map[string]json.RawMessage
}

// result is the reply to the host. It is always a JSON object: on an empty one the host waits until the function times out.
type result struct {
	Outputs map[string]response
	Logs    []string
}

type function func(ctx context.Context, in invocation) (*response, error)

func (h *handler) routes() http.Handler {
	mux := http.NewServeMux()
	for name, f := range map[string]function{
		"Events": h.events, "Sweep": h.sweep, "ActivityLog": h.activityLog, "Webhook": h.overHTTP(h.webhook),
		"Backfill": h.overHTTP(h.backfill),
	} {
		mux.Handle("POST /"+name, h.invoke(name, f))
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, struct{}{}) })
	return mux
}

// invoke speaks the custom-handler protocol.
// An error becomes a status that asks for a retry, and is logged here, since the host drops that reply's body.
func (h *handler) invoke(name string, f function) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in invocation
		var answer *response
		status := http.StatusBadRequest
		text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxInvocation))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		if err == nil {
			err = json.Unmarshal(text, &in)
		}
		if err == nil {
			status = http.StatusInternalServerError
			answer, err = f(r.Context(), in)
		}
		if err != nil {
			h.Log.Error("the invocation failed", "function", name, "error", err.Error())
			writeJSON(w, status, problem{err.Error()})
			return
		}
		out := result{Outputs: map[string]response{}, Logs: []string{}}
		if answer != nil {
			out.Outputs["res"] = *answer
		}
		writeJSON(w, http.StatusOK, out)
	}
}

type problem struct {
	Error string `json:"error"`
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // a host that has hung up delivers again
}

// binding returns a trigger's value. The host sends a message as a string that holds a JSON string, or less quoted than that.
func (in invocation) binding(name string) ([]byte, error) {
	value, given := in.Data[name]
	if !given {
		return nil, fmt.Errorf("the invocation has no binding named %s", name)
	}
	return unquoted(value), nil
}

func unquoted(value []byte) []byte {
	for range 3 {
		var inner *string
		if json.Unmarshal(value, &inner) != nil || inner == nil {
			break
		}
		value = []byte(*inner)
	}
	return value
}

func (h *handler) deadline(after time.Duration) time.Time { return h.Engine.Clock.Now().Add(after) }
