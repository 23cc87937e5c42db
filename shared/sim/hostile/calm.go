package hostile

import (
	"slices"
	"time"

	"cloudjanitor/shared/clock"
)

// queueStep is how much later than the end of a wait its follow-up may come.
const queueStep = 5 * time.Second

// beCalm makes runs take no time, so that every wait can be held to the second.
func (g *game) beCalm() {
	g.Clock = struct{ clock.Clock }{g.Time} // the simulator adds its latency only to a clock that it knows for fake
	g.Config.Limits.CallsPerSecond = 1e5
}

// pass lets time go by. In a calm history the function gets each message as it falls due.
func (g *game) pass(d time.Duration) {
	end := g.now().Add(d)
	for g.calm && len(g.queue) > 0 {
		next := slices.MinFunc(g.queue, func(a, b message) int { return a.due.Compare(b.due) })
		if next.due.After(end) {
			break
		}
		g.Wait(next.due.Sub(g.now()))
		g.play(step{kind: queuedEvents, a: 1})
	}
	g.Wait(end.Sub(g.now()))
}

func (g *game) leftovers() []*thing {
	return slices.DeleteFunc(slices.Clone(g.things), func(t *thing) bool { return !g.isLeftover(t) })
}

// setDueTimes follows a move in a calm history. What the move's events announce must go when its wait ends, with no sweep.
func (g *game) setDueTimes(before []*thing, events []message) {
	for _, t := range g.things {
		switch {
		case !g.isLeftover(t):
			t.dueAt = time.Time{}
		case slices.Contains(before, t) || len(events) == 0:
		case t.pointsAt != nil:
			g.setDue(t, settle, events)
		default:
			g.setDue(t, grace, events)
		}
	}
}

func (g *game) setDue(t *thing, wait time.Duration, events []message) {
	t.dueAt = g.now().Add(wait)
	if !g.repeats || len(events) == 0 {
		t.dueAt = t.dueAt.Add(queueStep)
		return
	}
	// A run one second early must leave it, and one on time must remove it.
	for _, m := range events {
		g.queue = append(g.queue, message{body: m.body, due: t.dueAt.Add(-time.Second)}, message{body: m.body, due: t.dueAt})
	}
}

func (g *game) leaveToFollowUps() {
	for _, t := range g.things {
		if !t.dueAt.IsZero() {
			t.dueAt = t.dueAt.Add(queueStep)
		}
	}
}

func (g *game) checkPromptness(t *thing, kind string) {
	if t.dueAt.IsZero() {
		return
	}
	if late := g.now().Sub(t.dueAt); late > 0 {
		g.violate("%s was written (%s) %s late", t.name, kind, late)
	}
	g.count(ByEvents, t.rule)
	t.dueAt = (time.Time{})
	if kind == "stop" {
		g.setDue(t, g.stopFirst, nil)
	}
}

// finishCalm lets the queue run dry.
func (g *game) finishCalm() {
	g.pass(grace + g.stopFirst + time.Minute)
	for _, t := range g.leftovers() {
		if !t.dueAt.IsZero() {
			g.violate("%s is still there, though every event was delivered and nothing failed", t.name)
		}
	}
}
