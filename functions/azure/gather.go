package main

import (
	"context"
	"slices"
	"sync"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/worker"
)

// The host takes a dozen messages from the queue at once, and makes an invocation of each. Those of a scale-in all lead to
// the same pools, so this file has the invocations that come together share one run.

// gatherFor is how long the first waits for the others.
const gatherFor = 250 * time.Millisecond

type gatherer struct {
	mu   sync.Mutex
	open *gathered
}

// gathered is one run's messages. report and retry are set before done is closed.
type gathered struct {
	bodies [][]byte
	done   chan struct{}
	report engine.Report
	retry  []bool
}

// join returns the message's place in the run. Whoever gets the first must make the run.
func (g *gatherer) join(body []byte) (run *gathered, at int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = &gathered{done: make(chan struct{})}
	}
	g.open.bodies = append(g.open.bodies, body)
	return g.open, len(g.open.bodies) - 1
}

func (g *gatherer) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open = nil
}

// takesLong reports whether a message is a sweep or a request, which would keep the host's other slots waiting.
func takesLong(body []byte) bool {
	_, manual, _ := worker.ParseManual(body)
	return manual || slices.ContainsFunc(event.DecodeBytes(body).Signals, func(s event.Signal) bool { return s.Kind == event.Sweep })
}

func (h *handler) handleTogether(ctx context.Context, body []byte) error {
	run, at := h.gatherer.join(body)
	if at == 0 {
		h.runGathered(ctx, run)
	}
	if <-run.done; run.retry[at] {
		return unfinished(run.report)
	}
	return nil
}

func (h *handler) runGathered(ctx context.Context, run *gathered) {
	defer close(run.done)
	deadline := h.deadline(functionTimeout)
	_ = h.Engine.Clock.Sleep(ctx, gatherFor) // an interrupted run asks for every message again
	h.gatherer.close()
	run.retry = slices.Repeat([]bool{true}, len(run.bodies)) // for the others, should this one panic
	run.report, run.retry = h.Handle(ctx, deadline, run.bodies...)
}
