package azure

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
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
	return entries.List(ctx, v.focus, newNetwork(v), entries.Source[routeTable, route, judge.Route]{
		All: v.listRouteTables, ByID: v.routeTablesByID, ListedAs: v.listedAs(armid.RouteTable), Facts: v.routeFacts, NoOwners: true,
		Entries: func(_ context.Context, t *entries.Container[routeTable]) ([]entries.Entry[route], error) {
			v.count("routeTables", 1)
			if v.pass.Sweep {
				listUnroutedNodes(v, t.Data, add)
			}
			return lists.Map(t.Data.routes, func(r route) entries.Entry[route] {
				return entries.Entry[route]{Item: r.name, IP: r.hop, Networks: t.Data.networks, Data: r}
			}), nil
		},
		Tags: func(_ context.Context, t *entries.Container[routeTable]) ([]engine.Tags, error) {
			return tagsOf("the route table", t.Data.tags), nil
		},
		Savings: entries.Savings[routeTable]{AllAfter: entries.AnyChange},
	}, add)
}

// routeFacts wants the next hop free in every network of the table that has it in a subnet. One in none is in a peered network.
func (v *view) routeFacts(_ context.Context, f *entries.Found[routeTable, route]) (judge.Route, bool) {
	t, r := f.Container.Data, f.Entry.Data
	f.Team = v.teamOf(plain(t.tags))
	facts := judge.Route{Destination: r.destination, PodCIDRs: v.pass.Config.PodCIDRs}
	switch {
	case f.Unread != nil || f.Facts.Holder.Label != "":
	case f.Facts.Doubt.Why != "":
		facts.NotJudged = "routes whose next hop is in a subnet of which Azure cannot say what is free, such as a firewall's"
	case f.Facts.Outside:
		facts.NotJudged = "routes whose next hop is in no network that uses their table, such as a peered one"
	default:
		facts.Dead = "it leads to " + r.hop.String() + ", which nothing holds"
		facts.Delete = text.Command(deleteRoute(t.id.String() + "/routes/" + r.name)...)
		f.Owner, f.Evidence = r.hop.String(), append(f.Evidence, "the table holds "+text.Count(t.size, "route"))
		// The controller names a route after its node.
		node, _, _ := strings.Cut(r.name, "____")
		proof := &f.Proof
		proof.BusyReason, proof.TargetName, proof.ByHand = t.busy, r.hop.String(), facts.Delete
		proof.OwnerSlot = judge.Slot{Name: node, Primary: r.hop}
		proof.AliveWasStranger = f.LastMachine == nil || !f.LastMachine.AsSuccessor().Replaces(proof.OwnerSlot)
		proof.Change.Prior, f.Unread = json.Marshal(r.model)
		proof.Change.Snapshot = proof.Change.Prior
	}
	return facts, true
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
			c := routeCandidate{Thing: v.tagged(t.id, "node "+n.node, plain(t.tags)), Facts: judge.Route{MissingFor: n.node}}
			c.Owner = n.machine
			c.Evidence = []string{
				"the node has " + a.IP.String(), "the table routes to other nodes of the subnet " + armid.ShortName(a.subnet),
				"it holds " + text.Count(t.size, "route"),
			}
			add(c)
		}
	}
}
