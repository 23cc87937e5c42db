package azure

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
)

func routeID(c journal.Change) string { return c.Resource + "/routes/" + c.Item }

func deleteRoute(id string) []string {
	return []string{"az", "network", "route-table", "route", "delete", "--ids", id}
}

// deletingRoutes deletes the route itself. A PUT of the table could undo what the cluster wrote meanwhile.
func deletingRoutes(p *place) engine.Remedy {
	return engine.Remedy{
		// A table's routes share its ETag, so each is rechecked after the write before it.
		RecheckEachChange: true, ResourcesPerRecheck: 1, MaxChangesPerWrite: 1,
		LastLook: p.whoHolds,
		Remove: func(ctx context.Context, proven []engine.Proven) error {
			c := engine.Changes(proven)[0]
			return withManualCommand(p.send(ctx, http.MethodDelete, routeID(c), ifUnchanged(c.Snapshot), nil), deleteRoute(routeID(c))...)
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			t, err := p.readRouteTable(ctx, changes[0].Resource)
			return journal.Present(changes, func(c journal.Change) bool {
				return slices.ContainsFunc(t.routes, func(r route) bool {
					return strings.EqualFold(r.name, c.Item) && r.hop == c.Address.IP
				})
			}), err
		},
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			t, err := p.readRouteTable(ctx, changes[0].Resource)
			return engine.Look{Tags: tagsOf("the route table", t.tags)}, err
		},
		Restore:    engine.ForOne(p.restoreRoute),
		TargetName: func(c journal.Change) string { return c.Address.IP.String() },
	}
}

func (p *place) restoreRoute(ctx context.Context, c journal.Change) error {
	t, err := p.readRouteTable(ctx, c.Resource)
	if err != nil {
		return engine.NotAttempted(err)
	}
	was, err := journal.PriorOf[armnetwork.Route](c)
	if err != nil {
		return engine.NotAttempted(err)
	}
	props := value(was.Properties)
	if slices.ContainsFunc(t.routes, func(r route) bool {
		return strings.EqualFold(r.name, c.Item) || r.destination.String() == value(props.AddressPrefix)
	}) {
		return &engine.Refusal{
			Err: errors.New("the table now has another route of that name or destination"), Advice: "The janitor overwrites no route.",
		}
	}
	props.ProvisioningState = nil
	body, err := json.Marshal(armnetwork.Route{Properties: &props})
	if err != nil {
		return engine.NotAttempted(err)
	}
	return p.send(ctx, http.MethodPut, routeID(c), ifAbsent(), body)
}
