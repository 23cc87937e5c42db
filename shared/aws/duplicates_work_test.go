package aws_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestATwinWithAnythingOfItsOwnStays(t *testing.T) {
	for why, change := range map[string]func(double){
		"the tag role=standby":   func(d double) { d.spare.Tags["role"] = "standby" },
		"the tag role=replica":   func(d double) { d.spare.Tags["role"], d.keeper.Tags["role"] = "replica", "primary" },
		"a volume at /dev/sdf":   func(d double) { d.spare.Devices = []string{"/dev/sdf"} },
		"Terraform launched it":  func(d double) { d.spare.Token = "terraform-20260615101500123400000001" },
		"started again":          func(d double) { d.AWS.Start(d.spare) },
		"a second interface":     func(d double) { d.AWS.Attach(d.AWS.AddInterface(d.AWS.VPC, "10.0.9.9"), d.spare) },
		"Classic load balancer":  func(d double) { d.AWS.Classic["legacy"] = []*sim.Instance{d.spare} },
		"record db.corp.example": func(d double) { withZone(d).Add("db", d.spare.Address()) },
	} {
		t.Run(why, func(t *testing.T) {
			d := doubleLaunch(true)
			change(d)
			expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, why, "terminate-instances")
			simtest.Untouched(t, d.Stage)
		})
	}
}

func withZone(d double) *sim.Zone {
	d.Config.Include = []string{"stale-dns-records"}
	return d.AWS.AddZone("corp.example", d.AWS.VPC)
}

func TestAKeeperMayHaveGainedWhatItsTwinLacks(t *testing.T) {
	d := doubleLaunch(true)
	d.keeper.Tags["role"], d.keeper.Devices = "primary", []string{"/dev/sdf"}
	expect.Find(t, d.SweepPastGrace(), engine.Removed, d.spare.ID)
}

func TestAnInstanceThatAnyRunSawAtWorkIsNeverTerminated(t *testing.T) {
	for why, work := range map[string]func(double) (end func()){
		"healthy target": func(d double) func() {
			g := d.AWS.AddGroup("db", 5432, d.spare.Address())
			return func() { d.AWS.DeleteGroup(g) }
		},
		"Elastic IP": func(d double) func() {
			n := d.spare.Interfaces[0]
			n.PublicIP, n.Elastic = "203.0.113.7", true
			return func() { n.PublicIP = "" }
		},
		"the Node": func(d double) func() {
			d.WithCluster().Cluster.AddNode("worker-a", d.spare.ProviderID(), true)
			return func() { d.Cluster.Nodes = nil }
		},
		"DNS record": func(d double) func() {
			zone := withZone(d)
			zone.Add("db", d.spare.Address())
			return func() { zone.Records = nil }
		},
	} {
		t.Run(why, func(t *testing.T) {
			// It is nobody's twin yet, so nothing but the ordinary reads sees its work.
			d := doubleLaunch(true)
			d.keeper.Tags["Name"] = "another"
			end := work(d)
			d.Scan()
			end()
			d.Scan()
			d.keeper.Tags["Name"] = d.spare.Tags["Name"]
			d.Wait(30 * day)
			expect.Find(t, d.SweepPastGrace(), engine.Reported, d.spare.ID, "has seen it at work", why)
			simtest.Untouched(t, d.Stage)
		})
	}
}

func TestAZoneThatCannotBeReadMayNameTheTwin(t *testing.T) {
	d := doubleLaunch(true)
	withZone(d)
	d.Fail(t, "ListResourceRecordSets", 0, sim.Denied())
	expect.Find(t, d.SweepPastGrace(), engine.Unknown, d.spare.ID, "DNS zone")
	simtest.Untouched(t, d.Stage)
}

func TestARoleThatOnlyReportsReadsNoUserDataAndResetsNoGrace(t *testing.T) {
	for _, d := range []double{doubleLaunch(true), untagged()} {
		d.Scan()
		d.Wait(d.Config.Grace + time.Second)
		reads := d.Count("DescribeInstanceAttribute")
		function := d.Engine()
		function.Config.Enforce = nil
		r := function.Run(t.Context(), engine.Request{Signals: function.Everything(), InFunction: true})
		expect.Find(t, r, engine.Reported, d.spare.ID, "not yet been compared")
		expect.Equal(t, "reads of attributes", d.Count("DescribeInstanceAttribute"), reads)

		d.Fail(t, "DescribeInstanceAttribute", 0, sim.Denied())
		r = function.Run(t.Context(), engine.Request{Signals: function.Everything()})
		expect.Find(t, r, engine.Reported, d.spare.ID, "this role may not read it")
		d.Mend()
		expect.Find(t, d.Sweep(), engine.Removed, d.spare.ID)
	}
}
