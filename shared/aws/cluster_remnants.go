package aws

import (
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// remnantKind is in the order of a teardown: nothing can be deleted while one of an earlier kind uses it.
type remnantKind int

const (
	kindInstance remnantKind = iota
	kindBalancer
	kindGroup
	kindInterface
	kindVolume
	kindSecurityGroup
)

func (k remnantKind) String() string {
	return []string{"instance", "load balancer", "target group", "interface", "volume", "security group"}[k]
}

// remnant is a thing that may carry a cluster's tags.
type remnant struct {
	judge.Remnant
	kind remnantKind
	// id is an ID, an ARN or a Classic load balancer's name.
	id, vpc string
	tags    map[string]string
	// created is zero if AWS does not say.
	created time.Time
	// usedBy are the instances that it is attached to, or that it sends traffic to. goesWithInstance says that their end deletes it.
	usedBy           []string
	goesWithInstance bool
	// groups are a load balancer's target groups, whatever their tags, or the target group itself.
	groups []string
}

func newRemnant(kind remnantKind, id, vpc *string, tags map[string]string) remnant {
	r := remnant{kind: kind, id: sdk.ToString(id), vpc: sdk.ToString(vpc), tags: tags}
	r.Label = ledger.Label(r.id, tags["Name"])
	return r
}

// readRemnants leaves out the volumes and interfaces that are in use.
func (r *clusterReads) readRemnants(ctx context.Context) ([]remnant, error) {
	all := lists.Pick(r.everyInstance, func(i *instance) (remnant, bool) {
		one := newRemnant(kindInstance, &i.id, &i.vpc, i.tags)
		one.Unpriced = true
		return one, i.present()
	})
	loose := func(ctx context.Context) ([]remnant, error) { return r.readAttachable(ctx, "available") }
	for _, read := range []func(context.Context) ([]remnant, error){r.readBalancing, r.readClassic, r.readSecurityGroups, loose} {
		found, err := read(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (r *clusterReads) readBalancing(ctx context.Context) ([]remnant, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(r.elb(), &elb.DescribeLoadBalancersInput{PageSize: sdk.Int32(groupPage)})
	all, err := everyPage(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) []remnant {
		return lists.Map(page.LoadBalancers, func(b elbtypes.LoadBalancer) remnant {
			one := newRemnant(kindBalancer, b.LoadBalancerArn, b.VpcId, nil)
			one.Label, one.created = sdk.ToString(b.LoadBalancerName), sdk.ToTime(b.CreatedTime)
			one.MonthlyCost = judge.BalancerCost(string(b.Type))
			one.Unpriced = one.MonthlyCost == 0
			return one
		})
	})
	if err != nil {
		return nil, err
	}
	groups, err := r.groups(ctx)
	if err != nil {
		return nil, err
	}
	tags := r.tagsByARN(ctx, lists.Map(all, func(one remnant) string { return one.id }), lists.Map(groups, group.id))
	for _, g := range groups {
		one := newRemnant(kindGroup, &g.arn, &g.vpc, nil)
		one.Label = shortName(g.arn)
		all = append(all, one)
	}
	byARN := map[string]*remnant{}
	for i := range all {
		read := tags[all[i].id]
		if read.err != nil && !isCode(read.err, "TargetGroupNotFound", "LoadBalancerNotFound") {
			return nil, read.err
		}
		all[i].tags, byARN[all[i].id] = read.tags, &all[i]
	}
	for _, g := range groups {
		for _, arn := range lists.Where(g.balancers, func(arn string) bool { return byARN[arn] != nil }) {
			byARN[arn].groups = append(byARN[arn].groups, g.arn)
		}
		byARN[g.arn].groups = []string{g.arn}
	}
	return all, nil
}

func (r *clusterReads) readClassic(ctx context.Context) ([]remnant, error) {
	pages := classic.NewDescribeLoadBalancersPaginator(r.classic(), &classic.DescribeLoadBalancersInput{PageSize: sdk.Int32(groupPage)})
	all, err := everyPage(ctx, pages, func(page *classic.DescribeLoadBalancersOutput) []remnant {
		return lists.Map(page.LoadBalancerDescriptions, func(b classictypes.LoadBalancerDescription) remnant {
			one := newRemnant(kindBalancer, b.LoadBalancerName, b.VPCId, nil)
			one.created, one.MonthlyCost = sdk.ToTime(b.CreatedTime), judge.BalancerCost("classic")
			one.usedBy = lists.Map(b.Instances, func(i classictypes.Instance) string { return sdk.ToString(i.InstanceId) })
			return one
		})
	})
	if err != nil {
		return nil, err
	}
	tags := map[string]map[string]string{}
	for names := range slices.Chunk(lists.Map(all, func(one remnant) string { return one.id }), maxARNs) {
		out, err := r.classic().DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: names})
		if err != nil {
			return nil, Explain(err)
		}
		for _, d := range out.TagDescriptions {
			tags[sdk.ToString(d.LoadBalancerName)] = lists.ToMap(d.Tags, func(t classictypes.Tag) (string, string) {
				return sdk.ToString(t.Key), sdk.ToString(t.Value)
			})
		}
	}
	return lists.Map(all, func(one remnant) remnant { one.tags = tags[one.id]; return one }), nil
}

// readSecurityGroups leaves out a VPC's default group, which cannot be deleted, and another account's.
func (r *clusterReads) readSecurityGroups(ctx context.Context) (all []remnant, err error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(r.ec2(), &ec2.DescribeSecurityGroupsInput{MaxResults: sdk.Int32(pageSize)})
	err = eachPage(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) {
		for _, g := range page.SecurityGroups {
			r.securityGroups = append(r.securityGroups, newSecurityGroup(g))
			if sdk.ToString(g.GroupName) != "default" && sdk.ToString(g.OwnerId) == r.account {
				all = append(all, newRemnant(kindSecurityGroup, g.GroupId, g.VpcId, tagsOf(g.Tags)))
			}
		}
	})
	return all, err
}

// readAttachable reads the volumes and interfaces that have a cluster's tag and this status.
func (r *clusterReads) readAttachable(ctx context.Context, status string) ([]remnant, error) {
	const largestPage = 500
	filters := []types.Filter{filter("status", status), filter("tag-key", judge.ClusterTagKeys()...)}
	pages := ec2.NewDescribeVolumesPaginator(r.ec2(), &ec2.DescribeVolumesInput{Filters: filters, MaxResults: sdk.Int32(largestPage)})
	volumes, err := everyPage(ctx, pages, func(page *ec2.DescribeVolumesOutput) []remnant { return lists.Map(page.Volumes, volumeRemnant) })
	if err != nil {
		return nil, err
	}
	vpcs, err := r.everyVPCID(ctx)
	if err != nil {
		return nil, err
	}
	interfaces, err := interfacesBy(ctx, r.place, inVPCs(vpcs, "status", status), func(n types.NetworkInterface) []remnant {
		one := newRemnant(kindInterface, n.NetworkInterfaceId, n.VpcId, tagsOf(n.TagSet))
		if a := n.Attachment; a != nil && a.InstanceId != nil {
			one.usedBy, one.goesWithInstance = []string{*a.InstanceId}, sdk.ToBool(a.DeleteOnTermination)
		}
		// A service deletes its own, and a VPC's owner also sees those of other accounts.
		if sdk.ToBool(n.RequesterManaged) || sdk.ToString(n.OwnerId) != r.account || len(judge.ClustersThatMade(one.tags)) == 0 {
			return nil
		}
		return []remnant{one}
	})
	return append(interfaces, volumes...), err
}

func volumeRemnant(v types.Volume) remnant {
	one := newRemnant(kindVolume, v.VolumeId, nil, tagsOf(v.Tags))
	one.created = sdk.ToTime(v.CreateTime)
	one.MonthlyCost = volumeCost(v)
	one.Unpriced = one.MonthlyCost == 0
	for _, a := range v.Attachments {
		one.usedBy, one.goesWithInstance = append(one.usedBy, sdk.ToString(a.InstanceId)), sdk.ToBool(a.DeleteOnTermination)
	}
	return one
}
