package azure

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/armid"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

func findStaleRoutes(ctx context.Context, v *view, s *engine.Survey) error {
	tables, err := tablesFor(ctx, v, s)
	if err != nil {
		return err
	}
	for _, t := range tables {
		var entries []ledger.Entry
		for _, r := range t.routes {
			signalled := false
			for _, network := range t.networks {
				hop := ledger.Address{Network: network, IP: r.hop}
				entries = append(entries, ledger.Entry{Item: r.name, Address: hop})
				signalled = signalled || !s.Recheck && len(v.book.Holders(hop)) > 0
			}
			f := about(t.id, r.name)
			if !s.Config.InPodRange(r.destination) || !s.Sweep && !signalled && !s.Asked(f.Resource, f.Item) {
				continue
			}
			switch judged, err := judgeRoute(ctx, v, f, t, r); {
			case err != nil:
				f.Subjects = v.touchedIDs()
				s.Unknown(f, err)
			case judged.Reason == "":
				s.Fine(f.Resource, f.Item)
			default:
				s.Add(judged)
			}
		}
		if s.Sweep {
			v.book.Observe(t.id.Key(), entries)
			v.containers[t.id.Key()] = true
			reportMissingRoutes(v, s, t)
		}
	}
	return nil
}

func tablesFor(ctx context.Context, v *view, s *engine.Survey) ([]routeTable, error) {
	if s.Sweep || len(s.Config.PodCIDRs) > 0 && len(v.touched) > 0 && s.WorthARead(event.Gone, event.Changed) {
		return v.listRouteTables(ctx)
	}
	var tables []routeTable
	for _, r := range s.Mine() {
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

// judgeRoute wants the next hop free in every network of the table that has it in range. One in none is in a peered network, and is left.
func judgeRoute(ctx context.Context, v *view, f engine.Finding, t routeTable, r route) (engine.Finding, error) {
	var where ledger.Address
	for _, network := range t.networks {
		hop := ledger.Address{Network: network, IP: r.hop}
		if _, held := v.seenHolding(hop); held {
			return engine.Finding{}, nil
		}
		inside, err := v.inside(ctx, hop)
		if err != nil {
			return f, err
		}
		if !inside {
			continue
		}
		if free, err := v.free(ctx, hop); err != nil || !free {
			return engine.Finding{}, err
		}
		where, f = hop, f.With(available(hop))
	}
	if !where.IP.IsValid() {
		return engine.Finding{}, nil
	}
	prior, err := json.Marshal(r.model)
	node, _, _ := strings.Cut(r.name, "____")
	proof := engine.Proof{Later: t.busy, OwnerName: node, Change: engine.Change{Action: "delete route", Address: where, Prior: prior, Snapshot: prior}}
	if m := v.book.LastHolder(where); m != nil {
		proof.Born, f.Subjects = m.Born, []string{m.ID}
	}
	engine.ProtectIf(&proof, t.tags, "the route table")
	f.Owner = r.hop.String()
	return f.With("its destination, "+r.destination.String()+", lies inside podCIDRs", "the table holds "+text.Count(t.size, "route")).
		Proven("it leads to "+r.hop.String()+", which nothing holds", proof), err
}

// reportMissingRoutes names the scale-set nodes without a route, in a subnet where other nodes have one.
func reportMissingRoutes(v *view, s *engine.Survey, t routeTable) {
	hops := map[netip.Addr]bool{}
	for _, r := range t.routes {
		// A default route to a firewall does not make a cluster kubenet.
		hops[r.hop] = hops[r.hop] || r.destination.Bits() > 0
	}
	inSet := map[string]bool{}
	for _, set := range v.everything.sets {
		for _, id := range v.members(set.id) {
			inSet[id] = true
		}
	}
	routed, kubenet := map[string]bool{}, map[string]bool{}
	var nodes []nic
	for _, n := range v.everything.nics {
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
			f := about(t.id, "node "+n.node).With("the table routes to other nodes of the subnet "+engine.ShortName(a.subnet), "it holds "+text.Count(t.size, "route"))
			f.Owner = n.machine
			s.Add(f.As(engine.Reported, "no route leads to the node "+n.node+" at "+a.IP.String()+", so its pods cannot be reached from other nodes",
				"The cluster makes these routes. Look for a failed write to the table under failed-operations, and run "+text.Command("kubectl", "describe", "node", n.node)+"."))
		}
	}
}
