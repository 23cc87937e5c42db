package aws_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

type double struct {
	*stage.Stage
	spare, keeper *sim.Instance
}

// doubleLaunch has the older instance as the spare one. With claim, the keeper has the claim tag.
func doubleLaunch(claim bool) double {
	s := stage.New("duplicate-instances").OnAWS()
	d := double{Stage: s, spare: s.AWS.Launch("worker-a", "10.0.1.10")}
	s.Wait(2 * time.Second)
	if d.keeper = s.AWS.Launch("worker-a", "10.0.1.11"); claim {
		d.keeper.Tags["janitor:claimed"] = "true"
	}
	s.Wait(time.Hour)
	return d
}

func untagged() double {
	d := doubleLaunch(false)
	d.spare.Tags = nil
	return d
}

func TestADuplicateGoesAfterTheGraceAndNotBefore(t *testing.T) {
	for _, d := range []double{doubleLaunch(true), untagged()} {
		launch := d.AWS.StateChange(d.spare, "running")
		simtest.Find(t, d.Replay(launch), engine.Waiting, d.spare.ID, d.keeper.ID)
		d.Wait(d.Config.Grace - time.Minute)
		simtest.Find(t, d.Sweep(), engine.Waiting, "grace")
		simtest.Untouched(t, d.Stage)
		d.Wait(time.Minute)
		simtest.Find(t, d.Replay(launch), engine.Removed, "cannot be undone")
		simtest.Equal(t, "terminated", simtest.Written(d.Stage), []string{d.spare.ID})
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
			simtest.Quiet(t, d.SweepPastGrace())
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
		simtest.Quiet(t, d.SweepPastGrace())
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
		"healthy target of by-id": {engine.Reported, func(d double) { d.AWS.AddGroup("by-id", 443, d.spare.ID) }},
		"healthy target of by-ip": {engine.Reported, func(d double) { d.AWS.AddGroup("by-ip", 443, d.spare.Address()) }},
		"attached after":          {engine.Reported, func(d double) { d.spare.LateVolume = true }},
		"persistent Spot":         {engine.Reported, func(d double) { d.spare.Spot = "persistent" }},
		"Ready Node":              {engine.Reported, func(d double) { d.WithCluster().Cluster.AddNode("n", d.spare.ProviderID(), true) }},
		"termination protection":  {engine.Blocked, func(d double) { d.spare.Protected = true }},
		"the instance has":        {engine.Blocked, func(d double) { d.spare.Tags["JANITOR:PROTECT"] = "no" }},
		"its interface":           {engine.Blocked, func(d double) { d.spare.Interfaces[0].Tags["janitor:protect"] = "" }},
		"list machines":           {engine.Unknown, func(d double) { d.WithCluster().Fail("kube:machines", 0, sim.Denied()) }},
		"list nodes":              {engine.Unknown, func(d double) { d.WithCluster().Fail("kube:nodes", 0, sim.Denied()) }},
		"DescribeInstanceAttr":    {engine.Unknown, func(d double) { d.Fail("DescribeInstanceAttribute", 0, sim.Denied()) }},
		"DescribeTargetGroups":    {engine.Unknown, func(d double) { d.Fail("DescribeTargetGroups", 0, sim.Denied()) }},
	} {
		t.Run(word, func(t *testing.T) {
			d := doubleLaunch(true)
			c.change(d)
			simtest.Find(t, d.SweepPastGrace(), c.outcome, d.spare.ID, word)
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
	simtest.Find(t, d.Sweep(), engine.Waiting, "unclaimed twin of "+d.spare.ID)
	d.SweepPastGrace()
	simtest.Equal(t, "terminated", simtest.Written(d.Stage), []string{d.keeper.ID})
}

func TestAClaimSparesEvenAnUntaggedInstance(t *testing.T) {
	d := untagged()
	d.WithCluster().Cluster.AddMachine("worker-a", d.spare.ProviderID(), "Running")
	simtest.Find(t, d.SweepPastGrace(), engine.Reported, d.keeper.ID, "no Machine claims it")
	simtest.Untouched(t, d.Stage)
}

func TestAClusterWithoutMachinesDisownsNothing(t *testing.T) {
	s := stage.New().OnAWS().WithCluster()
	s.Cluster.Kind = "none"
	s.AWS.Launch("worker-a", "10.0.1.10")
	simtest.Quiet(t, s.SweepPastGrace())
}

func TestAKeeperThatDiesAfterTheRecheckSavesItsTwin(t *testing.T) {
	d := doubleLaunch(true)
	d.Sweep()
	d.Wait(d.Config.Grace)
	d.Before("DescribeInstanceAttribute", 2, func() { d.AWS.Terminate(d.keeper) })
	simtest.Quiet(t, d.Sweep())
	simtest.Untouched(t, d.Stage)
}

func TestANameThatLooksLikeAPatternMatchesOnlyItself(t *testing.T) {
	d := doubleLaunch(true)
	d.spare.Tags["Name"] = "worker-*"
	simtest.Quiet(t, d.Replay(d.AWS.StateChange(d.spare, "running")))
	d.keeper.Tags["Name"] = "worker-*"
	simtest.Find(t, d.Replay(d.AWS.StateChange(d.spare, "running")), engine.Waiting, d.keeper.ID)
}

func TestIdentityTagsNeedEveryValue(t *testing.T) {
	for slot, terminations := range map[string]int{"1": 1, "": 0} {
		d := doubleLaunch(false)
		d.Config.Duplicates.IdentityTags = []string{"service", "slot"}
		d.spare.Tags, d.keeper.Tags = sim.Tags{"service": "billing", "slot": slot}, sim.Tags{"service": "billing", "slot": slot, "janitor:claimed": ""}
		d.SweepPastGrace()
		simtest.Equal(t, "terminations with slot "+slot, len(d.Changes), terminations)
	}
}

func TestSavedMachinesPermitATerminationOnlyWhileTheyAreFresh(t *testing.T) {
	for word, age := range map[string]time.Duration{"": 0, "over an hour old": 45 * time.Minute, "launched after": time.Minute} {
		d := doubleLaunch(false)
		d.Cluster.AddMachine("worker-a", d.keeper.ProviderID(), "Running")
		path, saved := filepath.Join(t.TempDir(), "machines.json"), d.Time.Now().Add(-age)
		if word == "launched after" {
			d.spare.Restarted = d.Time.Now()
		}
		err := os.WriteFile(path, d.Cluster.Saved(), 0o600)
		if err == nil {
			err = os.Chtimes(path, saved, saved)
		}
		if err == nil {
			d.Saved, err = kube.ReadSaved(path)
		}
		if err != nil {
			t.Fatal(err)
		}
		simtest.Find(t, d.SweepPastGrace(), map[bool]engine.Outcome{true: engine.Removed, false: engine.Reported}[word == ""], d.spare.ID, word)
	}
}

func TestAmongManyGroupsATwinIsStillCheckedInEveryOne(t *testing.T) {
	d := doubleLaunch(true)
	for n := range 120 {
		d.AWS.AddGroup(fmt.Sprint("service-", n), 443)
	}
	d.Sweep()
	d.Wait(d.Config.Grace + time.Minute)
	d.AWS.Groups[60].Register(d.spare.Address(), 443)
	simtest.Find(t, d.Replay(d.AWS.StateChange(d.spare, "running")), engine.Reported, "service-60")
	simtest.Untouched(t, d.Stage)
}
