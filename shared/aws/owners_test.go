package aws_test

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const reserved = "10.0.50.50"

// owners is a group in which one target is wanted, whoever shares its address. Each test also needs a true leftover to go.
type owners struct {
	simtest.Web
	t *testing.T
}

func newOwners(t *testing.T) owners {
	o := owners{simtest.NewWeb(), t}
	o.Scan()
	return o
}

// register adds a target a second from now, and returns its event.
func (o owners) register(address string) []byte {
	o.Wait(time.Second)
	o.Group.Register(address, 443)
	defer o.Wait(time.Second)
	return o.AWS.Registration(o.Group, address)
}

// plain launches an instance of no cluster.
func (o owners) plain(name string, addresses ...string) *sim.Instance {
	i := o.AWS.Launch("", addresses...)
	i.Tags["Name"] = name
	return i
}

// spares kills the machine and the doomed one, and expects only the doomed one's target to go.
func (o owners) spares(machine *sim.Instance, why string) {
	o.t.Helper()
	o.Replay(o.Kill(machine), o.Kill(o.Doomed))
	expect.Find(o.t, o.SweepPastGrace(), engine.Reported, reserved, machine.ID, why, "janitor remove")
	expect.Equal(o.t, "written", simtest.Written(o.Stage), []string{simtest.Dead + ":443"})
}

func TestATargetThatIsOlderThanTheMachineIsNotItsLeftover(t *testing.T) {
	t.Run("a sweep saw it on a free address", func(t *testing.T) {
		o := newOwners(t)
		o.register(reserved)
		o.Scan()
		o.Wait(time.Second)
		drill := o.AWS.Launch("drill", reserved)
		o.Scan()
		o.spares(drill, "was there before")
	})
	t.Run("only its event showed it, and the machine lived for a month", func(t *testing.T) {
		o := newOwners(t)
		o.Replay(o.register(reserved))
		drill := o.AWS.Launch("drill", reserved)
		o.Scan()
		o.Wait(30 * day)
		o.spares(drill, "registered before")
	})
	t.Run("an old node was then given its prefix", func(t *testing.T) {
		o := newOwners(t)
		node := o.AWS.Launch("node", "10.0.3.3")
		o.Scan()
		o.Replay(o.register(reserved))
		o.Wait(15 * time.Minute)
		o.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
		o.Scan() // it sees the node without the prefix, and not the target
		o.Mend()
		o.AWS.Assign(node.Interfaces[0], "10.0.50.48/28")
		o.Wait(15 * time.Minute)
		o.Scan()
		o.spares(node, "before that machine had the address")
	})
	t.Run("a registration on another port says nothing of it", func(t *testing.T) {
		o := newOwners(t)
		o.register(reserved)
		o.Scan()
		o.Wait(time.Second)
		drill := o.AWS.Launch("drill", reserved)
		o.Replay(o.AWS.RegistrationOn(o.Group, reserved, 8443))
		o.Scan()
		o.spares(drill, "was there before")
	})
}

func TestARegistrationDuringItsLifeGivesAnOldTargetToTheMachine(t *testing.T) {
	o := newOwners(t)
	o.register(reserved)
	o.Scan()
	o.Wait(time.Second)
	standby := o.AWS.Launch("standby", reserved)
	o.Replay(o.register(reserved))
	o.Scan()
	o.Wait(30 * day)
	expect.Find(t, o.Replay(o.Kill(standby)), engine.Removed, reserved)
}

func TestATargetThatIsRegisteredAfterTheDeathStaysWhateverIsSet(t *testing.T) {
	for _, deathEventComes := range []bool{true, false} {
		o := newOwners(t)
		o.Config.Unattributed = config.Remove
		old := o.AWS.Launch("old", reserved)
		o.register(reserved)
		o.Scan()
		o.AWS.Terminate(old)
		if deathEventComes {
			o.Replay(o.AWS.StateChange(old, "terminated"))
		}
		o.Replay(o.register(reserved))
		o.spares(old, "registered after")
		o.Wait(30 * day)
		o.SweepPastGrace()
		expect.Equal(t, "targets a month later", o.Group.Members(), []string{simtest.Live, reserved})
	}
}

func TestAnAddressThatAPersonChoseHasNoOwner(t *testing.T) {
	t.Run("an additional address floats", func(t *testing.T) {
		o := newOwners(t)
		primary := o.plain("haproxy-a", "10.0.3.3", reserved)
		o.Replay(o.register(reserved))
		o.Scan()
		o.spares(primary, "additional address")
		o.AWS.Assign(o.plain("haproxy-b", "10.0.3.4").Interfaces[0], reserved)
		expect.Quiet(t, o.Sweep())
	})
	t.Run("the launch named it, and its record came after a read", func(t *testing.T) {
		o := newOwners(t)
		db := o.plain("db", reserved)
		db.FixedAddress = true
		o.Replay(o.register(reserved))
		o.Scan()
		o.Replay(o.AWS.LaunchRecord(db))
		o.spares(db, "launch request named it")
	})
	t.Run("but a node's additional address is a pod's", func(t *testing.T) {
		o := newOwners(t)
		node := o.plain("node", "10.0.3.3", reserved)
		cni := o.AWS.LeakInterface(node, "10.0.3.4")
		o.AWS.Attach(cni, node)
		o.register(reserved)
		o.Scan()
		expect.Find(t, o.Replay(o.Kill(node)), engine.Removed, reserved)
	})
}

func TestHistoryAloneGivesATargetNoOwner(t *testing.T) {
	for _, why := range []string{"only history", "registered before", "registered after"} {
		for _, unfiled := range []bool{false, true} {
			o := owners{simtest.NewWeb(), t}
			o.AWS.UnfiledRegistrations = unfiled
			if why != "registered after" {
				o.register(reserved)
			}
			if why == "only history" {
				o.Wait(100 * day) // CloudTrail has forgotten the registration
				o.Doomed = o.AWS.Launch("web-9", "10.0.1.99")
				o.register(o.Doomed.Address())
			}
			runner := o.AWS.Launch("ci-runner", reserved)
			o.Kill(runner)
			o.Kill(o.Doomed)
			if why == "registered after" {
				o.Wait(79 * day)
				o.register(reserved)
			}
			busy := o.AWS.AddGroup("busy", 80)
			for n := range 500 {
				busy.Register(simtest.Live, 1000+n)
			}
			o.Wait(day)
			r, _ := o.Engine().Backfill(t.Context(), o.Time.Now().Add(-85*day), engine.Request{Apply: true})
			expect.Find(t, r, engine.Reported, reserved, runner.ID, why)
			expect.Equal(t, fmt.Sprint(why, ": written"), simtest.Written(o.Stage), []string{o.Doomed.Address() + ":443"})
			if calls := o.Count("LookupEvents"); !unfiled && calls > 8 {
				t.Errorf("%d look-ups, so it read the busy group's records", calls)
			}
		}
	}
}

func TestWhatABackfillHasLearnedOfARegistrationLasts(t *testing.T) {
	o := owners{simtest.NewWeb(), t}
	o.Kill(o.Doomed)
	o.Wait(day)
	o.Engine().Backfill(t.Context(), o.Time.Now().Add(-7*day), engine.Request{})
	o.Wait(30 * day)
	expect.Find(t, o.Sweep(), engine.Removed, o.Doomed.ID)
}

func TestAReplacementInheritsATargetThatWasRegisteredBeforeIt(t *testing.T) {
	o := newOwners(t)
	o.Replay(o.register(simtest.Dead))
	o.Wait(time.Second)
	o.AWS.Terminate(o.Doomed)
	replacement := o.AWS.Launch("web-0", simtest.Dead)
	expect.Quiet(t, o.Sweep())
	expect.Find(t, o.Replay(o.Kill(replacement)), engine.Removed, replacement.ID)
}

func TestANamesakeInAFleetIsAStranger(t *testing.T) {
	o := newOwners(t)
	event := o.Kill(o.Doomed)
	id := expect.Find(t, o.Replay(event), engine.Removed).ID
	namesake := o.AWS.Launch("web-0", simtest.Dead)
	namesake.Tags["aws:autoscaling:groupName"] = "web"
	expect.Quiet(t, o.Sweep())
	_, err := o.Engine().Undo(t.Context(), id, false)
	expect.Mentions(t, fmt.Sprint(err), namesake.ID, "--force")

	o = newOwners(t)
	event = o.Kill(o.Doomed)
	o.AWS.Launch("web-0", simtest.Dead).Tags["aws:autoscaling:groupName"] = "web"
	expect.Find(t, o.Replay(event), engine.Reported, "reused", "aws elbv2 deregister-targets", "Id=10.0.1.5,Port=443")
	o.Replay(o.register(simtest.Dead))
	expect.Quiet(t, o.Sweep())
}

func TestAnUndoneTargetOutlastsAStranger(t *testing.T) {
	o := newOwners(t)
	if _, err := o.Engine().Undo(t.Context(), expect.Find(t, o.Replay(o.Kill(o.Doomed)), engine.Removed).ID, false); err != nil {
		t.Fatal(err)
	}
	o.Wait(time.Second)
	stranger := o.AWS.Launch("database", simtest.Dead)
	o.Scan()
	o.Replay(o.Kill(stranger))
	expect.Find(t, o.SweepPastGrace(), engine.Reported, "put back")
}

func TestSettleCountsFromTheFreeReadThoughTheRunThatSawItHeldKnewNoOwner(t *testing.T) {
	o := owners{simtest.NewWeb(), t}
	kept := o.Doomed.Interfaces[0]
	kept.Outlives = true
	o.Kill(o.Doomed)
	o.Wait(day)
	o.Scan()
	kept.Deleted = o.Time.Now()
	r, _ := backfill(t.Context(), o.Web)
	expect.Find(t, r, engine.Waiting, "settle")
	o.Wait(o.Config.Settle)
	expect.Find(t, o.Sweep(), engine.Removed)
}
