package aws_test

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func TestOnlyTheCNIsInterfaceOfADeadNodeIsDeleted(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAWS()
	gone, alive, stopped := s.AWS.Launch("a", "10.0.1.1"), s.AWS.Launch("b", "10.0.1.2"), s.AWS.Launch("c", "10.0.1.3")
	stopped.State = "stopped"
	leaked := s.AWS.LeakInterface(gone, "10.0.2.1")
	s.AWS.LeakInterface(alive, "10.0.2.2")
	s.AWS.LeakInterface(stopped, "10.0.2.3")
	s.AWS.LeakInterface(gone, "10.0.2.4").Description = "AWS Lambda VPC ENI"
	s.AWS.LeakInterface(gone, "10.0.2.5").Owner = "444455556666"
	s.AWS.LeakInterface(gone, "10.0.2.6").Tags["node.k8s.amazonaws.com/instance_id"] = "i-*"
	s.AWS.LeakInterface(gone, "10.0.2.7").Tags["janitor:protect"] = ""
	s.AWS.Terminate(gone)
	expect.Find(t, s.Replay(s.AWS.StateChange(gone, "terminated")), engine.Waiting, leaked.ID)
	s.Wait(s.Config.Grace)
	expect.Equal(t, "findings", len(s.Sweep().Findings), 2)
	expect.Equal(t, "deleted", simtest.Written(s), []string{leaked.ID})
}

// blackholes has one stale route among others that look like it.
func blackholes() (*stage.Stage, *sim.RouteTable, *sim.Instance) {
	s := stage.New("stale-routes").OnAWS()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	gone, stopped, alive := s.AWS.Launch("a", "10.0.1.1"), s.AWS.Launch("b", "10.0.1.2"), s.AWS.Launch("c", "10.0.1.3")
	hop := gone.Interfaces[0].ID
	table := s.AWS.AddRouteTable(map[string]string{
		"10.244.0.0/24": hop, "10.244.1.0/24": stopped.Interfaces[0].ID, "10.244.2.0/24": "nat-0c0ffee0",
		"0.0.0.0/0": hop, "10.244.0.0/15": hop,
	})
	stopped.State = "stopped"
	s.AWS.Terminate(gone)
	return s, table, alive
}

func TestOnlyAPodRouteToSomethingGoneIsDeleted(t *testing.T) {
	s, table, _ := blackholes()
	f := expect.Find(t, s.SweepPastGrace(), engine.Removed, "10.244.0.0/24")
	expect.Equal(t, "routes", slices.Sorted(maps.Keys(table.Routes)), []string{
		"0.0.0.0/0", "10.244.0.0/15", "10.244.1.0/24", "10.244.2.0/24",
	})
	_, err := s.Engine().Undo(context.Background(), f.ID, false)
	if err == nil {
		t.Fatal("a route to an interface that is gone was called restored")
	}
	expect.Mentions(t, err.Error(), "no longer exists")
}

func TestWithoutPodRangesEveryDeadRouteIsReportedAndNoneIsDeleted(t *testing.T) {
	s, _, _ := blackholes()
	s.Config.PodCIDRs = nil
	r := s.SweepPastGrace()
	expect.Find(t, r, engine.Reported, "0.0.0.0/0", "its traffic is dropped", "aws ec2 delete-route")
	expect.Find(t, r, engine.Reported, "10.244.0.0/24", "podCIDRs is not set")
	expect.NotJudged(t, r, "such as stopped ones", "10.244.1.0/24")
	simtest.Untouched(t, s)
}

func TestARouteThatChangesAfterTheRecheckStays(t *testing.T) {
	for name, change := range map[string]func(*sim.RouteTable, *sim.Instance){
		"pointed at a new node": func(table *sim.RouteTable, node *sim.Instance) { table.Routes["10.244.0.0/24"] = node.Interfaces[0].ID },
		"protected":             func(table *sim.RouteTable, _ *sim.Instance) { table.Tags["janitor:protect"] = "" },
	} {
		t.Run(name, func(t *testing.T) {
			s, table, alive := blackholes()
			s.Sweep()
			s.Wait(s.Config.Grace)
			s.Before(t, "DescribeRouteTables", 3, func() { change(table, alive) })
			s.Sweep()
			simtest.Untouched(t, s)
		})
	}
}

func TestANodeIsAnOrphanOnlyWhenItsInstanceIsGoneFromHere(t *testing.T) {
	s := stage.New().OnAWS().WithCluster()
	s.Cluster.Kind = "none"
	gone := s.AWS.Launch("a", "10.0.1.1")
	s.AWS.Terminate(gone)
	s.Cluster.AddNode("x; rm -rf ~", "aws:////"+gone.ID, false)
	s.Cluster.AddNode("alive", s.AWS.Launch("b", "10.0.1.2").ProviderID(), false)
	s.Cluster.AddNode("in-another-region", "aws:///eu-west-1a/i-0123456789abcdef0", false)
	s.Cluster.AddNode("in-another-account", "aws:///us-east-2a/i-0123456789abcdef1", true)
	r := s.Scan()
	expect.Equal(t, "findings", len(r.Findings), 1)
	expect.Equal(t, "command", expect.Find(t, r, engine.Reported).Command, "kubectl delete node 'x; rm -rf ~'")
}

func TestAClusterThatCannotBeReadStopsOnlyWhatDependsOnIt(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.WithCluster().Fail(t, "kube:nodes", 0, sim.Denied())
	r := w.SweepPastGrace()
	expect.Find(t, r, engine.Unknown, "orphan-nodes")
	expect.Equal(t, "members", w.Group.Members(), []string{live})
}

func TestAnIPv6PodRouteIsDeletedByItsOwnDestination(t *testing.T) {
	s, table, _ := blackholes()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("fd00::/48")}
	table.Routes["fd00:0:0:1::/64"] = table.Routes["10.244.0.0/24"]
	s.SweepPastGrace()
	expect.Equal(t, "deleted", simtest.Written(s), []string{"fd00:0:0:1::/64"})
}

func TestARouteToAnotherDeadNodeIsANewRouteAndTheSameOneAgainIsNot(t *testing.T) {
	s, table, next := blackholes()
	const destination = "10.244.0.0/24"
	firstHop := table.Routes[destination]
	expect.Find(t, s.SweepPastGrace(), engine.Removed, destination)
	table.Routes[destination] = firstHop
	expect.Find(t, s.SweepPastGrace(), engine.Reported, destination, "put back")
	table.Routes[destination] = next.Interfaces[0].ID
	s.AWS.Terminate(next)
	expect.Find(t, s.SweepPastGrace(), engine.Removed, destination)
}

func TestAnInterfaceThatNoKnownControllerMadeIsOnlyReportedHoweverLongItStays(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Enforce = []string{"leaked-interfaces"}
	w.AWS.DeleteGroup(w.Group)
	kept := w.Doomed.Interfaces[0]
	kept.Outlives = true
	w.Scan()
	w.Kill(w.Doomed)
	for range 3 {
		expect.Find(t, w.SweepPastGrace(), engine.Reported, kept.ID, "has outlived", w.Doomed.ID)
		w.Wait(8 * day)
	}
	simtest.Untouched(t, w.Stage)
}

func TestALooseInterfaceThatSomebodyHasPutToUseIsOnlyReported(t *testing.T) {
	for why, use := range map[string]func(*stage.Stage, *sim.Interface){
		"Elastic IP": func(_ *stage.Stage, n *sim.Interface) { n.PublicIP, n.Elastic = "203.0.113.7", true },
		"once attached to": func(s *stage.Stage, n *sim.Interface) {
			adopter := s.AWS.Launch("firewall", "10.0.1.11")
			s.AWS.Attach(n, adopter)
			s.Scan()
			s.AWS.Detach(n)
			s.Scan()
			s.AWS.Terminate(adopter)
			for range 3 {
				s.Scan()
				s.Wait(8 * day)
			}
		},
	} {
		s := stage.New("leaked-interfaces").OnAWS()
		node := s.AWS.Launch("worker-0", "10.0.1.10")
		kept, leaked := s.AWS.LeakInterface(node, "10.0.2.10"), s.AWS.LeakInterface(node, "10.0.2.11")
		use(s, kept)
		s.AWS.Terminate(node)
		expect.Find(t, s.Replay(s.AWS.StateChange(node, "terminated")), engine.Waiting, leaked.ID, "delete-network-interface")
		expect.Find(t, s.SweepPastGrace(), engine.Reported, kept.ID, why)
		expect.Equal(t, "written", simtest.Written(s), []string{leaked.ID})
	}
}
