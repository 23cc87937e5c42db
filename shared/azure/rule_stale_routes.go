package azure

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

type routeCandidate = engine.Candidate[judge.Route]

func staleRoutes() rule[judge.Route] {
	return rule[judge.Route]{
		Name: "stale-routes", PinsNothing: true, OnIfEnforced: []event.Kind{event.Gone, event.Changed},
		List: listRoutes, Judge: judge.Route.Verdict, Remedy: deletingRoutes,
	}
}

func listRoutes(ctx context.Context, v *view, add func(routeCandidate)) error {
	tables, err := tablesFor(ctx, v)
	if err != nil {
		return err
	}
	v.pass.Count("routeTables", len(tables))
	pods, read := v.pass.Config.PodCIDRs, map[string]bool{}
	for _, t := range tables {
		var entries []ledger.Entry
		for _, r := range t.routes {
			c := routeCandidate{Thing: thing(t.id, r.name), Facts: judge.Route{Destination: r.destination, PodCIDRs: pods}, Tags: tagsOf("the route table", t.tags)}
			inFocus := v.pass.Sweep || v.pass.Asked(c.Resource, c.Item)
			for _, network := range t.networks {
				hop := ledger.Address{Network: network, IP: r.hop}
				entries = append(entries, ledger.Entry{Item: r.name, Address: hop})
				inFocus = inFocus || !v.pass.Recheck && len(v.ledger.Holders(hop)) > 0
			}
			if !inFocus {
				continue
			}
			if c.Unread = addRouteFacts(ctx, v, &c, t, r); c.Unread != nil {
				c.Subjects = v.signalledIDs()
			}
			add(c)
		}
		if v.pass.Sweep {
			read[t.id.Key()] = true
			v.ledger.ObserveListings(ledger.Contents{Container: container(ledger.RouteTables, t.id), Entries: entries})
			listUnroutedNodes(v, t, add)
		}
	}
	v.markSwept(ledger.RouteTables, armid.RouteTable, read)
	return nil
}

func tablesFor(ctx context.Context, v *view) ([]routeTable, error) {
	if v.pass.Sweep || len(v.pass.Config.PodCIDRs) > 0 && len(v.signalled) > 0 {
		return v.listRouteTables(ctx)
	}
	var tables []routeTable
	for _, r := range v.pass.RuleRefs() {
		if !slices.ContainsFunc(tables, func(t routeTable) bool { return strings.EqualFold(t.id.String(), r.Resource) }) {
			t, err := v.readRouteTable(ctx, r.Resource)
			if err != nil {
				return nil, err
			}
			tables = append(tables, t)
		}
	}
	return tables, nil
}

// addRouteFacts wants the next hop free in every network of the table that has it in a subnet. One in none is in a peered network.
func addRouteFacts(ctx context.Context, v *view, c *routeCandidate, t routeTable, r route) error {
	var where ledger.Address
	for _, network := range t.networks {
		hop := ledger.Address{Network: network, IP: r.hop}
		if _, held := v.seenHolding(hop); held {
			return nil
		}
		answer, err := v.askNetwork(ctx, hop)
		if err == nil && answer.inNoSubnet {
			continue
		}
		if answer.doubt != "" {
			c.Facts.NotJudged = "routes whose next hop is in a subnet of which Azure cannot say what is free, such as a firewall's"
		}
		if err != nil || !answer.free {
			return err
		}
		where, c.Evidence = hop, append(c.Evidence, available(hop))
	}
	if !where.IP.IsValid() {
		c.Facts.NotJudged = "routes whose next hop is in no network that uses their table, such as a peered one"
		return nil
	}
	c.Facts.Dead = "it leads to " + r.hop.String() + ", which nothing holds"
	c.Facts.Delete = text.Command(deleteRoute(t.id.String() + "/routes/" + r.name)...)
	c.Evidence = append(c.Evidence, "the table holds "+text.Count(t.size, "route"))
	// Only the whole ledger says whether the hop has had a holder since the grace began, or since an earlier removal.
	if !v.pass.Recheck {
		if err := v.ledger.LoadAll(ctx); err != nil {
			return err
		}
	}
	prior, err := json.Marshal(r.model)
	node, _, _ := strings.Cut(r.name, "____")
	c.Owner = r.hop.String()
	c.Proof = engine.Proof{
		Later: t.busy, OwnerSlot: judge.Slot{Name: node, Primary: r.hop}, Named: r.hop.String(), HeldAt: v.ledger.LastHeld(where),
		ByHand: c.Facts.Delete, Change: journal.Change{Address: where, Prior: prior, Snapshot: prior},
	}
	// The controller names a route after its node.
	last := v.ledger.LastHolder(where)
	c.Proof.Borrowed = last == nil || !last.AsSuccessor().Replaces(c.Proof.OwnerSlot)
	c.Subjects = v.ledger.HolderIDs(where)
	return err
}

// listUnroutedNodes names the scale-set nodes without a route, in a subnet where other nodes have one.
func listUnroutedNodes(v *view, t routeTable, add func(routeCandidate)) {
	hops := map[netip.Addr]bool{}
	for _, r := range t.routes {
		// A default route to a firewall does not make a cluster kubenet.
		hops[r.hop] = hops[r.hop] || r.destination.Bits() > 0
	}
	inSet := map[string]bool{}
	for _, set := range v.wholeInventory.sets {
		for _, id := range v.members(set.id) {
			inSet[id] = true
		}
	}
	routed, kubenet := map[string]bool{}, map[string]bool{}
	var nodes []nic
	for _, n := range v.wholeInventory.nics {
		if n.machine == "" || len(n.addresses) == 0 || !slices.Contains(t.subnets, n.addresses[0].subnet) {
			continue
		}
		if slices.ContainsFunc(n.addresses, func(a nicAddress) bool { return hops[a.IP] }) {
			routed[n.machine], kubenet[n.addresses[0].subnet] = true, true
		}
		if n.id.Top().Type() == armid.ScaleSet || inSet[n.machine] {
			nodes = append(nodes, n)
		}
	}
	for _, n := range nodes {
		if a := n.addresses[0]; kubenet[a.subnet] && !routed[n.machine] {
			c := routeCandidate{Thing: thing(t.id, "node "+n.node), Facts: judge.Route{MissingFor: n.node}}
			c.Owner = n.machine
			c.Evidence = []string{"the node has " + a.IP.String(), "the table routes to other nodes of the subnet " + armid.ShortName(a.subnet), "it holds " + text.Count(t.size, "route")}
			add(c)
		}
	}
}
