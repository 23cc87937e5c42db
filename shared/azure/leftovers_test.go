package azure_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
)

func TestOnlyAClustersNICThatNeverHadAVMIsDeleted(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure().WithCluster()
	s.Azure.AddNIC("failed-nic", "10.240.0.1")
	s.Azure.AddNIC("capi-nic-1", "10.240.0.2").Tags = sim.Tags{"sigs.k8s.io_cluster-api-provider-azure_cluster_other": "owned"}
	s.Azure.AddNIC("coming-nic", "10.240.0.3")
	s.Azure.AddNIC("static-nic", "10.240.0.4").Static = true
	s.Azure.AddNIC("registry-nic", "10.240.0.5").PrivateEndpoint = true
	s.Azure.AddNIC("by-hand-nic", "10.240.0.6").Tags = nil
	s.Azure.AddNIC("shared-nic", "10.240.0.7").Tags = sim.Tags{"kubernetes.io_cluster." + sim.ClusterID: "shared"}
	s.Azure.AddNIC("protected-nic", "10.240.0.8").Tags["janitor:protect"] = ""
	s.Azure.AddNIC("running-nic-1", "10.240.0.9")
	s.Azure.AddVM("running", "10.240.0.10")
	rebuilt := s.Azure.Attach("renamed", s.Azure.AddNIC("master-nic", "10.240.0.11"))
	s.Cluster.AddMachine("failed", "", "Failed")
	s.Cluster.AddMachine("coming", "", "Provisioning")
	s.Scan()
	s.Azure.DeleteVM(rebuilt)
	// Long enough for the record of the deleted VM to have expired, were it not needed.
	for range 5 {
		s.Wait(72 * time.Hour)
		s.Sweep()
	}
	r := s.SweepPastGrace()
	expect.Equal(t, "deleted", simtest.Written(s), []string{"failed-nic", "capi-nic-1"})
	expect.Find(t, r, engine.Reported, "master-nic", "once attached to renamed")
	expect.Find(t, r, engine.Reported, "static-nic")
	expect.Find(t, r, engine.Blocked, "protected-nic")
	expect.Find(t, r, engine.Reported, "coming-nic", "the VM may yet come")
	expect.NotJudged(t, r, "by-hand-nic")
	expect.Equal(t, "findings", len(r.Findings), 4)
}

func TestAKeptNICIsRememberedThoughTheRunThatSawItsVMGoDidNotJudgeIt(t *testing.T) {
	narrowings := map[string]func(*stage.Stage, *engine.Request){
		"another group": func(s *stage.Stage, _ *engine.Request) { s.Config.Azure.ResourceGroups = []string{"other"} },
		"another rule":  func(_ *stage.Stage, r *engine.Request) { r.Rules = []string{"stale-pool-members"} },
	}
	for name, narrow := range narrowings {
		t.Run(name, func(t *testing.T) {
			s := stage.New("leaked-interfaces").OnAzure()
			vm := s.Azure.AddVM("master", "10.240.0.11")
			s.Scan()
			s.Azure.DeleteVM(vm)
			request := engine.Request{Signals: s.Engine().Everything()}
			narrow(s, &request)
			s.Engine().Run(t.Context(), request)
			s.Config.Azure.ResourceGroups = nil
			s.Wait(30 * 24 * time.Hour)
			expect.Find(t, s.SweepPastGrace(), engine.Reported, "master-nic", "once attached to master")
			expect.Equal(t, "writes", len(s.Changes), 0)
		})
	}
}

func TestAKeptNICIsRememberedThoughAnEarlierVersionSetItsVMsRecordToExpire(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	vm := s.Azure.AddVM("master", "10.240.0.11")
	s.Scan()
	s.Azure.DeleteVM(vm)
	s.Engine().Run(t.Context(), engine.Request{Signals: s.Engine().Everything(), Rules: []string{"stale-pool-members"}})
	records, err := s.Store.List(t.Context(), state.Range{Partition: "machine/azure/" + sim.Subscription})
	if err != nil || len(records) != 1 {
		t.Fatalf("the ledger has %d records: %v", len(records), err)
	}
	records[0].Expires = s.Time.Now().Add(7 * 24 * time.Hour)
	if err := s.Store.Put(t.Context(), records...); err != nil {
		t.Fatal(err)
	}
	s.Sweep()
	s.Wait(30 * 24 * time.Hour)
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "master-nic", "once attached to master")
	expect.Equal(t, "writes", len(s.Changes), 0)
}

func TestANICWaitsForAzureAndForItsCluster(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	s.Azure.AddNIC("spot-nic", "10.240.0.1").ReservedUntil = s.Time.Now().Add(time.Hour)
	expect.Find(t, s.SweepPastGrace(), engine.Waiting, "NicReservedForAnotherVm")
	s.WithCluster().Fail(t, "kube:machines", 0, sim.Denied())
	expect.Find(t, s.SweepPastGrace(), engine.Unknown, "spot-nic")
	s.Mend()
	expect.Find(t, s.Sweep(), engine.Removed, "spot-nic")
}

func TestAMachinesFileCanShowThatANICsMachineHasFailedButNotThatItHasNone(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	s.Azure.AddNIC("failed-nic", "10.240.0.1")
	s.Azure.AddNIC("newer-nic", "10.240.0.2")
	s.Cluster.AddMachine("failed", "", "Failed")
	if err := s.SaveMachines(s.Cluster.Saved(), s.Time.Now()); err != nil {
		t.Fatal(err)
	}
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "newer-nic", "only some Machines")
	expect.Equal(t, "deleted", simtest.Written(s), []string{"failed-nic"})
}

func kubenet() (*stage.Stage, *sim.AzureRouteTable) {
	s := stage.New("stale-routes").OnAzure()
	s.Azure.AddScaleSet("aks-main-1-vmss", "10.240.0.4", "10.240.0.6")
	s.Azure.Hidden[s.Azure.AddVM("hidden", "10.240.0.8").NIC.ID] = true
	route := func(name, prefix, hop string) sim.Route { return sim.Route{Name: name, Prefix: prefix, Hop: hop} }
	return s, s.Azure.AddRouteTable("routes",
		route("alive", "10.244.0.0/24", "10.240.0.4"), route("stale-1", "10.244.1.0/24", "10.240.0.5"),
		route("stale-2", "10.244.2.0/24", "10.240.0.7"),
		route("hidden", "10.244.3.0/24", "10.240.0.8"), route("firewall", "0.0.0.0/0", "10.240.200.4"),
		route("peered", "10.244.7.0/24", "172.16.0.4"))
}

func TestOnlyPodRoutesToFreeAddressesAreDeletedAndUndoPutsThemBack(t *testing.T) {
	s, table := kubenet()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	f := expect.Find(t, s.SweepPastGrace(), engine.Removed, "stale-1")
	expect.Equal(t, "routes", table.Names(), []string{"alive", "firewall", "hidden", "peered"})
	if _, err := s.Engine().Undo(t.Context(), f.ID, false); err != nil {
		t.Fatal(err)
	}
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "stale-1", "put back")
	expect.Equal(t, "route", table.Routes[4], sim.Route{Name: "stale-1", Prefix: "10.244.1.0/24", Hop: "10.240.0.5"})
}

func TestARouteThatWasPutBackGoesAgainOnlyAfterItsOwnNodeHasLivedAndDied(t *testing.T) {
	for holder, want := range map[string]engine.Outcome{"stale-1": engine.Removed, "stranger": engine.Reported} {
		s, _ := kubenet()
		s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
		if _, err := s.Engine().Undo(t.Context(), expect.Find(t, s.SweepPastGrace(), engine.Removed, "stale-1").ID, false); err != nil {
			t.Fatal(err)
		}
		s.Wait(time.Minute)
		vm := s.Azure.AddVM(holder, "10.240.0.5")
		s.Scan()
		s.Azure.DeleteVM(vm)
		s.Azure.DeleteNIC(vm.NIC)
		expect.Find(t, s.SweepPastGrace(), want, "stale-1")
	}
}

func TestANodeWithoutARouteIsNamedOnlyWhereOthersHaveOne(t *testing.T) {
	s, table := kubenet()
	r := s.SweepPastGrace()
	expect.Find(t, r, engine.Reported, "aks-main-1-vmss000001")
	expect.Find(t, r, engine.Reported, "stale-1", "podCIDRs is not set", "az network route-table route delete")
	expect.Find(t, r, engine.Reported, "stale-2")
	expect.NotJudged(t, r, "peered")
	expect.Equal(t, "findings", len(r.Findings), 3)
	table.Routes = []sim.Route{{Name: "default", Prefix: "0.0.0.0/0", Hop: "10.240.0.4"}}
	expect.Quiet(t, s.Sweep())
}

func TestANICThatNoKnownControllerMadeIsOnlyReportedWithTheVMThatLeftIt(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	vm := s.Azure.Attach("database", s.Azure.AddNIC("kept", "10.240.0.4"))
	s.Scan()
	s.Azure.DeleteVM(vm)
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "kept", "has outlived database")
	simtest.Untouched(t, s)
}

func TestALockedRouteComesWithTheCommandForWhoeverMayDeleteIt(t *testing.T) {
	s, _ := kubenet()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	s.Fail(t, "routes/delete", 0, sim.Fault{Status: http.StatusConflict, Code: "ScopeLocked"})
	expect.Find(t, s.SweepPastGrace(), engine.Blocked, "a lock", "az network route-table route delete", "/routes/stale-1")
}

func TestALooseNICWithAMACAddressIsReportedThoughNoMachineIsKnown(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	nic := s.Azure.AddNIC("kept", "10.240.0.4")
	nic.Tags = nil
	s.Azure.DeleteVM(s.Azure.Attach("database", nic))
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "kept", "MAC address", "az network nic delete")
	simtest.Untouched(t, s)
}

func TestANICWhoseMachineMayYetGetItsVMIsReportedOnlyAfterTheGrace(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure().WithCluster()
	s.Azure.AddNIC("coming-nic", "10.240.0.3")
	machine := s.Cluster.AddMachine("coming", "", "Provisioning")
	expect.Quiet(t, s.Sweep())
	s.Wait(s.Config.Grace)
	expect.Find(t, s.Sweep(), engine.Reported, "coming-nic")
	// The time for which it was reported is no part of its grace.
	machine.Phase = "Failed"
	expect.Find(t, s.Sweep(), engine.Waiting, "coming-nic")
	simtest.Untouched(t, s)
}

func TestAnEventAboutOneNodeAsksAboutNoOtherNodesRoute(t *testing.T) {
	s := stage.New("stale-routes").OnAzure()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	table := s.Azure.AddRouteTable("routes")
	for n := range 30 {
		vm := s.Azure.AddVM(fmt.Sprint("node-", n), fmt.Sprint("10.240.0.", n+4))
		table.Set(sim.Route{Name: fmt.Sprint("node-", n), Prefix: fmt.Sprint("10.244.", n, ".0/24"), Hop: vm.NIC.Address})
	}
	s.Scan()
	first := s.Azure.VMs[0]
	death := s.Azure.DeleteVM(first).Event()
	s.Azure.DeleteNIC(first.NIC)
	s.Calls = nil
	expect.Find(t, s.Replay(death), engine.Waiting, "node-0")
	expect.Equal(t, "addresses asked about", s.Count("checkIpAddressAvailability/read"), 1)
}
