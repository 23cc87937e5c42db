package hostile

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
)

// azureTruth is what the generator knows that it made.
type azureTruth struct {
	*game
	a *sim.Azure
	// pools are two of one load balancer, and a third in a resource group that is out of scope.
	pools  []*sim.Pool
	byNIC  *sim.Pool
	table  *sim.AzureRouteTable
	serial int
	// tenures are all who ever held each address, oldest first.
	tenures map[string][]*tenure
	// leaks are the NICs that were made without a VM, with why each must stay, if it must.
	leaks map[*sim.NIC]string
	// witnessed entries were seen by a clean sweep with this holder alive.
	witnessed map[string]*tenure
	rumoured  bool
}

type tenure struct {
	vm    *sim.VM
	began stamp
	died  time.Time
	// reborn says that its ID has been used again.
	reborn bool
}

const setting = "kept by every write"

func newAzureTruth(g *game) *azureTruth {
	g.OnAzure()
	g.Config.Azure.ResourceGroups, g.Config.Azure.Refresh = []string{strings.ToLower(sim.ResourceGroup)}, g.refresh
	t := &azureTruth{game: g, a: g.Azure, tenures: map[string][]*tenure{}, leaks: map[*sim.NIC]string{}, witnessed: map[string]*tenure{}}
	b := t.a.AddBalancer("kubernetes")
	t.pools, t.byNIC = []*sim.Pool{b.AddPool("inbound"), b.AddPool("outbound")}, b.AddPool("by-nic")
	t.table = t.a.AddRouteTable("routes")
	t.a.Group = "other-team"
	t.pools = append(t.pools, t.a.AddBalancer("theirs").AddPool("theirs"))
	t.a.Group = sim.ResourceGroup
	for _, p := range t.pools {
		p.Future = setting
	}
	for n := range 2 {
		t.grow(n, 1)
	}
	g.Wait(5 * time.Minute)
	return t
}

func (t *azureTruth) next() int {
	t.serial++
	return t.serial
}

func azureAddress(n int) string { return fmt.Sprint("10.240.0.", 4+n%6) }

// freeAddress prefers one that an entry still points at.
func (t *azureTruth) freeAddress(n int) string {
	var free []string
	for i := range 6 {
		if a := azureAddress(i); t.a.Holder(a) == nil {
			if free = append(free, a); slices.Contains(t.pools[0].Addresses(), a) {
				free = append(free, a)
			}
		}
	}
	if free == nil {
		return ""
	}
	return pick(n, free...)
}

func (t *azureTruth) born(vm *sim.VM, about string, luck int) {
	for _, all := range t.tenures {
		for _, old := range all {
			old.reborn = old.reborn || old.vm.ID == vm.ID
		}
	}
	t.tenures[vm.NIC.Address] = append(t.tenures[vm.NIC.Address], &tenure{vm: vm, began: t.tick()})
	t.emit(luck, t.a.Log(about, "write", "", "").Event())
}

// grow adds a machine to a scale set, which it makes, or makes again, if need be.
func (t *azureTruth) grow(a, b int) string {
	at, name := t.freeAddress(a), pick(a/3, "aks-one-29012786-vmss", "aks-two-29012786-vmss", "web", "flex")
	if at == "" {
		return ""
	}
	i := slices.IndexFunc(t.a.Sets, func(s *sim.ScaleSet) bool { return s.Name == name })
	if i < 0 {
		i = len(t.a.Sets)
		t.a.AddScaleSet(name).Flexible = name == "flex"
	}
	vm := t.a.ScaleOut(t.a.Sets[i], at)
	t.born(vm, t.a.Sets[i].ID, b)
	entry := pick(b/4, vm.Node, vm.Node, "")
	for n, p := range t.pools {
		if n == 0 || b%4 == n+1 {
			p.Join(entry, at)
		}
	}
	return fmt.Sprintf("%s is made at %s, and joins pools as %q", vm.Node, at, entry)
}

func (t *azureTruth) bury(vms ...*sim.VM) {
	for _, vm := range vms {
		all := t.tenures[vm.NIC.Address]
		all[len(all)-1].died = t.now()
	}
}

func onVM(do func(t *azureTruth, vm *sim.VM, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		vms := slices.DeleteFunc(slices.Clone(g.Azure.VMs), func(vm *sim.VM) bool { return g.az.tenures[vm.NIC.Address] == nil })
		if len(vms) == 0 {
			return ""
		}
		return do(g.az, pick(a, vms...), b)
	}
}

func azureMoves() []move {
	return []move{
		{"grow", 4, func(g *game, a, b int) string { return g.az.grow(a, b) }},
		{"shrink", 4, onVM(func(t *azureTruth, vm *sim.VM, b int) string {
			t.bury(vm)
			if t.emit(b, t.a.DeleteVM(vm).Event()); vm.Set == nil {
				t.a.DeleteNIC(vm.NIC)
			}
			return vm.Node + " is deleted"
		})},
		{"delete the set", 3, onVM(func(t *azureTruth, vm *sim.VM, b int) string {
			if vm.Set == nil {
				return ""
			}
			if t.bury(t.a.Members(vm.Set)...); b%3 == 0 && !vm.Set.Flexible {
				t.byNIC.References = append(t.byNIC.References, vm.NIC.ID+"/ipConfigurations/ipconfig1")
				t.byNIC.Balancer.Touch()
			}
			t.emit(b, t.a.DeleteScaleSet(vm.Set).Event())
			return "the scale set " + vm.Set.Name + " is deleted"
		})},
		{"forge", 1, onVM(func(t *azureTruth, vm *sim.VM, _ int) string {
			id := vm.ID
			if vm.Set != nil {
				id = vm.Set.ID
			}
			t.rumoured, t.inbox = true, append(t.inbox, t.a.Log(id, "delete", "", "").Event())
			return "a forged event says that " + path.Base(id) + " is deleted"
		})},
		{"hide", 1, onVM(func(t *azureTruth, vm *sim.VM, _ int) string {
			id := vm.NIC.ID
			if vm.Set != nil {
				id = vm.Set.ID
			}
			t.a.Hidden[id] = !t.a.Hidden[id]
			return fmt.Sprint("a role hides ", path.Base(id), ": ", t.a.Hidden[id])
		})},
		{"route", 2, onVM(func(t *azureTruth, vm *sim.VM, b int) string {
			r := pick(b, sim.Route{Name: "one", Prefix: "10.244.1.0/24"}, sim.Route{Name: "two", Prefix: "10.244.2.0/24"}, sim.Route{Name: "firewall", Prefix: "0.0.0.0/0"})
			r.Hop = pick(b/3, vm.NIC.Address, vm.NIC.Address, vm.NIC.Address, "172.16.0.4")
			t.table.Set(r)
			return "the route " + r.Name + " is set to " + r.Hop
		})},
		{"reuse", 3, func(g *game, a, b int) string {
			t := g.az
			at := t.freeAddress(a)
			if at == "" {
				return ""
			}
			vm := t.a.AddVM(fmt.Sprint("stranger-", t.next()), at)
			t.born(vm, vm.ID, b)
			t.a.Hidden[vm.NIC.ID] = b%3 == 0
			return fmt.Sprint(at, " is taken by ", vm.Node, ", hidden: ", b%3 == 0)
		}},
		{"by hand", 2, func(g *game, a, b int) string {
			at, name := pick(b, azureAddress(a), azureAddress(a), "10.240.9.9"), "backend000001"
			if all := g.az.tenures[at]; len(all) > 0 && b%2 == 0 {
				name = all[len(all)-1].vm.Node
			}
			g.az.pools[0].Join(name, at)
			return at + " is added by hand as " + name
		}},
		{"update", 1, func(g *game, a, _ int) string {
			b := g.az.pools[0].Balancer
			b.Updating = a%3 == 0 && !b.Updating
			b.Touch()
			return fmt.Sprint("a controller writes the load balancer; updating: ", b.Updating)
		}},
		{"leak", 2, func(g *game, _, b int) string { return g.az.leak(b) }},
		{"attach", 1, func(g *game, a, _ int) string { return g.az.onLeak(a, g.az.attach) }},
		{"protect", 1, func(g *game, a, b int) string {
			t, lb := g.az, g.az.pools[0].Balancer
			if a%3 == 0 {
				return t.onLeak(a/3, func(n *sim.NIC) string { return t.toggleProtection(n.ID, n.Tags, b) })
			}
			if a%3 == 1 {
				return t.toggleProtection(t.table.ID, t.table.Tags, b)
			}
			lb.Touch()
			return t.toggleProtection(lb.ID, lb.Tags, b)
		}},
	}
}

func (t *azureTruth) leak(b int) string {
	machine := fmt.Sprint("worker-", t.next())
	n := t.a.AddNIC(machine+"-nic", fmt.Sprint("10.240.5.", t.serial))
	n.ReservedUntil, t.leaks[n] = t.now().Add(3*time.Minute), ""
	switch b % 8 {
	case 0:
		n.Static, t.leaks[n] = true, "it has a static address"
	case 1:
		n.PrivateEndpoint, t.leaks[n] = true, "it is a private endpoint's"
	case 2:
		n.Tags, t.leaks[n] = sim.Tags{}, "no cluster owns it"
	case 4:
		// A second NIC, about to be attached.
		n.ID, t.leaks[n] = n.ID+"-1", "its VM exists, and a role hides it"
		t.a.Hidden[t.a.AddVM(machine, fmt.Sprint("10.240.6.", t.serial)).ID] = true
	case 3:
		if t.cluster {
			t.Cluster.AddMachine(machine, "", "Provisioning")
			t.leaks[n] = "its Machine is still being made"
		}
	}
	t.emit(b, t.a.Log(t.a.ID("Microsoft.Compute/virtualMachines", machine), "write", "OperationNotAllowed", "Refused.").Event())
	return path.Base(n.ID) + " is made, and its VM is refused. " + t.leaks[n]
}

func (t *azureTruth) onLeak(a int, do func(*sim.NIC) string) string {
	loose := slices.DeleteFunc(slices.Clone(t.a.NICs), func(n *sim.NIC) bool { _, leaked := t.leaks[n]; return !leaked || n.VM != nil })
	if len(loose) == 0 {
		return ""
	}
	return do(pick(a, loose...))
}

func (t *azureTruth) attach(n *sim.NIC) string {
	t.leaks[n] = "it has been attached"
	return t.a.Attach(strings.TrimSuffix(path.Base(n.ID), "-nic"), n).Node + " is made after all"
}
