package demo

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

func ghostScaleSet(story *Story) {
	story.Background = "An old node pool is deleted. Its addresses stay in one load balancer's pool, another pool is left empty, " +
		"and the cluster keeps its Node."
	story.Limit = "The outage, and the cluster's calls for the deleted scale set, lie in the cluster's own configuration. " +
		"The janitor names the likely cause; no purge cures it."
	s := stage.New("stale-pool-members").OnAzure().WithCluster()
	old := s.Azure.AddScaleSet("aks-old-29012786-vmss", "10.240.0.4", "10.240.0.5")
	live := s.Azure.AddScaleSet("aks-new-29012786-vmss", "10.240.0.10")
	nodes := s.Azure.Members(old)
	s.Azure.AddBalancer("internal").AddPool("nodes", slices.Concat(nodes, s.Azure.Members(live))...)
	basic := s.Azure.AddBalancer("kubernetes")
	basic.SKU = "Basic"
	ingress := basic.AddPool("ingress")
	ingress.References = []string{nodes[0].NIC.ID + "/ipConfigurations/ipconfig1"}
	node := s.Cluster.AddNode(nodes[0].Node, "azure://"+nodes[0].ID, true)
	state := func() (lines []string) {
		for _, b := range s.Azure.Balancers {
			p := b.Pools[0]
			lines = append(lines, fmt.Sprintf("%s/%s: addresses %v, NIC members %d", path.Base(b.ID), path.Base(p.ID),
				p.Addresses(), len(p.References)))
		}
		return lines
	}
	s.Scan()
	s.Wait(10 * time.Minute)

	story.Before = state()
	deleted := s.Azure.DeleteScaleSet(old)
	ingress.References, node.Ready = nil, false
	first := story.deliver(s, deleted.Event())
	const reused = "10.240.0.5"
	s.Azure.AddVM("database-0", reused)
	story.later(s, first, reused)
	story.After = state()
}

func spotInAvailabilitySet(story *Story) {
	story.Background = "In a region without zones, the controller puts a Spot VM in an availability set. Azure refuses it, " +
		"and the NIC that was made first stays."
	story.Limit = "The janitor removes the NIC and explains the failure. The machine set goes on failing until someone changes it."
	s := stage.New("leaked-interfaces").OnAzure().WithCluster()
	const spot, rebuilt = "prod-worker-spot-c4qr5", "prod-master-0"
	master := s.Azure.AddVM(rebuilt, "10.240.0.20")
	s.Scan()
	s.Azure.DeleteVM(master)
	s.Azure.AddNIC(spot+"-nic", "10.240.0.21")
	s.Cluster.AddMachine(spot, "", "Failed")
	failure := s.Azure.Log(s.Azure.ID("Microsoft.Compute/virtualMachines", spot), "write", "OperationNotAllowed",
		"Azure Spot Virtual Machine is not supported in Availability Set.")
	state := func() (lines []string) {
		for _, n := range s.Azure.NICs {
			lines = append(lines, path.Base(n.ID)+map[bool]string{true: " attached", false: " attached to nothing"}[n.VM != nil])
		}
		return lines
	}

	story.Before = state()
	story.later(s, story.deliver(s, failure.Event()), rebuilt)
	story.After = state()
}

func missingRoutes(story *Story) {
	story.Background = "After a scale-out, a kubenet node stays NotReady with FailedToCreateRoute. " +
		"The cluster's own event calls it a time-out."
	story.Limit = "Nothing here is stale, so nothing is removed. The janitor names the node without a route, and the identity, " +
		"action and scope that are at fault."
	s := stage.New("stale-routes").OnAzure()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	s.Azure.AddScaleSet("aks-main-40760006-vmss", "10.240.0.4", "10.240.0.5")
	const firewall = "planned-firewall"
	table := s.Azure.AddRouteTable("aks-routes",
		sim.Route{Name: "aks-main-40760006-vmss000000", Prefix: "10.244.0.0/24", Hop: "10.240.0.4"},
		sim.Route{Name: firewall, Prefix: "10.244.200.0/24", Hop: "10.240.100.4"})
	table.Tags["janitor:protect"] = "owned by the network team"
	const identity = "7d3c9a10-0000-4000-8000-0000000000aa"
	var failure sim.Operation
	for range 3 {
		s.Wait(10 * time.Second)
		failure = s.Azure.Log(table.ID, "write", "AuthorizationFailed", fmt.Sprintf(
			"The client '%[1]s' with object id '%[1]s' does not have authorization to perform action "+
				"'Microsoft.Network/routeTables/write' over scope '%s'.", identity, table.ID))
	}
	state := func() []string { return []string{path.Base(table.ID) + ": " + strings.Join(table.Names(), ", ")} }

	story.Before = state()
	story.later(s, story.deliver(s, failure.Event()), firewall)
	story.After = state()
}
