package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
)

const (
	// maxHops bounds the follow-ups of one piece of work.
	maxHops = 8
	// maxDepth bounds a chain of invocations that new events keep joining. Lambda stops a function that has fed itself about 16 times.
	maxDepth = 12
	// maxDelay is SQS's limit.
	maxDelay = 15 * time.Minute
	// Work that falls due within one step shares a message, and so its reads.
	step = 5 * time.Second
	// longestWaitInProcess covers the default settle.
	longestWaitInProcess = 75 * time.Second

	leftToSweep = "work has had its last follow-up, and is left to the sweep"
)

// unqueued is work that has hops left and is soon due, but cannot be queued because its batch ended a chain.
type unqueued struct {
	event.Work
	delay time.Duration
}

// followUp queues the waiting work for when it is due. It reports whether some could not be queued.
func (w *Worker) followUp(ctx context.Context, report *engine.Report, from []event.Work) (left unqueued, lost bool) {
	if w.Queue == nil {
		return left, false
	}
	left.Hop, left.Depth = maxHops, maxDepth
	// A finding that no reference led to came from a signal. Its hops are counted from the fewest that any signal has had.
	hops, signalHop, depth := map[string]int{}, maxHops, 0
	for _, work := range from {
		depth = max(depth, work.Depth)
		for _, r := range work.Refs {
			hops[engine.RefID(r)] = work.Hop
		}
		if len(work.Signals) > 0 {
			signalHop = min(signalHop, work.Hop)
		}
	}
	type slot struct {
		hop   int
		delay time.Duration
	}
	queued, dropped := map[slot]*event.Work{}, 0
	at := func(hop int, due time.Time) *event.Work {
		delay := 30 * time.Second << min(hop, maxHops)
		if !due.IsZero() {
			delay = max(due.Sub(w.Engine.Clock.Now()), 0).Truncate(step) + step
		}
		key := slot{hop, min(delay, maxDelay)}
		if hop < maxHops && depth >= maxDepth && delay <= longestWaitInProcess {
			left.delay = max(left.delay, delay)
			return &left.Work
		}
		if hop >= maxHops || depth >= maxDepth {
			dropped++
			return &event.Work{}
		}
		if queued[key] == nil {
			queued[key] = &event.Work{Hop: hop + 1, Depth: depth + 1}
		}
		return queued[key]
	}
	for _, f := range report.Findings {
		if f.WantsFollowUp() {
			hop, referred := hops[f.ID]
			if !referred {
				hop = signalHop
			}
			work := at(hop, f.Due)
			work.Refs = append(work.Refs, f.Ref())
		}
	}
	for _, s := range report.Again {
		var due time.Time
		if s.Kind == event.Sweep {
			due = w.Engine.Clock.Now()
		}
		work := at(signalHop, due)
		work.Signals = append(work.Signals, s)
	}
	if dropped > 0 {
		w.Log.Info(leftToSweep, "count", dropped)
	}
	for _, key := range slices.SortedFunc(maps.Keys(queued), func(a, b slot) int {
		return cmp.Or(cmp.Compare(a.delay, b.delay), cmp.Compare(a.hop, b.hop))
	}) {
		if err := w.Enqueue(ctx, *queued[key], key.delay); err != nil {
			report.Errors, lost = append(report.Errors, "a follow-up could not be queued: "+err.Error()), true
		}
	}
	return left, lost
}

// waitInProcess waits until unqueued work is due, and reports whether it may run. Under steady churn every batch holds a follow-up,
// so chains do reach their end, and the deaths in that last batch would otherwise wait for a sweep.
func (w *Worker) waitInProcess(ctx context.Context, deadline time.Time, left unqueued) bool {
	// The engine starts no write in the last minute.
	const toWork = 90 * time.Second
	if len(left.Signals)+len(left.Refs) == 0 {
		return false
	}
	if !deadline.IsZero() && deadline.Sub(w.Engine.Clock.Now()) < left.delay+toWork {
		w.Log.Info(leftToSweep, "count", len(left.Signals)+len(left.Refs))
		return false
	}
	return w.Engine.Clock.Sleep(ctx, left.delay) == nil
}
