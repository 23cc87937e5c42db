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

// route is a route to an instance or an interface.
type route struct {
	Destination netip.Prefix `json:"destination"`
	Instance    string       `json:"instance,omitempty"`
	Interface   string       `json:"interface,omitempty"`

	blackhole bool
}

func (r route) hop() string { return cmp.Or(r.Interface, r.Instance) }

type routeTable struct {
	id, vpc string
	tags    map[string]string
	size    int
	routes  []route
}

// routeTables leaves out what belongs to other accounts, whose instances and interfaces cannot be seen from here.
func (p *place) routeTables(ctx context.Context, by types.Filter) ([]routeTable, error) {
	tables, err := p.describeRouteTables(ctx, by)
	return lists.Pick(tables, func(t types.RouteTable) (routeTable, bool) {
		table := routeTable{id: sdk.ToString(t.RouteTableId), vpc: sdk.ToString(t.VpcId), tags: tagsOf(t.Tags), size: len(t.Routes)}
		table.routes = lists.Pick(t.Routes, func(r types.Route) (route, bool) {
			destination, err := netip.ParsePrefix(sdk.ToString(cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock)))
			found := route{destination, sdk.ToString(r.InstanceId), sdk.ToString(r.NetworkInterfaceId), r.State == types.RouteStateBlackhole}
			return found, err == nil && found.hop() != "" && cmp.Or(sdk.ToString(r.InstanceOwnerId), p.account) == p.account
		})
		return table, sdk.ToString(t.OwnerId) == p.account && p.Scope.HasVPC(table.vpc)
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
		return &engine.Refusal{Err: fmt.Errorf("EC2 accepts no route to %s, which no longer exists", was.hop()), Advice: "Create the route to the node that now serves " + c.Item + "."}
	}
	return refusal(err)
}

func deleteRouteCommand(region, table string, destination netip.Prefix) string {
	flag := "--destination-cidr-block"
	if destination.Addr().Is6() {
		flag = "--destination-ipv6-cidr-block"
	}
	return text.Command("aws", "ec2", "delete-route", "--region", region, "--route-table-id", table, flag, destination.String())
}
