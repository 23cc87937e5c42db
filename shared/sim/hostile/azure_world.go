package hostile

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
)

// azureWorld is what the makers on Azure know.
type azureWorld struct {
	*game
	a *sim.Azure
	// pools are two of one load balancer, and a third in another resource group.
	pools []*sim.Pool
	byNIC *sim.Pool
	table *sim.AzureRouteTable
	leaks []*sim.NIC

	serial int
	// tenures are all who ever held each address, oldest first.
	tenures map[string][]*tenure
	// addressOf gives the address of an entry, or the next hop of a route.
	addressOf map[*thing]string
	// seenWith are the entries that a clean sweep saw with this holder alive.
	seenWith map[*thing]*tenure
	rumoured bool
	// borrower is the last VM to take an address that somebody keeps.
	borrower *sim.VM
}

type tenure struct {
	holder
	vm    *sim.VM
	began stamp
	// died is when the VM did, and freed when its NIC let go of the address.
	died, freed time.Time
	// reborn says that its ID has been used again, and namesake that it had been used before.
	reborn, namesake, seenAlive, mourned bool
	// hiddenAt is when a role first hid it. What is made for it after that may seem to have come after its end.
	hiddenAt time.Time
	// seenBy is when a sweep first saw it alive.
	seenBy time.Time
}

const (
	futureSetting = "kept by every write"
	otherGroup    = "other-team"
)

func groupOf(id string) string { return strings.ToLower(strings.Split(id, "/")[4]) }

func newAzureWorld(g *game) *azureWorld {
	g.OnAzure()
	w := &azureWorld{
		game: g, a: g.Azure, tenures: map[string][]*tenure{}, addressOf: map[*thing]string{}, seenWith: map[*thing]*tenure{},
	}
	b := w.a.AddBalancer("kubernetes")
	w.pools = []*sim.Pool{b.AddPool("inbound"), b.AddPool("outbound")}
	w.byNIC = b.AddPool("by-nic")
	w.table = w.a.AddRouteTable("routes")
	w.a.Group = otherGroup
	w.pools = append(w.pools, w.a.AddBalancer("theirs").AddPool("theirs"))
	w.a.Group = sim.ResourceGroup
	w.a.Subnets = append(w.a.Subnets, &sim.Subnet{Name: "containers", Range: "10.240.200.0/24", Service: "delegations"},
		&sim.Subnet{Name: "AzureFirewallSubnet", Range: "10.240.201.0/24"})
	if g.elsewhere != alsoInScope {
		g.scope = []string{groupOf(b.ID)}
	}
	for _, p := range w.pools {
		p.Future = futureSetting
	}
	refresh := w.thing(key(b.ID, ""))
	refresh.rule = "stale-pool-members"
	refresh.part = groupOf(b.ID)
	refresh.exists = func() bool { return refresh.removal == nil }
	if !g.refresh {
		w.want(refresh, want{why: "azure.refresh is off", onlyForbids: true})
	}
	refresh.within = []*thing{w.balancer(b)}
	g.setUpZones(w.a.AddZone("internal.example", w.a.Network), w.a.AddZone("theirs.example", w.a.Network))
	for n := range 2 {
		w.grow(n, 1)
	}
	w.name(g.ending, w.a.VMs[0].NIC.Address)
	return w
}

func (w *azureWorld) next() int {
	w.serial++
	return w.serial
}

func azureAddress(n int) string { return fmt.Sprint("10.240.0.", 4+n%6) }

func (w *azureWorld) balancer(b *sim.Balancer) *thing {
	return w.thing("the load balancer " + path.Base(b.ID))
}

// announce sends an operation's event. The activity log is costly to read, and only a backfill learns anything from it.
func (w *azureWorld) announce(luck int, op sim.Operation) {
	w.emit(luck, op.Event())
	if !w.backfills {
		w.a.Activity = nil
	}
}

func (w *azureWorld) born(vm *sim.VM, about string, luck int) {
	h := &tenure{holder: holder{evident: vm.NIC.Static}, vm: vm, began: w.tick(), seenAlive: w.calm}
	for _, all := range w.tenures {
		for _, old := range all {
			if old.vm.ID == vm.ID {
				// A repeat of the old event no longer leads to the old address. Only the follow-up does.
				old.reborn, h.namesake = true, true
				w.leaveToFollowUps()
			}
		}
	}
	isReplacement := slices.ContainsFunc(w.tenures[vm.NIC.Address], func(old *tenure) bool { return old.vm.ID == vm.ID })
	w.tenures[vm.NIC.Address] = append(w.tenures[vm.NIC.Address], h)
	address := w.address(vm.NIC.Address)
	for _, t := range w.things {
		// What was put back after a machine's death is its replacement's own entry.
		if isReplacement && t.pointsAt == address && t.removal != nil {
			t.shareWish()
		}
	}
	w.announce(luck, w.a.Log(about, "write", "", ""))
}

func (w *azureWorld) lastTenure(address string) *tenure {
	if all := w.tenures[address]; len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// address is the thing that stands for one, and is wanted while something holds it.
func (w *azureWorld) address(address string) *thing {
	t := w.thing(address)
	if t.inUse != nil {
		return t
	}
	question := action("checkIpAddressAvailability/read")
	shownBy := sign{alongside: question, read: func(op operation) bool { return question(op) && op.Form.Get("ipAddress") == address }}
	t.part, t.address, t.waitsUntilUsed = groupOf(w.table.ID), address, true
	t.holder = func() *holder {
		if w.a.Holder(address) == nil || w.lastTenure(address) == nil {
			return nil
		}
		return &w.lastTenure(address).holder
	}
	t.inUse = func() (want, bool) {
		if w.a.Holder(address) == nil {
			return want{}, false
		}
		return want{why: addressHeld, since: w.lastTenure(address).began, shownBy: shownBy}, true
	}
	t.misdated = func() bool {
		return w.rumoured || slices.ContainsFunc(w.tenures[address], func(h *tenure) bool { return h.reborn || h.namesake })
	}
	return t
}

// join adds an entry that nothing but its machine makes wanted.
func (w *azureWorld) join(p *sim.Pool, name, address string) *thing {
	t := w.thing(key(p.ID, address))
	t.rule = "stale-pool-members"
	t.part = groupOf(p.ID)
	t.within = []*thing{w.balancer(p.Balancer)}
	t.exists = func() bool { return slices.Contains(p.Addresses(), address) }
	if !t.exists() {
		t.made = w.tick()
		t.endWish()
		delete(w.seenWith, t)
	}
	p.Join(name, address)
	t.pointsAt, w.addressOf[t] = w.address(address), address
	t.inUse, t.provable = t.pointsAt.inUse, func() bool { return w.ownerIsKnown(t, p) }
	return t
}

// ownerIsKnown reports whether the janitor has had the chance to learn whose entry it was, or the entry's name says.
func (w *azureWorld) ownerIsKnown(t *thing, p *sim.Pool) bool {
	last := w.lastTenure(w.addressOf[t])
	if last == nil || last.evident || last.reborn || t.removal != nil && (!last.began.at.After(t.removal.at) || !t.removal.recorded) {
		return false
	}
	named := slices.ContainsFunc(p.Entries, func(e sim.PoolEntry) bool { return e.Name == last.vm.Node && e.Address == w.addressOf[t] })
	madeInItsLife := t.made.at.Before(last.died) && (last.hiddenAt.IsZero() || t.made.at.Before(last.hiddenAt))
	// An entry that a run can have seen before it saw the machine looks older than that.
	madeForIt := t.made.sequence > last.began.sequence && !t.wished &&
		(last.hiddenAt.IsZero() && w.lag == 0 || last.seenBy.Before(t.made.at) && last.seenAlive)
	return madeForIt && (w.seenWith[t] == last || last.seenAlive && madeInItsLife && !w.weekPassed) ||
		named && strings.HasPrefix(last.vm.Node, "aks-") && len(w.tenures[w.addressOf[t]]) == 1
}

func (w *azureWorld) setRoute(r sim.Route) *thing {
	t := w.thing(key(w.table.ID, r.Name))
	w.table.Set(r)
	t.rule = "stale-routes"
	t.part = groupOf(w.table.ID)
	t.within = []*thing{w.thing("the route table")}
	t.made = w.tick()
	t.release(putBackByUndo) // the controller sets it anew, for its node
	t.inUse, w.addressOf[t] = w.address(r.Hop).inUse, r.Hop
	t.exists = func() bool { return slices.Contains(w.table.Names(), r.Name) }
	t.provable = func() bool { return t.removal == nil }
	return t
}

// nic is the thing for one that no VM has.
func (w *azureWorld) nic(n *sim.NIC) *thing {
	t := w.thing(key(n.ID, path.Base(n.ID)))
	t.rule = "leaked-interfaces"
	t.part = groupOf(n.ID)
	t.exists = func() bool { return slices.Contains(w.a.NICs, n) }
	return t
}

func (w *azureWorld) home() event.Signal {
	return event.Signal{Cloud: event.Azure, Kind: event.Sweep, Account: sim.Subscription}
}

func (w *azureWorld) parts() []string { return []string{groupOf(w.table.ID), otherGroup} }

func (w *azureWorld) narrowed(scope []string) config.Config {
	c, azure := w.Config, *w.Config.Azure
	azure.ResourceGroups, azure.Refresh = scope, w.refresh
	c.Azure = &azure
	return c
}

func (w *azureWorld) thingOf(resource, item string) *thing {
	if strings.EqualFold(resource, w.byNIC.ID) {
		return w.byName[key(w.byNIC.Balancer.ID, "")]
	}
	return w.byName[key(resource, item)]
}

func (w *azureWorld) removed(t *thing, _ string) {
	if slices.ContainsFunc(w.pools, func(p *sim.Pool) bool { return p.Future != futureSetting }) {
		w.violate("the write to %s lost one of its pool's settings", t.name)
	}
	for _, all := range w.tenures {
		if last := all[len(all)-1]; w.thingOf(last.vm.NIC.ID, path.Base(last.vm.NIC.ID)) == t {
			last.freed = w.now()
		}
	}
}

func (w *azureWorld) putBack(t *thing) {
	t.made = w.tick()
	if t.pointsAt == nil {
		w.want(t, want{why: putBackByUndo})
		return
	}
	w.makeWish(t, putBackByUndo, &wish{seen: true})
}

func (w *azureWorld) witness(shownBy time.Time) bool {
	for _, hidden := range w.a.Hidden {
		if hidden {
			return false
		}
	}
	for _, all := range w.tenures {
		for _, h := range all {
			if !h.seenAlive && h.died.IsZero() && !h.began.at.After(shownBy) {
				h.seenAlive, h.seenBy = true, w.now()
			}
			h.mourned = !h.died.IsZero()
		}
	}
	for t, address := range w.addressOf {
		if h := w.lastTenure(address); h != nil && h.seenAlive && h.died.IsZero() && t.exists() && inScope(w.scope, t.part) {
			w.seenWith[t] = h
		}
	}
	return true
}

func (w *azureWorld) heldByMachineSince(t *thing, at stamp) bool {
	last := w.lastTenure(w.addressOf[t])
	return last != nil && last.died.IsZero() && last.began.sequence < at.sequence
}

func (w *azureWorld) mend() {
	clear(w.a.Hidden)
	w.pools[0].Balancer.Updating = false
}
