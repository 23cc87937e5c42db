package hostile

import (
	"context"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/worker"
)

// The function's operations beside calls and the store.
const (
	enqueue = "queue:send"
	notify  = "topic:publish"
)

// message is one in the function's queue.
type message struct {
	body     []byte
	due      time.Time
	followUp bool
	// heard, if set, is called once a run has handled it with no mishap.
	heard func()
}

// emit sends an event or, one time in four unless the history is calm, loses it.
func (g *game) emit(luck int, payload []byte) { g.emitThen(luck, payload, nil) }

func (g *game) emitThen(luck int, payload []byte, heard func()) {
	if g.calm || luck/7%4 != 0 {
		g.queue = append(g.queue, message{body: payload, due: g.now(), heard: heard})
	}
}

// someMessages takes those that are due, in any order. Unless the history is calm, some are delayed and some will come again.
func (g *game) someMessages(luck int) (taken []message) {
	r := rand.New(rand.NewPCG(uint64(luck), 1))
	r.Shuffle(len(g.queue), func(a, b int) { g.queue[a], g.queue[b] = g.queue[b], g.queue[a] })
	g.queue = slices.DeleteFunc(g.queue, func(m message) bool {
		if m.due.After(g.now()) || !g.calm && r.IntN(4) == 0 {
			return false
		}
		taken = append(taken, m)
		return g.calm || r.IntN(3) > 0
	})
	return taken
}

// MaxBytes implements worker.Queue.
func (*janitor) MaxBytes() int { return 63 << 10 }

// Send implements worker.Queue.
func (j *janitor) Send(_ context.Context, body []byte, delay time.Duration) error {
	return j.through(enqueue, func() error {
		j.queue = append(j.queue, message{body: body, due: j.now().Add(delay), followUp: true})
		return nil
	})
}

func (j *janitor) publish(_ context.Context, news []engine.Finding) error {
	return j.through(notify, func() error {
		for _, f := range news {
			j.told[f.ID] = j.told[f.ID] || f.Outcome == engine.Removed || f.Outcome == engine.Waiting || givesUndo(f)
		}
		return nil
	})
}

// invoke hands the messages to the real worker. It reports whether the function has time to finish: one in 41 is nearly out of it.
func (j *janitor) invoke(luck int, messages ...message) (hasTime bool) {
	timeLimit := 5 * time.Minute
	if hasTime = j.calm || luck%41 != 0; !hasTime {
		timeLimit = time.Minute + 300*time.Millisecond
	}
	j.inFunction = true
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report {
		var bodies [][]byte
		for _, m := range messages {
			bodies = append(bodies, m.body)
			if m.followUp {
				j.count(WayIn, followUp)
			}
		}
		j.deadline = j.now().Add(timeLimit)
		w := worker.Worker{Engine: e, Log: slog.New(slog.DiscardHandler), Queue: j, Tell: j.publish}
		report, retry := w.Handle(ctx, j.deadline, bodies...)
		for i, m := range messages {
			m.due = j.now().Add(5 * time.Minute)
			if (retry[i] || j.dead) && j.name == queuedEvents {
				j.queue = append(j.queue, m)
			} else if m.heard != nil && hasTime {
				j.heard = append(j.heard, m.heard)
			}
		}
		return report
	}
	return hasTime
}

func (j *janitor) takeFromQueue(a, _ int) {
	if messages := j.someMessages(a); len(messages) > 0 {
		j.invoke(a, messages...)
	}
}

// sweepOnSchedule is the message for one place. With luck it is the schedule's own event, which only queues that message.
func (j *janitor) sweepOnSchedule(a, b int) {
	sweep := j.cloud.home()
	if b%8 == 7 {
		sweep = event.Signal{Cloud: sweep.Cloud, Kind: event.Sweep}
	}
	bodies, _ := event.Encode(event.Work{Signals: []event.Signal{sweep}}, j.MaxBytes()) // one signal fits
	j.seesAll = j.invoke(a, message{body: bodies[0]}) && sweep.Account != ""
}

func (j *janitor) requestByHand(a, b int) {
	request := worker.Manual{Command: worker.Scan, Apply: b%4 > 0}
	switch b % 4 {
	case 0:
		j.rules = nil
	case 1:
		request.Enforce = []string{pick(b/4, writingRules()...)}
		j.rules = slices.DeleteFunc(slices.Clone(j.rules), func(rule string) bool { return rule != request.Enforce[0] })
	case 2:
		request.Only = j.chooseFinding(b / 4)
	}
	body, _ := json.Marshal(request) // it holds only strings
	j.invoke(a, message{body: body})
}
