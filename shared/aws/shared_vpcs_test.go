package aws_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

// sharedVPC is a team's two nodes behind its own group, after a sweep. Unless the team owns the VPC, a network account does.
type sharedVPC struct {
	*stage.Stage
	owner, team, third *sim.Region
	vpc                *sim.VPC
	group              *sim.Group
	doomed             *sim.Instance
}

func newSharedVPC(teamOwnsIt bool) sharedVPC {
	s := stage.New("dead-targets").OnAWS()
	s.Config.AWS.Organization = &config.Organization{Role: "cloud-janitor"}
	member := func(account string) *sim.Region { return s.AddMember(account, "", sim.RegionName) }
	w := sharedVPC{Stage: s, owner: member("222233334444"), team: member("444455556666"), third: member("777788889999")}
	if w.vpc = w.owner.VPC.ShareWith(w.team, w.third); teamOwnsIt {
		w.vpc = w.team.VPC
	}
	w.doomed = w.team.LaunchIn(w.vpc, "web-0", simtest.Dead)
	w.team.LaunchIn(w.vpc, "web-1", simtest.Live)
	w.group = w.team.AddGroup("web", 443, simtest.Dead, simtest.Live)
	w.group.VPC = w.vpc
	s.Wait(time.Hour)
	s.Scan()
	return w
}

func (w sharedVPC) dies() []byte {
	w.team.Terminate(w.doomed)
	return w.team.StateChange(w.doomed, "terminated")
}

func TestADeathInASharedVPCCostsAtMostThreeCallsMore(t *testing.T) {
	t.Parallel()
	calls := map[bool]int{}
	for _, own := range []bool{true, false} {
		w := newSharedVPC(own)
		w.Calls = nil
		expect.Find(t, w.ReplaySettled(w.dies()), engine.Removed, simtest.Dead)
		expect.Equal(t, "targets", w.group.Members(), []string{simtest.Live})
		calls[own] = len(w.Calls)
	}
	if calls[false] > calls[true]+3 {
		t.Errorf("%d calls in a shared VPC, and %d in one's own", calls[false], calls[true])
	}
}

func TestAHolderInAThirdAccountKeepsItsTargetWheneverItComes(t *testing.T) {
	t.Parallel()
	for name, take := range map[string]func(*testing.T, sharedVPC){
		"before the event": func(_ *testing.T, w sharedVPC) { w.third.LaunchIn(w.vpc, "database", simtest.Dead) },
		"by a prefix":      func(_ *testing.T, w sharedVPC) { w.third.LaunchIn(w.vpc, "node", "10.0.2.1", "10.0.1.0/28") },
		"after the recheck": func(t *testing.T, w sharedVPC) {
			w.Before(t, "DescribeTags", 1, func() { w.third.LaunchIn(w.vpc, "database", simtest.Dead) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSharedVPC(false)
			event := w.dies()
			take(t, w)
			expect.Find(t, w.ReplaySettled(event), engine.Reported, "reused", "of account "+w.third.Account)
			simtest.Untouched(t, w.Stage)
		})
	}
}

func TestATargetInASharedVPCIsReportedWithTheAccountThatNeedsARole(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(sharedVPC){
		"the role is refused": func(w sharedVPC) { w.Organization.Members[w.owner.Account].Roleless = true },
		"no role is configured": func(w sharedVPC) {
			w.Config.AWS.Organization, w.Config.AWS.Roles = nil, []string{"arn:aws:iam::" + w.team.Account + ":role/cloud-janitor"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newSharedVPC(false)
			lose(w)
			r := w.ReplaySettled(w.dies())
			expect.Mentions(t, expect.Find(t, r, engine.Reported, simtest.Dead).Advice, "role in account "+w.owner.Account)
			expect.Equal(t, "errors", r.Errors, nil)
			simtest.Untouched(t, w.Stage)
		})
	}
}

func TestAnOwnerThatFailsForAnotherReasonLeavesTheTargetUnknown(t *testing.T) {
	t.Parallel()
	w := newSharedVPC(false)
	w.Intercept = func(c sim.Call) *sim.Fault {
		if strings.HasPrefix(c.Place, w.owner.Account) {
			return new(sim.Garbled(200, ""))
		}
		return nil
	}
	expect.Find(t, w.ReplaySettled(w.dies()), engine.Unknown, simtest.Dead)
	simtest.Untouched(t, w.Stage)
}

func TestARunThatIsLimitedToOneAccountStillAsksTheOwnerAndSoDoesUndo(t *testing.T) {
	t.Parallel()
	w := newSharedVPC(false)
	w.dies()
	e := w.Engine()
	e.Accounts = []string{w.team.Account}
	sweep := func() engine.Report {
		return e.Run(context.Background(), engine.Request{Signals: e.Everything(), Apply: true})
	}
	sweep()
	w.Wait(2 * time.Minute)
	removed := expect.Find(t, sweep(), engine.Removed, "its owner, account "+w.owner.Account)

	w.third.LaunchIn(w.vpc, "database", simtest.Dead)
	if _, err := e.Undo(context.Background(), removed.ID, false); err == nil || !strings.Contains(err.Error(), w.third.Account) {
		t.Errorf("undo onto another account's machine gave %v", err)
	}
}

func TestAFailingTargetOutsideItsVPCIsReportedOnlyOnADeadMachinesFreeAddress(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, zone string
		then       func(simtest.Web, *sim.Target)
		reported   bool
	}{
		{"zone all", "all", func(simtest.Web, *sim.Target) {}, true},
		{"in no subnet", sim.RegionName + "a", func(simtest.Web, *sim.Target) {}, true},
		{"healthy", "all", func(_ simtest.Web, t *sim.Target) { t.Health = "healthy" }, false},
		{"reused", "all", func(w simtest.Web, _ *sim.Target) { w.AWS.AddInterface(w.AWS.VPC, simtest.Dead) }, false},
		{"alive in a third VPC", "all", func(w simtest.Web, _ *sim.Target) {
			w.AWS.LaunchIn(w.AWS.AddVPC("10.0.0.0/16"), "other", simtest.Dead)
		}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := simtest.NewWeb()
			edge := w.AWS.AddGroup("edge", 443, simtest.Dead)
			edge.VPC, edge.Targets[0].Zone = w.AWS.AddVPC("172.16.0.0/16"), c.zone
			w.SweepOnSchedule()
			w.Kill(w.Doomed)
			c.then(w, edge.Targets[0])
			var reasons []string
			for _, f := range w.SweepOnSchedule().Findings {
				if f.Resource == edge.ARN {
					expect.Equal(t, "outcome", f.Outcome, engine.Reported)
					expect.Mentions(t, f.Reason+f.Command, w.Doomed.ID, "deregister-targets")
					reasons = append(reasons, f.Reason)
				}
			}
			expect.Equal(t, "reported", len(reasons) == 1, c.reported)
			expect.Equal(t, "targets", edge.Members(), []string{simtest.Dead})
		})
	}
}

func TestAScheduledSweepKeepsReadingAGroupWhoseAddressALooseInterfaceHolds(t *testing.T) {
	t.Parallel()
	w := simtest.NewWeb()
	w.Doomed.Interfaces[0].Outlives = true
	w.Kill(w.Doomed)
	w.SweepOnSchedule()
	w.Doomed.Interfaces[0].Deleted = w.Time.Now()
	w.Wait(10 * time.Minute)
	expect.Find(t, w.SweepOnSchedule(), engine.Reported, "nothing holds "+simtest.Dead)
}
