package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/event"
)

type queued struct {
	body string
	due  time.Time
}

// fakeQueue has the Storage Queue's limit on size. With failsAt set, it refuses that message and all later ones.
type fakeQueue struct {
	clock          clock.Clock
	messages       []queued
	sends, failsAt int
}

func (*fakeQueue) MaxBytes() int { return new(azure.Queue).MaxBytes() }

func (q *fakeQueue) Send(_ context.Context, body []byte, delay time.Duration) error {
	if q.sends++; q.failsAt > 0 && q.sends >= q.failsAt || len(body) > q.MaxBytes() {
		return errors.New("the queue refused a message")
	}
	q.messages = append(q.messages, queued{string(body), q.clock.Now().Add(delay)})
	return nil
}

func (q *fakeQueue) signals() (all []event.Signal) {
	for _, m := range q.messages {
		all = append(all, event.DecodeBytes([]byte(m.body)).Signals...)
	}
	return all
}

// deliverNext waits for the earliest message, and gives it to Events.
func (a *app) deliverNext() (status int) {
	a.t.Helper()
	slices.SortStableFunc(a.queue.messages, func(x, y queued) int { return x.due.Compare(y.due) })
	next := a.queue.messages[0]
	a.queue.messages = a.queue.messages[1:]
	a.time.Advance(next.due.Sub(a.time.Now()))
	status, _ = a.post("Events", queueInvocation(next.body))
	return status
}

// drain delivers until the queue is empty. Every delivery must succeed.
func (a *app) drain() (deliveries int) {
	a.t.Helper()
	const runaway = 50
	for ; len(a.queue.messages) > 0; deliveries++ {
		if status := a.deliverNext(); status != http.StatusOK || deliveries > runaway {
			a.t.Fatalf("delivery %d got %d; the log is %s", deliveries, status, a.log)
		}
	}
	return deliveries
}
