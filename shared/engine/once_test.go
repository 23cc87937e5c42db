package engine_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func undo(t *testing.T, w simtest.Web, f engine.Finding) {
	t.Helper()
	if _, err := w.Engine().Undo(t.Context(), f.ID, false); err != nil {
		t.Fatal(err)
	}
}

func TestLearningWhoTheFirstOwnerWasIsNoNewDeath(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Unattributed = "remove"
	w.AWS.Terminate(w.Doomed)
	w.Wait(2 * time.Hour)
	undo(t, w, expect.Find(t, w.SweepPastGrace(), engine.Removed, "no dead machine is known"))
	w.Engine().Backfill(t.Context(), w.Time.Now().Add(-24*time.Hour), engine.Request{})
	expect.Find(t, w.SweepPastGrace(), engine.Reported, w.Doomed.ID, "put back")
}

func TestAMachineThatCameAndWentBeforeTheUndoIsNoNewDeath(t *testing.T) {
	w, payload := simtest.DeadTarget()
	removed := expect.Find(t, w.Replay(payload), engine.Removed)
	w.Wait(time.Hour)
	passing := w.AWS.Launch("batch", dead)
	w.Scan()
	w.AWS.Terminate(passing)
	undo(t, w, removed)
	expect.Find(t, w.SweepPastGrace(), engine.Reported, passing.ID, "put back")
}

func TestAReplacementForWhichATargetWasPutBackIsANewDeathWhenItDies(t *testing.T) {
	w, payload := simtest.DeadTarget()
	removed := expect.Find(t, w.Replay(payload), engine.Removed)
	w.Wait(time.Hour)
	replacement := w.AWS.Launch("web-0", dead)
	w.Scan()
	undo(t, w, removed)
	w.Scan()
	expect.Find(t, w.Replay(w.Kill(replacement)), engine.Removed, replacement.ID)
}

func TestAnEventThatFindsTheMachineAliveResetsTheGraceThoughItReadsNoGroup(t *testing.T) {
	w := simtest.NewWeb()
	newborn := w.AWS.Launch("web-2", "10.0.1.7")
	w.Group.Register(newborn.Address(), 443).Health = "unhealthy"
	w.AWS.Lag = time.Minute
	w.Replay(w.AWS.LaunchRecord(newborn))
	expect.Find(t, w.Sweep(), engine.Waiting, "no longer listed")

	w.Wait(2 * time.Minute)
	w.Replay(w.AWS.StateChange(newborn, "running"))
	w.AWS.Terminate(newborn)
	w.Wait(2 * time.Hour)
	expect.Find(t, w.Sweep(), engine.Waiting, "grace")
	simtest.Untouched(t, w.Stage)
}
