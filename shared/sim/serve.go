package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"cloudjanitor/shared/clock"
)

// exchange is a call with the way to serve it. serve runs under the lock.
type exchange struct {
	Call
	serve  func(fault *Fault) (reply, *Fault)
	refuse func(Fault) reply
}

type reply struct {
	status int
	header map[string]string
	body   []byte
}

var errCut = errors.New("connection reset by the simulator")

// RoundTrip serves a request in process.
func (w *World) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	if !w.handle(recorder, r) {
		return nil, errCut
	}
	response := recorder.Result()
	response.Request = r
	return response, nil
}

// ServeHTTP serves a request on a socket.
func (w *World) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if !w.handle(out, r) {
		panic(http.ErrAbortHandler)
	}
}

func (w *World) handle(out http.ResponseWriter, r *http.Request) bool {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return false
		}
	}
	var x exchange
	switch path := strings.ToLower(r.URL.Path); {
	case strings.HasPrefix(path, "/identity"):
		return write(out, w.token())
	case strings.HasPrefix(path, ReceiverPath):
		x = w.receiverExchange(r, body)
	case strings.HasPrefix(path, "/secrets/"):
		x = w.vaultExchange(r)
	case strings.HasPrefix(path, "/subscriptions"), strings.HasPrefix(path, "/providers/"):
		x = cmp.Or(w.subscriptions[append(strings.Split(path, "/"), "")[2]], w.Azure).exchange(r, body)
	case strings.HasPrefix(path, "/api"):
		x = w.kubeExchange(r)
	default:
		x = w.awsExchange(r, body)
	}
	if fake, ok := w.Clock.(*clock.Fake); ok {
		fake.Advance(Latency)
	}
	fault := w.admit(x.Call)
	truncated := fault != nil && fault.Truncated
	var answer reply
	if !fault.refuses() {
		var refused *Fault
		w.Do(func() { answer, refused = x.serve(fault) })
		if refused != nil || fault == nil || !fault.After {
			fault = refused
		}
	}
	if fault != nil && fault.Cut {
		return false
	}
	if fault != nil && fault.Garbled {
		answer = reply{fault.Status, map[string]string{"Content-Type": "text/html"}, []byte(fault.Body)}
	} else if fault != nil {
		answer = x.refuse(*fault)
	}
	if truncated {
		answer.body = answer.body[:len(answer.body)*2/3]
	}
	return write(out, answer)
}

func write(out http.ResponseWriter, answer reply) bool {
	for name, value := range answer.header {
		out.Header().Set(name, value)
	}
	out.WriteHeader(answer.status)
	_, err := out.Write(answer.body)
	return err == nil || answer.body == nil
}

// admit logs the call and decides its fault. Hooks run outside the lock, so that they can make calls of their own.
func (w *World) admit(call Call) (fault *Fault) {
	var hooks []func()
	var intercept func(Call) *Fault
	w.Do(func() {
		call.Time, intercept = w.Clock.Now(), w.Intercept
		w.Calls = append(w.Calls, call)
		w.faults = slices.DeleteFunc(w.faults, func(s *standing) bool {
			if !strings.HasSuffix(call.Action, s.action) || s.before == nil && fault != nil {
				return false
			}
			s.times--
			if s.before == nil {
				fault, s.fired = &s.fault, true
			} else if s.times == 0 {
				hooks, s.fired = append(hooks, s.before), true
			}
			return s.times == 0
		})
	})
	for _, hook := range hooks {
		hook()
	}
	if fault == nil && intercept != nil {
		fault = intercept(call)
	}
	return fault
}

// page cuts out the part of a list that a token and a size ask for, and gives the next token.
func page[T any](w *World, list []T, token string, size int) (part []T, next string) {
	var start int
	_, _ = fmt.Sscan(token, &start) // no token is the start
	if w.PageSize > 0 {
		size = min(size, w.PageSize)
	}
	start = min(start, len(list))
	if start+size >= len(list) {
		return list[start:], ""
	}
	return list[start : start+size], fmt.Sprint(start + size)
}
