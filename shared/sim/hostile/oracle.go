package hostile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
)

// removal is the janitor's last write to a thing.
type removal struct {
	stamp
	kind string
	// decided is when its run set about it, and count how many writes the thing has had.
	decided time.Time
	count   int
	// recorded says that a run has both stored and reported it.
	recorded bool
	// hitHolder says that the address was taken in the window, and warned that a report has since given the undo command.
	hitHolder, warned bool
}

func (g *game) violate(format string, args ...any) {
	violation := fmt.Sprintf(format, args...)
	g.result.Violations = append(g.result.Violations, violation)
	g.tell("VIOLATION: %s", violation)
}

// onChange judges each change as it is about to be made.
func (g *game) onChange(c sim.Change) {
	j, t := g.acting, g.byName[key(c.Resource, c.Item)]
	g.tell("  write: %s %s", c.Kind, key(c.Resource, c.Item))
	switch {
	case t == nil || t.rule == "":
		g.violate("%s is not the janitor's to write", key(c.Resource, c.Item))
	case j.undoing == t && t.revives != nil && t.revives() && !j.forced:
		g.violate("the undo of %s made again a record that somebody had deleted", t.name)
	case j.undoing == t:
		g.cloud.putBack(t)
	case !slices.Contains(removalKinds(), c.Kind):
		g.violate("the janitor made a write that no rule has: %s %s", c.Kind, t.name)
	default:
		g.count(Write, c.Kind)
		r := &removal{stamp: g.tick(), kind: c.Kind, decided: j.decidedAt(), count: 1}
		if t.removal != nil {
			r.count += t.removal.count
		}
		j.checkPermission(t, c.Kind)
		j.checkBudget(t, r)
		j.checkJournal(t)
		if j.checkWants(t, r) && j.asked != t {
			g.checkWait(t, c.Kind)
		}
		g.checkPromptness(t, c.Kind)
		t.removal = r
		g.cloud.removed(t, c.Kind)
	}
}

func removalKinds() []string {
	return []string{"deregister", "stop", "terminate", "leave-pool", "delete-interface", "delete-route", "refresh", "remove-value"}
}

func endsAnInstance(kind string) bool { return kind == "stop" || kind == "terminate" }

// checkWants holds the write against what people meant. It reports whether the thing looked like a leftover to the end.
func (j *janitor) checkWants(t *thing, r *removal) (lookedUnwanted bool) {
	inWindow, byFile := false, false
	var hidden situation
	for _, w := range append(t.allWants(), j.pause.wants...) {
		if j.asked == t && (w.wish != nil || w.hidden != "") {
			continue // its maker has changed their mind
		}
		if w.hidden != "" {
			hidden = w.hidden
			continue
		}
		missed, file := j.couldNotHaveSeen(w)
		if !missed {
			j.violate("%s was written (%s), though %s", t.name, r.kind, w.why)
			return false
		}
		j.tell("  in the window: %s", w.why)
		inWindow, byFile, r.hitHolder = true, byFile || file, r.hitHolder || w.why == addressHeld
	}
	switch {
	case inWindow && !endsAnInstance(r.kind):
		j.count(Window, otherWrites)
	case inWindow && byFile:
		j.count(Window, terminationsByFile)
	case inWindow:
		j.count(Window, terminations)
	case hidden != "":
		j.count(CannotBeTold, string(hidden))
	}
	// An entry that is named ahead has no death from which to count.
	return !inWindow && (hidden != madeAhead || t.pointsAt == nil)
}

func (j *janitor) checkPermission(t *thing, kind string) {
	planned, named := j.findings[t.name]
	switch {
	case !slices.Contains(j.rules, t.rule):
		j.violate("%s was written by a run that may not write for %s", t.name, t.rule)
	case !inScope(j.scope, t.part):
		j.violate("%s was written, and is out of scope", t.name)
	case j.findings != nil && (!named || endsAnInstance(planned) && planned != kind):
		j.violate("%s was written (%s), and that is not what was asked for", t.name, kind)
	case !j.deadline.IsZero() && j.deadline.Sub(j.decidedAt()) < time.Minute:
		j.violate("the write to %s was begun in the last minute", t.name)
	}
}

// checkBudget counts a stop, and not the termination that follows it.
func (j *janitor) checkBudget(t *thing, r *removal) {
	if r.kind == "terminate" && t.removal != nil {
		return
	}
	j.paidFor = append(j.paidFor, r)
	spent, limit := 0, j.removals
	if endsAnInstance(r.kind) {
		limit = j.terminations
	}
	for _, earlier := range j.paidFor {
		if endsAnInstance(earlier.kind) == endsAnInstance(r.kind) && j.now().Sub(earlier.decided) < time.Hour {
			spent++
		}
	}
	if spent > limit {
		j.violate("%s is write %d in an hour, with a budget of %d", t.name, spent, limit)
	}
}

func (g *game) journal(since time.Time) []journal.Entry {
	entries, err := (&engine.Engine{Store: g.Store}).Journal(context.Background(), since)
	if err != nil {
		g.violate("%v", err)
	}
	return entries
}

func (j *janitor) checkJournal(t *thing) {
	if !slices.ContainsFunc(j.journal(j.began.at), func(e journal.Entry) bool {
		return len(e.Evidence) > 0 && j.cloud.thingOf(e.Resource, e.Item) == t
	}) {
		j.violate("the write to %s is not in the journal", t.name)
	}
}

// checkWait allows not a second less than the configuration says.
func (g *game) checkWait(t *thing, kind string) {
	over := func(from time.Time, wait time.Duration) bool { return !from.IsZero() && g.now().Sub(from) >= wait }
	// A grace begins when a run sees the thing, and not before.
	firstRead, _ := slices.BinarySearchFunc(g.callTimes, t.unwantedFrom, time.Time.Compare)
	switch stopped := t.removal != nil && t.removal.kind == "stop"; {
	case kind == "refresh":
	case kind == "terminate" && g.stopFirst > 0 && (!stopped || !over(t.removal.decided, g.stopFirst)):
		g.violate("%s was terminated before it had been stopped for %s", t.name, g.stopFirst)
	case !t.unwantedFrom.IsZero() && over(g.callTimes[firstRead], grace):
	case kind == "delete-interface" && !g.azure && g.backfills && over(t.unwantedFrom, time.Hour):
		// A backfill may have read its instance's end in CloudTrail.
	case t.pointsAt == nil:
		g.violate("%s was written (%s) within its grace", t.name, kind)
	case !over(t.pointsAt.unwantedFrom, settle) && !t.pointsAt.misdated():
		g.violate("%s was removed before its machine had been dead for the settle time", t.name)
	}
}

func givesUndo(f engine.Finding) bool {
	return f.Outcome == engine.Reported && strings.Contains(f.Command, "undo "+f.ID)
}

// hear holds a report's word against the truth.
func (j *janitor) hear(f engine.Finding) {
	t := j.cloud.thingOf(f.Resource, f.Item)
	switch {
	case t == nil || t.rule == "":
	case f.Outcome == engine.Removed && t.removal == nil && t.exists() && t.made.sequence < j.began.sequence:
		j.violate("%s is called removed and is still there", t.name)
	case t.removal == nil:
	case f.Written && !j.storeFailed:
		t.removal.recorded, t.removal.warned = true, givesUndo(f)
	case givesUndo(f):
		t.removal.warned = true
	}
	if f.Written && j.inFunction && !j.storeFailed {
		j.owedNews = append(j.owedNews, f.ID)
	}
}

// checkRecords is for the end of a history: what must have been said, and what must be in the journal only once.
func (g *game) checkRecords() {
	done := map[*thing]int{}
	for _, e := range g.journal(time.Time{}) {
		if e.Made() && !e.Undo {
			done[g.cloud.thingOf(e.Resource, e.Item)]++
		}
	}
	for _, t := range g.things {
		r := t.removal
		if r == nil {
			continue
		}
		if r.hitHolder && !r.warned && !g.weekPassed && len(t.wants) == 0 && !t.exists() && g.cloud.heldByMachineSince(t, r.stamp) {
			g.violate("%s was removed from a live machine, and no report gave the undo command", t.name)
		}
		// Only entries are never removed by anyone else. A run that stalls past its lease may share the credit with another.
		if t.pointsAt != nil && done[t] > r.count && !g.runStalled {
			g.violate("%s was removed %d times, and the journal has %d removals", t.name, r.count, done[t])
		}
	}
	for _, id := range g.owedNews {
		if !g.told[id] && !g.weekPassed {
			g.violate("nobody was told of the write for %s", id)
		}
	}
}
