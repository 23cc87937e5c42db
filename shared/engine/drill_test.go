package engine_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

// scripts/drill.sh counts on this: its machines come and go between two sweeps, and its sandbox may have no trail.
func TestStateChangesAloneAreEnoughForTheDrillOnAWS(t *testing.T) {
	s := stage.New("dead-targets").OnAWS()
	s.SweepOnSchedule()
	vpc := s.AWS.AddVPC("10.255.0.0/24")
	doomed, live := s.AWS.LaunchIn(vpc, "drill-doomed", "10.255.0.5"), s.AWS.LaunchIn(vpc, "drill-live", "10.255.0.6")
	s.Replay(s.AWS.StateChange(doomed, "running"), s.AWS.StateChange(live, "running"))
	s.Wait(time.Minute)
	group := s.AWS.AddGroup("drill", 443, doomed.Address(), live.Address())
	group.VPC = vpc
	s.Wait(time.Minute)
	s.AWS.Terminate(doomed)
	expect.Find(t, s.ReplaySettled(s.AWS.StateChange(doomed, "terminated")), engine.Removed, "10.255.0.5")
	expect.Equal(t, "the targets", group.Members(), []string{"10.255.0.6"})
}

func TestEventsAloneAreEnoughForTheDrillOnAzure(t *testing.T) {
	s := stage.New("stale-pool-members").OnAzure()
	s.SweepOnSchedule()
	set := s.Azure.AddScaleSet("drill", "10.240.0.5", "10.240.0.6")
	s.Replay(s.Azure.Log(set.ID, "write", "", "").Event())
	s.Wait(time.Minute)
	pool := s.Azure.AddBalancer("drill").AddPool("machines", s.Azure.Members(set)...)
	s.Wait(time.Minute)
	s.Azure.DeleteVM(s.Azure.Members(set)[0])
	scaleIn := s.Azure.Log(set.ID, "delete/action", "", "").Event()
	s.Replay(scaleIn)
	expect.Find(t, s.ReplaySettled(scaleIn), engine.Removed, "10.240.0.5")
	expect.Equal(t, "the entries", pool.Addresses(), []string{"10.240.0.6"})
}
