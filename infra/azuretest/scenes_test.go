package azuretest

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

const (
	poolRule = "stale-pool-members"
	reader   = "read"
	refresh  = "refresh"
)

// scene gives a rule every kind of work that it has, and returns the events of that.
type scene func(s *stage.Stage) []sim.Operation

// scenes has one entry for each Azure rule, and one for the refresh.
func scenes() map[string]scene {
	return map[string]scene{
		poolRule: func(s *stage.Stage) []sim.Operation {
			a := s.Azure
			gone, shrunk := a.AddScaleSet("gone", "10.240.0.4"), a.AddScaleSet("shrunk", "10.240.0.5", "10.240.0.6")
			flexible := a.AddScaleSet("flexible")
			flexible.Flexible = true
			member, alone := a.ScaleOut(flexible, "10.240.0.7"), a.AddVM("alone", "10.240.0.8")
			a.AddBalancer("internal").AddPool("nodes", a.VMs...)
			s.Scan()
			s.Wait(time.Hour)
			return []sim.Operation{a.DeleteScaleSet(gone), a.DeleteVM(a.Members(shrunk)[0]), a.DeleteVM(member), a.DeleteVM(alone)}
		},
		refresh: func(s *stage.Stage) []sim.Operation {
			s.Config.Azure.Refresh = true
			gone := s.Azure.AddScaleSet("gone", "10.240.0.4")
			s.Azure.AddBalancer("public").AddPool("nodes").References = []string{
				s.Azure.Members(gone)[0].NIC.ID + "/ipConfigurations/ipconfig1",
			}
			return []sim.Operation{s.Azure.DeleteScaleSet(gone)}
		},
		"leaked-interfaces": func(s *stage.Stage) []sim.Operation {
			s.Azure.AddNIC("spot-nic", "10.240.0.4")
			return nil
		},
		"stale-routes": func(s *stage.Stage) []sim.Operation {
			s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
			nodes := s.Azure.AddScaleSet("nodes", "10.240.0.4", "10.240.0.5")
			s.Azure.AddRouteTable("routes", sim.Route{Name: "a", Prefix: "10.244.0.0/24", Hop: "10.240.0.4"},
				sim.Route{Name: "b", Prefix: "10.244.1.0/24", Hop: "10.240.0.5"})
			return []sim.Operation{s.Azure.DeleteVM(s.Azure.Members(nodes)[0])}
		},
		"stale-dns-records": func(s *stage.Stage) []sim.Operation {
			a := s.Azure
			a.Subnets = append(a.Subnets, &sim.Subnet{Name: "six", Range: "fd00::/64"})
			zone, public := a.AddZone("internal.example", a.Network), a.AddZone("example.com")
			s.Config.DNS = config.DNS{Zones: []string{strings.ToLower(zone.ID)}, LastValue: config.Remove}
			four, six := a.AddVM("four", "10.240.0.4"), a.ScaleOut(a.AddScaleSet("six"), "fd00::4")
			zone.Add("one", "10.240.0.4")
			zone.Add("many", "10.240.0.4", "192.168.0.9")
			zone.Add("one-six", "fd00::4")
			zone.Add("many-six", "fd00::4", "fd01::9")
			public.Add("www", a.AddPublicIP("www", "203.0.113.7", four.NIC).Address)
			s.Scan()
			s.Wait(time.Hour)
			defer a.DeleteNIC(four.NIC)
			a.PublicIPs = nil
			return []sim.Operation{a.DeleteVM(four), a.DeleteVM(six)}
		},
		"orphan-disks": func(s *stage.Stage) []sim.Operation {
			s.Azure.AddDisk("data", 128, nil)
			return nil
		},
		"idle-addresses": func(s *stage.Stage) []sim.Operation {
			s.Azure.AddPublicIP("front", "203.0.113.7", nil)
			return nil
		},
		"stale-gateway-members": func(s *stage.Stage) []sim.Operation {
			gone := s.Azure.AddScaleSet("gone", "10.240.0.4")
			s.Azure.AddGateway("ingress", "10.240.0.4")
			s.Scan()
			s.Wait(time.Hour)
			return []sim.Operation{s.Azure.DeleteScaleSet(gone)}
		},
		"empty-pools": func(s *stage.Stage) []sim.Operation {
			s.Azure.AddBalancer("public").AddPool("nodes")
			return nil
		},
		"orphan-nodes": func(s *stage.Stage) []sim.Operation {
			s.WithCluster()
			var deletions []sim.Operation
			for _, vm := range []*sim.VM{s.Azure.ScaleOut(s.Azure.AddScaleSet("nodes"), "10.240.0.4"),
				s.Azure.AddVM("alone", "10.240.0.5")} {
				s.Cluster.AddNode(vm.Node, "azure://"+vm.ID, false)
				deletions = append(deletions, s.Azure.DeleteVM(vm))
			}
			return deletions
		},
		"failed-operations": func(s *stage.Stage) []sim.Operation {
			return []sim.Operation{
				s.Azure.Log(s.Azure.ID("Microsoft.Compute/virtualMachines", "spot"), "write", "OperationNotAllowed",
					"Spot is not supported in Availability Set."),
			}
		},
	}
}

func ruleOf(name string) string {
	if name == refresh {
		return poolRule
	}
	return name
}

// play takes a scene through its events, two sweeps and a backfill. It returns the Azure calls that were made.
func play(t *testing.T, name string, enforced bool) []sim.Call {
	t.Helper()
	s := stage.New().OnAzure()
	s.Config.Include = []string{ruleOf(name)}
	want := []engine.Outcome{engine.WouldRemove, engine.Reported}
	if enforced {
		s.Config.Enforce, want = []string{ruleOf(name)}, []engine.Outcome{engine.Removed}
	}
	var payloads [][]byte
	for _, operation := range scenes()[name](s) {
		payloads = append(payloads, operation.Event())
	}
	all := s.ReplaySettled(payloads...)
	all.Add(s.SweepPastGrace())
	e := s.Engine()
	learnt, _ := e.Backfill(t.Context(), s.Time.Now().Add(-24*time.Hour), engine.Request{Signals: e.Everything(), Apply: true})
	all.Add(learnt)
	worked := slices.ContainsFunc(all.Findings, func(f engine.Finding) bool {
		return f.Rule == ruleOf(name) && slices.Contains(want, f.Outcome)
	})
	if !worked || all.ExitStatus() == engine.ExitTrouble {
		t.Fatalf("the scene of %s should end %v: %s", name, want, encode(all))
	}
	return slices.DeleteFunc(s.Calls, func(c sim.Call) bool { return strings.HasPrefix(c.Action, "kube:") })
}
