package aws_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

type double struct {
	*stage.Stage
	spare, keeper *sim.Instance
}

// byMachine has the keeper claimed by its Machine.
func byMachine() double {
	d := doubleLaunch(false)
	d.WithCluster().Cluster.AddMachine("worker-a", d.keeper.ProviderID(), "Running")
	return d
}

// doubleLaunch has the older instance as the spare one. With claim, the keeper has the claim tag.
// Nothing is stopped first, so that one write shows the decision.
func doubleLaunch(claim bool) double {
	s := stage.New("duplicate-instances").OnAWS()
	s.Config.Duplicates.StopFirst = 0
	d := double{Stage: s, spare: s.AWS.Launch("worker-a", "10.0.1.10")}
	s.Wait(2 * time.Second)
	if d.keeper = s.AWS.Launch("worker-a", "10.0.1.11"); claim {
		d.keeper.Tags["janitor:claimed"] = "true"
	}
	s.Wait(time.Hour)
	return d
}

func untagged() double {
	d := doubleLaunch(true)
	d.spare.Tags = nil
	return d
}

func TestADuplicateGoesAfterTheGraceAndNotBefore(t *testing.T) {
	for _, d := range []double{doubleLaunch(true), untagged()} {
		launch := d.AWS.StateChange(d.spare, "running")
		expect.Find(t, d.Replay(launch), engine.Waiting, d.spare.ID, d.keeper.ID)
		d.Wait(d.Config.Grace - time.Minute)
		expect.Find(t, d.Sweep(), engine.Waiting, "grace")
		simtest.Untouched(t, d.Stage)
		d.Wait(time.Minute)
		expect.Find(t, d.Replay(launch), engine.Removed, "cannot be undone")
		expect.Equal(t, "terminated", simtest.Written(d.Stage), []string{d.spare.ID})
	}
}

func TestAnUntaggedInstanceThatDiffersInAnyWayIsNoTwin(t *testing.T) {
	for name, change := range map[string]func(double){
		"image":                     func(d double) { d.spare.Image = "ami-0other" },
		"type":                      func(d double) { d.spare.Type = "t3.small" },
		"subnet":                    func(d double) { d.spare.VPC = d.AWS.AddVPC("10.0.0.0/16") },
		"profile":                   func(d double) { d.spare.Profile = "other" },
		"user data":                 func(d double) { d.spare.UserData = "other" },
		"no profile on either":      func(d double) { d.spare.Profile, d.keeper.Profile = "", "" },
		"no user data on either":    func(d double) { d.spare.UserData, d.keeper.UserData = "", "" },
		"one request":               func(d double) { d.spare.Reservation = d.keeper.Reservation },
		"any tag":                   func(d double) { d.spare.Tags = sim.Tags{"team": "data"} },
		"a keeper without identity": func(d double) { d.keeper.Tags = sim.Tags{"Name": "worker-a"} },
		"a stopped keeper":          func(d double) { d.keeper.State = "stopped" },
		"a keeper in a fleet":       func(d double) { d.keeper.Tags["aws:autoscaling:groupName"] = "web" },
		"an old launch, restarted": func(d double) {
			d.spare.Restarted, d.spare.Interfaces[0].Created = d.spare.Launched, d.spare.Launched.Add(-6*time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := untagged()
			change(d)
			expect.Quiet(t, d.SweepPastGrace())
		})
	}
}

func TestFleetsShareNamesByDesign(t *testing.T) {
	for _, mark := range []string{
		"aws:autoscaling:groupName", "aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id", "eks:nodegroup-name",
		"aws:elasticmapreduce:job-flow-id", "AWSBatchServiceTag", "elasticbeanstalk:environment-id", "karpenter.sh/nodepool",
	} {
		d := doubleLaunch(true)
		d.spare.Tags[mark] = "a"
		expect.Quiet(t, d.SweepPastGrace())
	}
}

func TestADoubtfulTwinIsLeftToAPerson(t *testing.T) {
	for word, c := range map[string]struct {
		outcome engine.Outcome
		change  func(double)
	}{
		"none of them is claimed": {engine.Reported, func(d double) { delete(d.keeper.Tags, "janitor:claimed") }},
		"more than one":           {engine.Reported, func(d double) { d.spare.Tags["Janitor:Claimed"] = "" }},
		"restored backup":         {engine.Reported, func(d double) { d.spare.Image = "ami-0other" }},
		"other user data":         {engine.Reported, func(d double) { d.spare.UserData = "run as the standby" }},
		"another subnet":          {engine.Reported, func(d double) { d.spare.Subnet = "subnet-0b" }},
		"other security groups":   {engine.Reported, func(d double) { d.spare.SecurityGroup = "sg-0b" }},
		"launched 1h": {
			engine.Reported, func(d double) { d.spare.Interfaces[0].Created = d.Time.Now().Add(2 * time.Second); d.Wait(time.Minute) },
		},
		"not the only one": {engine.Reported, func(d double) { d.AWS.Launch("worker-a", "10.0.1.12").Subnet = "subnet-0b" }},
		"in by-id":         {engine.Reported, func(d double) { d.AWS.AddGroup("by-id", 443, d.spare.ID) }},
		"in by-ip":         {engine.Reported, func(d double) { d.AWS.AddGroup("by-ip", 443, d.spare.Address()) }},
		"where it is unhealthy": {
			engine.Reported, func(d double) { d.AWS.AddGroup("leader", 5432).Register(d.spare.Address(), 5432).Health = "unhealthy" },
		},
		"where it is draining": {
			engine.Reported, func(d double) { d.AWS.AddGroup("web", 443).Register(d.spare.Address(), 443).Health = "draining" },
		},
		"route to 0.0.0.0/0": {
			engine.Reported, func(d double) { d.AWS.AddRouteTable(map[string]string{"0.0.0.0/0": d.spare.Interfaces[0].ID}) },
		},
		"route to pl-0abc": {
			engine.Reported, func(d double) { d.AWS.AddRouteTable(map[string]string{"pl-0abc": d.spare.Interfaces[0].ID}) },
		},
		"Elastic IP 203.0.113.7": {
			engine.Reported, func(d double) { d.spare.Interfaces[0].PublicIP, d.spare.Interfaces[0].Elastic = "203.0.113.7", true },
		},
		"source/destination check": {engine.Reported, func(d double) { d.spare.Forwards = true }},
		"attached after":           {engine.Reported, func(d double) { d.spare.LateVolume, d.keeper.LateVolume = true, true }},
		"persistent Spot":          {engine.Reported, func(d double) { d.spare.Spot = "persistent" }},
		"the Node not-ready": {
			engine.Reported, func(d double) { d.WithCluster().Cluster.AddNode("not-ready", d.spare.ProviderID(), false) },
		},
		"the Node by-address": {
			engine.Reported, func(d double) { d.WithCluster().Cluster.AddNode("by-address", "", true).Address = d.spare.Address() },
		},
		"the Node elsewhere": {
			engine.Reported, func(d double) { d.WithAnotherCluster("other").AddNode("elsewhere", d.spare.ProviderID(), true) },
		},
		"cannot read cluster other": {
			engine.Unknown, func(d double) { d.WithAnotherCluster("other"); d.Fail(t, "kube:nodes", 0, sim.Fault{Cut: true}) },
		},
		"DescribeRouteTables":    {engine.Unknown, func(d double) { d.Fail(t, "DescribeRouteTables", 0, sim.Denied()) }},
		"termination protection": {engine.Blocked, func(d double) { d.spare.Protected = true }},
		"the instance has":       {engine.Blocked, func(d double) { d.spare.Tags["JANITOR:PROTECT"] = "no" }},
		"its interface":          {engine.Blocked, func(d double) { d.spare.Interfaces[0].Tags["janitor:protect"] = "" }},
		"list machines":          {engine.Unknown, func(d double) { d.WithCluster().Fail(t, "kube:machines", 0, sim.Denied()) }},
		"list nodes":             {engine.Unknown, func(d double) { d.WithCluster().Fail(t, "kube:nodes", 0, sim.Denied()) }},
		"DescribeInstanceAttr":   {engine.Unknown, func(d double) { d.Fail(t, "DescribeInstanceAttribute", 0, sim.Denied()) }},
		"DescribeTargetGroups":   {engine.Unknown, func(d double) { d.Fail(t, "DescribeTargetGroups", 0, sim.Denied()) }},
	} {
		t.Run(word, func(t *testing.T) {
			d := doubleLaunch(true)
			c.change(d)
			expect.Find(t, d.SweepPastGrace(), c.outcome, d.spare.ID, word)
			simtest.Untouched(t, d.Stage)
		})
	}
}

func TestTheMachinePicksTheKeeperAndAChangeOfMindRestartsTheGrace(t *testing.T) {
	d := doubleLaunch(false)
	machine := d.WithCluster().Cluster.AddMachine("worker-a", d.keeper.ProviderID(), "Running")
	d.Sweep()
	d.Wait(d.Config.Grace)
	machine.ProviderID = d.spare.ProviderID()
	expect.Find(t, d.Sweep(), engine.Waiting, "second launch of "+d.spare.ID)
	d.SweepPastGrace()
	expect.Equal(t, "terminated", simtest.Written(d.Stage), []string{d.keeper.ID})
}

func TestAClaimSparesEvenAnUntaggedInstance(t *testing.T) {
	d := untagged()
	delete(d.keeper.Tags, "janitor:claimed")
	d.WithCluster().Cluster.AddMachine("worker-a", d.spare.ProviderID(), "Running")
	expect.Find(t, d.SweepPastGrace(), engine.Reported, d.keeper.ID, "no Machine claims it")
	simtest.Untouched(t, d.Stage)
}

func TestAClusterWithoutMachinesDisownsNothing(t *testing.T) {
	s := stage.New().OnAWS().WithCluster()
	s.Cluster.Kind = "none"
	s.AWS.Launch("worker-a", "10.0.1.10")
	expect.Quiet(t, s.SweepPastGrace())
}

func TestAKeeperThatDiesAfterTheRecheckSavesItsTwin(t *testing.T) {
	d := doubleLaunch(true)
	d.Sweep()
	d.Wait(d.Config.Grace)
	d.Before(t, "DescribeNetworkInterfaces", 3, func() { d.AWS.Terminate(d.keeper) })
	expect.Quiet(t, d.Sweep())
	simtest.Untouched(t, d.Stage)
}

func TestANameThatLooksLikeAPatternMatchesOnlyItself(t *testing.T) {
	d := doubleLaunch(true)
	d.spare.Tags["Name"] = "worker-*"
	expect.Quiet(t, d.Replay(d.AWS.StateChange(d.spare, "running")))
	d.keeper.Tags["Name"] = "worker-*"
	expect.Find(t, d.Replay(d.AWS.StateChange(d.spare, "running")), engine.Waiting, d.keeper.ID)
}

func TestIdentityTagsNeedEveryValue(t *testing.T) {
	for slot, terminations := range map[string]int{"1": 1, "": 0} {
		d := doubleLaunch(false)
		d.Config.Duplicates.IdentityTags = []string{"service", "slot"}
		d.spare.Tags, d.keeper.Tags = sim.Tags{"service": "billing", "slot": slot}, sim.Tags{
			"service": "billing", "slot": slot, "janitor:claimed": "",
		}
		d.SweepPastGrace()
		expect.Equal(t, "terminations with slot "+slot, len(d.Changes), terminations)
	}
}

func TestALentPublicAddressIsNoSignOfWork(t *testing.T) {
	d := doubleLaunch(true)
	d.spare.Interfaces[0].PublicIP = "203.0.113.7"
	expect.Find(t, d.SweepPastGrace(), engine.Removed, d.spare.ID)
}

func TestOnlyAMachinesTwinMayBeAnUnhealthyTarget(t *testing.T) {
	d := byMachine()
	d.AWS.AddGroup("api", 6443).Register(d.spare.Address(), 6443).Health = "unhealthy"
	expect.Find(t, d.SweepPastGrace(), engine.Removed, d.spare.ID, "passes no health check")
}

func TestAGroupOutOfScopeShowsATwinAtWorkUnlessTheAddressIsThatVPCsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		ranges, zone string
		want         engine.Outcome
	}{
		"a peer, zone all":    {"172.16.0.0/16", "all", engine.Reported},
		"a peer, a real zone": {"172.16.0.0/16", sim.RegionName + "a", engine.Reported},
		"a namesake":          {"10.0.0.0/16", sim.RegionName + "a", engine.Removed},
	} {
		t.Run(name, func(t *testing.T) {
			d := doubleLaunch(true)
			d.Config.AWS.VPCs = []string{d.AWS.VPC.ID}
			edge := d.AWS.AddGroup("edge", 443)
			edge.VPC, edge.Register(d.spare.Address(), 443).Zone = d.AWS.AddVPC(c.ranges), c.zone
			expect.Find(t, d.SweepPastGrace(), c.want, d.spare.ID)
		})
	}
}

func TestAnEventSeesTheSameGroupAsASweep(t *testing.T) {
	for name, third := range map[string]func(double){
		"an untagged third":            func(d double) { d.AWS.Launch("", "10.0.1.12").Interfaces[0].Created = d.keeper.Launched },
		"a stopped third of that name": func(d double) { d.AWS.Launch("worker-a", "10.0.1.12").State = "stopped" },
	} {
		for _, d := range []double{doubleLaunch(true), untagged()} {
			t.Run(name, func(t *testing.T) {
				third(d)
				expect.Find(t, d.Replay(d.AWS.StateChange(d.spare, "running")), engine.Reported, d.spare.ID, "not the only one")
				expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, "not the only one")
			})
		}
	}
}

func TestAmongManyGroupsOnlyAWholeReadStartsTheGraceOrPermitsTheWrite(t *testing.T) {
	d := doubleLaunch(true)
	for n := range 400 {
		d.AWS.AddGroup(fmt.Sprint("service-", n), 443)
	}
	launch := d.AWS.StateChange(d.spare, "running")
	expect.Find(t, d.Replay(launch), engine.Waiting, "its grace has not started")
	expect.Equal(t, "groups read for an event", d.Count("DescribeTargetHealth"), 0)
	d.Wait(d.Config.Grace)
	expect.Find(t, d.Sweep(), engine.Waiting, "30m (the grace), until")
	d.Wait(d.Config.Grace)

	hurried := engine.Request{Signals: event.DecodeBytes(launch).Signals, Apply: true, Deadline: d.Time.Now().Add(2 * time.Minute)}
	expect.Find(t, d.Engine().Run(t.Context(), hurried), engine.Waiting, "too little time")
	d.AWS.Groups[60].Register(d.spare.Address(), 443)
	expect.Find(t, d.Replay(launch), engine.Reported, "service-60")
	simtest.Untouched(t, d.Stage)
}

func TestATerminationThatIsDueReadsEveryGroupAgainAfterItsOwnSweep(t *testing.T) {
	d := doubleLaunch(true)
	for n := range 120 {
		d.AWS.AddGroup(fmt.Sprint("service-", n), 443)
	}
	d.Sweep()
	d.Wait(d.Config.Grace)
	d.Before(t, "DescribeTargetGroups", 2, func() { d.AWS.Groups[60].Register(d.spare.ID, 443) })
	expect.Find(t, d.Sweep(), engine.Reported, "service-60")
	simtest.Untouched(t, d.Stage)
}

func TestTerminationProtectionThatComesAtTheLastMomentBlocksAndIsNotLifted(t *testing.T) {
	d := doubleLaunch(true)
	d.Fail(t, "TerminateInstances", 0, sim.Fault{Status: http.StatusBadRequest, Code: "OperationNotPermitted"})
	expect.Find(t, d.SweepPastGrace(), engine.Blocked, d.spare.ID, "never lifts")
	expect.Equal(t, "attempts", d.Count("TerminateInstances"), 1)
}
