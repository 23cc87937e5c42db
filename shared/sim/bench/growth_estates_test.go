//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
)

type timedRun = func(*engine.Engine) engine.Report

func awsAddress(n int) string { return fmt.Sprintf("10.0.%d.%d", 1+n/200, 10+n%200) }

// deadOnAWS has n instances die after a sweep, each with what leave has made for it. It returns their events.
func deadOnAWS(s *stage.Stage, n int, leave func(k int, i *sim.Instance)) (events [][]byte) {
	s.OnAWS().AWS.Launch("survivor", "10.0.250.5")
	for k := range n {
		leave(k, s.AWS.Launch(fmt.Sprint("node-", k), awsAddress(k)))
	}
	s.Wait(time.Hour)
	s.Scan()
	for _, i := range slices.Clone(s.AWS.Instances[1:]) {
		s.AWS.Terminate(i)
		events = append(events, s.AWS.StateChange(i, "terminated"))
	}
	s.Wait(2 * time.Minute)
	return events
}

func deadTargets(s *stage.Stage, n int) [][]byte {
	var group *sim.Group
	return deadOnAWS(s, n, func(k int, i *sim.Instance) {
		if k%20 == 0 {
			group = s.AWS.AddGroup(fmt.Sprint("service-", k), 443)
		}
		group.Register(i.Address(), 443)
	})
}

// leftOnAWS sweeps what the dead have left, once the grace is over.
func leftOnAWS(leave func(s *stage.Stage, k int, i *sim.Instance)) func(*stage.Stage, int) timedRun {
	return func(s *stage.Stage, n int) timedRun {
		deadOnAWS(s, n, func(k int, i *sim.Instance) { leave(s, k, i) })
		pastGrace(s)
		return sweeping(true)
	}
}

func awsRoutes(perTable int) func(*stage.Stage, int) timedRun {
	return leftOnAWS(func(s *stage.Stage, k int, i *sim.Instance) {
		if k%perTable == 0 {
			s.AWS.AddRouteTable(map[string]string{})
		}
		s.AWS.Tables[k/perTable].Routes[podRange(k)] = i.Interfaces[0].ID
	})
}

// alike launches instances in a row.
func alike(s *stage.Stage, n int, apart time.Duration, name func(k int) string) {
	s.OnAWS()
	for k := range n {
		s.AWS.Launch(name(k), awsAddress(k))
		s.Wait(apart)
	}
	s.Wait(time.Hour)
}

func awsWork() []work {
	oneName := func(int) string { return "worker" }
	return []work{
		{"aws/targets, sweep", 200, func(s *stage.Stage, n int) timedRun { deadTargets(s, n); pastGrace(s); return sweeping(true) }},
		{"aws/targets, events", 200, func(s *stage.Stage, n int) timedRun { return replaying(deadTargets(s, n)...) }},
		{"aws/targets, apply", 200, func(s *stage.Stage, n int) timedRun { deadTargets(s, n); pastGrace(s); return applying(s) }},
		{"aws/targets, undo", 200, func(s *stage.Stage, n int) timedRun { deadTargets(s, n); pastGrace(s); return undoing(s) }},
		{"aws/targets, first clean", 200, func(s *stage.Stage, n int) timedRun {
			known := s.Store
			s.Store = state.NewMemory(s.Time)
			deadTargets(s, n)
			s.Store = known
			s.Wait(24 * time.Hour)
			return cleaning
		}},
		{"aws/interfaces", 60, leftOnAWS(func(s *stage.Stage, k int, i *sim.Instance) { s.AWS.LeakInterface(i, awsAddress(20000+k)) })},
		{"aws/routes, 25 to a table", 50, awsRoutes(25)},
		{"aws/routes, in one table", 50, awsRoutes(1000)},
		{"aws/records of one zone", 100, func(s *stage.Stage, n int) timedRun {
			zone := s.AWS.AddZone("internal.example", s.AWS.VPC)
			s.Config.DNS.Zones = []string{zone.ID}
			return replaying(deadOnAWS(s, n, func(k int, i *sim.Instance) {
				zone.Add(fmt.Sprint("app-", k), i.Address(), "10.0.250.5")
			})...)
		}},
		{"aws/zones", 30, leftOnAWS(func(s *stage.Stage, k int, i *sim.Instance) {
			zone := s.AWS.AddZone(fmt.Sprintf("team-%d.example", k), s.AWS.VPC)
			zone.Add("app", i.Address(), "10.0.250.5")
			s.Config.DNS.Zones = append(s.Config.DNS.Zones, zone.ID)
		})},
		{"aws/disks and addresses", 200, leftOnAWS(func(s *stage.Stage, k int, i *sim.Instance) {
			s.AWS.AddVolume(100, i)
			s.AWS.AddElasticIP(fmt.Sprintf("198.18.%d.%d", k/200, 1+k%200), i)
		})},
		{"aws/nodes", 200, leftOnAWS(func(s *stage.Stage, k int, i *sim.Instance) {
			s.WithCluster().Cluster.AddNode(fmt.Sprint("node-", k), i.ProviderID(), false)
		})},
		{"aws/one name, sweep", 200, func(s *stage.Stage, n int) timedRun { alike(s, n, time.Minute, oneName); return sweeping(false) }},
		{"aws/one name, a launch", 200, func(s *stage.Stage, n int) timedRun {
			alike(s, n, time.Minute, oneName)
			return replaying(s.AWS.StateChange(s.AWS.Instances[0], "running"))
		}},
		{"aws/untagged", 100, func(s *stage.Stage, n int) timedRun {
			alike(s, n, 200*time.Millisecond, func(k int) string { return map[bool]string{true: fmt.Sprint("named-", k)}[k%10 == 0] })
			return sweeping(false)
		}},
		{"aws/twin pairs", 100, func(s *stage.Stage, n int) timedRun {
			alike(s, n, 200*time.Millisecond, func(k int) string { return fmt.Sprint("node-", k/2) })
			for k := 0; k < n; k += 2 {
				s.AWS.Instances[k].Tags["janitor:claimed"] = "true"
			}
			return sweeping(false)
		}},
	}
}

func azureAddress(n int) string { return fmt.Sprintf("10.240.%d.%d", 1+n/200, 10+n%200) }

// deadOnAzure has n VMs deleted after a sweep, each with what leave has made for it. It returns their events.
func deadOnAzure(s *stage.Stage, n int, leave func(k int, vm *sim.VM)) (events [][]byte) {
	s.OnAzure().Azure.AddVM("survivor", "10.240.250.5")
	for k := range n {
		leave(k, s.Azure.AddVM(fmt.Sprint("node-", k), azureAddress(k)))
	}
	s.Wait(time.Hour)
	s.Scan()
	for _, vm := range slices.Clone(s.Azure.VMs[1:]) {
		events = append(events, s.Azure.DeleteVM(vm).Event())
		s.Azure.DeleteNIC(vm.NIC)
	}
	s.Wait(2 * time.Minute)
	return events
}

func deadMembers(s *stage.Stage, n int) [][]byte {
	var pool *sim.Pool
	return deadOnAzure(s, n, func(k int, _ *sim.VM) {
		if k%50 == 0 {
			pool = s.Azure.AddBalancer(fmt.Sprint("service-", k)).AddPool("pool")
		}
		pool.Join(fmt.Sprint("node-", k), azureAddress(k))
	})
}

func leftOnAzure(leave func(s *stage.Stage, k int, vm *sim.VM)) func(*stage.Stage, int) timedRun {
	return func(s *stage.Stage, n int) timedRun {
		deadOnAzure(s, n, func(k int, vm *sim.VM) { leave(s, k, vm) })
		pastGrace(s)
		return sweeping(true)
	}
}

func azureRoutes(perTable int) func(*stage.Stage, int) timedRun {
	return leftOnAzure(func(s *stage.Stage, k int, _ *sim.VM) {
		if k%perTable == 0 {
			s.Azure.AddRouteTable(fmt.Sprint("routes-", k))
		}
		s.Azure.Tables[k/perTable].Set(sim.Route{Name: fmt.Sprint("node-", k), Prefix: podRange(k), Hop: azureAddress(k)})
	})
}

func azureWork() []work {
	return []work{
		{"azure/pools, sweep", 100, func(s *stage.Stage, n int) timedRun { deadMembers(s, n); pastGrace(s); return sweeping(true) }},
		{"azure/pools, events", 100, func(s *stage.Stage, n int) timedRun { return replaying(deadMembers(s, n)...) }},
		{"azure/pools, undo", 100, func(s *stage.Stage, n int) timedRun { deadMembers(s, n); pastGrace(s); return undoing(s) }},
		{"azure/interfaces", 60, func(s *stage.Stage, n int) timedRun {
			for k := range n {
				s.OnAzure().Azure.AddNIC(fmt.Sprintf("failed-%d-nic", k), azureAddress(k))
			}
			pastGrace(s)
			return sweeping(true)
		}},
		{"azure/routes, 20 to a table", 40, azureRoutes(20)},
		{"azure/routes, in one table", 40, azureRoutes(1000)},
		{"azure/zones", 30, leftOnAzure(func(s *stage.Stage, k int, _ *sim.VM) {
			zone := s.Azure.AddZone(fmt.Sprintf("team-%d.example", k), s.Azure.Network)
			zone.Add("app", azureAddress(k), "10.240.250.5")
			s.Config.DNS.Zones = append(s.Config.DNS.Zones, strings.ToLower(zone.ID))
		})},
		{"azure/disks, addresses and gateways", 100, leftOnAzure(func(s *stage.Stage, k int, vm *sim.VM) {
			s.Azure.AddDisk(fmt.Sprint("data-", k), 64, vm)
			s.Azure.AddPublicIP(fmt.Sprint("node-", k), fmt.Sprintf("198.18.%d.%d", k/200, 1+k%200), vm.NIC)
			s.Azure.AddGateway(fmt.Sprint("edge-", k), azureAddress(k), "10.240.250.5")
		})},
		{"azure/nodes", 100, leftOnAzure(func(s *stage.Stage, k int, vm *sim.VM) {
			s.WithCluster().Cluster.AddNode(fmt.Sprint("node-", k), "azure://"+vm.ID, false)
		})},
		{"azure/failures", 200, func(s *stage.Stage, n int) timedRun {
			return replaying(lists.Map(make([]int, n), func(int) []byte {
				vm := s.OnAzure().Azure.ID("Microsoft.Compute/virtualMachines", fmt.Sprint("node-", len(s.Azure.Activity)))
				return s.Azure.Log(vm, "write", "ScopeLocked", "Locked.").Entry()
			})...)
		}},
	}
}
