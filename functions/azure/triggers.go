package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

func (h *handler) events(ctx context.Context, in invocation) (*response, error) {
	body, err := in.binding("event")
	if err != nil {
		return nil, err
	}
	return nil, h.handle(ctx, functionTimeout, body)
}

func (h *handler) sweep(ctx context.Context, _ invocation) (*response, error) {
	return nil, h.handleWork(ctx, functionTimeout, event.Work{Signals: h.Engine.Everything()})
}

// activityLog fails only for what a retry can mend: a retry holds up the hub's whole partition.
func (h *handler) activityLog(ctx context.Context, in invocation) (*response, error) {
	if _, err := in.binding("records"); err != nil {
		return nil, err
	}
	decoded := event.DecodeBytes(in.text)
	if err := h.passOn(ctx, functionTimeout, decoded.Work); err != nil {
		return nil, err
	}
	unreadable := decoded.Err()
	if unreadable == nil || h.Queue == nil {
		return nil, unreadable
	}
	// This message will not parse either, and so ends in the poison queue, where an alert is watching.
	h.Log.Error("a message was refused", "error", unreadable.Error())
	body, err := json.Marshal(struct {
		Unreadable string `json:"unreadableActivityLog"`
		Start      string `json:"start"`
	}{text.Clip(unreadable.Error(), 1000), text.Clip(string(in.text), h.Queue.MaxBytes()/8)})
	if err != nil {
		return nil, err
	}
	return nil, h.Queue.Send(ctx, body, 0)
}

// passOn returns nil only once the work is in the queue or, without a queue, done.
func (h *handler) passOn(ctx context.Context, limit time.Duration, work event.Work) error {
	switch {
	case len(work.Signals)+len(work.Refs) == 0:
		return nil
	case h.Queue != nil:
		return h.Enqueue(ctx, work, 0)
	}
	return h.handleWork(ctx, limit, work)
}

func (h *handler) handleWork(ctx context.Context, limit time.Duration, work event.Work) error {
	bodies, err := event.Encode(work, 1<<20)
	if err != nil {
		return err
	}
	return h.handle(ctx, limit, bodies...)
}

func (h *handler) handle(ctx context.Context, limit time.Duration, bodies ...[]byte) error {
	r, retry := h.Handle(ctx, h.deadline(limit), bodies...)
	for _, again := range retry {
		if again {
			return errors.New("the work is unfinished. " + report.Total(r))
		}
	}
	return nil
}
