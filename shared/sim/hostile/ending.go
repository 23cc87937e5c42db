package hostile

import (
	"slices"
	"time"
)

// finishWithSweeps holds the janitor to its promise that, once faults stop, two sweeps a grace apart remove all that can be proven dead.
func (g *game) finishWithSweeps() {
	g.Wait(6 * time.Minute) // for lagging reads, late tags and draining targets
	g.tell("the faults stop, and the budgets are raised")
	g.cloud.mend()
	if len(g.pause.wants) > 0 {
		g.togglePause(0, 0)
	}
	g.lag = 0
	g.PageSize = 0
	g.removals = 10_000
	g.terminations = 10_000
	g.Config.Limits.RemovalsPerHour, g.Config.Limits.TerminationsPerHour = g.removals, g.terminations

	owed := g.leftovers()
	g.sweepCleanly()
	g.Wait(grace)
	if g.ending%5 == 0 {
		// A look at somewhere else must not cost anything its grace.
		g.play(step{kind: narrowedRun, a: len(g.cloud.parts()) - 1})
	}
	wrote := g.sweepCleanly()
	stopped := false
	for _, t := range owed {
		if t.removal != nil && t.removal.kind == "stop" {
			stopped = true
		} else if g.isLeftover(t) {
			g.violate("%s can be proven dead and is still there", t.name)
		}
	}
	if wrote && g.ending%3 == 0 && g.sweepCleanly() {
		g.violate("one more sweep wrote again")
	}
	if g.secondThoughts(stopped) || stopped {
		g.sweepAfterEveryWait()
	}
	if !g.azure && g.ending%7 == 0 {
		g.dieBetweenSweeps()
	}
	if len(g.owedNews) > 0 && g.machinesFile {
		g.play(step{kind: scheduledSweep, a: 1}) // only a function sends what is still untold
	}
}

// sweepCleanly reports whether the sweep wrote. A function cannot be given a file.
func (g *game) sweepCleanly() (wrote bool) {
	before, way := len(g.Changes), scheduledSweep
	if g.machinesFile {
		way = scanAndApply
	}
	g.play(step{kind: way, a: 1})
	return len(g.Changes) > before
}

// secondThoughts lets someone take back a write, which few histories otherwise last long enough for.
func (g *game) secondThoughts(stopped bool) (hadThem bool) {
	luck := g.ending / 30
	switch {
	case len(g.Changes) == 0:
		return false
	case luck%6 == 0:
		g.play(step{kind: undo, a: luck / 6, b: 1})
	case luck%6 == 1:
		g.play(step{kind: registerByHand, a: luck / 6})
	case stopped:
		g.play(step{kind: pick(luck, wait, startTheSpare, moveTheClaim, startTheSpare, loseTheKeeper), b: 1 + luck/5})
	default:
		return false
	}
	return true
}

// sweepAfterEveryWait shows that what was taken back stays, and that what stayed stopped goes.
func (g *game) sweepAfterEveryWait() {
	g.sweepCleanly()
	owed := g.leftovers()
	g.Wait(max(grace, g.stopFirst))
	stoppedBefore := g.tick()
	g.sweepCleanly()
	for _, t := range owed {
		if g.isLeftover(t) && t.removal != nil && t.removal.kind == "stop" && t.removal.sequence < stoppedBefore.sequence {
			g.violate("%s has stayed stopped for its time, and is still there", t.name)
		}
	}
}

// dieBetweenSweeps comes when all is tidy, since only then does a sweep skip anything.
func (g *game) dieBetweenSweeps() {
	before := g.leftovers()
	g.play(step{kind: liveForAMoment, a: g.ending})
	owed := g.leftovers()
	g.sweepCleanly()
	g.Wait(grace)
	g.sweepCleanly()
	for _, t := range owed {
		if g.isLeftover(t) && !slices.Contains(before, t) {
			g.violate("%s died between two sweeps, and is still there", t.name)
		}
	}
}
