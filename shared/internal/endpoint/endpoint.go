// Package endpoint bounds the time that a run spends on a service that does not answer.
// It keeps real time, not the injected clock's: so does the network.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"
)

const (
	// usualWait is for the first byte of a reply, and bodyWait for the rest.
	usualWait = 20 * time.Second
	bodyWait  = 30 * time.Second
	// shortWait is all that a service gets once it has been silent for its whole wait.
	shortWait = 5 * time.Second
)

// Service is an API at a host. Those that share a host, as behind AWS_ENDPOINT_URL, are judged apart.
type Service struct {
	Name, Host string
	// Wait, unless zero, is how long it may take to begin a reply.
	Wait time.Duration
	// Behind, if set, names the service that passes its calls on. While that one is silent, this one gets no longer wait.
	Behind string
}

// giveUpAfter leaves room for one retry and one other call, so that a single request that hangs does not condemn its service.
func (s Service) giveUpAfter() time.Duration { return s.Wait + 2*shortWait }

// Unanswered is a request that got no reply. The SDKs may try it again.
type Unanswered struct {
	Host, Why string
}

func (e *Unanswered) Error() string { return "no answer from " + e.Host + " (" + e.Why + ")" }

// RetryableError is how the AWS SDK asks.
func (*Unanswered) RetryableError() bool { return true }

// final is an Unanswered that is not worth another try. Each of its methods speaks to one SDK.
type final struct{ *Unanswered }

func (final) RetryableError() bool { return false }
func (final) NonRetriable()        {}
func (f final) Unwrap() error      { return f.Unanswered }

// silence is an endpoint's failures since its last answer.
type silence struct {
	since, latest time.Time
	dead          error
}

// silences is what one run has learned of the endpoints that failed it.
type silences struct {
	mu         sync.Mutex
	byEndpoint map[Service]silence
}

type contextKey struct{}

// Watch starts a run, unless ctx is part of one. What is learned ends with the run: a warm function must try a recovered service at once.
func Watch(ctx context.Context) context.Context {
	if ctx.Value(contextKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, &silences{byEndpoint: map[Service]silence{}})
}

// Call makes one attempt at a request, which send must have read to its end when it returns.
func Call(ctx context.Context, service Service, send func(context.Context) error) error {
	service.Wait = cmp.Or(service.Wait, usualWait)
	began := time.Now()
	run, watched := ctx.Value(contextKey{}).(*silences)
	if !watched {
		run = Watch(ctx).Value(contextKey{}).(*silences)
	}
	wait, err := run.waitFor(service)
	if err != nil {
		return err
	}
	timedOut, err := attempt(ctx, wait, send)
	unreached, notSent := errors.AsType[*url.Error](err)
	failure := &Unanswered{Host: service.Host}
	switch {
	case timedOut:
		failure.Why = fmt.Sprintf("it timed out after %s", time.Since(began).Round(time.Second))
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		failure.Why = "the run's time was up"
		return final{failure}
	case ctx.Err() != nil:
		return err
	case notSent:
		failure.Why = unreached.Err.Error()
	default:
		run.answered(service)
		return err
	}
	// Outside a run nothing would shorten the next wait.
	if dead := run.failed(service, began, failure); dead || timedOut && (wait == shortWait || !watched) {
		return final{failure}
	}
	return failure
}

func attempt(ctx context.Context, wait time.Duration, send func(context.Context) error) (timedOut bool, err error) {
	tooSlow := errors.New("too slow")
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(wait, func() { cancel(tooSlow) })
	defer timer.Stop()
	if wait > shortWait {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: func() { timer.Reset(bodyWait) }})
	}
	err = send(ctx)
	return err != nil && errors.Is(context.Cause(ctx), tooSlow), err
}

func (s *silences) waitFor(service Service) (time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, needed := range []Service{service, {Name: service.Behind, Host: service.Host, Wait: usualWait}} {
		if known := s.byEndpoint[needed]; known.latest.Sub(known.since) >= needed.Wait {
			return shortWait, known.dead
		}
	}
	return service.Wait, nil
}

func (s *silences) answered(service Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byEndpoint, service)
}

func (s *silences) failed(service Service, began time.Time, failure *Unanswered) (dead bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.byEndpoint[service]
	// An old failure says nothing of the time since, in which nobody asked.
	if began.Sub(known.latest) > service.giveUpAfter() {
		known.since = began
	}
	known.latest = time.Now()
	if known.latest.Sub(known.since) >= service.giveUpAfter() {
		known.dead = final{&Unanswered{failure.Host, "the run has given up on it: " + failure.Why}}
	}
	s.byEndpoint[service] = known
	return known.dead != nil
}
