package aws

import (
	"cmp"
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
		Name: "stale-routes", PinsNothing: true, OnIfEnforced: []event.Kind{event.Gone},
		List: listBlackholes, Judge: judge.Route.Verdict, Remedy: deletingRoutes,
	}
}

func listBlackholes(ctx context.Context, v *view, add func(engine.Candidate[judge.Route])) error {
	// Without podCIDRs there is no grace for an event to start.
	if !v.pass.Sweep && len(v.pass.Config.PodCIDRs)+len(v.pass.RuleRefs()) == 0 {
		return nil
	}
	wanted := filter("route.state", string(types.RouteStateBlackhole))
	// Each table has a recheck of its own, which is not to read all the others again.
	named := lists.SortedSet(lists.Map(v.pass.RuleRefs(), func(r event.Ref) string { return literal(shortName(r.Resource)) }))
	if v.pass.Recheck && len(named) <= maxFilterValues {
		wanted = filter("route-table-id", named...)
	}
	tables, err := v.routeTables(ctx, wanted)
	if err != nil {
		return err
	}
	// A route names an interface, which may be the dead machine's whoever has its address now.
	lastOn := map[string]string{}
	for _, m := range v.deadInFocus() {
		for _, h := range m.Holdings {
			lastOn[h.Interface] = m.ID
		}
	}
	for i, t := range tables {
		tables[i].blackholes = lists.Where(t.routes, func(r route) bool {
			thing := engine.Thing{
				Resource: v.arn("ec2", "route-table/"+t.id), Item: r.item(), Owner: cmp.Or(r.Instance, lastOn[r.Interface]),
			}
			return r.blackhole && v.focus.Concerns(thing)
		})
	}
	var vpcs, interfaces, instances []string
	for _, t := range tables {
		for _, r := range t.blackholes {
			if r.Interface != "" {
				vpcs, interfaces = append(vpcs, t.vpc), append(interfaces, r.Interface)
			}
			if !r.foreign {
				instances = append(instances, r.Instance)
			}
		}
	}
	existing, err := v.interfaceIDs(ctx, inVPCs(vpcs, "network-interface-id", interfaces...))
	if err == nil {
		err = v.describe(ctx, instances...)
	}
	if err != nil {
		return err
	}
	for _, t := range tables {
		for _, r := range t.blackholes {
			var hop judge.Owner
			if r.Instance != "" && !r.foreign {
				hop, err = v.fate(ctx, r.Instance)
			}
			facts := v.describeBlackhole(t, r, existing[r.Interface], hop)
			prior, _ := json.Marshal(r) // strings always encode
			add(engine.Candidate[judge.Route]{
				Thing: engine.Thing{
					Resource: v.arn("ec2", "route-table/"+t.id), Name: t.id, Item: r.item(), Owner: r.hop(), Team: v.pass.TeamOf(t.tags),
				},
				Facts: facts, Unread: err, Tags: t.protection(), Evidence: []string{
					"the table holds " + text.Count(len(t.routes), "route"),
				},
				Proof: engine.Proof{
					ByHand: facts.Delete, TargetName: r.hop(), OwnerLastAliveAt: v.ledger.Machine(r.Instance).LastAliveAt(ledger.Address{}),
					Change: journal.Change{Address: ledger.Address{Network: t.vpc}, Prior: prior},
				},
			})
		}
	}
	return nil
}

func (v *view) describeBlackhole(t routeTable, r route, interfaceExists bool, instance judge.Owner) judge.Route {
	facts := judge.Route{Destination: r.Destination, PodCIDRs: v.pass.Config.PodCIDRs, Delete: r.deleteCommand(v.region, t.id)}
	leads := func(what string) string {
		return "it leads to " + r.hop() + ", which " + what + ", so its traffic is dropped"
	}
	switch {
	case t.owner != v.account || r.foreign:
		facts.NotJudged = "blackhole routes whose table or instance is another account's"
	case r.Instance == "" && r.Interface == "":
		facts.Dead, facts.NotToDeadMachine = leads("is deleted or detached"), true
	case r.Instance == "" && interfaceExists:
		facts.Dead, facts.NotToDeadMachine = leads("is attached to nothing"), true
	case interfaceExists || instance.Fate == judge.Exists:
		facts.NotJudged = "blackhole routes to instances that still exist, such as stopped ones"
	default:
		facts.Dead = leads("no longer exists")
	}
	return facts
}

func deletingRoutes(p *place) engine.Remedy {
	return engine.Remedy{
		ResourcesPerRecheck: 1, MaxChangesPerWrite: 1,
		// DeleteRoute goes by destination alone, so it would take a route that was just pointed at a new node.
		LastLook: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			table, now, err := p.routeNow(ctx, changes[0])
			return engine.Look{Changed: now == nil || !now.blackhole, Tags: table.protection()}, err
		},
		Remove: func(ctx context.Context, proven []engine.Proven) error {
			changes := engine.Changes(proven)
			input := &ec2.DeleteRouteInput{RouteTableId: sdk.String(shortName(changes[0].Resource))}
			input.DestinationCidrBlock, input.DestinationIpv6CidrBlock = byFamily(changes[0].Item)
			_, err := p.ec2().DeleteRoute(ctx, input)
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
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			table, _, err := p.routeNow(ctx, changes[0])
			return engine.Look{Tags: table.protection()}, err
		},
		Restore: engine.ForOne(p.createRoute),
		TargetName: func(c journal.Change) string {
			was, _ := journal.PriorOf[route](c) // a damaged record names nothing
			return was.hop()
		},
	}
}
