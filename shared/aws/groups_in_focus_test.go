package aws_test

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestARegistrationCostsNoCallAndLeadsADeathToItsGroup(t *testing.T) {
	for _, c := range []struct{ name, holds, target string }{
		{"an address", "10.0.9.9", "10.0.9.9"},
		{"an address in a prefix", "10.0.9.16/28", "10.0.9.20"},
		{"an IPv6 address", "2001:db8::9", "2001:db8::9"},
		{"an instance", "10.0.9.9", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newBusyVPC()
			spot := w.AWS.Launch("spot", "10.0.9.8", c.holds)
			if c.target == "" {
				c.target = spot.ID
			}
			w.last.Register(c.target, 443)
			expect.Quiet(t, w.Replay(w.AWS.Registration(w.last, c.target)))
			expect.Equal(t, "calls", len(w.Calls)-w.Count("GetCallerIdentity"), 0)
			w.Replay(w.AWS.StateChange(spot, "running"))
			expect.Find(t, w.Replay(w.Kill(spot)), engine.Removed, c.target)
		})
	}
}

func TestARegistrationProvesNothing(t *testing.T) {
	w := newBusyVPC()
	w.last.Register(simtest.Live, 443)
	w.Replay(w.AWS.Registration(w.last, simtest.Live), w.AWS.Registration(w.last, dead))
	w.Replay(w.Kill(w.Doomed))
	expect.Equal(t, "members", len(w.last.Members()), 1)
	expect.Equal(t, "writes", len(w.Changes), 1)
}

func TestARegistrationThatASweepHasReadPastCostsADeathNothing(t *testing.T) {
	w := newBusyVPC()
	w.Replay(w.AWS.Registration(w.last, dead))
	w.Wait(10 * time.Minute)
	w.Scan()
	expect.Equal(t, "groups read", w.Replay(w.Kill(w.Doomed)).Scanned[0].Read["targetGroups"], 1)
}

func TestADeathIsDeliveredAgainIfTheGroupOfItsRegistrationCannotBeRead(t *testing.T) {
	w := newBusyVPC()
	live := w.AWS.Launch("other", "10.0.9.9")
	w.Scan()
	w.Replay(w.AWS.Registration(w.last, "10.0.9.9"))
	death := w.Kill(live)
	w.Fail(t, "DescribeTargetHealth", 1, sim.Denied())
	report := w.Replay(death)
	expect.Equal(t, "unfinished", report.Unfinished(event.DecodeBytes(death).Work), true)
}

// burst has three machines of one group dead. The first one's event has been handled, which found the others.
func burst(t *testing.T) (w simtest.Web, deaths [][]byte) {
	w = simtest.NewWeb()
	var doomed []*sim.Instance
	for n := range 3 {
		doomed = append(doomed, w.AWS.Launch(fmt.Sprint("spot-", n), fmt.Sprint("10.0.9.", n+1)))
		w.Group.Register(doomed[n].Address(), 443)
	}
	w.Scan()
	w.Wait(time.Minute)
	for _, i := range doomed {
		w.AWS.Terminate(i)
		deaths = append(deaths, w.AWS.StateChange(i, "terminated"))
	}
	expect.Equal(t, "waiting", w.Replay(deaths[0]).Count(engine.Waiting), 3)
	return w, deaths
}

func TestAnOpenGroupIsClearedOfEveryDeadTargetInOneWrite(t *testing.T) {
	w, deaths := burst(t)
	expect.Equal(t, "removed", w.ReplaySettled(deaths[0]).Count(engine.Removed), 3)
	expect.Equal(t, "writes", w.Count("DeregisterTargets"), 1)
	w.Calls = nil
	expect.Quiet(t, w.Replay(deaths[1]))
	expect.Equal(t, "groups read for a later event", w.Count("DescribeTargetHealth"), 0)
}

func TestOtherDeadTargetsDoNotPushAnEventOverTheBudget(t *testing.T) {
	w, deaths := burst(t)
	w.Config.Limits.RemovalsPerHour = 2
	expect.Find(t, w.ReplaySettled(deaths[0]), engine.Removed, "10.0.9.1")
	expect.Find(t, w.Replay(deaths[1]), engine.Removed, "10.0.9.2")
	expect.Find(t, w.Replay(deaths[2]), engine.Blocked, "10.0.9.3")
}

func TestAnOpenGroupKeepsADeadTargetWhoseAddressIsInUseAgain(t *testing.T) {
	w, deaths := burst(t)
	w.AWS.Launch("stranger", "10.0.9.3")
	report := w.ReplaySettled(deaths[0])
	expect.Equal(t, "removed", report.Count(engine.Removed), 2)
	expect.Find(t, report, engine.Reported, "10.0.9.3", "stranger")
}
