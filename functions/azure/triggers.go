package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

func (h *handler) events(ctx context.Context, in invocation) (*response, error) {
	body, err := in.binding("event")
	if err != nil {
		return nil, err
	}
	if takesLong(body) {
		return nil, h.handle(ctx, functionTimeout, body)
	}
	return nil, h.handleTogether(ctx, body)
}

func (h *handler) sweep(ctx context.Context, _ invocation) (*response, error) {
	return nil, h.handleWork(ctx, functionTimeout, event.Work{Signals: h.Engine.Everything()})
}

// activityLog fails only for what a retry can fix: a retry holds up the hub's whole partition.
func (h *handler) activityLog(ctx context.Context, in invocation) (*response, error) {
	// Decoded as a list, each message counts alone against the decoder's limit on a record.
	records, err := in.binding("records")
	if err != nil {
		return nil, err
	}
	decoded := event.DecodeBytes(records)
	if err := h.passOn(ctx, functionTimeout, decoded.Work); err != nil {
		return nil, err
	}
	unreadable := decoded.Err()
	if unreadable == nil {
		return nil, nil
	}
	h.Log.Error("a message was refused", "error", unreadable.Error())
	if h.Queue == nil {
		return nil, nil
	}
	// This message will not parse either, and so ends in the poison queue, where an alert is watching.
	body, err := json.Marshal(struct {
		Unreadable string `json:"unreadableActivityLog"`
		Start      string `json:"start"`
	}{text.Clip(unreadable.Error(), 1000), text.Clip(string(records), h.Queue.MaxBytes()/8)})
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
		ctx, cancel := h.Bounded(ctx, h.deadline(limit))
		defer cancel()
		for _, s := range work.Signals {
			h.shorten(s)
		}
		return h.Enqueue(ctx, work, 0)
	}
	return h.handleWork(ctx, limit, work)
}

// shorten drops the causes of a failure that fits in no message, and so would fail every retry. They are read again from the activity log.
func (h *handler) shorten(s event.Signal) {
	if s.Failure == nil {
		return
	}
	if _, err := event.Encode(event.Work{Signals: []event.Signal{s}}, h.Queue.MaxBytes()); err != nil {
		s.Failure.Causes = nil
	}
}

func (h *handler) handleWork(ctx context.Context, limit time.Duration, work event.Work) error {
	bodies, err := event.Encode(work, 1<<20)
	if err != nil {
		return err
	}
	return h.handle(ctx, limit, bodies...)
}

func (h *handler) handle(ctx context.Context, limit time.Duration, bodies ...[]byte) error {
	if r, retry := h.Handle(ctx, h.deadline(limit), bodies...); slices.Contains(retry, true) {
		return unfinished(r)
	}
	return nil
}

func unfinished(r engine.Report) error {
	return errors.New("the work is unfinished. " + report.Total(r))
}
