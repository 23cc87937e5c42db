package engine_test

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

// Every rule of the catalogue must pass these, on each of its clouds. Each would compile without.

// leftover makes one thing that a rule finds, on a stage that has swept while all was well.
type leftover func(*stage.Stage)

func awsLeftovers() map[string]leftover {
	dies := func(s *stage.Stage, prepare func(*sim.Instance)) {
		i := s.AWS.Launch("web-0", dead)
		s.AWS.Launch("web-1", simtest.Live)
		prepare(i)
		s.Wait(time.Hour)
		s.Scan()
		s.AWS.Terminate(i)
	}
	return map[string]leftover{
		"dead-targets":      func(s *stage.Stage) { dies(s, func(*sim.Instance) { s.AWS.AddGroup("web", 443, dead, simtest.Live) }) },
		"leaked-interfaces": func(s *stage.Stage) { dies(s, func(i *sim.Instance) { s.AWS.LeakInterface(i, "10.0.2.10") }) },
		"stale-routes": func(s *stage.Stage) {
			dies(s, func(i *sim.Instance) { s.AWS.AddRouteTable(map[string]string{"10.244.1.0/24": i.Interfaces[0].ID}) })
		},
		"orphan-nodes": func(s *stage.Stage) {
			dies(s, func(i *sim.Instance) { s.WithCluster().Cluster.AddNode("web-0", i.ProviderID(), false) })
		},
		"orphan-disks":   func(s *stage.Stage) { dies(s, func(i *sim.Instance) { s.AWS.AddVolume(100, i) }) },
		"idle-addresses": func(s *stage.Stage) { dies(s, func(i *sim.Instance) { s.AWS.AddElasticIP("203.0.113.7", i) }) },
		"stale-dns-records": func(s *stage.Stage) {
			dies(s, func(*sim.Instance) {
				zone := s.AWS.AddZone("internal.example", s.AWS.VPC)
				zone.Add("web", dead, simtest.Live)
				s.Config.DNS.Zones = []string{zone.ID}
			})
		},
		"deleted-clusters": func(s *stage.Stage) {
			s.AWS.AddBalancer("ingress", sim.Tags{"elbv2.k8s.aws/cluster": "old"})
			s.Wait(time.Hour)
		},
		"duplicate-instances": func(s *stage.Stage) {
			s.AWS.Launch("worker", "10.0.1.10")
			s.AWS.Launch("worker", "10.0.1.11").Tags["janitor:claimed"] = "true"
			s.Wait(time.Hour)
		},
	}
}

func azureLeftovers() map[string]leftover {
	const address, other = "10.240.0.4", "10.240.0.5"
	dies := func(s *stage.Stage, prepare func(*sim.VM)) {
		vm := s.Azure.AddVM("web-0", address)
		s.Azure.AddVM("web-1", other)
		prepare(vm)
		s.Wait(time.Hour)
		s.Scan()
		s.Azure.DeleteVM(vm)
		s.Azure.DeleteNIC(vm.NIC)
	}
	return map[string]leftover{
		"stale-pool-members": func(s *stage.Stage) {
			dies(s, func(*sim.VM) { s.Azure.AddBalancer("web").AddPool("web", s.Azure.VMs...) })
		},
		"leaked-interfaces": func(s *stage.Stage) { s.Azure.AddNIC("failed-nic", address) },
		"stale-routes": func(s *stage.Stage) {
			dies(s, func(*sim.VM) {
				s.Azure.AddRouteTable("routes", sim.Route{Name: "web-0", Prefix: "10.244.1.0/24", Hop: address})
			})
		},
		"empty-pools": func(s *stage.Stage) { s.Azure.AddBalancer("web").AddPool("web") },
		"orphan-nodes": func(s *stage.Stage) {
			dies(s, func(vm *sim.VM) { s.WithCluster().Cluster.AddNode("web-0", "azure://"+vm.ID, false) })
		},
		"orphan-disks": func(s *stage.Stage) { dies(s, func(vm *sim.VM) { s.Azure.AddDisk("data", 64, vm) }) },
		"idle-addresses": func(s *stage.Stage) {
			dies(s, func(vm *sim.VM) { s.Azure.AddPublicIP("web-0", "203.0.113.7", vm.NIC) })
		},
		"stale-gateway-members": func(s *stage.Stage) { dies(s, func(*sim.VM) { s.Azure.AddGateway("edge", address, other) }) },
		"failed-operations": func(s *stage.Stage) {
			s.Azure.Log(s.Azure.ID("Microsoft.Compute/virtualMachines", "web-0"), "write", "ScopeLocked", "Locked.")
		},
		"stale-dns-records": func(s *stage.Stage) {
			dies(s, func(*sim.VM) {
				zone := s.Azure.AddZone("internal.example", s.Azure.Network)
				zone.Add("web", address, other)
				s.Config.DNS.Zones = []string{zone.ID}
			})
		},
	}
}

// due is a stage with one open finding of a rule that is enforced. If the rule writes, the next sweep would.
type due struct {
	*stage.Stage
	rule    catalog.Rule
	writes  bool
	finding engine.Finding
}

func forEachRule(t *testing.T, test func(t *testing.T, scene func() due)) {
	for _, rule := range catalog.Rules() {
		for cloud, leftovers := range map[string]map[string]leftover{"aws": awsLeftovers(), "azure": azureLeftovers()} {
			if rule.On(cloud).Read == nil {
				continue
			}
			t.Run(rule.Name+" on "+cloud, func(t *testing.T) {
				if leftovers[rule.Name] == nil {
					t.Fatal("the rule needs a leftover in this file")
				}
				test(t, func() due { return newDue(t, rule, cloud, leftovers[rule.Name]) })
			})
		}
	}
}

func newDue(t *testing.T, rule catalog.Rule, cloud string, leave leftover) due {
	s := map[string]func(*stage.Stage) *stage.Stage{"aws": (*stage.Stage).OnAWS,
		"azure": (*stage.Stage).OnAzure}[cloud](stage.New(rule.Name))
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	leave(s)
	expect.Equal(t, "the configuration", s.Config.Check(), nil)
	s.Wait(time.Second)
	s.Scan()
	s.Wait(s.Config.Grace + time.Second)
	s.Calls = nil
	d := due{Stage: s, rule: rule, writes: rule.On(cloud).Write.Action != ""}
	found := d.own(s.Scan())
	if len(found) != 1 {
		t.Fatalf("the scene has the findings %+v", found)
	}
	d.finding = found[0]
	return d
}

func (d due) own(r engine.Report) []engine.Finding {
	return lists.Where(r.Findings, func(f engine.Finding) bool { return f.Rule == d.rule.Name })
}

// stillDue fails unless the finding is open, and its wait has not begun again.
func (d due) stillDue(t *testing.T, after string) {
	t.Helper()
	open, _ := d.Engine().OpenFindings(t.Context(), d.finding.Place)
	expect.Equal(t, "it is open after "+after, slices.ContainsFunc(open, func(f engine.OpenFinding) bool {
		return f.ID == d.finding.ID
	}), true)
	d.Sweep()
	expect.Equal(t, "it is written after "+after, len(d.Changes) > 0, d.writes)
}

func (d due) limitTo(vpc, group string) {
	if d.Config.AWS != nil {
		d.Config.AWS.VPCs = strings.Fields(vpc)
	} else {
		d.Config.Azure.ResourceGroups = strings.Fields(strings.ToLower(group))
	}
}

func TestNoFailedReadEndsAFindingOfAnyRule(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		for _, action := range lists.SortedSet(lists.Map(scene().Calls, func(c sim.Call) string { return c.Action })) {
			d := scene()
			d.Fail(t, action, 0, sim.Denied())
			d.Scan()
			d.Mend()
			d.stillDue(t, "a failure of "+action)
		}
	})
}

func TestEveryRuleKeepsToTheScopeAndWritesWithinIt(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		d.limitTo(d.AWS.AddVPC("172.16.0.0/16").ID, "other")
		// A cluster's Nodes lie in no VPC.
		if found := d.own(d.Sweep()); d.rule.Name != "orphan-nodes" {
			expect.Equal(t, "findings in another scope", len(found), 0)
		}
		simtest.Untouched(t, d.Stage)
		d.limitTo(d.AWS.VPC.ID, d.Azure.Group)
		d.stillDue(t, "a sweep of another scope")
	})
}

func TestAnEventAboutAnotherMachineLeadsNoRuleToItsFinding(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		d.Azure.Group = "other"
		instance, vm := d.AWS.LaunchIn(d.AWS.AddVPC("172.16.0.0/16"), "other", "172.16.0.5"), d.Azure.AddVM("other", "10.240.9.9")
		d.Scan()
		d.AWS.Terminate(instance)
		expect.Equal(t, "findings", len(d.own(d.Replay(d.AWS.StateChange(instance, "terminated"), d.Azure.DeleteVM(vm).Event()))), 0)
		d.stillDue(t, "another machine's event")
	})
}

func TestNoRulesWriteIsRepeatedWithoutAReadInBetween(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		d.Intercept = func(c sim.Call) *sim.Fault {
			return map[bool]*sim.Fault{true: {Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}}[c.Write]
		}
		d.Sweep()
		expect.Equal(t, "a write was tried", slices.ContainsFunc(d.Calls, func(c sim.Call) bool { return c.Write }), d.writes)
		for i, c := range d.Calls[1:] {
			if c.Write && d.Calls[i].Write {
				t.Errorf("%s was sent again at once", c.Action)
			}
		}
	})
}

func TestEveryRemedySaysHowLargeItsBatchesAreAndReadsTagsBeforeARestore(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		places, _ := d.Engine().Places(t.Context())
		remedy, has := places[0].Remedy(d.rule.Name)
		expect.Equal(t, "it has a remedy", has, d.writes)
		expect.Equal(t, "it gives its sizes", remedy.ResourcesPerRecheck > 0 && remedy.MaxChangesPerWrite > 0, d.writes)
		expect.Equal(t, "it has BeforeRestore", remedy.BeforeRestore != nil, remedy.Restore != nil)
	})
}

func TestEveryFindingStillKnowsItsMachineAfterAMonth(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		if d.rule.Name == "failed-operations" {
			return // it is about the last hour
		}
		for range 10 {
			d.Wait(3 * 24 * time.Hour)
			d.Scan()
		}
		expect.Equal(t, "its machine", lists.Map(d.own(d.Scan()), func(f engine.Finding) string { return f.Owner }),
			[]string{d.finding.Owner})
	})
}

func TestEveryProofThatRestsOnAKnownMachineSaysWhenThatLastLived(t *testing.T) {
	forEachRule(t, func(t *testing.T, scene func() due) {
		d := scene()
		places, _ := d.Engine().Places(t.Context())
		records := d.Engine().OpenLedger(places[0])
		expect.Equal(t, "the error", records.Load(t.Context(), d.finding.Owner), nil)
		if m := records.Machine(d.finding.Owner); d.writes && m != nil && !m.DiedAt.IsZero() {
			expect.Equal(t, "when it last lived", d.finding.Proof.OwnerLastAliveAt, m.LastAliveAt(d.finding.Proof.Change.Address))
		}
	})
}
