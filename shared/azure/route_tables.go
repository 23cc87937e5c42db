package azure

import (
	"context"
	"net/netip"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
)

type routeTable struct {
	id   armid.ID
	tags map[string]*string
	busy string
	size int
	// subnets use the table, and networks are theirs; both are keys.
	subnets, networks []string
	routes            []route
}

// route is a VirtualAppliance route.
type route struct {
	name        string
	destination netip.Prefix
	hop         netip.Addr
	model       *routeModel
}

// routeTableModel stands in for the SDK's, which is slow to decode. A table is read again for each route that goes.
type routeTableModel struct {
	ID         string
	Tags       map[string]*string
	Properties struct {
		ProvisioningState *armnetwork.ProvisioningState
		Subnets           []reference
		Routes            []routeModel
	}
}

type routeModel struct {
	Name       string `json:"name"`
	ID         string `json:"id,omitempty"`
	Etag       string `json:"etag,omitempty"`
	Properties struct {
		AddressPrefix    string `json:"addressPrefix,omitempty"`
		NextHopType      string `json:"nextHopType,omitempty"`
		NextHopIPAddress string `json:"nextHopIpAddress,omitempty"`
	} `json:"properties"`
}

func newRouteTable(id armid.ID, from *routeTableModel) routeTable {
	props := from.Properties
	t := routeTable{id: id, tags: from.Tags, busy: busy("the route table", props.ProvisioningState), size: len(props.Routes)}
	for _, s := range props.Subnets {
		if subnet, ok := armid.Parse(s.ID); ok {
			t.subnets = append(t.subnets, subnet.Key())
			t.networks = append(t.networks, subnet.Top().Key())
		}
	}
	t.networks = lists.SortedSet(t.networks)
	for i, r := range props.Routes {
		destination, _ := netip.ParsePrefix(r.Properties.AddressPrefix) // a service tag is none
		hop, notAddress := netip.ParseAddr(r.Properties.NextHopIPAddress)
		if notAddress == nil && strings.EqualFold(r.Properties.NextHopType, "VirtualAppliance") {
			t.routes = append(t.routes, route{r.Name, destination, hop, &props.Routes[i]})
		}
	}
	return t
}

func (v *view) listRouteTables(ctx context.Context) ([]entries.Container[routeTable], error) {
	v.count("routeTables", 0)
	return listInScope(ctx, v, "Microsoft.Network/routeTables", func(t *routeTableModel) (entries.Container[routeTable], bool) {
		id, inScope := v.inScope(t.ID)
		return containerOf(id, newRouteTable(id, t)), inScope
	})
}

func (v *view) routeTablesByID(ctx context.Context, ids []string) (tables []entries.Container[routeTable], err error) {
	for _, id := range ids {
		t, err := v.readRouteTable(ctx, id)
		if err != nil {
			return nil, err
		}
		tables = append(tables, containerOf(t.id, t))
	}
	return tables, nil
}

// readRouteTable gives a table without routes if it is gone.
func (p *place) readRouteTable(ctx context.Context, resource string) (routeTable, error) {
	id, ok := p.inScope(resource)
	var model routeTableModel
	if !ok || id.Type() != armid.RouteTable {
		return routeTable{}, nil
	}
	_, err := p.get(ctx, resource, &model)
	return newRouteTable(id, &model), err
}
