package aws

import (
	"context"
	"encoding/json"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

func staleRoutes() rule[judge.Route] {
	return rule[judge.Route]{
		Name: "stale-routes", OnIfEnforced: []event.Kind{event.Gone},
		List: listBlackholes, Judge: judge.Route.Verdict, Remedy: deletingRoutes,
	}
}

func listBlackholes(ctx context.Context, v *view, add func(engine.Candidate[judge.Route])) error {
	pods := v.pass.Config.PodCIDRs
	if len(pods) == 0 {
		v.pass.MarkUnconfigured()
		return nil
	}
	tables, err := v.routeTables(ctx, filter("route.state", string(types.RouteStateBlackhole)))
	if err != nil {
		return err
	}
	var routes []route
	for i, t := range tables {
		tables[i].routes = lists.Where(t.routes, func(r route) bool { return r.blackhole && judge.ConcernsPods(r.Destination, pods) })
		routes = append(routes, tables[i].routes...)
	}
	interfaces := lists.Pick(routes, func(r route) (string, bool) { return r.Interface, r.Interface != "" })
	existing, err := v.interfaceIDs(ctx, "network-interface-id", interfaces...)
	if err == nil {
		err = v.describe(ctx, lists.Map(routes, func(r route) string { return r.Instance })...)
	}
	if err != nil {
		return err
	}
	for _, t := range tables {
		for _, r := range t.routes {
			facts := judge.Route{Destination: r.Destination, PodCIDRs: pods}
			// A stopped instance's route is a blackhole too.
			if !existing[r.Interface] && (r.Instance == "" || v.owner(r.Instance).Fate != judge.Exists) {
				facts.Dead = "it leads to " + r.hop() + ", which no longer exists, so its traffic is dropped"
			}
			prior, _ := json.Marshal(r) // strings always encode
			add(engine.Candidate[judge.Route]{
				Thing: engine.Thing{Resource: v.arn("ec2", "route-table/"+t.id), Name: t.id, Item: r.Destination.String(), Owner: r.hop()},
				Facts: facts, Tags: t.protection(), Evidence: []string{"the table holds " + text.Count(t.size, "route")},
				Proof: engine.Proof{
					ByHand: deleteRouteCommand(v.region, t.id, r.Destination), Named: r.hop(), HeldAt: v.ledger.Machine(r.Instance).HeldAt(ledger.Address{}),
					Change: journal.Change{Address: ledger.Address{Network: t.vpc}, Prior: prior},
				},
			})
		}
	}
	return nil
}

func deletingRoutes(p *place) engine.Remedy {
	return engine.Remedy{
		Most: 1,
		// DeleteRoute goes by destination alone, so it would take a route that was just pointed at a new node.
		LastLook: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			table, now, err := p.routeNow(ctx, changes[0])
			return engine.Look{Changed: now == nil || !now.blackhole, Tags: table.protection()}, err
		},
		Remove: func(ctx context.Context, changes []journal.Change) error {
			input := &ec2.DeleteRouteInput{RouteTableId: sdk.String(shortName(changes[0].Resource))}
			input.DestinationCidrBlock, input.DestinationIpv6CidrBlock = byFamily(changes[0].Item)
			_, err := p.ec2().DeleteRoute(ctx, input, onceEC2)
			return refusal(err)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			present := map[string]bool{}
			for _, c := range changes {
				_, now, err := p.routeNow(ctx, c)
				if err != nil {
					return nil, err
				}
				present[c.ID] = now != nil
			}
			return present, nil
		},
		BeforeRestore: func(ctx context.Context, c journal.Change) (engine.Look, error) {
			table, _, err := p.routeNow(ctx, c)
			return engine.Look{Tags: table.protection()}, err
		},
		Restore: p.createRoute,
		Named: func(c journal.Change) string {
			was, _ := journal.PriorOf[route](c) // a damaged record names nothing
			return was.hop()
		},
	}
}
