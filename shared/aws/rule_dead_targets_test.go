package aws_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const dead, live = simtest.Dead, simtest.Live

func TestEveryKindOfAddressGoesOnEveryPortAsItWasListed(t *testing.T) {
	w := simtest.NewWeb()
	for _, address := range []string{"10.0.1.50", "2001:db8::5", "10.0.2.16/28"} {
		w.AWS.Assign(w.Doomed.Interfaces[0], address)
	}
	w.Group.Register(dead, 8443).Health = "healthy"
	w.Group.Register("10.0.1.50", 443).Zone = sim.RegionName + "c"
	w.Group.Register("10.0.2.20", 443)
	w.AWS.AddGroup("six", 443, "2001:0db8:0:0::5")
	w.AWS.AddGroup("by-id", 443, w.Doomed.ID)
	w.Scan()
	r := w.Replay(w.Kill(w.Doomed))
	expect.Equal(t, "removed", r.Count(engine.Removed), 6)
	for i, g := range w.AWS.Groups {
		expect.Equal(t, g.Name, g.Members(), map[int][]string{0: {live}}[i])
	}
}

func TestATargetStaysWhileAnythingHoldsItsAddress(t *testing.T) {
	for name, take := range map[string]func(simtest.Web) string{
		"another instance":   func(w simtest.Web) string { return w.AWS.Launch("database", dead).ID },
		"a delegated prefix": func(w simtest.Web) string { return w.AWS.Launch("pods", "10.0.9.9", "10.0.1.0/28").ID },
		"an interface that AWS manages and hides": func(w simtest.Web) string {
			n := w.AWS.AddInterface(w.AWS.VPC, dead)
			n.Managed = true
			return n.ID
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, event := simtest.DeadTarget()
			holder := take(w)
			expect.Find(t, w.Replay(event), engine.Reported, "reused", holder)
			expect.Find(t, w.SweepPastGrace(), engine.Reported, "reused", holder)
			simtest.Untouched(t, w.Stage)
		})
	}
}

func TestAnInterfaceThatOutlivesItsInstanceKeepsTheTargetUntilItIsDeleted(t *testing.T) {
	w := simtest.NewWeb()
	n := w.Doomed.Interfaces[0]
	n.Outlives = true
	w.Scan()
	expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Reported, n.ID, "outlived")
	n.Deleted = w.Time.Now()
	w.Wait(time.Hour)
	// Settle counts from this first read that shows the address free: the interface may be about to be made again.
	due := expect.Find(t, w.Sweep(), engine.Waiting, "settle").Due
	w.Wait(due.Sub(w.Time.Now()) - time.Second)
	expect.Find(t, w.Sweep(), engine.Waiting, "settle")
	w.Wait(time.Second)
	expect.Find(t, w.Sweep(), engine.Removed, dead)
}

func TestWhatIsNotDeadKeepsItsTargetWhateverTheEventSays(t *testing.T) {
	for _, state := range []string{"", "stopped", "shutting-down"} {
		w := simtest.NewWeb()
		w.Scan()
		w.Doomed.State = state
		expect.Quiet(t, w.ReplaySettled(w.AWS.StateChange(w.Doomed, "terminated")))
		expect.Quiet(t, w.SweepPastGrace())
		// The addresses that EC2 stopped showing at the shutdown are still known.
		expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Removed, dead)
	}
}

func TestALateEventDoesNotSpeakForAnAddressThatHasMovedOn(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.AWS.Lag = 30 * time.Second
	heir := w.AWS.Launch("web-2", dead)
	w.Replay(w.AWS.LaunchRecord(heir))
	expect.Find(t, w.Replay(event), engine.Waiting, heir.ID, "no longer listed")
	simtest.Untouched(t, w.Stage)
}

func TestAnAddressThatPassedThroughOtherHandsHasNoOwner(t *testing.T) {
	w, event := simtest.DeadTarget()
	task := w.AWS.AddInterface(w.AWS.VPC, dead)
	w.Sweep()
	task.Deleted = w.Time.Now()
	expect.Find(t, w.Replay(event), engine.Reported, "had it last")
	simtest.Untouched(t, w.Stage)
}

func TestATargetRegisteredAfterTheDeathHasNoOwner(t *testing.T) {
	w, event := simtest.DeadTarget()
	spare := w.AWS.AddGroup("spare", 443)
	w.Scan()
	spare.Register(dead, 443)
	w.Group.Register(dead, 9000)
	w.Replay(event)
	r := w.SweepPastGrace()
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{dead + ":443"})
	expect.Equal(t, "reported", r.Count(engine.Reported), 2)
	expect.Equal(t, "the spare group", spare.Members(), []string{dead})
}

func TestAGroupThatASweepCouldNotReadKeepsItsAttribution(t *testing.T) {
	w, _ := simtest.DeadTarget()
	late := w.AWS.AddGroup("a-late-group", 443, dead)
	w.Fail(t, "DescribeTargetHealth", 1, sim.Denied())
	r := w.Sweep()
	expect.Find(t, r, engine.Unknown, late.Name, "elasticloadbalancing:DescribeTargetHealth")
	expect.Find(t, r, engine.Waiting, w.Group.ARN)
	w.Wait(time.Minute)
	expect.Find(t, w.Sweep(), engine.Removed, late.Name)
}

func TestAReplacementUnderTheSameNameIsNoFinding(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.AWS.Launch("web-0", dead)
	expect.Quiet(t, w.Replay(event))
	expect.Quiet(t, w.Sweep())
}

func TestAnUnlistedOwnerWaitsForTheGraceAndForItsHealthChecksToFail(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Wait(2 * time.Hour)
	w.Group.Targets[0].Health = "healthy"
	expect.Find(t, w.SweepPastGrace(), engine.Waiting, "is healthy")
	w.Group.Targets[0].Health = ""
	expect.Find(t, w.Sweep(), engine.Waiting, "grace")
	simtest.Untouched(t, w.Stage)
	expect.Find(t, w.SweepPastGrace(), engine.Removed, "no longer listed")
}

func TestATerminationThatWasReadStaysDirectProofOnceEC2ForgetsIt(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Group.Targets[0].Health = "healthy"
	w.Scan()
	w.Wait(2 * time.Hour)
	expect.Find(t, w.Sweep(), engine.Removed, "terminated")
}

func TestFreeAddressesWithoutAnOwnerGoOnlyWhenAskedAndNeverOutsideTheVPC(t *testing.T) {
	w := simtest.NewWeb()
	w.Group.Register("10.0.50.50", 443)
	w.Group.Register("192.168.7.7", 443).Zone = "all"
	r := w.SweepPastGrace()
	expect.Find(t, r, engine.Reported, "10.0.50.50", "janitor remove")
	expect.Equal(t, "findings", len(r.Findings), 1)
	w.Config.Unattributed = config.Remove
	w.SweepPastGrace()
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{"10.0.50.50:443"})
}

func TestASharedVPCProvesNothing(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.AWS.VPC.Owner = "444455556666"
	expect.Find(t, w.Replay(event), engine.Reported, "444455556666")
	simtest.Untouched(t, w.Stage)
}

func TestTheSameAddressInAnotherVPCIsAnotherMachine(t *testing.T) {
	w, event := simtest.DeadTarget()
	staging := w.AWS.AddVPC("10.0.0.0/16")
	w.AWS.LaunchIn(staging, "web-0", dead)
	w.AWS.AddGroup("staging", 443, dead).VPC = staging
	w.Replay(event)
	w.Sweep()
	expect.Equal(t, "members", [][]string{w.Group.Members(), w.AWS.Groups[1].Members()}, [][]string{{live}, {dead}})
}

func TestEachDeniedReadNamesItsPermissionAndPermitsNoWrite(t *testing.T) {
	for _, action := range []string{
		"ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets", "elasticloadbalancing:DescribeTargetGroups",
		"elasticloadbalancing:DescribeTargetHealth", "elasticloadbalancing:DescribeTags",
	} {
		t.Run(action, func(t *testing.T) {
			w, event := simtest.DeadTarget()
			w.Fail(t, action, 0, sim.Denied())
			for _, r := range []engine.Report{w.Replay(event), w.Sweep()} {
				expect.Find(t, r, engine.Unknown, action)
				expect.Mentions(t, strings.Join(r.Errors, "\n"), "the permission "+action+" is missing")
			}
			simtest.Untouched(t, w.Stage)
			w.Mend()
			expect.Find(t, w.Replay(event), engine.Removed, dead)
		})
	}
}

func TestAListThatFailsBetweenPagesIsNotAShortList(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.AWS.Launch("pods", "10.0.9.9", "10.0.1.0/28")
	w.PageSize = 1
	w.Intercept = func(c sim.Call) *sim.Fault {
		return map[bool]*sim.Fault{true: {Status: http.StatusInternalServerError, Code: "InternalError"}}[c.Continued]
	}
	expect.Find(t, w.Replay(event), engine.Unknown, dead)
	simtest.Untouched(t, w.Stage)
}

func TestADeletedGroupDoesNotHoldUpTheOthers(t *testing.T) {
	w := simtest.NewWeb()
	gone := w.AWS.AddGroup("gone", 443, dead)
	w.Scan()
	w.AWS.DeleteGroup(gone)
	r := w.Replay(w.Kill(w.Doomed))
	expect.Equal(t, "status", r.ExitStatus(), engine.ExitClean)
	expect.Equal(t, "removals", r.Count(engine.Removed), 1)
}

func TestAnEventsCallsDoNotGrowWithTheNumberOfGroups(t *testing.T) {
	calls := func(groups int, swept bool) int {
		w := simtest.NewWeb()
		for n := range groups {
			w.AWS.AddGroup(fmt.Sprint("service-", n), 443, live)
		}
		if swept {
			w.Scan()
		} else {
			w.Replay(w.AWS.StateChange(w.Doomed, "running"))
		}
		event := w.Kill(w.Doomed)
		w.Calls = nil
		expect.Equal(t, "removed", w.Replay(event).Count(engine.Removed), map[bool]int{true: 1}[swept || groups < 25])
		return len(w.Calls)
	}
	expect.Equal(t, "calls for a machine that a sweep has placed", calls(200, true), calls(2, true))
	expect.Equal(t, "calls for one that none has", calls(200, false), calls(30, false))
	calls(2, false)
}

func TestASweepStopsAskingWhenEveryGroupIsDenied(t *testing.T) {
	w := simtest.NewWeb()
	for n := range 100 {
		w.AWS.AddGroup(fmt.Sprint("service-", n), 443)
	}
	w.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
	expect.Equal(t, "status", w.Sweep().ExitStatus(), engine.ExitTrouble)
	expect.Equal(t, "groups asked for", w.Count("DescribeTargetHealth"), 25)
}

func TestAnEventThatOutlastsItsRunLeavesTheRestToFollowUpsAndFailsNothing(t *testing.T) {
	const groups = 190
	w := simtest.NewWeb()
	w.Config.Limits.CallsPerSecond = 1
	for n := range groups - 1 {
		w.AWS.AddGroup(fmt.Sprint("service-", n), 443, dead)
	}
	w.Scan()
	request := engine.Request{Signals: event.DecodeBytes(w.Kill(w.Doomed)).Signals, Apply: true}
	runs := 0
	for ; len(request.Signals)+len(request.Refs) > 0 && runs < 8; runs++ {
		request.Deadline = w.Time.Now().Add(5 * time.Minute)
		r := w.Engine().Run(t.Context(), request)
		if len(r.Errors) > 0 || w.Time.Now().After(request.Deadline) {
			t.Fatalf("it ended at %s with the errors %q", w.Time.Now(), r.Errors)
		}
		request.Signals, request.Refs = nil, nil
		for _, f := range r.Findings {
			if f.Outcome == engine.Waiting {
				request.Refs = append(request.Refs, f.Ref())
			}
		}
	}
	expect.Equal(t, "removals", len(w.Changes), groups)
	expect.Equal(t, "more than one run", runs > 1, true)
}
