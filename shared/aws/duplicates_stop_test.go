package aws_test

import (
	"errors"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// stoppedFirst gives the scene just after the janitor has stopped the twin, and the finding.
func stoppedFirst(t *testing.T, d double) (double, engine.Finding) {
	d.Config.Duplicates.StopFirst = day
	f := expect.Find(t, d.SweepPastGrace(), engine.Waiting, d.spare.ID, "can be taken back until", "janitor undo")
	expect.Equal(t, "state", d.spare.State, "stopped")
	expect.Equal(t, "action", f.Action, "stop")
	expect.Equal(t, "reversible", *f.Reversible, false)
	return d, f
}

func TestAStoppedTwinIsTerminatedAfterStopFirstAndPaidForOnce(t *testing.T) {
	for _, d := range []double{doubleLaunch(true), untagged()} {
		d.Config.Limits.TerminationsPerHour = 1
		d, f := stoppedFirst(t, d)
		d.Wait(f.Due.Sub(d.Time.Now()) - 40*time.Minute)
		// This pair's stop uses up the hour's budget.
		other := d.AWS.Launch("worker-b", "10.0.2.10")
		d.AWS.Launch("worker-b", "10.0.2.11").Tags["janitor:claimed"] = ""
		d.SweepPastGrace()
		d.Wait(f.Due.Sub(d.Time.Now()) - 2*time.Second)
		expect.Find(t, d.Sweep(), engine.Waiting, d.spare.ID)
		d.Wait(2 * time.Second)
		expect.Find(t, d.Sweep(), engine.Removed, d.spare.ID, "cannot be undone")
		expect.Equal(t, "written", simtest.Written(d.Stage), []string{d.spare.ID, other.ID, d.spare.ID})
		if _, err := d.Engine().Undo(t.Context(), f.ID, false); !errors.Is(err, engine.ErrFinal) {
			t.Errorf("undo of the termination: %v", err)
		}
	}
}

func TestAStoppedTwinThatAnyoneTakesBackIsNeverTerminated(t *testing.T) {
	undo := func(d double, id string) {
		if undone, err := d.Engine().Undo(t.Context(), id, false); err != nil || !undone.Restored || !d.spare.Running() {
			t.Errorf("undo gave %+v, %v", undone, err)
		}
	}
	for name, takeBack := range map[string]func(double, string){
		"undo":                       undo,
		"started by hand":            func(d double, _ string) { d.AWS.Start(d.spare) },
		"started, and stopped again": func(d double, _ string) { d.AWS.Start(d.spare); d.spare.State = "stopped" },
		"started, and stopFirst off": func(d double, _ string) { d.AWS.Start(d.spare); d.Config.Duplicates.StopFirst = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			d, f := stoppedFirst(t, doubleLaunch(true))
			d.Wait(time.Hour)
			takeBack(d, f.ID)
			d.Wait(day)
			expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, "started")
			expect.Equal(t, "stops", d.Count("StopInstances"), 1)
			expect.Equal(t, "terminations", d.Count("TerminateInstances"), 0)
		})
	}
}

func TestAnUndoThatComesWhileItIsStillStoppingSavesItAllTheSame(t *testing.T) {
	d, f := stoppedFirst(t, doubleLaunch(true))
	d.spare.State = "stopping"
	if _, err := d.Engine().Undo(t.Context(), f.ID, false); err == nil {
		t.Error("undo says that it started it")
	}
	d.spare.State = "stopped"
	d.Wait(day)
	expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, "but it is stopped", "janitor undo")
	expect.Equal(t, "terminations", d.Count("TerminateInstances"), 0)
}

func TestAnUndoOfAStopIsDoneOnlyWhenTheInstanceRuns(t *testing.T) {
	d, f := stoppedFirst(t, doubleLaunch(true))
	d.spare.KeyDenied = true
	undone, err := d.Engine().Undo(t.Context(), f.ID, false)
	if err == nil || undone.Restored {
		t.Fatalf("a start that fell back to stopped gave %+v", undone)
	}
	expect.Mentions(t, err.Error(), "did not start", "kms:CreateGrant")
	d.spare.KeyDenied = false
	began := d.Time.Now()
	if undone, err = d.Engine().Undo(t.Context(), f.ID, false); err != nil || !undone.Restored || d.Time.Now().Sub(began) < 20*time.Second {
		t.Errorf("after %s a start that works gave %+v, %v", d.Time.Now().Sub(began), undone, err)
	}
}

func TestATwinWithAnyInstanceStoreIsNotStopped(t *testing.T) {
	d := doubleLaunch(true)
	d.Config.Duplicates.StopFirst, d.spare.Type, d.keeper.Type = day, "i4i.4xlarge", "i4i.4xlarge"
	expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, "instance store", "terminate-instances")
	simtest.Untouched(t, d.Stage)
}

func TestTheTimeThatAStopPromisedIsKeptWhenTheSettingIsLowered(t *testing.T) {
	d, _ := stoppedFirst(t, doubleLaunch(true))
	d.Config.Duplicates.StopFirst = 0
	expect.Find(t, d.SweepPastGrace(), engine.Waiting, "can be taken back")
	d.Wait(day)
	expect.Find(t, d.Sweep(), engine.Removed)
}

func TestAStoppedTwinWhoseProofLapsesIsReportedWithTheWayToStartIt(t *testing.T) {
	d, _ := stoppedFirst(t, doubleLaunch(true))
	d.AWS.Terminate(d.keeper)
	d.Wait(day)
	expect.Find(t, d.Sweep(), engine.Reported, d.spare.ID, "no longer holds", "janitor undo")
	expect.Equal(t, "terminations", d.Count("TerminateInstances"), 0)
}

func TestTheJanitorsOwnStopMayMakeATargetUnused(t *testing.T) {
	d := byMachine()
	target := d.AWS.AddGroup("api", 6443, d.spare.ID).Targets[0]
	target.Health = "unhealthy"
	stoppedFirst(t, d)
	target.Health = ""
	d.Wait(day)
	expect.Find(t, d.Sweep(), engine.Removed, d.spare.ID)
}

func TestWhatTheJanitorDidNotOrCannotStopIsNotTerminated(t *testing.T) {
	for word, c := range map[string]struct {
		outcome engine.Outcome
		change  func(double)
	}{
		"one-time Spot":          {engine.Reported, func(d double) { d.spare.Spot = "one-time" }},
		"instance-store root":    {engine.Reported, func(d double) { d.spare.InstanceStore = true }},
		"stop protection":        {engine.Blocked, func(d double) { d.spare.StopProtected = true }},
		"termination protection": {engine.Blocked, func(d double) { d.spare.Protected = true }},
		"":                       {change: func(d double) { d.spare.State = "stopped" }},
	} {
		d := doubleLaunch(true)
		d.Config.Duplicates.StopFirst = day
		c.change(d)
		d.SweepPastGrace()
		if d.Wait(day); word == "" {
			expect.Quiet(t, d.Sweep())
		} else {
			expect.Find(t, d.Sweep(), c.outcome, word)
		}
		simtest.Untouched(t, d.Stage)
	}
}

func TestAPlanToStopIsNoPermissionToTerminate(t *testing.T) {
	d := doubleLaunch(true)
	d.Config.Duplicates.StopFirst = day
	d.Scan()
	d.Wait(d.Config.Grace)
	plan := engine.NewPlan(d.Scan(), d.Time.Now())
	d.Config.Duplicates.StopFirst = 0
	expect.Find(t, d.Engine().Apply(t.Context(), plan, nil), engine.WouldRemove, "another action")
	simtest.Untouched(t, d.Stage)
}

func TestAStoppedTwinWaitsLongerWhenStopFirstIsRaised(t *testing.T) {
	d, f := stoppedFirst(t, doubleLaunch(true))
	d.Config.Duplicates.StopFirst = 3 * day
	d.Wait(day + time.Hour)
	expect.Equal(t, "due", expect.Find(t, d.Sweep(), engine.Waiting, d.spare.ID).Due, f.Due.Add(2*day))
	expect.Equal(t, "written", simtest.Written(d.Stage), []string{d.spare.ID})
}

func TestATwinThatIsStillStoppingIsNotTerminatedYet(t *testing.T) {
	d, _ := stoppedFirst(t, doubleLaunch(true))
	d.spare.State = "stopping"
	d.Wait(day + time.Hour)
	expect.Find(t, d.Sweep(), engine.Waiting, d.spare.ID, "still stopping")
	expect.Equal(t, "terminations", d.Count("TerminateInstances"), 0)
}
