package aws_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func TestATargetBeyondTheVPCsSubnetsIsNeverRemovedEvenOnADeadMachinesAddress(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Unattributed = "remove"
	w.AWS.VPC.Ranges = []string{"10.0.0.0/17"}
	w.Group.Register("10.0.200.7", 443)
	w.Group.Register("10.0.7.7", 443).Zone = "all"
	w.Group.Targets[0].Zone = "all"
	w.Scan()
	expect.Quiet(t, w.Replay(w.Kill(w.Doomed)))
	r := w.SweepPastGrace()
	expect.Find(t, r, engine.Reported, simtest.Dead, "outside its own network")
	expect.Equal(t, "findings", len(r.Findings), 1)
	simtest.Untouched(t, w.Stage)
}

func TestAGroupThatOutlivedItsVPCIsNoErrorAndNoFinding(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Unattributed = "remove"
	gone := w.AWS.AddVPC("172.16.0.0/16")
	gone.Deleted = true
	w.AWS.AddGroup("by-address", 80, "172.16.0.9").VPC = gone
	w.AWS.AddGroup("by-id", 80, "i-0123456789abcdef0").VPC = gone
	expect.Quiet(t, w.SweepPastGrace())
}

func TestAnAddressInThousandsOfGroupsIsRememberedInAllOfThem(t *testing.T) {
	const groups = 3000 // a region's quota, and more than fits in one record as plain text
	w := simtest.NewWeb()
	w.Config.Enforce = nil
	for n := range groups - 1 {
		w.AWS.AddGroup(fmt.Sprint("k8s-namespace-a-service-", n), 443, dead)
	}
	expect.Quiet(t, w.Scan())
	w.Kill(w.Doomed)
	w.Scan()
	w.Wait(w.Config.Settle)
	r := w.Scan()
	expect.Equal(t, "would-remove", r.Count(engine.WouldRemove), groups)
	expect.Equal(t, "errors", len(r.Errors), 0)
}

func TestALateReplacementIsToldOfEveryGroupThatItsAddressLeft(t *testing.T) {
	const groups = 80
	w := simtest.NewWeb()
	for n := range groups - 1 {
		w.AWS.AddGroup(fmt.Sprint("service-", n), 443, dead)
	}
	w.Scan()
	expect.Equal(t, "removed", w.Replay(w.Kill(w.Doomed)).Count(engine.Removed), groups)
	w.Wait(10 * time.Minute)
	expect.Equal(t, "reported", w.Replay(w.AWS.StateChange(w.AWS.Launch("web-0", dead), "running")).Count(engine.Reported), groups)
}

func TestABackfillSaysWhenALaunchRecordIsTooLargeToNameItsInstances(t *testing.T) {
	w := simtest.NewWeb()
	w.Doomed.HugeLaunch = true
	w.AWS.Terminate(w.Doomed)
	w.Wait(2 * time.Hour)
	r, _ := w.Engine().Backfill(t.Context(), w.Time.Now().Add(-day), engine.Request{})
	expect.Find(t, r, engine.Reported, dead)
	expect.Mentions(t, strings.Join(r.Notes, "\n"), "too large to name its instances")
}

func TestAnInterfaceAttachedAtTheLastMomentIsNoFailure(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAWS()
	node, other := s.AWS.Launch("worker-0", "10.0.1.10"), s.AWS.Launch("worker-1", "10.0.1.11")
	loose := s.AWS.LeakInterface(node, "10.0.2.10")
	s.AWS.Terminate(node)
	s.Before(t, "DeleteNetworkInterface", 1, func() { loose.Instance = other })
	expect.Quiet(t, s.SweepPastGrace())
	expect.Equal(t, "attempts", s.Count("DeleteNetworkInterface"), 1)
}

func TestAnAppliancesDeadRouteIsReportedAndANodesIsDeleted(t *testing.T) {
	s := stage.New("stale-routes").OnAWS()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	appliance := s.AWS.Launch("firewall", "10.0.1.10")
	hop := appliance.Interfaces[0].ID
	s.AWS.AddRouteTable(map[string]string{"10.244.0.0/16": hop, "10.244.128.0/17": hop, "10.244.1.0/24": hop, "192.168.0.0/24": hop})
	s.AWS.Terminate(appliance)
	r := s.SweepPastGrace()
	expect.Equal(t, "written", simtest.Written(s), []string{"10.244.1.0/24"})
	expect.Equal(t, "reported", r.Count(engine.Reported), 3)
}

func TestAReplyThatIsNotAWSsOwnPermitsNoWriteThatDependsOnIt(t *testing.T) {
	targets := func() *stage.Stage {
		w, _ := simtest.DeadTarget()
		return w.Stage
	}
	twins := func() *stage.Stage {
		d := untagged()
		d.AWS.AddGroup("web", 443)
		d.spare.Spot = "one-time"
		return d.Stage
	}
	scenes := map[string][]func() *stage.Stage{
		"GetCallerIdentity": {targets}, "DescribeInstances": {targets, twins}, "DescribeNetworkInterfaces": {targets, twins},
		"DescribeSubnets":      {targets},
		"DescribeTargetGroups": {targets, twins}, "DescribeTargetHealth": {targets, twins}, "DescribeTags": {targets},
		"DescribeRouteTables": {twins}, "DescribeInstanceAttribute": {twins}, "DescribeSpotInstanceRequests": {twins},
		"DescribeLoadBalancers": {twins},
	}
	for call, builders := range scenes {
		faults := append(sim.ForeignReplies(), sim.Garbled(200, "<"+call+"Response/>"),
			sim.Garbled(200, "<DescribeVpcsResponse></DescribeVpcsResponse>"))
		for _, build := range builders {
			for _, fault := range faults {
				t.Run(fmt.Sprintf("%s %d %.20s", call, fault.Status, fault.Body), func(t *testing.T) {
					s := build()
					s.Scan()
					s.Wait(s.Config.Grace)
					s.Fail(t, call, 0, fault)
					r := s.Sweep()
					expect.Mentions(t, strings.Join(r.Errors, "\n"), call)
					simtest.Untouched(t, s)
					s.Mend()
					expect.Find(t, s.Sweep(), engine.Removed)
				})
			}
		}
	}
}

func TestAnEmptyReplyToAWriteIsNoRemoval(t *testing.T) {
	w, event := simtest.DeadTarget()
	w.Fail(t, "DeregisterTargets", 0, sim.Garbled(200, ""))
	expect.Find(t, w.Replay(event), engine.Failed, "not AWS's answer")
}

func TestAGroupThatIsDeletedDuringTheRunCostsTheOthersNothing(t *testing.T) {
	for _, call := range []string{"DescribeTargetHealth", "DescribeTags"} {
		w := simtest.NewWeb()
		other := w.AWS.AddGroup("another", 443, dead)
		w.Scan()
		event := w.Kill(w.Doomed)
		w.Before(t, call, 1, func() { w.AWS.DeleteGroup(other) })
		expect.Find(t, w.Replay(event), engine.Removed, w.Group.ARN)
		expect.Equal(t, call+": members", w.Group.Members(), []string{live})
	}
}

func TestUndoSaysThatTheGroupIsGone(t *testing.T) {
	w, event := simtest.DeadTarget()
	f := expect.Find(t, w.Replay(event), engine.Removed)
	w.AWS.DeleteGroup(w.Group)
	undone, _ := w.Engine().Undo(t.Context(), f.ID, false)
	expect.Mentions(t, undone.Error, "web no longer exists")
}
