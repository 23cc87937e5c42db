package azure_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const reserved = "10.240.9.9"

// deleteWithOldSet deletes the VM with its NIC, and the old scale set, whose entry is a true leftover.
func (p nodePools) deleteWithOldSet(vm *sim.VM) engine.Report {
	p.Wait(time.Second)
	p.Azure.DeleteVM(vm)
	p.Azure.DeleteNIC(vm.NIC)
	p.Azure.DeleteScaleSet(p.old)
	return p.SweepPastGrace()
}

func TestAnEntryThatWasNotMadeForTheMachineOutlastsIt(t *testing.T) {
	for why, start := range map[string]func(nodePools) *sim.VM{
		"was there before": func(p nodePools) *sim.VM {
			p.Scan()
			p.Wait(time.Second)
			return p.Azure.AddVM("drill", reserved)
		},
		"it was static": func(p nodePools) *sim.VM {
			p.Config.Unattributed = config.Remove
			vm := p.Azure.AddVM("db", reserved)
			vm.NIC.Static = true
			return vm
		},
		"additional address": func(p nodePools) *sim.VM {
			vm := p.Azure.AddVM("haproxy", "10.240.9.8")
			vm.NIC.Tags, vm.NIC.Additional = nil, []string{reserved}
			return vm
		},
	} {
		t.Run(why, func(t *testing.T) {
			p := newPools("aks-old-29012786-vmss")
			p.pool.Join("standby", reserved)
			vm := start(p)
			p.Scan()
			f := expect.Find(t, p.deleteWithOldSet(vm), engine.Reported, reserved, vm.Node, why, "janitor remove")
			expect.Equal(t, "written", simtest.Written(p.Stage), []string{dead})
			expect.Find(t, p.Engine().Remove(t.Context(), []string{f.ID}, true), engine.Removed, reserved)
		})
	}
}

func TestAnAdditionalAddressOfANodeIsAPodsWhereverItsTagIs(t *testing.T) {
	for _, onNIC := range []bool{true, false} {
		p := newPools("aks-old-29012786-vmss")
		node := p.Azure.AddVM("worker", "10.240.9.8")
		if node.NIC.Additional = []string{reserved}; !onNIC {
			node.Tags, node.NIC.Tags = node.NIC.Tags, nil
		}
		p.pool.Join("pod", reserved)
		p.Scan()
		expect.Find(t, p.deleteWithOldSet(node), engine.Removed, reserved)
	}
}

func TestAReusedEntryComesWithAzuresOwnCommand(t *testing.T) {
	p, event := deletedSet()
	p.Azure.AddVM("database", dead)
	f := expect.Find(t, p.Replay(event), engine.Reported, "reused", "az network lb address-pool address remove",
		"--name aks-old-29012786-vmss000000")
	expect.Find(t, p.Engine().Remove(t.Context(), []string{f.ID}, true), engine.Reported, "database holds", "az network lb")
	simtest.Untouched(t, p.Stage)
}

func TestAWriteThatAzureAcceptedCountsThoughNothingMoreCouldBeRead(t *testing.T) {
	p, event := deletedSet()
	entry := p.pool.Entries[0]
	p.OnChange = func(sim.Change) { p.Intercept = func(sim.Call) *sim.Fault { return new(sim.Denied()) } }
	expect.Find(t, p.Replay(event), engine.Failed, "was accepted")
	p.OnChange, p.Intercept = nil, nil
	p.pool.Join(entry.Name, entry.Address)
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "put back")
}

func TestANICWithAMACAddressWasAttachedThoughNoRunSawIt(t *testing.T) {
	p := newPools("aks-old-29012786-vmss")
	p.Config.Enforce = []string{"leaked-interfaces"}
	p.Azure.DeleteVM(p.Azure.AddVM("master-0", "10.240.1.1"))
	p.Azure.AddNIC("worker-0-nic", "10.240.1.2")
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "master-0-nic", "MAC address")
	expect.Equal(t, "written", simtest.Written(p.Stage), []string{"worker-0-nic"})
}
