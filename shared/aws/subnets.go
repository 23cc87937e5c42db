package aws

import (
	"context"
	"net/netip"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/internal/lists"
)

// vpc is a network as its subnets show it. One that is gone has neither owner nor subnets.
type vpc struct {
	owner string
	// subnets maps their ranges to their IDs.
	subnets map[netip.Prefix]string
}

// subnetOf is empty for an address that is only in the VPC's range. As ELB sees it, that one is reached through a gateway or a peer.
func (n vpc) subnetOf(ip netip.Addr) string {
	for addresses, id := range n.subnets {
		if addresses.Contains(ip) {
			return id
		}
	}
	return ""
}

func (n vpc) contains(ip netip.Addr) bool { return n.subnetOf(ip) != "" }

// readVPC uses a filter, because a target group can outlive its VPC and a call by ID would then fail.
func (p *place) readVPC(ctx context.Context, id string) (vpc, error) {
	networks, err := p.describeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: []types.Filter{filter("vpc-id", id)}})
	return networks[id], err
}

// readVPCs returns, by ID, every VPC of the region that has a subnet, and so can have an interface.
func (p *place) readVPCs(ctx context.Context) (map[string]vpc, error) {
	return p.describeSubnets(ctx, &ec2.DescribeSubnetsInput{MaxResults: sdk.Int32(pageSize)})
}

func (p *place) describeSubnets(ctx context.Context, input *ec2.DescribeSubnetsInput) (map[string]vpc, error) {
	subnets, err := everyPage(ctx, ec2.NewDescribeSubnetsPaginator(p.ec2(), input),
		func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
	networks := map[string]vpc{}
	for _, subnet := range subnets {
		id := sdk.ToString(subnet.VpcId)
		if _, met := networks[id]; !met {
			// Only a VPC's owner can make subnets in it.
			networks[id] = vpc{owner: sdk.ToString(subnet.OwnerId), subnets: map[netip.Prefix]string{}}
		}
		v6 := lists.Pick(subnet.Ipv6CidrBlockAssociationSet, func(a types.SubnetIpv6CidrBlockAssociation) (*string, bool) {
			return a.Ipv6CidrBlock, a.Ipv6CidrBlockState != nil && a.Ipv6CidrBlockState.State == types.SubnetCidrBlockStateCodeAssociated
		})
		for _, addresses := range prefixes([]*string{subnet.CidrBlock}, v6) {
			networks[id].subnets[addresses] = sdk.ToString(subnet.SubnetId)
		}
	}
	return networks, err
}
