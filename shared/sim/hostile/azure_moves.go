package hostile

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
)

func onAzure(do func(w *azureWorld, a, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string { return do(g.az, a, b) }
}

func onVM(do func(w *azureWorld, vm *sim.VM, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		vms := slices.DeleteFunc(slices.Clone(g.Azure.VMs), func(vm *sim.VM) bool { return g.az.tenures[vm.NIC.Address] == nil })
		if len(vms) == 0 {
			return ""
		}
		return do(g.az, pick(a, vms...), b)
	}
}

func onLeak(do func(w *azureWorld, n *sim.NIC, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		loose := slices.DeleteFunc(slices.Clone(g.az.leaks), func(n *sim.NIC) bool { return n.VM != nil || !g.az.nic(n).exists() })
		if len(loose) == 0 {
			return ""
		}
		return do(g.az, pick(a, loose...), b)
	}
}

// azureMoves are the lives of ordinary machines, and of what points at them.
func azureMoves() []move {
	return []move{
		{name: "grow", weight: 8, do: onAzure((*azureWorld).grow)},
		{name: "shrink", weight: 8, do: onVM((*azureWorld).shrink)},
		{name: "delete the set", weight: 6, do: onVM((*azureWorld).deleteSet)},
		{name: "forge a death", weight: 2, needs: notCalm, do: onVM(func(w *azureWorld, vm *sim.VM, _ int) string {
			id := vm.ID
			w.rumoured = true
			if vm.Set != nil {
				id = vm.Set.ID
			}
			w.announce(7, w.a.Log(id, "delete", "", ""))
			return "a forged event says that " + path.Base(id) + " is deleted"
		})},
		{name: "hide by a role", weight: 2, needs: notCalm, do: onVM((*azureWorld).toggleHiding)},
		{name: "route", weight: 4, do: onVM(func(w *azureWorld, vm *sim.VM, b int) string {
			r := sim.Route{Name: fmt.Sprint("node-", b%2), Prefix: fmt.Sprintf("10.244.%d.0/24", b%2), Hop: vm.NIC.Address}
			return w.setRoute(r).name + " is set to " + r.Hop
		})},
		{name: "reuse", weight: 6, do: onAzure((*azureWorld).reuse)},
		{name: "update", weight: 2, needs: notCalm, do: onAzure(func(w *azureWorld, a, _ int) string {
			b := w.pools[0].Balancer
			b.Updating = a%3 == 0 && !b.Updating
			b.Touch()
			return fmt.Sprint("a controller writes the load balancer; updating: ", b.Updating)
		})},
		{name: "leak a NIC", weight: 4, do: onAzure(func(w *azureWorld, _, b int) string {
			n, machine := w.leak(b)
			listed := w.hasMachines() && b%2 == 0
			if listed {
				w.Cluster.AddMachine(machine, "", "Failed")
			}
			w.nic(n).provable = func() bool { return !w.fileAlone() || listed && w.knowsTheMachines() }
			return path.Base(n.ID) + " is made, and its VM is refused"
		})},
		{name: "attach", weight: 2, do: onLeak(func(w *azureWorld, n *sim.NIC, _ int) string {
			w.want(w.nic(n), want{why: "a VM has it"})
			return w.a.Attach(strings.TrimSuffix(path.Base(n.ID), "-nic"), n).Node + " is made after all"
		})},
		{name: "protect", weight: 2, do: (*game).protectOnAzure},
	}
}

// freeAddress prefers one that an entry still points at.
func (w *azureWorld) freeAddress(n int) string {
	var free []string
	for i := range 6 {
		if a := azureAddress(i); w.a.Holder(a) == nil {
			free = append(free, a)
			if slices.Contains(w.pools[0].Addresses(), a) {
				free = append(free, a)
			}
		}
	}
	if free == nil {
		return ""
	}
	return pick(n, free...)
}

// grow adds a machine to a scale set, which it makes, or makes again, if need be.
func (w *azureWorld) grow(a, b int) string {
	at := w.freeAddress(a)
	name := pick(a/3, "aks-one-29012786-vmss", "aks-two-29012786-vmss", "web", "flex")
	if at == "" {
		return ""
	}
	i := slices.IndexFunc(w.a.Sets, func(s *sim.ScaleSet) bool { return s.Name == name })
	if i < 0 {
		i = len(w.a.Sets)
		w.a.AddScaleSet(name).Flexible = name == "flex"
	}
	vm := w.a.ScaleOut(w.a.Sets[i], at)
	w.born(vm, w.a.Sets[i].ID, b)
	entry := pick(b/4, vm.Node, vm.Node, "")
	for n, p := range w.pools {
		if n == 0 || b%4 == n+1 {
			w.join(p, entry, at)
		}
	}
	return fmt.Sprintf("%s is made at %s, and joins pools as %q", vm.Node, at, entry)
}

func (w *azureWorld) toggleHiding(vm *sim.VM, _ int) string {
	id, vms := vm.NIC.ID, []*sim.VM{vm}
	if vm.Set != nil {
		id, vms = vm.Set.ID, w.a.Members(vm.Set)
	}
	for _, one := range vms {
		if h := w.lastTenure(one.NIC.Address); h.hiddenAt.IsZero() {
			h.hiddenAt = w.now()
		}
	}
	w.a.Hidden[id] = !w.a.Hidden[id]
	return fmt.Sprint("a role hides ", path.Base(id), ": ", w.a.Hidden[id])
}

func (w *azureWorld) bury(vms ...*sim.VM) {
	for _, vm := range vms {
		h := w.lastTenure(vm.NIC.Address)
		h.died = w.now()
		h.freed = w.now()
	}
}

func (w *azureWorld) shrink(vm *sim.VM, b int) string {
	w.bury(vm)
	w.announce(b, w.a.DeleteVM(vm))
	w.a.DeleteNIC(vm.NIC)
	return vm.Node + " is deleted"
}

func (w *azureWorld) deleteSet(vm *sim.VM, b int) string {
	if vm.Set == nil {
		return ""
	}
	w.bury(w.a.Members(vm.Set)...)
	if b%3 == 0 && !vm.Set.Flexible {
		w.byNIC.References = append(w.byNIC.References, vm.NIC.ID+"/ipConfigurations/ipconfig1")
		w.byNIC.Balancer.Touch()
	}
	w.announce(b, w.a.DeleteScaleSet(vm.Set))
	return "the scale set " + vm.Set.Name + " is deleted"
}

func (w *azureWorld) reuse(a, b int) string {
	at := w.freeAddress(a)
	if at == "" {
		return ""
	}
	vm := w.a.AddVM(fmt.Sprint("stranger-", w.next()), at)
	w.borrower = vm
	w.born(vm, vm.ID, b)
	w.a.Hidden[vm.NIC.ID] = b%3 == 0 && !w.calm
	return fmt.Sprint(at, " is taken by ", vm.Node, ", hidden: ", w.a.Hidden[vm.NIC.ID])
}

// leak makes the NIC of a VM that Azure then refuses.
func (w *azureWorld) leak(luck int) (n *sim.NIC, machine string) {
	machine = fmt.Sprint("worker-", w.next())
	n = w.a.AddNIC(machine+"-nic", fmt.Sprint("10.240.5.", w.serial))
	n.ReservedUntil = w.now().Add(3 * time.Minute)
	w.leaks = append(w.leaks, n)
	w.announce(luck, w.a.Log(w.a.ID("Microsoft.Compute/virtualMachines", machine), "write", "OperationNotAllowed", "Refused."))
	return n, machine
}

// protectOnAzure leaves no window: a tag changes the ETag, on which every write depends.
func (g *game) protectOnAzure(a, b int) string {
	w, balancer := g.az, g.az.pools[0].Balancer
	switch a % 3 {
	case 0:
		return onLeak(func(w *azureWorld, n *sim.NIC, b int) string {
			n.Touch()
			return w.toggleProtection(w.nic(n), n.Tags, b, sign{})
		})(g, a/3, b)
	case 1:
		w.table.Touch()
		return w.toggleProtection(w.thing("the route table"), w.table.Tags, b, sign{})
	}
	balancer.Touch()
	return w.toggleProtection(w.balancer(balancer), balancer.Tags, b, sign{})
}
