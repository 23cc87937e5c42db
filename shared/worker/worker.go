// Package worker is what the two functions share: it runs queue messages through the engine, logs, tells, and queues what is left.
package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/deadline"
)

// Queue is the queue that feeds the function.
type Queue interface {
	MaxBytes() int
	Send(ctx context.Context, body []byte, delay time.Duration) error
}

// Worker handles one invocation at a time or many at once.
type Worker struct {
	Engine *engine.Engine
	Log    *slog.Logger
	// Queue may be nil. Then sweeps are not split up, and waiting work is left to the next sweep.
	Queue Queue
	// Tell, if set, gets the findings that nobody has been told of. Measure, if set, gets every run's totals.
	Tell    func(context.Context, []engine.Finding) error
	Measure func(Totals)
	// Notify, if set, gets every run's report, and keeps its own record of what it has sent.
	Notify func(context.Context, engine.Report) []error
}

// Handle runs the bodies of a batch of messages, and says which must be delivered again.
func (w *Worker) Handle(ctx context.Context, deadline time.Time, bodies ...[]byte) (report engine.Report, retry []bool) {
	ctx, cancel := w.Bounded(ctx, deadline)
	defer cancel()
	report = engine.NewReport()
	retry = make([]bool, len(bodies))
	var events, sweeps []message
	var requests []func()
	for i, body := range bodies {
		if manual, is, err := ParseManual(body); is {
			requests = append(requests, func() {
				var ran engine.Report
				if err == nil {
					ran, err = w.Manual(ctx, deadline, manual)
				}
				retry[i] = w.refused(&report, err) || ran.ExitStatus() == engine.ExitTrouble
				report.Add(ran)
			})
			continue
		}
		decoded := event.DecodeBytes(body)
		retry[i] = w.refused(&report, decoded.Err())
		report.Ignored += decoded.Ignored
		others, sweep := decoded.Work, event.Work{Hop: decoded.Hop, Depth: decoded.Depth}
		others.Signals = nil
		for _, s := range decoded.Signals {
			if s.Kind == event.Sweep {
				sweep.Signals = append(sweep.Signals, w.fanOut(ctx, s, decoded.Depth)...)
			} else {
				others.Signals = append(others.Signals, s)
			}
		}
		events = append(events, message{others, &retry[i]})
		sweeps = append(sweeps, message{sweep, &retry[i]})
	}
	// Events go first and apart, so that a death is not kept waiting by a sweep in the same batch.
	report.Add(w.run(ctx, deadline, events))
	report.Add(w.run(ctx, deadline, sweeps))
	for _, request := range requests {
		request()
	}
	if report.Ignored > 0 {
		w.Log.Info("events ignored", "count", report.Ignored)
	}
	return report, retry
}

// Bounded ends an invocation's waiting in time for it to answer, whichever service hangs.
func (w *Worker) Bounded(ctx context.Context, end time.Time) (context.Context, context.CancelFunc) {
	const toAnswer = 3 * time.Second
	return deadline.Keep(ctx, w.Engine.Clock, end, toAnswer)
}

func (w *Worker) refused(report *engine.Report, err error) bool {
	if err != nil {
		w.Log.Error("a message was refused", "error", err.Error())
		report.Errors = append(report.Errors, err.Error())
	}
	return err != nil
}

// message is the part of a queue message that goes into one run.
type message struct {
	event.Work
	retry *bool
}

// run merges the messages, so that a burst shares its reads.
func (w *Worker) run(ctx context.Context, deadline time.Time, messages []message) engine.Report {
	messages = slices.DeleteFunc(messages, func(m message) bool { return len(m.Signals)+len(m.Refs) == 0 })
	if len(messages) == 0 {
		return engine.NewReport()
	}
	request := engine.Request{Apply: true, Deadline: deadline, Resume: true, ReuseEarlierReads: true, InFunction: true}
	works := make([]event.Work, len(messages))
	for i, m := range messages {
		request.Signals = append(request.Signals, m.Signals...)
		request.Refs = append(request.Refs, m.Refs...)
		works[i] = m.Work
	}
	report := w.Engine.Run(ctx, request)
	left, lost := w.followUp(ctx, &report, works)
	w.publish(ctx, report)
	for _, m := range messages {
		*m.retry = *m.retry || lost || report.Unfinished(m.Work)
	}
	if w.waitInProcess(ctx, deadline, left) {
		// It stands for a follow-up, so its trouble is not that of the messages. The sweep tries it again.
		report.Add(w.run(ctx, deadline, []message{{left.Work, new(bool)}}))
	}
	return report
}

// Enqueue sends work in as many messages as it needs.
func (w *Worker) Enqueue(ctx context.Context, work event.Work, delay time.Duration) error {
	bodies, err := event.Encode(work, w.Queue.MaxBytes())
	for _, body := range bodies {
		if err == nil {
			err = w.Queue.Send(ctx, body, delay)
		}
	}
	return err
}
