package engine_test

import (
	"strings"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const setAside = "10.0.50.50"

// reportedTarget gives a target with no owner, where nothing is enforced, and its finding's ID.
func reportedTarget(t *testing.T) (simtest.Web, string) {
	w := simtest.NewWeb()
	w.Config.Enforce = nil
	w.Group.Register(setAside, 443)
	f := expect.Find(t, w.Scan(), engine.Reported, setAside)
	expect.Equal(t, "the advice", f.Command, "janitor remove "+f.ID)
	return w, f.ID
}

func TestRemoveTakesAPersonsWordEvenForWhatWasPutBack(t *testing.T) {
	w, id := reportedTarget(t)
	expect.Find(t, w.Engine().Remove(t.Context(), []string{id}, false), engine.WouldRemove, "dry run")
	simtest.Untouched(t, w.Stage)
	for range 2 {
		r := w.Engine().Remove(t.Context(), []string{id}, true)
		expect.Find(t, r, engine.Removed, setAside, "janitor undo "+id)
		expect.Equal(t, "exit status", r.ExitStatus(), engine.ExitClean)
		if undone, err := w.Engine().Undo(t.Context(), id, false); err != nil || !undone.Restored {
			t.Fatalf("undo gave %+v, %v", undone, err)
		}
	}
}

func TestRemoveKeepsEveryOtherGuard(t *testing.T) {
	for why, c := range map[string]struct {
		change  func(simtest.Web)
		outcome engine.Outcome
	}{
		"aws elbv2 deregister-targets": {func(w simtest.Web) { w.AWS.Launch("standby", setAside) }, engine.Reported},
		"holds 10.0.50.50":             {func(w simtest.Web) { w.AWS.Launch("node", "10.0.3.3", "10.0.50.48/28") }, engine.Reported},
		"is initial":                   {func(w simtest.Web) { w.Group.Register(setAside, 443).Health = "initial" }, engine.Reported},
		"has the tag":                  {func(w simtest.Web) { w.Group.Tags[engine.ProtectTag] = "" }, engine.Blocked},
		"hourly budget":                {func(w simtest.Web) { w.Config.Limits.RemovalsPerHour = 0 }, engine.Blocked},
		"paused":                       {func(w simtest.Web) { _, _ = w.Engine().Pause(t.Context(), "") }, engine.Blocked},
	} {
		w, id := reportedTarget(t)
		c.change(w)
		expect.Find(t, w.Engine().Remove(t.Context(), []string{id}, true), c.outcome, why)
		simtest.Untouched(t, w.Stage)
	}
}

func TestRemoveGoesOnPastWhatItRefusesAndTouchesNothingElse(t *testing.T) {
	w, id := reportedTarget(t)
	w.Config.Enforce = []string{"dead-targets", "leaked-interfaces"}
	w.AWS.LeakInterface(w.Doomed, "10.0.2.10")
	w.Group.Register("10.0.50.51", 443)
	w.Kill(w.Doomed)
	r := w.Scan()
	ignored, leaked := expect.Find(t, r, engine.Reported, "10.0.50.51").ID, expect.Find(t, r, engine.Waiting, "leaked-interfaces").ID
	w.Config.Ignore = []string{ignored}
	w.Wait(w.Config.Grace)

	r = w.Engine().Remove(t.Context(), []string{"0123456789ab", leaked, ignored, id}, true)
	expect.Mentions(t, strings.Join(r.Errors, "\n"), "no finding in this state and scope has the ID 0123456789ab",
		"delete-network-interface", "under ignore")
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{setAside + ":443"})
}

func TestADryRunOfUndoMakesEveryCheckAndNoWrite(t *testing.T) {
	w, event := simtest.DeadTarget()
	id := expect.Find(t, w.Replay(event), engine.Removed).ID
	try := func() engine.Undone {
		results, err := w.Engine().UndoAll(t.Context(), engine.Removals{IDs: []string{id}}, engine.UndoOptions{DryRun: true})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
	if got := try(); !got.WouldRestore || got.Restored || got.Err != nil {
		t.Errorf("on a free address it gave %+v", got)
	}
	stranger := w.AWS.Launch("database", simtest.Dead)
	expect.Mentions(t, try().Error, stranger.ID)
	expect.Equal(t, "changes to the cloud", len(w.Changes), 1)
}
