package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/worker"
)

const (
	// maxBody is four times Event Grid's largest batch.
	maxBody = 4 << 20
	// httpTimeout is a little under the 230 s after which the platform cuts a reply.
	httpTimeout = 220 * time.Second
	// fewSubscriptions can be scanned well within that time.
	fewSubscriptions = 4
)

// request is an HTTP call as the host passes it on.
type request struct {
	Method  string
	Headers map[string][]string
	Body    json.RawMessage
}

func (r request) header(name string) string {
	for key, values := range r.Headers {
		if strings.EqualFold(key, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// response is the HTTP reply that the host gives the caller.
type response struct {
	StatusCode int               `json:"statusCode"`
	Headers    map[string]string `json:"headers"`
	Body       string            `json:"body"`
}

func respond[T any](status int, body T) *response {
	text, err := json.Marshal(body)
	if err != nil {
		status, text = http.StatusInternalServerError, []byte(`{"error":"the reply cannot be encoded"}`)
	}
	return &response{status, map[string]string{"Content-Type": "application/json"}, string(text)}
}

func (h *handler) refuse(status int, err error) *response {
	h.Log.Error("a request was refused", "status", status, "error", err.Error())
	return respond(status, problem{err.Error()})
}

func (h *handler) overHTTP(serve func(ctx context.Context, r request, body []byte) *response) function {
	return func(ctx context.Context, in invocation) (*response, error) {
		value, err := in.binding("req")
		var r request
		if err == nil {
			err = json.Unmarshal(value, &r)
		}
		if err != nil {
			return nil, err
		}
		body := unquoted(r.Body)
		if len(body) > maxBody {
			return h.refuse(http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %d MiB", maxBody>>20)), nil
		}
		return serve(ctx, r, body), nil
	}
}

func (h *handler) webhook(ctx context.Context, r request, body []byte) *response {
	if strings.EqualFold(r.Method, http.MethodOptions) {
		origin := r.header("WebHook-Request-Origin")
		if origin == "" || strings.ContainsAny(origin, "\r\n") {
			return h.refuse(http.StatusBadRequest, fmt.Errorf("a CloudEvents handshake needs the header WebHook-Request-Origin"))
		}
		reply := respond(http.StatusOK, struct{}{})
		reply.Headers["WebHook-Allowed-Origin"] = origin
		reply.Headers["WebHook-Allowed-Rate"] = "*"
		reply.Headers["Allow"] = "POST, OPTIONS"
		return reply
	}
	decoded := event.DecodeBytes(body)
	if err := h.passOn(ctx, httpTimeout, decoded.Work); err != nil {
		return h.refuse(http.StatusServiceUnavailable, err)
	}
	if code, is := event.ValidationCode(body); is {
		return respond(http.StatusOK, struct {
			Response string `json:"validationResponse"`
		}{code})
	}
	// The good records are queued by now. Event Grid dead-letters on a 400, and does not retry.
	if err := decoded.Err(); err != nil {
		return h.refuse(http.StatusBadRequest, err)
	}
	return respond(http.StatusOK, struct {
		Signals int `json:"signals"`
		Ignored int `json:"ignored"`
	}{len(decoded.Signals), decoded.Ignored})
}

func (h *handler) backfill(ctx context.Context, _ request, body []byte) *response {
	manual, is, err := worker.ParseManual(body)
	if !is {
		err = fmt.Errorf(`the body must be a request such as {"command": "scan"} or {"command": "backfill", "since": "7d"}`)
	}
	if err == nil {
		_, err = manual.Start(h.Engine.Clock.Now())
	}
	if err != nil {
		return h.refuse(http.StatusBadRequest, err)
	}
	// One write to a pool can take minutes.
	scope := h.Engine.Config.Azure
	long := manual.Apply || manual.Command == worker.Backfill || len(scope.Subscriptions) > fewSubscriptions ||
		len(scope.ManagementGroups) > 0
	if long && h.Queue != nil {
		if err := h.Defer(ctx, manual); err != nil {
			return h.refuse(http.StatusServiceUnavailable, err)
		}
		return respond(http.StatusAccepted, struct {
			Queued worker.Manual `json:"queued"`
		}{manual})
	}
	report, err := h.Manual(ctx, h.deadline(httpTimeout), manual)
	if err != nil {
		return h.refuse(http.StatusBadRequest, err)
	}
	return respond(http.StatusOK, report)
}
