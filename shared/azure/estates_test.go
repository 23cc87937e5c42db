package azure_test

import (
	"fmt"
	"net/http"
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

func TestNoAddressIsFreeInASubnetWhereAzureCallsLiveOnesAvailable(t *testing.T) {
	const injected, unowned = "10.240.200.10", "10.240.200.11"
	for _, subnet := range []sim.Subnet{
		{Name: "sql", Service: "delegations"}, {Name: "apps", Service: "serviceAssociationLinks"},
		{Name: "apim", Service: "resourceNavigationLinks"},
		{Name: "containers", Service: "ipConfigurationProfiles"}, {Name: "ingress", Service: "applicationGatewayIPConfigurations"},
		{Name: "GatewaySubnet"}, {Name: "AzureFirewallSubnet"}, {Name: "that does not hold it", Range: "10.240.201.0/24"},
	} {
		t.Run(subnet.Name, func(t *testing.T) {
			p, _ := deletedSet()
			p.Config.Enforce, p.Config.Unattributed = []string{"stale-pool-members", "stale-routes"}, "remove"
			p.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
			if subnet.Range == "" {
				subnet.Range = "10.240.200.0/24"
			}
			p.Azure.Subnets = append(p.Azure.Subnets, &subnet)
			p.pool.Join("aks-old-29012786-vmss000007", injected)
			p.pool.Join("sql-primary", unowned)
			p.Azure.AddRouteTable("routes", sim.Route{Name: "inspected", Prefix: "10.244.1.0/24", Hop: unowned})
			r := p.SweepPastGrace()
			expect.Find(t, r, engine.Reported, injected, "cannot be known")
			expect.Equal(t, "findings", len(r.Findings), 2)
			expect.Equal(t, "errors", len(r.Errors), 0)
			expect.Equal(t, "written", simtest.Written(p.Stage), []string{dead})
		})
	}
}

// elsewhere has the pool's network in another subscription.
func elsewhere() nodePools {
	p, _ := deletedSet()
	p.Azure.Network = strings.Replace(p.Azure.Network, sim.Subscription, "11111111-1111-1111-1111-111111111111", 1)
	return p
}

func TestAPoolWhoseNetworkIsInAnotherSubscriptionIsJudgedIfThatCanBeRead(t *testing.T) {
	p := elsewhere()
	p.SweepPastGrace()
	expect.Equal(t, "members", p.pool.Addresses(), []string{live})
}

func TestAPoolWhoseNetworkIsOutOfReachIsReportedAndNotUnknownForEver(t *testing.T) {
	for _, call := range []string{"virtualNetworks/read", "checkIpAddressAvailability/read"} {
		p := elsewhere()
		p.pool.Join("theirs-1", "10.240.3.1")
		p.pool.Join("theirs-2", "10.240.3.2")
		p.Fail(t, call, 0, sim.Denied())
		r := p.SweepPastGrace()
		expect.Find(t, r, engine.Reported, dead, "another subscription")
		expect.Find(t, r, engine.Reported, "addresses cannot be judged")
		expect.Equal(t, "findings", len(r.Findings), 2)
		expect.Equal(t, "status", r.ExitStatus(), engine.ExitLeftOver)
		simtest.Untouched(t, p.Stage)
	}
}

func TestAnotherSubscriptionsPassingFaultIsStillUnknown(t *testing.T) {
	p := elsewhere()
	p.Fail(t, "virtualNetworks/read", 0, sim.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"})
	expect.Find(t, p.Sweep(), engine.Unknown, dead)
}

func TestNICsOfAScaleSetThatIsOutOfReachAreReported(t *testing.T) {
	p := newPools("web")
	theirs := strings.Replace(p.old.ID, sim.Subscription, "11111111-1111-1111-1111-111111111111", 1)
	p.pool.Balancer.AddPool("by-nic").References = []string{theirs + "/virtualMachines/0/networkInterfaces/web/ipConfigurations/ipconfig1"}
	r := p.Sweep()
	expect.Find(t, r, engine.Reported, "by-nic", "another subscription")
	expect.Equal(t, "status", r.ExitStatus(), engine.ExitLeftOver)
}

func TestAWordThatEndsInSixLettersIsNoInstanceOfAScaleSet(t *testing.T) {
	p := newPools("web")
	p.pool.Join("webserver", "10.240.9.9")
	expect.Find(t, p.ReplaySettled(p.Azure.DeleteScaleSet(p.old).Event()), engine.Removed, dead)
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "10.240.9.9")
}

func TestAnAppliancesDeadRouteIsReportedAndANodesIsDeleted(t *testing.T) {
	s := stage.New("stale-routes").OnAzure()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	s.Azure.AddRouteTable("routes", sim.Route{Name: "firewall", Prefix: "10.244.0.0/16", Hop: dead},
		sim.Route{Name: "node", Prefix: "10.244.1.0/24", Hop: dead})
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "firewall", "no single node's route")
	expect.Equal(t, "written", simtest.Written(s), []string{"node"})
}

func TestAnUndoneEntryStaysWhenTheJanitorLearnsOfAnotherDeadOwner(t *testing.T) {
	p := newPools("web")
	p.Config.Unattributed = "remove"
	deleted := p.Azure.DeleteScaleSet(p.old).Event()
	if _, err := p.Engine().Undo(t.Context(), expect.Find(t, p.SweepPastGrace(), engine.Removed).ID, false); err != nil {
		t.Fatal(err)
	}
	expect.Find(t, p.Replay(deleted), engine.Reported, "web000000", "put back")
	expect.Equal(t, "members", p.pool.Addresses(), []string{dead, live})
}

func TestAnUndoneEntryStaysWhenItsInstanceLivesAndDiesAgainAtAnotherAddress(t *testing.T) {
	p, event := deletedSet()
	if _, err := p.Engine().Undo(t.Context(), expect.Find(t, p.Replay(event), engine.Removed).ID, false); err != nil {
		t.Fatal(err)
	}
	p.Wait(time.Hour)
	again := p.Azure.AddScaleSet(p.old.Name, "10.240.0.99")
	p.Sweep()
	p.Azure.DeleteScaleSet(again)
	expect.Find(t, p.SweepPastGrace(), engine.Reported, dead, "put back")
	expect.Equal(t, "members", p.pool.Addresses(), []string{dead, live})
}

func TestAnEntryThatComesBackGoesAgainOnlyIfItsNodeWasSeenAliveSince(t *testing.T) {
	p, event := deletedSet()
	p.Replay(event)
	p.pool.Join("aks-new-29012786-vmss00000z", dead)
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "vmss00000z", "put back")

	p, event = deletedSet()
	p.Replay(event)
	p.Wait(time.Minute)
	node := p.Azure.ScaleOut(p.Azure.Sets[0], dead)
	p.pool.Join(node.Node, dead)
	p.Scan()
	p.Azure.DeleteVM(node)
	expect.Find(t, p.SweepPastGrace(), engine.Removed, node.Node)
}

func TestAnEventThatShowsAHopAliveResetsItsRoutesGrace(t *testing.T) {
	s := stage.New().OnAzure()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	s.Azure.AddRouteTable("routes", sim.Route{Name: "node", Prefix: "10.244.1.0/24", Hop: dead})
	s.Scan()
	s.Wait(s.Config.Grace)
	vm := s.Azure.AddVM("node", dead)
	s.Replay(s.Azure.Log(vm.ID, "write", "", "").Event())
	s.Azure.DeleteVM(vm)
	s.Azure.DeleteNIC(vm.NIC)
	expect.Find(t, s.Scan(), engine.Waiting, "grace")
}

func TestANarrowScanOrAFailedReadForgetsNothingOfTheRest(t *testing.T) {
	for name, partly := range map[string]func(nodePools){
		"another resource group": func(p nodePools) { p.Config.Azure.ResourceGroups = []string{"other"} },
		"no load balancers":      func(p nodePools) { p.Fail(t, "loadBalancers/read", 0, sim.Denied()) },
		"no NICs":                func(p nodePools) { p.Fail(t, "Microsoft.Network/networkInterfaces/read", 0, sim.Denied()) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPools("web")
			p.Config.Enforce = []string{"stale-pool-members", "leaked-interfaces"}
			p.pool.Entries[0].Name = ""
			rebuilt := p.Azure.AddVM("master-0", "10.240.0.20")
			p.Scan()
			p.Azure.DeleteScaleSet(p.old)
			p.Azure.DeleteVM(rebuilt)
			p.Scan()
			partly(p)
			for range 3 {
				p.Wait(8 * 24 * time.Hour) // longer than the ledger keeps a dead machine that nothing needs
				p.Scan()
			}
			p.Mend()
			p.Config.Azure.ResourceGroups = nil
			expect.Find(t, p.SweepPastGrace(), engine.Reported, "master-0-nic", "once attached")
			expect.Equal(t, "written", simtest.Written(p.Stage), []string{dead})
		})
	}
}

func TestAReplyThatIsNotAzuresOwnPermitsNoWriteThatDependsOnIt(t *testing.T) {
	entry := func() *stage.Stage {
		p, _ := deletedSet()
		return p.Stage
	}
	nic := func() *stage.Stage {
		s := stage.New("leaked-interfaces").OnAzure().WithCluster()
		s.Azure.AddNIC("worker-nic", "10.240.0.20")
		return s
	}
	for call, build := range map[string]func() *stage.Stage{
		"virtualMachineScaleSets/read": entry, "loadBalancers/read": entry, "backendAddressPools/read": entry,
		"virtualNetworks/read":            entry,
		"checkIpAddressAvailability/read": entry, "networkInterfaces/read": nic, "virtualMachines/read": nic, "kube:machines": nic,
	} {
		for _, fault := range sim.ForeignReplies() {
			t.Run(fmt.Sprintf("%s %d %.20s", call, fault.Status, fault.Body), func(t *testing.T) {
				s := build()
				s.Scan()
				s.Wait(s.Config.Grace)
				s.Fail(t, call, 0, fault)
				expect.Equal(t, "status", s.Sweep().ExitStatus(), engine.ExitTrouble)
				simtest.Untouched(t, s)
				s.Mend()
				expect.Find(t, s.Sweep(), engine.Removed)
			})
		}
	}
}
