package aws_test

import (
	"net/netip"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

// scanElsewhere sweeps only a VPC that has nothing in it.
func scanElsewhere(s *stage.Stage) engine.Report {
	s.Config.AWS.VPCs = []string{s.AWS.AddVPC("172.16.0.0/16").ID}
	defer func() { s.Config.AWS.VPCs = nil }()
	return s.Scan()
}

func TestANarrowScanForgetsNoListing(t *testing.T) {
	w := simtest.NewWeb()
	w.Scan()
	scanElsewhere(w.Stage)
	expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Removed, dead)
}

func TestANarrowScanVouchesForNoGroupThatItDidNotRead(t *testing.T) {
	w := simtest.NewWeb()
	w.Replay(w.AWS.StateChange(w.Doomed, "running"))
	event := w.Kill(w.Doomed)
	scanElsewhere(w.Stage)
	expect.Find(t, w.Replay(event), engine.Removed, dead)
}

func TestANarrowScanVouchesForTheGroupsThatItDidRead(t *testing.T) {
	w := simtest.NewWeb()
	late := w.AWS.AddGroup("late", 80)
	w.Config.AWS.VPCs = []string{w.AWS.VPC.ID}
	w.Scan()
	w.Kill(w.Doomed)
	w.Scan()
	w.Config.AWS.VPCs = nil
	late.Register(dead, 80)
	expect.Find(t, w.SweepPastGrace(), engine.Reported, "late", "added after")
}

func TestANarrowScanResetsNoOtherGrace(t *testing.T) {
	d := doubleLaunch(true)
	d.Config.Enforce = []string{"duplicate-instances", "dead-targets", "leaked-interfaces", "stale-routes"}
	d.Config.Unattributed, d.Config.PodCIDRs = "remove", []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	node := d.AWS.Launch("node", "10.0.3.10")
	d.AWS.AddGroup("web", 443, "10.0.50.50")
	d.AWS.LeakInterface(node, "10.0.3.11")
	d.AWS.AddRouteTable(map[string]string{"10.244.1.0/24": node.Interfaces[0].ID})
	d.AWS.Terminate(node)
	d.Scan()
	d.Wait(d.Config.Grace)
	expect.Quiet(t, scanElsewhere(d.Stage))
	expect.Equal(t, "removed", d.Sweep().Count(engine.Removed), 4)
}

func TestANarrowScanLeavesAnotherSweepsPlaceAndOpenWritesAlone(t *testing.T) {
	s := stage.New("stale-routes").OnAWS()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	node := s.AWS.Launch("node", "10.0.3.10")
	s.AWS.AddRouteTable(map[string]string{"10.244.1.0/24": node.Interfaces[0].ID})
	s.AWS.Terminate(node)
	s.Fail(t, "DeleteRoute", 1, sim.Fault{Lost: true})
	expect.Find(t, s.SweepPastGrace(), engine.Failed)

	const groups = 600
	for range groups {
		s.AWS.AddGroup("service", 443)
	}
	leg := func() engine.Report {
		e := s.Engine()
		return e.Run(t.Context(), engine.Request{
			Signals: e.Everything(), Apply: true, Resume: true, Deadline: s.Time.Now().Add(3 * time.Minute),
		})
	}
	s.Config.Enforce = nil
	expect.Equal(t, "sweeps to go on with", len(leg().Again), 1)
	scanElsewhere(s)
	s.Config.Enforce = []string{"stale-routes"}
	expect.Equal(t, "sweeps to go on with after that", len(leg().Again), 0)
	expect.Equal(t, "groups read", s.Count("DescribeTargetHealth"), groups)
	expect.Find(t, s.Sweep(), engine.Removed)
}
