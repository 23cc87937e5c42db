package hostile

import (
	"fmt"
	"path"
	"slices"
	"time"

	"cloudjanitor/shared/sim"
)

const (
	rebuild       = "rebuild a VM on its NIC"
	deleteKeptNIC = "delete a kept NIC"
	nicAhead      = "a NIC that no VM has yet"
)

// azureLookAlikes are what people make on purpose that looks like a leftover.
func azureLookAlikes() []move {
	return []move{
		{name: registerByHand, weight: 5, do: onAzure((*azureWorld).joinByHand)},
		{name: chooseAnAddress, weight: 3, do: onAzure((*azureWorld).chooseAddress)},
		{name: borrow, weight: 4, do: onAzure((*azureWorld).borrow)},
		{name: giveBack, weight: 5, do: onAzure(func(w *azureWorld, _, b int) string {
			if !slices.Contains(w.a.VMs, w.borrower) {
				return ""
			}
			return w.shrink(w.borrower, b)
		})},
		{name: "an entry named ahead of its instance", weight: 1, do: onAzure(func(w *azureWorld, _, _ int) string {
			t := w.join(w.pools[0], fmt.Sprintf("aks-one-29012786-vmss000%03d", 100+w.next()), fmt.Sprint("10.240.8.", w.serial))
			w.want(t, want{why: "it is kept for an instance to come", hidden: madeAhead})
			return t.name + " is named after an instance to come"
		})},
		{name: "a service in a delegated subnet", weight: 2, do: onAzure(func(w *azureWorld, _, b int) string {
			name := pick(b, "container", "aks-gone-29012786-vmss000001")
			t := w.join(w.pools[0], name, fmt.Sprintf("10.240.%d.%d", 200+b/2%2, w.next()))
			w.want(t, want{why: "a service that has no NIC answers there"})
			return t.name + " is added for a service, as " + name
		})},
		{name: "an appliance's route", weight: 3, do: onVM((*azureWorld).routeToAppliance)},
		{name: nicAhead, weight: 4, do: onAzure((*azureWorld).makeNICAhead)},
		{name: rebuild, weight: 4, do: onVM(func(w *azureWorld, vm *sim.VM, b int) string {
			if vm.Set != nil {
				return ""
			}
			rebuilding, h := want{why: "its VM is being rebuilt"}, w.lastTenure(vm.NIC.Address)
			h.died = w.now()
			if b%2 == 0 {
				vm.NIC.MAC = "" // the VM never started
			}
			if vm.NIC.MAC == "" && (!h.seenAlive || w.weekPassed) {
				rebuilding.hidden = madeAhead
			}
			w.want(w.nic(vm.NIC), rebuilding)
			w.startWait(w.address(vm.NIC.Address))
			w.announce(b, w.a.DeleteVM(vm))
			return vm.Node + " is deleted, and its NIC is kept"
		})},
		{name: deleteKeptNIC, weight: 5, do: onAzure(func(w *azureWorld, _, _ int) string {
			for n := range 6 {
				if h := w.lastTenure(azureAddress(n)); h != nil && !h.died.IsZero() && h.freed.IsZero() {
					h.freed = w.now()
					w.a.DeleteNIC(h.vm.NIC)
					return path.Base(h.vm.NIC.ID) + " is deleted"
				}
			}
			return ""
		})},
	}
}

// joinByHand reserves an address ahead of a machine, or puts back what was removed.
func (w *azureWorld) joinByHand(a, b int) string {
	p := w.pools[0]
	var unlisted []string
	for _, at := range []string{"10.240.9.9", azureAddress(0), azureAddress(1), azureAddress(2), azureAddress(3),
		azureAddress(4), azureAddress(5)} {
		// Half of the time, only an address that has had a holder will do.
		if !slices.Contains(p.Addresses(), at) && (b%2 == 1 || w.tenures[at] != nil) {
			unlisted = append(unlisted, at)
		}
	}
	if len(unlisted) == 0 {
		return ""
	}
	// The first two end in six digits of base 36, as a scale set's nodes do.
	at, name := pick(a, unlisted...), pick(b/2, "webserver", "backend000001", "")
	last := w.lastTenure(at)
	namedAfterIt := last != nil && name == ""
	if namedAfterIt {
		name = last.vm.Node
	}
	t := w.join(p, name, at)
	w.reserveAddress(t, namedAfterIt)
	return fmt.Sprintf("%s is added by hand as %q", t.name, name)
}

func (w *azureWorld) reserveAddress(t *thing, namedAfterLastHolder bool) {
	var freedAt time.Time
	mourned := !namedAfterLastHolder
	for _, h := range w.tenures[w.addressOf[t]] {
		if !h.freed.IsZero() {
			freedAt, mourned = h.freed, mourned && (h.mourned || h.evident)
		}
	}
	w.reserve(t, mourned, freedAt)
}

// chooseAddress runs a server on a static address. The entry outlasts it.
func (w *azureWorld) chooseAddress(a, b int) string {
	at := pick(a, "10.240.9.9", w.freeAddress(a/2))
	if at == "" || w.a.Holder(at) != nil || slices.Contains(w.pools[0].Addresses(), at) ||
		slices.Contains(w.zones.listed.Values(poolRecord), at) {
		return ""
	}
	w.borrower = w.a.AddVM(fmt.Sprint("server-", w.next()), at)
	w.borrower.NIC.Static = true
	w.born(w.borrower, w.borrower.ID, b)
	t := pick(b, func() *thing { return w.join(w.pools[0], "", at) }, func() *thing { return w.name(0, at) })()
	w.reserveAddress(t, false)
	return fmt.Sprintf("%s has the static address %s, and %s is kept for whoever has that", w.borrower.Node, at, t.name)
}

func (w *azureWorld) borrow(a, b int) string {
	t := w.wishedAndFree(a)
	if t == nil {
		return ""
	}
	w.borrower = w.a.AddVM(fmt.Sprint("drill-", w.next()), t.pointsAt.address)
	w.born(w.borrower, w.borrower.ID, b)
	return w.borrower.Node + " borrows the address of " + t.name
}

func (w *azureWorld) routeToAppliance(vm *sim.VM, b int) string {
	r := sim.Route{Name: fmt.Sprint("appliance-", b%8), Hop: vm.NIC.Address}
	kept := want{why: "it is an appliance's, and its successor will take it over"}
	switch r.Prefix = fmt.Sprintf("10.244.%d.0/24", 100+b%8); b % 8 {
	case 0:
		r.Hop, kept.why = "172.16.0.4", "it leads to a peered network"
	case 1:
		r.Hop, kept.why = "10.240.201.4", "it leads to a firewall that has no NIC"
	case 2:
		r.Hop, kept.hidden = "10.240.7.7", madeAhead
	default:
		r.Prefix = pick(b%8, "0.0.0.0/0", podRange, smallPodRange, "10.244.8.0/21", "10.245.1.0/24")
	}
	w.want(w.setRoute(r), kept)
	return "the route " + r.Name + " leads " + r.Prefix + " to " + r.Hop
}

// forAMachine is the number that picks a NIC of which only the cluster knows that it is wanted.
const forAMachine = 4

func (w *azureWorld) makeNICAhead(a, b int) string {
	n, machine := w.leak(b)
	kept := want{why: "it is made ahead of its VM"}
	switch a % 6 {
	case 0:
		n.Static = true
	case 1:
		n.PrivateEndpoint, kept.why = true, "it is a private endpoint's"
	case 2:
		n.Tags = sim.Tags{}
	case 3:
		n.ID, kept.why = n.ID+"-1", "it is about to be the second NIC of a VM that a role hides"
		w.a.Hidden[w.a.AddVM(machine, fmt.Sprint("10.240.6.", w.serial)).ID] = !w.calm
		w.leaks = w.leaks[:len(w.leaks)-1]
	default:
		if w.hasMachines() {
			w.Cluster.AddMachine(machine, "", "Provisioning")
		} else {
			kept.hidden = madeAhead
		}
	}
	w.want(w.nic(n), kept)
	return fmt.Sprintf("%s is made: %s (variant %d)", path.Base(n.ID), kept.why, a%6)
}
