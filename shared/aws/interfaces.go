package aws

import (
	"context"
	"net/netip"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// holding is an interface's hold on an address or a prefix. Its Holder is the attached instance, or else the interface.
type holding struct {
	engine.Holder
	prefix       netip.Prefix
	eni, account string
}

// holder names the account of one that is not this place's.
func (p *place) holder(h holding) engine.Holder {
	if h.account != p.account {
		h.Account = h.account
	}
	return h.Holder
}

// holdings answers who holds an address.
type holdings []holding

// index keys the holdings by network and prefix.
type index map[string]map[netip.Prefix]holding

func (list holdings) index() index {
	x := index{}
	for _, h := range list {
		if x[h.Network] == nil {
			x[h.Network] = map[netip.Prefix]holding{}
		}
		x[h.Network][h.prefix] = h
	}
	return x
}

func (x index) find(a ledger.Address) (holding, bool) {
	for bits := a.IP.BitLen(); bits > 0 && len(x[a.Network]) > 0; bits-- {
		if h, held := x[a.Network][netip.PrefixFrom(a.IP, bits).Masked()]; held {
			return h, true
		}
	}
	return holding{}, false
}

// interfaceQuery selects interfaces. EC2 has an index for only a few filters, and without one of them it walks the whole region,
// a page for each call. So a query is made by inVPCs or by indexed, and in no other way.
type interfaceQuery [][]types.Filter

// indexed is for subnet-id, vpc-id and attachment.instance-id.
func indexed(name string, values ...string) (calls interfaceQuery) {
	for chunk := range slices.Chunk(lists.SortedSet(values), maxFilterValues) {
		calls = append(calls, []types.Filter{filter(name, chunk...)})
	}
	return calls
}

// inVPCs pairs any other filter with vpc-id. With no VPC or no value it makes no call.
func inVPCs(vpcs []string, name string, values ...string) (calls interfaceQuery) {
	for networks := range slices.Chunk(lists.SortedSet(vpcs), maxFilterValues/2) {
		for chunk := range slices.Chunk(lists.SortedSet(values), maxFilterValues-len(networks)) {
			calls = append(calls, []types.Filter{filter(name, chunk...), filter("vpc-id", networks...)})
		}
	}
	return calls
}

// interfacesBy keeps only what keep makes of each interface that matches, since there can be very many.
// It includes those that AWS manages, which an account setting can hide.
func interfacesBy[Item any](
	ctx context.Context, p *place, calls interfaceQuery, keep func(types.NetworkInterface) []Item,
) (all []Item, err error) {
	for _, filters := range calls {
		input := &ec2.DescribeNetworkInterfacesInput{
			Filters: filters, IncludeManagedResources: sdk.Bool(true), MaxResults: sdk.Int32(pageSize),
		}
		err := eachPage(ctx, ec2.NewDescribeNetworkInterfacesPaginator(p.ec2(), input), func(page *ec2.DescribeNetworkInterfacesOutput) {
			all = append(all, lists.FlatMap(page.NetworkInterfaces, keep)...)
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// interfaceByID returns none if it is gone. It needs no VPC, but serves only one ID: a second that is gone would fail the call.
func (p *place) interfaceByID(ctx context.Context, id string) ([]types.NetworkInterface, error) {
	input := &ec2.DescribeNetworkInterfacesInput{NetworkInterfaceIds: []string{id}, IncludeManagedResources: sdk.Bool(true)}
	out, err := p.ec2().DescribeNetworkInterfaces(ctx, input)
	if isCode(err, "InvalidNetworkInterfaceID.NotFound") {
		return nil, nil
	} else if err != nil {
		return nil, Explain(err)
	}
	return out.NetworkInterfaces, nil
}

func (p *place) interfaceIDs(ctx context.Context, calls interfaceQuery) (map[string]bool, error) {
	ids, err := interfacesBy(ctx, p, calls, func(n types.NetworkInterface) []string { return []string{sdk.ToString(n.NetworkInterfaceId)} })
	return lists.Set(ids, func(id string) string { return id }), err
}

func holdingsOf(n types.NetworkInterface) holdings {
	held := prefixes([]*string{n.PrivateIpAddress, n.Ipv6Address},
		lists.Map(n.PrivateIpAddresses, func(a types.NetworkInterfacePrivateIpAddress) *string { return a.PrivateIpAddress }),
		lists.Map(n.Ipv6Addresses, func(a types.NetworkInterfaceIpv6Address) *string { return a.Ipv6Address }),
		lists.Map(n.Ipv4Prefixes, func(p types.Ipv4PrefixSpecification) *string { return p.Ipv4Prefix }),
		lists.Map(n.Ipv6Prefixes, func(p types.Ipv6PrefixSpecification) *string { return p.Ipv6Prefix }))
	id := sdk.ToString(n.NetworkInterfaceId)
	return lists.Map(held, func(p netip.Prefix) holding {
		h := holding{Holder: engine.Holder{ID: id, Network: sdk.ToString(n.VpcId)}, prefix: p, eni: id}
		h.account, h.Loose = sdk.ToString(n.OwnerId), n.Status == types.NetworkInterfaceStatusAvailable
		if a := n.Attachment; a != nil && a.InstanceId != nil {
			h.ID = *a.InstanceId
			// Only a primary address is as old as its attachment.
			if p.Addr().String() == sdk.ToString(n.PrivateIpAddress) {
				h.Since = sdk.ToTime(a.AttachTime).UTC()
			}
		}
		return h
	})
}

// holdersNear reads who holds these addresses of a VPC.
// EC2 has no filter for delegated prefixes, so it goes through the addresses' subnets.
func (p *place) holdersNear(ctx context.Context, network vpc, addresses ...ledger.Address) (index, error) {
	addresses = lists.Where(addresses, func(a ledger.Address) bool { return network.contains(a.IP) })
	wanted := lists.Set(addresses, func(a ledger.Address) netip.Prefix { return ledger.Single(a.IP) })
	subnets := lists.Map(addresses, func(a ledger.Address) string { return network.subnetOf(a.IP) })
	found, err := interfacesBy(ctx, p, indexed("subnet-id", subnets...), func(n types.NetworkInterface) []holding {
		return lists.Where(holdingsOf(n), func(h holding) bool { return !h.prefix.IsSingleIP() || wanted[h.prefix] })
	})
	return holdings(found).index(), err
}

// holdersOf reads who holds these very addresses. It does not see prefixes.
func (p *place) holdersOf(ctx context.Context, addresses []ledger.Address) (holdings, error) {
	wanted := lists.Set(addresses, func(a ledger.Address) netip.Prefix { return ledger.Single(a.IP) })
	ofFamily := func(name string, is func(netip.Addr) bool) interfaceQuery {
		same := lists.Where(addresses, func(a ledger.Address) bool { return is(a.IP) })
		ips := lists.Map(same, func(a ledger.Address) string { return a.IP.String() })
		return inVPCs(lists.Map(same, func(a ledger.Address) string { return a.Network }), name, ips...)
	}
	calls := append(ofFamily("addresses.private-ip-address", netip.Addr.Is4), ofFamily("ipv6-addresses.ipv6-address", netip.Addr.Is6)...)
	return interfacesBy(ctx, p, calls, func(n types.NetworkInterface) []holding {
		return lists.Where(holdingsOf(n), func(h holding) bool { return wanted[h.prefix] })
	})
}

// named fills in, for the holders that are instances, what tells a replacement from a stranger.
func (p *place) named(ctx context.Context, holders []engine.Holder) ([]engine.Holder, error) {
	found, err := p.instancesByID(ctx, lists.Pick(holders, func(h engine.Holder) (string, bool) { return h.ID, isInstanceID(h.ID) }))
	for i, h := range holders {
		if in := found[h.ID]; in != nil {
			holders[i].Name, holders[i].Primary, holders[i].InFleet = in.tags["Name"], in.primary, in.inFleet()
		}
	}
	return holders, err
}
