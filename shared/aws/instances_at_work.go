package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// manyGroups is the most that an event reads for a twin before its termination is due.
const manyGroups = 100

// work has the signs that EC2's own record of the instance shows.
func (i *instance) work() judge.Work {
	return judge.Work{
		ElasticIP: i.elasticIP, LateVolume: i.lateVolume, SecondInterface: i.secondInterface,
		StartedAgain: i.startedAgain(), Forwards: i.forwards,
	}
}

func (t target) asWork(group string) judge.Target {
	return judge.Target{Name: text.Title(shortName(group), t.item()), State: string(t.health)}
}

// readWork reads the signs of work, the cheapest first, for as long as the instance still looks idle, and has the ledger remember them.
// whole is false if the target groups were left unread.
func (d *duplicates) readWork(ctx context.Context, i *instance, w *judge.Work, idle func() bool) (whole bool, err error) {
	m, err := d.recordOf(ctx, i)
	if err != nil {
		return true, err
	}
	defer func() { m.NoteWork(w.Lasting()) }()
	w.Earlier, w.DNSName = m.SignOfWork, d.recordNaming(i, m)
	if idle() && d.zoneUnread != nil {
		return true, fmt.Errorf("a DNS zone that may name it could not be read: %w", d.zoneUnread)
	}
	if idle() {
		w.Route, err = d.routeTo(ctx, i)
	}
	if err == nil && idle() {
		w.Classic, err = d.classicBalancerOf(ctx, i)
	}
	if err == nil && idle() && i.spotRequest != "" {
		w.PersistentSpot, err = d.ifPersistent(ctx, i.spotRequest)
	}
	if err != nil || !idle() {
		return true, err
	}
	w.Targets, whole, err = d.registrations(ctx, i)
	return whole, err
}

// recordOf also serves an instance that only a search for look-alikes has shown.
func (d *duplicates) recordOf(ctx context.Context, i *instance) (*ledger.Machine, error) {
	if err := d.ledger.Load(ctx, i.id); err != nil {
		return nil, err
	}
	if d.recordInstance(i.id, i); d.ledger.Machine(i.id) == nil {
		return nil, fmt.Errorf("EC2 does not say which VPC %s is in", i.id)
	}
	return d.ledger.Machine(i.id), nil
}

// classicBalancerOf names a Classic load balancer that lists the instance.
func (d *duplicates) classicBalancerOf(ctx context.Context, i *instance) (string, error) {
	byInstance, err := d.classicMembers.Get(struct{}{}, func() (map[string]string, error) {
		members := map[string]string{}
		pages := classic.NewDescribeLoadBalancersPaginator(d.classic(), &classic.DescribeLoadBalancersInput{PageSize: sdk.Int32(groupPage)})
		return members, eachPage(ctx, pages, func(page *classic.DescribeLoadBalancersOutput) {
			for _, b := range page.LoadBalancerDescriptions {
				for _, member := range b.Instances {
					members[sdk.ToString(member.InstanceId)] = sdk.ToString(b.LoadBalancerName)
				}
			}
		})
	})
	return byInstance[i.id], err
}

// routeTo names a route, to any destination, whose next hop is the instance.
func (d *duplicates) routeTo(ctx context.Context, i *instance) (string, error) {
	for _, h := range i.holdings {
		routes, err := d.nextHops.Get(h.Network, func() (map[string]string, error) { return d.routesByHop(ctx, h.Network) })
		if route := cmp.Or(routes[i.id], routes[h.Interface]); err != nil || route != "" {
			return route, err
		}
	}
	return "", nil
}

func (p *place) routesByHop(ctx context.Context, vpc string) (map[string]string, error) {
	tables, err := p.describeRouteTables(ctx, filter("vpc-id", vpc))
	routes := map[string]string{}
	for _, t := range tables {
		for _, r := range t.Routes {
			destination := sdk.ToString(cmp.Or(r.DestinationCidrBlock, r.DestinationIpv6CidrBlock, r.DestinationPrefixListId))
			words := "the route to " + destination + " in " + sdk.ToString(t.RouteTableId)
			routes[sdk.ToString(r.InstanceId)] = words
			routes[sdk.ToString(r.NetworkInterfaceId)] = words
		}
	}
	delete(routes, "")
	return routes, err
}

// ifPersistent returns the request unless it is one-time.
func (p *place) ifPersistent(ctx context.Context, request string) (string, error) {
	out, err := p.ec2().DescribeSpotInstanceRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{SpotInstanceRequestIds: []string{request}})
	switch {
	case err != nil:
		return "", Explain(err)
	case len(out.SpotInstanceRequests) != 1:
		return "", fmt.Errorf("ec2:DescribeSpotInstanceRequests did not list %s", request)
	case out.SpotInstanceRequests[0].Type == types.SpotInstanceTypeOneTime:
		return "", nil
	}
	return request, nil
}

// registrations finds the instance in every group of the region, in scope or not.
func (d *duplicates) registrations(ctx context.Context, i *instance) (found []judge.Target, whole bool, err error) {
	groups, whole, err := d.everyGroup(ctx)
	if err != nil || !whole {
		return nil, false, err
	}
	for _, g := range groups {
		rows, _ := d.targetsWithDraining(ctx, g.arn)
		for _, t := range rows {
			is, err := d.pointsAt(ctx, g, t, i)
			if err != nil {
				return nil, false, err
			}
			if is {
				found = append(found, t.asWork(g.arn))
			}
		}
	}
	return found, true, nil
}

// pointsAt reports whether a target reaches the instance.
// A group of a peered VPC does so by address too, unless that VPC has the address itself.
func (d *duplicates) pointsAt(ctx context.Context, g group, t target, i *instance) (bool, error) {
	at := slices.IndexFunc(i.holdings, func(h ledger.Holding) bool { return h.Prefix.Contains(t.ip) })
	if at < 0 {
		return t.ID == i.id, nil
	}
	if i.holdings[at].Network == g.vpc || t.outside() {
		return true, nil
	}
	theirs, err := d.vpc(ctx, g.vpc)
	return !theirs.contains(t.ip), err
}

// everyGroup reads all target groups of the region. whole is false, and none is read, if this run cannot afford it.
func (d *duplicates) everyGroup(ctx context.Context) (groups []group, whole bool, err error) {
	if groups, err = d.groups(ctx); err != nil {
		return nil, false, err
	}
	unread := lists.Where(groups, func(g group) bool { return !d.targets.Has(g.arn) })
	if !d.canAfford(len(unread)) {
		return nil, false, nil
	}
	for _, g := range groups {
		if _, err := d.targetsWithDraining(ctx, g.arn); err != nil {
			return nil, false, err
		}
	}
	return groups, true, nil
}

func (d *duplicates) canAfford(groups int) bool {
	const fewEnough = 25
	if most := d.pass.MaxGroups; most > 0 && groups > most || !d.pass.Recheck && !d.pass.Sweep && groups > manyGroups {
		return false
	}
	return groups <= fewEnough || d.pass.HasTimeFor(time.Duration(float64(groups)/d.CallsPerSecond*float64(time.Second)))
}
