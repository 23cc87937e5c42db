package aws_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// saved has the keeper claimed only in a --machines file of that age.
func saved(t *testing.T, d double, age time.Duration) double {
	delete(d.keeper.Tags, "janitor:claimed")
	then := sim.Cluster{ID: sim.ClusterID}
	then.AddMachine("worker-a", d.keeper.ProviderID(), "Running")
	if err := d.SaveMachines(then.Saved(), d.Time.Now().Add(-age)); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestASavedClaimPermitsATerminationOnlyWhileItIsFreshAndOfATaggedTwin(t *testing.T) {
	expect.Find(t, saved(t, doubleLaunch(false), 0).SweepPastGrace(), engine.Removed)
	expect.Find(t, saved(t, doubleLaunch(false), 45*time.Minute).SweepPastGrace(), engine.Reported, "over an hour old")
	expect.Find(t, saved(t, untagged(), 0).SweepPastGrace(), engine.Reported, "may list only some Machines")
	restarted := saved(t, doubleLaunch(false), time.Minute)
	restarted.AWS.Start(restarted.spare)
	expect.Find(t, restarted.SweepPastGrace(), engine.Reported, "launched after")
}

func TestAFileHidesNoLiveNodeOrClaim(t *testing.T) {
	for word, live := range map[string]func(double){
		"the Node joined":    func(d double) { d.Cluster.AddNode("joined", d.spare.ProviderID(), true) },
		"more than one":      func(d double) { d.Cluster.AddMachine("worker-a", d.spare.ProviderID(), "Running") },
		"no provider ID yet": func(d double) { d.Cluster.AddMachine("worker-a", "", "Provisioning") },
	} {
		d := saved(t, doubleLaunch(false), 0)
		d.WithCluster()
		live(d)
		expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, word)
		simtest.Untouched(t, d.Stage)
	}
}

func TestAFileNeverShowsThatAnInstanceHasNoMachine(t *testing.T) {
	d := saved(t, doubleLaunch(false), 0)
	d.spare.Tags["Name"] = "worker-b"
	expect.Quiet(t, d.SweepPastGrace())
}

func TestAPlansTerminationIsSkippedWithoutTheClusterOrTheFileThatProvedIt(t *testing.T) {
	for lacking, lose := range map[string]func(double){
		"the cluster " + sim.ClusterID: func(d double) { d.Config.Clusters = nil },
		"a --machines file":            func(d double) { d.Saved = nil },
	} {
		d := saved(t, doubleLaunch(false), 0)
		d.WithCluster()
		d.keeper.Tags["janitor:claimed"] = ""
		d.Scan()
		d.Wait(d.Config.Grace)
		plan, whole := engine.NewPlan(d.Scan(), d.Time.Now()), d.Engine()
		lose(d)
		r := d.Engine().Apply(t.Context(), plan, nil)
		expect.Equal(t, "skipped", len(r.Skipped), 1)
		expect.Equal(t, "status", r.ExitStatus(), engine.ExitLeftOver)
		expect.Mentions(t, r.Skipped[0].Reason, lacking)
		simtest.Untouched(t, d.Stage)
		expect.Find(t, whole.Apply(t.Context(), plan, nil), engine.Removed, d.spare.ID)
	}
}
