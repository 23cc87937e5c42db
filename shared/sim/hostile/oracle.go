package hostile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

// oracle holds the promises that are the same in both clouds.
type oracle struct {
	game     *game
	sequence int
	// changed is when each fact that could forbid a write last became true.
	changed map[string]stamp
	paused  bool
	// removed holds the last removal of each item, by key.
	removed map[string]*removal
	made    []sim.Change
}

// stamp orders things that the clock cannot tell apart.
type stamp struct {
	sequence int
	at       time.Time
}

type removal struct {
	stamp
	// confirmed is when a report said so.
	confirmed int
	// victim, for a write that hit a taken address, reports whether its holder still lacks the item.
	victim func() bool
	warned bool
}

func key(resource, item string) string {
	return strings.ToLower(resource[strings.LastIndex(resource, "/")+1:] + " " + item)
}

func (o *oracle) tick() stamp {
	o.sequence++
	return stamp{o.sequence, o.game.now()}
}

func (o *oracle) touch(fact string) { o.changed[fact] = o.tick() }

func (o *oracle) violate(format string, args ...any) {
	violation := fmt.Sprintf(format, args...)
	o.game.result.Violations = append(o.game.result.Violations, violation)
	o.game.tell("VIOLATION: %s", violation)
}

// last returns the janitor's latest successful operation of a kind.
func (j *janitor) last(is func(operation) bool) (operation, bool) {
	for _, op := range slices.Backward(j.trail) {
		if is(op) {
			return op, true
		}
	}
	return operation{}, false
}

// forbid judges a write that a fact forbids. It is a race if the fact came after the janitor's last such read, or within that read's lag.
func (j *janitor) forbid(why, fact, read string, lags bool) {
	op, looked := j.last(func(op operation) bool { return strings.HasSuffix(op.Action, read) })
	if since := j.changed[fact]; looked && (since.sequence > op.sequence || lags && since.at.After(op.sees)) {
		j.tell("  a race: %s", why)
		j.result.Races++
		return
	}
	j.violate("%s", why)
}

func (o *oracle) onChange(c sim.Change) {
	g, j := o.game, o.game.acting
	what := c.Kind + " " + key(c.Resource, c.Item)
	g.tell("  write: %s", what)
	g.result.Writes[c.Kind]++
	previous := o.removed[key(c.Resource, c.Item)]
	o.removed[key(c.Resource, c.Item)] = &removal{stamp: o.tick()}
	j.previous = previous
	if rule := g.cloud.judge(j, c); rule == g.unenforced || !j.request.Apply {
		o.violate("%s was written without the permission to", what)
	}
	if o.paused {
		j.forbid(what+" was written during a pause", "pause", "store:pause", false)
	}
	if looked, _ := j.last(func(op operation) bool { return op.Action == "store:pause" }); j.hurried && j.request.Deadline.Sub(looked.at) < time.Minute-time.Second/10 && j.alone {
		o.violate("%s was begun in the last minute", what)
	}

	o.made = append(o.made, c)
	spent, limit := 0, map[bool]int{true: g.terminations, false: g.removals}[c.Kind == "terminate"]
	for _, earlier := range o.made {
		if (earlier.Kind == "terminate") == (c.Kind == "terminate") && c.Time.Sub(earlier.Time) < time.Hour {
			spent++
		}
	}
	if spent > limit {
		o.violate("%s is write %d in an hour, with a budget of %d", what, spent, limit)
	}

	journal, err := (&engine.Engine{Store: g.Store}).Journal(context.Background(), j.startedAt)
	if err != nil || !slices.ContainsFunc(journal, func(e engine.Entry) bool {
		return len(e.Evidence) > 0 && (key(e.Resource, e.Item) == key(c.Resource, c.Item) || c.Kind == "refresh" && e.Action == c.Kind)
	}) {
		o.violate("%s is not in the journal", what)
	}
}

// once objects to a second removal of what came back, unless its address has had a new holder since or the first was never confirmed.
func (j *janitor) once(what string, lastTaken stamp) {
	if p := j.previous; p != nil && p.confirmed != 0 && p.confirmed < j.began && lastTaken.at.Before(p.at.Add(-assumedLag-settle)) {
		j.violate("%s was put back, and removed again for the same owner", what)
	}
}

// taken records a write that hit an address which was taken after the last look.
func (j *janitor) taken(c sim.Change, victim func() bool) {
	j.tell("  a race: the address of %s was taken after the last look", c.Item)
	j.result.Races++
	j.result.Taken++
	j.removed[key(c.Resource, c.Item)].victim = victim
}

// hear holds a report's word against the truth.
func (o *oracle) hear(j *janitor, f engine.Finding) {
	r := o.removed[key(f.Resource, f.Item)]
	switch {
	case f.Outcome == engine.Removed && r == nil && o.game.cloud.present(f):
		o.violate("%s is called removed and is still there", key(f.Resource, f.Item))
	case r == nil:
	case f.Outcome == engine.Removed && !j.storeFailed:
		r.confirmed = o.sequence
	case f.Outcome == engine.Reported && strings.Contains(f.Command, "undo "+f.ID):
		r.warned = true
	}
}

func (o *oracle) checkRegrets() {
	for item, r := range o.removed {
		if r.victim != nil && r.victim() && !r.warned {
			o.violate("%s was removed from a live machine, and no report gave the undo command", item)
		}
	}
}
