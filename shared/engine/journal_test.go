package engine_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
)

func results(t *testing.T, w simtest.Web) (list []journal.Result) {
	entries, err := w.Engine().Journal(t.Context(), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		list = append(list, e.Result)
	}
	return list
}

func TestOnlyAReadBackMakesItRemoved(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Fail(t, "DeregisterTargets", 1, sim.Fault{Lost: true})
	expect.Find(t, w.Replay(payload), engine.Failed, "no effect")
	w.Fail(t, "DeregisterTargets", 1, sim.Fault{After: true, Status: http.StatusInternalServerError, Code: "InternalFailure"})
	expect.Find(t, w.Replay(payload), engine.Removed)
	w.Sweep()
	expect.Equal(t, "journal", results(t, w), []journal.Result{journal.NoEffect, journal.Done})
}

func TestAPassingFaultGetsOneMoreTry(t *testing.T) {
	for times, outcome := range map[int]engine.Outcome{1: engine.Removed, 0: engine.Failed} {
		w, payload := simtest.DeadTarget()
		w.Fail(t, "DeregisterTargets", times, sim.Fault{Status: http.StatusInternalServerError, Code: "InternalFailure"})
		expect.Find(t, w.Replay(payload), outcome)
		expect.Equal(t, "attempts", w.Count("DeregisterTargets"), 2)
	}
}

// dying is the store of a process that is killed once it has sent a write.
type dying struct {
	state.Store
	dead *bool
}

func (s dying) Put(ctx context.Context, records ...state.Record) error {
	if *s.dead {
		return errStore
	}
	return s.Store.Put(ctx, records...)
}

func TestTheNextRunSettlesAWriteWhoseResultWasNeverRecorded(t *testing.T) {
	for want, fault := range map[journal.Result]sim.Fault{journal.Done: {After: true, Cut: true}, journal.NoEffect: {Cut: true}} {
		w, payload := simtest.DeadTarget()
		killed := false
		w.Before(t, "DeregisterTargets", 1, func() { killed = true })
		w.Fail(t, "DeregisterTargets", 1, fault)
		w.EngineOn(w.World, dying{w.Store, &killed}).Run(t.Context(), request(payload))
		expect.Equal(t, "journal after the death", results(t, w), []journal.Result{journal.Unrecorded})
		w.Scan()
		expect.Equal(t, "journal after the next run", results(t, w), []journal.Result{want})
	}
}

func TestAnInterruptionRecordsTheWriteInFlightAndStartsNoOther(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.AddGroup("second", 443, dead)
	w.Scan()
	ctx, interrupt := context.WithCancel(t.Context())
	w.Before(t, "DeregisterTargets", 1, interrupt)
	r := w.Engine().Run(ctx, request(w.Kill(w.Doomed)))
	expect.Find(t, r, engine.Removed)
	expect.Find(t, r, engine.Waiting, "interrupted")
	expect.Equal(t, "journal", results(t, w), []journal.Result{journal.Done})
	expect.Equal(t, "status", r.ExitStatus(), engine.ExitTrouble)
}

func TestAnAddressTakenDuringTheWriteIsReportedWithTheUndoCommand(t *testing.T) {
	for name, c := range map[string]struct {
		lag       time.Duration
		addresses []string
	}{
		"seen at once": {0, []string{dead}}, "hidden by lag": {30 * time.Second, []string{dead}},
		"by prefix": {0, []string{"10.0.9.9", "10.0.1.0/28"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, payload := simtest.DeadTarget()
			w.AWS.Lag = c.lag
			w.Before(t, "DeregisterTargets", 1, func() { w.AWS.Launch("database", c.addresses...) })
			if r := w.Replay(payload); name == "seen at once" {
				expect.Find(t, r, engine.Reported, "janitor undo")
			}
			w.Wait(2 * time.Minute)
			f := expect.Find(t, w.Sweep(), engine.Reported, "just as", "database")
			expect.Equal(t, "command", f.Command, "janitor undo "+f.ID+" --force")
			w.Group.Register(dead, 443)
			expect.Quiet(t, w.Sweep())
		})
	}
}

func TestALateReplacementIsReportedForADayAndAStrangerIsNot(t *testing.T) {
	for _, name := range []string{"web-0", "database"} {
		w, payload := simtest.DeadTarget()
		w.Replay(payload)
		w.Wait(10 * time.Minute)
		r := w.Replay(w.AWS.StateChange(w.AWS.Launch(name, dead), "running"))
		if name == "web-0" {
			expect.Find(t, r, engine.Reported, "a replacement", "janitor undo")
			w.Wait(24 * time.Hour)
			r = w.Sweep()
		}
		expect.Quiet(t, r)
	}
}

func TestUndoWorksWhilePausedButNotForAStrangerOrPastProtectionUnlessForced(t *testing.T) {
	for refusal, change := range map[string]func(simtest.Web){
		"":                func(w simtest.Web) { w.AWS.Launch("web-0", dead) },
		"now belongs to":  func(w simtest.Web) { w.AWS.Launch("database", dead) },
		"a prefix of":     func(w simtest.Web) { w.AWS.Launch("pods", "10.0.9.9", "10.0.1.0/28") },
		"janitor:protect": func(w simtest.Web) { w.Group.Tags["janitor:protect"] = "" },
	} {
		w, payload := simtest.DeadTarget()
		w.Group.Targets[0].Zone = "us-east-2c"
		id, e := expect.Find(t, w.Replay(payload), engine.Removed).ID, w.Engine()
		change(w)
		_, err := e.Pause(t.Context(), "")
		if _, refused := e.Undo(t.Context(), id, false); err == nil && refusal != "" {
			if refused == nil || len(w.Group.Members()) != 1 {
				t.Fatalf("%s: it was put back", refusal)
			}
			expect.Mentions(t, refused.Error(), refusal, "--force")
		}
		undone, err := e.Undo(t.Context(), id, true)
		expect.Equal(t, "error", err, nil)
		expect.Equal(t, "restored", undone.Restored, refusal != "")
		expect.Equal(t, "zone", w.Group.Targets[0].Zone, "us-east-2c")
		expect.Equal(t, "members", w.Group.Members(), []string{dead, live})
	}
}

func TestUndoOfATerminationSaysThatItCannotBeAndGivesTheRecord(t *testing.T) {
	s := stage.New("duplicate-instances").OnAWS()
	s.Config.Duplicates.StopFirst = 0
	spare := s.AWS.Launch("", "10.0.1.10")
	s.AWS.Launch("worker", "10.0.1.11").Tags["janitor:claimed"] = ""
	undone, err := s.Engine().Undo(t.Context(), expect.Find(t, s.SweepPastGrace(), engine.Removed).ID, true)
	if !errors.Is(err, engine.ErrFinal) {
		t.Fatal(err)
	}
	expect.Mentions(t, string(undone.Removal.Prior), spare.Image, spare.Type)
	expect.Equal(t, "user data in the journal", strings.Contains(string(undone.Removal.Prior), spare.UserData), false)
}

func TestExplainFindsTheSameStoryByAnyOfItsNames(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.AddGroup("guarded", 443, dead).Tags["janitor:protect"] = ""
	w.Scan()
	id := expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Removed).ID
	for query, findings := range map[string]int{dead: 1, strings.ToUpper(w.Doomed.ID): 1, "web-0": 1, id: 1, "web": 0, w.Group.ARN: 0} {
		x, err := explain.Subject(t.Context(), w.Engine(), query, false)
		expect.Equal(t, query+": the error", err, nil)
		expect.Equal(t, query+": writes", len(x.Journal), 1)
		expect.Equal(t, query+": findings", len(x.Findings), findings)
		expect.Equal(t, query+": undo", x.Undo, "janitor undo "+id)
		for _, f := range x.Findings {
			var stops []string
			for _, v := range f.Guards {
				if !v.Passed {
					stops = append(stops, v.Guard)
				}
			}
			expect.Equal(t, "guards that object", stops, []string{"protection"})
			expect.Equal(t, "of all", len(f.Guards), 9)
		}
	}
	x, _ := explain.Subject(t.Context(), w.Engine(), "10.0.1.50", false)
	expect.Equal(t, "what a longer address finds", len(x.Journal)+len(x.Timeline)+len(x.Findings), 0)
}

func TestAWriteThatCannotBeReadBackFailsAndTheNextRunFindsItMade(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.OnChange = func(sim.Change) { w.Intercept = func(sim.Call) *sim.Fault { return new(sim.Denied()) } }
	expect.Find(t, w.Replay(event), engine.Failed, "could not be read back")
	expect.Equal(t, "results", results(t, w), []journal.Result{journal.Accepted})
	w.Intercept = nil
	w.Wait(2 * time.Minute)
	expect.Quiet(t, w.Sweep())
	expect.Equal(t, "results afterwards", results(t, w), []journal.Result{journal.Done})
}

func TestAnUndoThatIsAcceptedAndHasNoEffectSaysSo(t *testing.T) {
	w, event := simtest.DeadTarget()
	f := expect.Find(t, w.Replay(event), engine.Removed)
	w.Fail(t, ":RegisterTargets", 1, sim.Fault{Lost: true})
	undone, _ := w.Engine().Undo(t.Context(), f.ID, false)
	expect.Mentions(t, undone.Error, "had no effect")
	expect.Equal(t, "restored", undone.Restored, false)
	expect.Equal(t, "results", results(t, w), []journal.Result{journal.Done, journal.NoEffect})
}
