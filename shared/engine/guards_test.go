package engine_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const dead, live = simtest.Dead, simtest.Live

func request(payload []byte) engine.Request {
	return engine.Request{Signals: event.DecodeBytes(payload).Signals, Apply: true}
}

func TestNothingIsWrittenWithoutBothApplyAndEnforce(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Minute)
	expect.Find(t, w.Scan(), engine.WouldRemove, "--apply")
	w.Config.Enforce = []string{"duplicate-instances"}
	r := w.Replay(payload)
	expect.Find(t, r, engine.WouldRemove, "--enforce dead-targets")
	expect.Equal(t, "status", r.ExitStatus(), engine.ExitLeftOver)
	simtest.Untouched(t, w.Stage)
}

func TestAReportOnlyRunProvesAsMuchAsAWriteWould(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Config.Enforce = nil
	w.AWS.Launch("pods", "10.0.9.9", "10.0.1.0/28")
	expect.Find(t, w.Replay(payload), engine.Reported, "reused")
}

func TestWhatIsOutOfScopeIsCountedAndLeft(t *testing.T) {
	w, payload := simtest.DeadTarget()
	foreign := w.Region("444455556666", sim.RegionName).StateChange(w.Doomed, "terminated")
	elsewhere := w.Region(sim.Account, "eu-west-1").StateChange(w.Doomed, "terminated")
	expect.Equal(t, "ignored", w.Replay(foreign, elsewhere).Ignored, 2)
	w.Config.AWS.VPCs = []string{w.AWS.AddVPC("10.9.0.0/16").ID}
	expect.Quiet(t, w.Replay(payload))
	expect.Quiet(t, w.SweepPastGrace())
}

func TestTheProtectTagBlocksInAnyCaseWithAnyValueAndEvenIfItComesDuringTheRun(t *testing.T) {
	for _, tags := range []func(simtest.Web) sim.Tags{func(w simtest.Web) sim.Tags { return w.Group.Tags },
		func(w simtest.Web) sim.Tags { return w.AWS.BalancerTags }} {
		w, _ := simtest.DeadTarget()
		w.Scan()
		w.Wait(time.Minute)
		w.Before(t, "DescribeTargetHealth", 2, func() { tags(w)["JANITOR:Protect"] = "false" })
		expect.Find(t, w.Sweep(), engine.Blocked, "janitor:protect")
		simtest.Untouched(t, w.Stage)
	}
}

func TestSettleCountsFromTheEventOrElseFromTheFirstRead(t *testing.T) {
	w, payload := simtest.DeadTarget()
	f := expect.Find(t, w.Sweep(), engine.Waiting, "settle")
	if left := f.Due.Sub(w.Time.Now()); left < 59*time.Second || left > time.Minute {
		t.Errorf("it is due in %s", left)
	}
	expect.Find(t, w.Replay(payload), engine.Removed)
}

func TestAnEventFromBeforeTheLaunchDoesNotDateTheDeath(t *testing.T) {
	w, payload := simtest.DeadTarget()
	r := request(payload)
	r.Signals[0].Time = w.Doomed.Launched.Add(-time.Hour)
	expect.Find(t, w.Engine().Run(t.Context(), r), engine.Waiting, "settle")
}

// unattributed has one finding that needs grace.
func unattributed() simtest.Web {
	w := simtest.NewWeb()
	w.Config.Unattributed = "remove"
	w.Group.Register("10.0.50.50", 443)
	return w
}

func TestGraceNeedsAnEarlierRunEvenWhenItIsZero(t *testing.T) {
	w := unattributed()
	w.Config.Grace = 0
	expect.Find(t, w.Sweep(), engine.Waiting)
	expect.Find(t, w.Sweep(), engine.Removed)
}

func TestARunThatFindsItFineResetsTheGraceAndOneThatCannotTellDoesNot(t *testing.T) {
	w := unattributed()
	w.Scan()
	holder := w.AWS.AddInterface(w.AWS.VPC, "10.0.50.50")
	w.Scan()
	holder.Deleted = w.Time.Now()
	w.Wait(w.Config.Grace)
	expect.Find(t, w.Sweep(), engine.Waiting)
	w.Fail(t, "DescribeTargetHealth", 1, sim.Denied())
	w.Scan()
	w.Wait(w.Config.Grace)
	expect.Find(t, w.Sweep(), engine.Removed)
}

func TestTheLastReadComesStraightBeforeTheWriteAndAfterTheJournal(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Before(t, "DescribeNetworkInterfaces", 3, func() {
		expect.Equal(t, "the journal at the last look", results(t, w), []journal.Result{journal.Unrecorded})
		w.AWS.Launch("database", dead)
	})
	expect.Find(t, w.Replay(payload), engine.Reported, "reused")
	simtest.Untouched(t, w.Stage)
	expect.Equal(t, "the journal afterwards", results(t, w), []journal.Result{journal.NotMade})
}

func TestAThrottledWriteIsProvenAgainBeforeItIsSentAgain(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Fail(t, "DeregisterTargets", 1, sim.Fault{Status: http.StatusBadRequest, Code: "Throttling"})
	w.Before(t, "DeregisterTargets", 1, func() { w.AWS.Launch("database", dead) })
	expect.Find(t, w.Replay(payload), engine.Reported, "reused")
	expect.Equal(t, "attempts", w.Count("DeregisterTargets"), 1)
	expect.Equal(t, "changes", len(w.Changes), 0)
}

// deaths has n dead targets, and the event of each.
func deaths(n int) (simtest.Web, [][]byte) {
	w := simtest.NewWeb()
	for i := range n {
		w.Group.Register(w.AWS.Launch(fmt.Sprint("node-", i), fmt.Sprint("10.0.2.", 10+i)).Address(), 443)
	}
	w.Scan()
	var events [][]byte
	for _, i := range w.AWS.Instances[2:] {
		events = append(events, w.Kill(i))
	}
	return w, events
}

func TestARunOverTheBudgetMakesNoWriteAndOnlyWorksThroughIt(t *testing.T) {
	w, events := deaths(3)
	w.Config.Limits.RemovalsPerHour = 2
	r := w.Replay(events...)
	f := expect.Find(t, r, engine.Blocked, "needs 3 removals", "--only")
	expect.Equal(t, "blocked", r.Count(engine.Blocked), 3)
	expect.Equal(t, "over budget", f.OverBudget(), true)
	simtest.Untouched(t, w.Stage)
	e := w.Engine()
	r = e.Run(t.Context(), engine.Request{Signals: e.Everything(), Apply: true, Only: []string{f.ID}})
	expect.Equal(t, "findings", len(r.Findings), 1)
	expect.Equal(t, "writes", len(w.Changes), 1)
	expect.Equal(t, "blocked within the hour", w.Sweep().Count(engine.Blocked), 2)
	w.Wait(63 * time.Minute)
	expect.Equal(t, "removed after it", w.Sweep().Count(engine.Removed), 2)
}

func TestWhatARecheckWouldSpareDoesNotCountAgainstTheBudget(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.AddGroup("protected", 443, dead).Tags["janitor:protect"] = ""
	w.Config.Limits.RemovalsPerHour = 1
	w.Scan()
	expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Removed)
}

func TestADeniedWriteNamesItsPermissionAndSpendsNoBudget(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Config.Limits.RemovalsPerHour = 1
	w.Fail(t, "DeregisterTargets", 1, sim.Denied())
	expect.Find(t, w.Replay(payload), engine.Failed, "elasticloadbalancing:DeregisterTargets")
	expect.Find(t, w.Replay(payload), engine.Removed)
}

func TestConcurrentRunsKeepToOneBudget(t *testing.T) {
	w, events := deaths(12)
	w.Config.Limits.RemovalsPerHour = 5
	var runs sync.WaitGroup
	for _, payload := range events {
		runs.Go(func() { w.Replay(payload) })
	}
	runs.Wait()
	// A write of two targets is paid for whole or not at all, so the last of the budget may go unused.
	if n := len(w.Changes); n == 0 || n > 5 {
		t.Errorf("%d writes, with a budget of 5", n)
	}
}

func TestAPauseBlocksEvenARunThatHasBegunAndSaysWhoAndWhy(t *testing.T) {
	w, payload := simtest.DeadTarget()
	operator := w.Engine()
	operator.Actor = "on-call"
	w.Before(t, "DescribeTags", 1, func() {
		if _, err := operator.Pause(t.Context(), "looking into it"); err != nil {
			t.Error(err)
		}
	})
	expect.Find(t, w.Replay(payload), engine.Blocked, "paused by on-call", "looking into it", "janitor resume")
	simtest.Untouched(t, w.Stage)
	if _, err := operator.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect.Find(t, w.Replay(payload), engine.Removed)
}

func TestWhatComesBackIsReportedAndNotFoughtOver(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Config.Unattributed = "remove"
	w.Replay(payload)
	w.Sweep()
	w.Group.Register(dead, 443)
	w.Group.Targets[0].Health = "unhealthy"
	expect.Find(t, w.SweepPastGrace(), engine.Reported, "put back")

	w.Wait(time.Second)
	stranger := w.AWS.Launch("database", dead)
	w.Scan()
	expect.Find(t, w.Replay(w.Kill(stranger)), engine.Reported, "put back")

	replacement := w.AWS.Launch("web-0", dead)
	w.Scan()
	expect.Find(t, w.Replay(w.Kill(replacement)), engine.Removed, replacement.ID)
}

func TestAnIgnoredFindingIsHiddenLeftAloneAndNoPartOfTheStatus(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Config.Ignore = []string{w.Scan().Findings[0].ID}
	expect.Quiet(t, w.Replay(payload))
	w.Fail(t, "DescribeTags", 0, sim.Denied())
	expect.Quiet(t, w.Sweep())
	simtest.Untouched(t, w.Stage)
}

func TestNoWriteStartsInTheLastMinute(t *testing.T) {
	w, payload := simtest.DeadTarget()
	r := request(payload)
	r.Deadline = w.Time.Now().Add(59 * time.Second)
	expect.Find(t, w.Engine().Run(t.Context(), r), engine.Waiting, "deadline")
	simtest.Untouched(t, w.Stage)
}

func TestPlacesThatARunHasNoTimeForAreLeftToAFollowUp(t *testing.T) {
	w := simtest.NewWeb()
	for n := range 11 {
		w.Config.AWS.Regions = append(w.Config.AWS.Regions, fmt.Sprint("eu-west-", n))
	}
	e := w.Engine()
	r := e.Run(t.Context(), engine.Request{Signals: e.Everything(), Deadline: w.Time.Now().Add(90 * time.Second)})
	expect.Equal(t, "swept", len(r.Swept()), 8)
	expect.Equal(t, "postponed", len(r.Again), 4)
	expect.Equal(t, "errors", len(r.Errors), 0)
}
