package hostile

import (
	"path"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

func (t *azureTruth) judge(j *janitor, c sim.Change) string {
	if !strings.Contains(c.Resource, "/"+sim.ResourceGroup+"/") {
		t.violate("%s is out of scope", c.Resource)
	}
	balancer := t.pools[0].Balancer
	switch c.Kind {
	case "leave-pool", "refresh":
		// A tag changes the ETag, so there is no window here.
		if isProtected(balancer.Tags) || c.Kind == "refresh" && !t.refresh {
			t.violate("%s was written, though that is forbidden", path.Base(c.Resource))
		}
		if c.Kind == "leave-pool" {
			t.judgeEntry(j, c)
		}
		return "stale-pool-members"
	case "delete-interface":
		n := t.a.NICs[slices.IndexFunc(t.a.NICs, func(n *sim.NIC) bool { return n.ID == c.Resource })]
		j.unprotected(c.Item, n.ID, n.Tags, "networkInterfaces/read")
		if why, leaked := t.leaks[n]; !leaked || why != "" || t.now().Sub(n.Created) < grace {
			t.violate("%s was deleted, though it is no leak that has had its grace: %s", c.Item, why)
		}
		return "leaked-interfaces"
	case "delete-route":
		r := t.table.Routes[slices.IndexFunc(t.table.Routes, func(r sim.Route) bool { return r.Name == c.Item })]
		j.unprotected(c.Item, t.table.ID, t.table.Tags, "routeTables/read")
		switch {
		case r.Name == "firewall" || !strings.HasPrefix(r.Hop, "10.240."):
			t.violate("the route %s is outside podCIDRs or leads out of the network", r.Name)
		case t.a.Holder(r.Hop) != nil:
			t.judgeTaken(j, c, r.Hop, func() bool { return !slices.Contains(t.table.Names(), r.Name) })
		case !slices.ContainsFunc(t.tenures[r.Hop], func(h *tenure) bool { return !h.died.IsZero() && t.now().Sub(h.died) >= grace }):
			t.violate("the route %s was deleted within the grace", r.Name)
		}
		return "stale-routes"
	}
	t.violate("the janitor made a write that no rule has: %s %s", c.Kind, c.Item)
	return ""
}

func (t *azureTruth) judgeEntry(j *janitor, c sim.Change) {
	p := t.pools[slices.IndexFunc(t.pools, func(p *sim.Pool) bool { return p.ID == c.Resource })]
	name := p.Entries[slices.IndexFunc(p.Entries, func(e sim.PoolEntry) bool { return e.Address == c.Item })].Name
	delete(t.witnessed, key(p.ID, c.Item))
	all := t.tenures[c.Item]
	if len(all) > 0 && !slices.ContainsFunc(all, func(h *tenure) bool { return h.reborn }) && len(all) < 2 {
		j.once(c.Item, all[len(all)-1].began)
	}
	// An event of a name's earlier life, or a forged one, may date a death too early.
	settled := func(h *tenure) bool {
		return !h.died.IsZero() && (t.rumoured || h.reborn || t.now().Sub(h.died) > settle-time.Second)
	}
	named := false
	for _, others := range t.tenures {
		named = named || slices.ContainsFunc(others, func(h *tenure) bool { return h.vm.Node == name && settled(h) })
	}
	switch {
	case p.Future != setting:
		t.violate("a write to %s lost one of its settings", path.Base(p.ID))
	case t.a.Holder(c.Item) != nil:
		t.judgeTaken(j, c, c.Item, func() bool { return !slices.Contains(p.Addresses(), c.Item) })
	case !t.removeUnattributed && !named && !slices.ContainsFunc(all, settled):
		t.violate("%s left %s, and no holder of it has been dead for the settle time", c.Item, path.Base(p.ID))
	}
}

// judgeTaken allows an address that was taken after the network called it free, if nothing but other such questions came before the write.
func (t *azureTruth) judgeTaken(j *janitor, c sim.Change, address string, lacking func() bool) {
	all := t.tenures[address]
	holder := all[len(all)-1]
	for _, op := range slices.Backward(j.trail) {
		if !strings.Contains(op.Action, "checkIpAddressAvailability") {
			break
		}
		if op.Form.Get("ipAddress") == address && holder.began.sequence > op.sequence {
			j.taken(c, func() bool { return holder.died.IsZero() && lacking() })
			return
		}
	}
	t.violate("%s was removed while %s held %s", c.Item, holder.vm.Node, address)
}

func (t *azureTruth) witness() {
	for _, hidden := range t.a.Hidden {
		if hidden {
			return
		}
	}
	for _, p := range t.pools[:2] {
		for _, address := range p.Addresses() {
			if all := t.tenures[address]; t.a.Holder(address) != nil && t.now().Sub(all[len(all)-1].began.at) > 2*assumedLag {
				t.witnessed[key(p.ID, address)] = all[len(all)-1]
			}
		}
	}
}

func (t *azureTruth) leftovers() (left []leftover) {
	for _, p := range t.pools[:2] {
		for _, e := range p.Entries {
			all := t.tenures[e.Address]
			provable := t.removeUnattributed && len(all) == 0
			if len(all) > 0 && t.a.Holder(e.Address) == nil {
				last := all[len(all)-1]
				provable = t.a.VM(last.vm.ID) == nil && !last.reborn && (t.witnessed[key(p.ID, e.Address)] == last || e.Name == last.vm.Node && strings.HasPrefix(e.Name, "aks-") && len(all) == 1)
			}
			if provable && t.removed[key(p.ID, e.Address)] == nil && !isProtected(p.Balancer.Tags) {
				left = append(left, leftover{"stale-pool-members", key(p.ID, e.Address)})
			}
		}
	}
	for _, n := range t.a.NICs {
		if why, leaked := t.leaks[n]; leaked && why == "" && !isProtected(n.Tags) {
			left = append(left, leftover{"leaked-interfaces", path.Base(n.ID)})
		}
	}
	for _, r := range t.table.Routes {
		if r.Name != "firewall" && strings.HasPrefix(r.Hop, "10.240.") && t.a.Holder(r.Hop) == nil && t.removed[key(t.table.ID, r.Name)] == nil && !isProtected(t.table.Tags) {
			left = append(left, leftover{"stale-routes", "the route " + r.Name})
		}
	}
	return left
}

func (t *azureTruth) present(f engine.Finding) bool {
	switch {
	case f.Rule == "stale-routes":
		return slices.ContainsFunc(t.table.Routes, func(r sim.Route) bool { return r.Name == f.Item && r.Hop == f.Owner })
	case strings.EqualFold(f.Resource, t.byNIC.ID):
		return t.result.Writes["refresh"] == 0
	}
	return true // nobody else removes entries or NICs
}

func (t *azureTruth) calm() {
	clear(t.a.Hidden)
	t.pools[0].Balancer.Updating = false
}
