package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// route is a row of a table. The journal keeps those to an instance or an interface.
type route struct {
	Destination netip.Prefix `json:"destination"`
	Instance    string       `json:"instance,omitempty"`
	Interface   string       `json:"interface,omitempty"`

	// prefixList is in place of Destination, and gateway, which may be a peering too, in place of Instance and Interface.
	prefixList, gateway string
	// foreign says that the instance is another account's, which cannot be seen from here.
	blackhole, foreign bool
}

func (r route) hop() string { return cmp.Or(r.Interface, r.Instance, r.gateway) }

func (r route) item() string { return cmp.Or(r.prefixList, r.Destination.String()) }

func (p *place) newRoute(r types.Route) route {
	destination, _ := netip.ParsePrefix(sdk.ToString(cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock))) // a prefix list has none
	gateway := cmp.Or(r.NatGatewayId, r.TransitGatewayId, r.VpcPeeringConnectionId, r.GatewayId, r.EgressOnlyInternetGatewayId,
		r.CarrierGatewayId, r.LocalGatewayId, r.CoreNetworkArn)
	return route{
		Destination: destination, Instance: sdk.ToString(r.InstanceId), Interface: sdk.ToString(r.NetworkInterfaceId),
		prefixList: sdk.ToString(r.DestinationPrefixListId), gateway: sdk.ToString(gateway),
		blackhole: r.State == types.RouteStateBlackhole, foreign: cmp.Or(sdk.ToString(r.InstanceOwnerId), p.account) != p.account,
	}
}

type routeTable struct {
	id, vpc, owner string
	tags           map[string]string
	routes         []route
	// blackholes are those of them that a pass is about.
	blackholes []route
}

// routeTables returns those in scope.
func (p *place) routeTables(ctx context.Context, by types.Filter) ([]routeTable, error) {
	tables, err := p.describeRouteTables(ctx, by)
	return lists.Pick(tables, func(t types.RouteTable) (routeTable, bool) {
		table := routeTable{
			id: sdk.ToString(t.RouteTableId), vpc: sdk.ToString(t.VpcId), owner: sdk.ToString(t.OwnerId), tags: tagsOf(t.Tags),
		}
		table.routes = lists.Map(t.Routes, p.newRoute)
		return table, p.Scope.HasVPC(table.vpc)
	}), err
}

func (p *place) describeRouteTables(ctx context.Context, by types.Filter) ([]types.RouteTable, error) {
	pages := ec2.NewDescribeRouteTablesPaginator(p.ec2(), &ec2.DescribeRouteTablesInput{Filters: []types.Filter{by}})
	return everyPage(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) []types.RouteTable { return page.RouteTables })
}

func (t routeTable) protection() []engine.Tags {
	return []engine.Tags{{Of: "the route table", Values: t.tags}}
}

func byFamily(destination string) (v4, v6 *string) {
	if strings.Contains(destination, ":") {
		return nil, &destination
	}
	return &destination, nil
}

// routeNow reads the change's table, and in it the route with the same destination and the same hop.
func (p *place) routeNow(ctx context.Context, c journal.Change) (routeTable, *route, error) {
	was, err := journal.PriorOf[route](c)
	if err != nil {
		return routeTable{}, nil, err
	}
	tables, err := p.routeTables(ctx, filter("route-table-id", shortName(c.Resource)))
	if err != nil || len(tables) == 0 {
		return routeTable{}, nil, err
	}
	for _, r := range tables[0].routes {
		if r.Destination == was.Destination && r.hop() == was.hop() {
			return tables[0], &r, nil
		}
	}
	return tables[0], nil, nil
}

func (p *place) createRoute(ctx context.Context, c journal.Change) error {
	was, err := journal.PriorOf[route](c)
	if err != nil {
		return engine.NotAttempted(err)
	}
	input := &ec2.CreateRouteInput{RouteTableId: sdk.String(shortName(c.Resource)), NetworkInterfaceId: &was.Interface}
	if was.Interface == "" {
		input.NetworkInterfaceId, input.InstanceId = nil, &was.Instance
	}
	input.DestinationCidrBlock, input.DestinationIpv6CidrBlock = byFamily(c.Item)
	_, err = p.ec2().CreateRoute(ctx, input)
	if isCode(err, "InvalidNetworkInterfaceID.NotFound", "InvalidInstanceID.NotFound") {
		return &engine.Refusal{
			Err:    fmt.Errorf("EC2 accepts no route to %s, which no longer exists", was.hop()),
			Advice: "Create the route to the node that now serves " + c.Item + ".",
		}
	}
	return refusal(err)
}

func (r route) deleteCommand(region, table string) string {
	flag := "--destination-cidr-block"
	if r.prefixList != "" {
		flag = "--destination-prefix-list-id"
	} else if r.Destination.Addr().Is6() {
		flag = "--destination-ipv6-cidr-block"
	}
	return text.Command("aws", "ec2", "delete-route", "--region", region, "--route-table-id", table, flag, r.item())
}
