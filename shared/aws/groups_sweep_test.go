package aws_test

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// busyVPC is the web scene with 30 groups in all, too many for an event to read through.
type busyVPC struct {
	simtest.Web
	last *sim.Group
}

const busyGroups = 30

// newBusyVPC has had a scheduled sweep half an hour ago.
func newBusyVPC(prepare ...func(busyVPC)) busyVPC {
	w := busyVPC{Web: simtest.NewWeb()}
	for n := range busyGroups - 1 {
		w.last = w.AWS.AddGroup(fmt.Sprint("service-", n), 443)
	}
	for _, change := range prepare {
		change(w)
	}
	w.SweepOnSchedule()
	w.Wait(30 * time.Minute)
	w.Calls = nil
	return w
}

func TestAScheduledSweepReadsAVPCsGroupsOnlyAfterADeath(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(w busyVPC)
		reads  int
	}{
		{"nothing", func(busyVPC) {}, 0},
		{"a launch in another VPC", func(w busyVPC) { w.AWS.LaunchIn(w.AWS.AddVPC("172.16.0.0/16"), "batch", "172.16.0.5") }, 0},
		{"a sweep that is a little late", func(w busyVPC) { w.Wait(25 * time.Minute) }, 0},
		{"a gap in which a whole life could go unseen", func(w busyVPC) { w.Wait(30 * time.Minute) }, busyGroups},
		{"a launch", func(w busyVPC) { w.AWS.Launch("new", "10.0.9.9") }, 0},
		{"a pod's address", func(w busyVPC) { w.AWS.Assign(w.Doomed.Interfaces[0], "10.0.9.9") }, 0},
		{"an interface of a service freed", func(w busyVPC) { w.AWS.Interfaces[2].Deleted = w.Time.Now() }, 0},
		{"a new group", func(w busyVPC) { w.AWS.AddGroup("late", 80) }, 1},
		{"a death", func(w busyVPC) { w.AWS.Terminate(w.Doomed) }, busyGroups},
		{"a short life that no event told of", func(w busyVPC) { w.AWS.Terminate(w.AWS.Launch("spot", "10.0.9.9")) }, busyGroups},
		{"a short life that EC2 has forgotten", func(w busyVPC) {
			spot := w.AWS.Launch("spot", "10.0.9.9")
			w.Replay(w.AWS.StateChange(spot, "running"))
			w.AWS.Terminate(spot)
			spot.Died = spot.Died.Add(-2 * time.Hour)
		}, busyGroups},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newBusyVPC(func(w busyVPC) { w.AWS.AddInterface(w.AWS.VPC, "10.0.8.8") })
			c.change(w)
			expect.Equal(t, "errors", w.SweepOnSchedule().Errors, []string{})
			expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), c.reads)
		})
	}
}

func TestSkippingDoesNotPutOffTheReadAfterSixHours(t *testing.T) {
	w := newBusyVPC()
	for range 12 {
		w.SweepOnSchedule()
		w.Wait(30 * time.Minute)
	}
	expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), busyGroups)
}

func TestAScanReadsEveryGroup(t *testing.T) {
	w := newBusyVPC()
	w.Scan()
	expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), busyGroups)
}

func TestAGroupWithAnOpenFindingIsReadUntilThatIsOver(t *testing.T) {
	for _, ignored := range []bool{false, true} {
		var reserved *sim.Target
		w := newBusyVPC(func(w busyVPC) {
			if reserved = w.last.Register("10.0.50.50", 443); ignored {
				w.Config.Ignore = []string{w.Scan().Findings[0].ID}
			}
		})
		expect.Equal(t, "it is reported", len(w.SweepOnSchedule().Findings) == 1, !ignored)
		reserved.Deregistered = w.Time.Now()
		for range 2 {
			w.Wait(30 * time.Minute)
			expect.Quiet(t, w.SweepOnSchedule())
		}
		expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), 2)
	}
}

func TestATargetThatASweepSkippedGoesByTheFirstSweepAfterItsDeath(t *testing.T) {
	w := newBusyVPC()
	w.last.Register(dead, 443)
	w.SweepOnSchedule()
	w.Replay(w.Kill(w.Doomed))
	expect.Equal(t, "left by the event", len(w.last.Members()), 1)
	expect.Find(t, w.SweepOnSchedule(), engine.Removed, w.last.Name)
}

func TestAGroupThatCouldNotBeReadIsNotSkipped(t *testing.T) {
	w := newBusyVPC(func(w busyVPC) { w.Fail(t, "DescribeTargetHealth", 1, sim.Denied()) })
	w.SweepOnSchedule()
	expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), 1)
}

func TestASweepThatGoesOnInAnotherRuleDoesNotReadTheGroupsAgain(t *testing.T) {
	const volumes = 1500
	w := newBusyVPC()
	w.Config.Include, w.PageSize = []string{"orphan-disks"}, 1
	for range volumes {
		w.AWS.AddVolume(8, nil)
	}
	w.Kill(w.Doomed)
	w.Wait(time.Hour)
	found := 0
	for r := (engine.Report{}); len(r.Swept()) == 0 && found < 2*volumes; found += r.Count(engine.Reported) {
		r = w.SweepOnSchedule()
		expect.Equal(t, "errors", r.Errors, nil)
	}
	expect.Equal(t, "volumes found", found, volumes)
	expect.Equal(t, "lists of the groups", w.Count("DescribeTargetGroups"), busyGroups)
	expect.Equal(t, "groups read", w.Count("DescribeTargetHealth"), busyGroups)
}
