package aws

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const (
	groupPage = 400
	maxARNs   = 20
)

// group is a target group of addresses or instances.
type group struct {
	arn, vpc  string
	port      int32
	balancers []string
}

func isGroup(arn string) bool { return strings.Contains(arn, ":targetgroup/") }

func (g group) id() string { return g.arn }

// target is a registration exactly as ELB lists it. Sent back in any other form, its deregistration succeeds and does nothing.
type target struct {
	ID           string  `json:"id"`
	Port         *int32  `json:"port,omitempty"`
	Zone         *string `json:"zone,omitempty"`
	QuicServerID *string `json:"quicServerId,omitempty"`
	// VPCOwner is set in the journal for a VPC that another account shares with this one.
	VPCOwner string `json:"vpcOwner,omitempty"`

	ip     netip.Addr
	health types.TargetHealthStateEnum
	// leaving is set once it has been deregistered.
	leaving bool
}

// outside reports whether the target is registered as beyond its VPC: in a peer, or on premises.
func (t target) outside() bool { return sdk.ToString(t.Zone) == "all" }

func (t target) healthy() bool { return t.health == types.TargetHealthStateEnumHealthy }

func (t target) item() string {
	id := t.ID
	if t.ip.IsValid() {
		id = t.ip.String()
	}
	if t.Port == nil {
		return id
	}
	return net.JoinHostPort(id, strconv.Itoa(int(*t.Port)))
}

// deregisterCommand is the provider's own.
func (t target) deregisterCommand(region, group string) string {
	spelt := "Id=" + t.ID
	if t.Port != nil {
		spelt += fmt.Sprint(",Port=", *t.Port)
	}
	if t.Zone != nil {
		spelt += ",AvailabilityZone=" + *t.Zone
	}
	if t.QuicServerID != nil {
		spelt += ",QuicServerId=" + *t.QuicServerID
	}
	return text.Command("aws", "elbv2", "deregister-targets", "--region", region, "--target-group-arn", group, "--targets", spelt)
}

func (t target) description() types.TargetDescription {
	return types.TargetDescription{Id: &t.ID, Port: t.Port, AvailabilityZone: t.Zone, QuicServerId: t.QuicServerID}
}

func groupsOf(page *elb.DescribeTargetGroupsOutput) []group {
	return lists.Pick(page.TargetGroups, func(g types.TargetGroup) (group, bool) {
		ofMachines := g.TargetType == types.TargetTypeEnumIp || g.TargetType == types.TargetTypeEnumInstance
		return group{
			arn: sdk.ToString(g.TargetGroupArn), vpc: sdk.ToString(g.VpcId), port: sdk.ToInt32(g.Port), balancers: g.LoadBalancerArns,
		}, ofMachines
	})
}

func (p *place) inScope(groups []group) []group {
	return lists.Where(groups, func(g group) bool { return p.Scope.HasVPC(g.vpc) })
}

// listGroups returns the region's groups, in scope or not, in the order of their ARNs.
// It stops early, with whole false, once enough says so.
func (p *place) listGroups(ctx context.Context, enough func([]group) bool) (groups []group, whole bool, err error) {
	pages := elb.NewDescribeTargetGroupsPaginator(p.elb(), &elb.DescribeTargetGroupsInput{PageSize: sdk.Int32(groupPage)})
	for pages.HasMorePages() && (enough == nil || !enough(groups)) {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, false, Explain(err)
		}
		groups = append(groups, groupsOf(page)...)
	}
	slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.arn, b.arn) })
	return groups, !pages.HasMorePages(), nil
}

// groupsByARN leaves out the groups that are deleted, out of scope or not of this place.
func (p *place) groupsByARN(ctx context.Context, arns []string) ([]group, error) {
	arns = lists.Where(lists.SortedSet(arns), func(a string) bool {
		return strings.HasPrefix(a, p.arn("elasticloadbalancing", "targetgroup/"))
	})
	var groups []group
	for pending := slices.Collect(slices.Chunk(arns, maxARNs)); len(pending) > 0; pending = pending[1:] {
		chunk := pending[0]
		found, err := everyPage(ctx, elb.NewDescribeTargetGroupsPaginator(p.elb(), &elb.DescribeTargetGroupsInput{TargetGroupArns: chunk}),
			groupsOf)
		switch {
		case err == nil:
			groups = append(groups, found...)
		case !isCode(err, "TargetGroupNotFound"):
			return nil, err
		case len(chunk) > 1:
			// One deleted group fails the whole call.
			pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
		}
	}
	return p.inScope(groups), nil
}

// registered leaves out the targets that are draining.
func registered(rows []target) []target {
	return lists.Where(rows, func(t target) bool { return !t.leaving })
}

// readTargets lists the whole group: asked about one target, ELB answers for it even if it is not registered.
// A deleted group has none.
func (p *place) readTargets(ctx context.Context, arn string) ([]target, error) {
	out, err := p.elb().DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if isCode(err, "TargetGroupNotFound") {
		return nil, nil
	}
	if err != nil {
		return nil, Explain(err)
	}
	var targets []target
	for _, d := range out.TargetHealthDescriptions {
		if d.Target == nil || d.TargetHealth == nil {
			return nil, fmt.Errorf("elasticloadbalancing:DescribeTargetHealth gave a row without a target or its health for %s",
				shortName(arn))
		}
		t := target{
			ID: sdk.ToString(d.Target.Id), Port: d.Target.Port, Zone: d.Target.AvailabilityZone, QuicServerID: d.Target.QuicServerId,
			health: d.TargetHealth.State,
		}
		t.leaving = t.health == types.TargetHealthStateEnumDraining ||
			d.TargetHealth.Reason == types.TargetHealthReasonEnumDeregistrationInProgress ||
			d.TargetHealth.Reason == types.TargetHealthReasonEnumNotRegistered
		t.ip, _ = netip.ParseAddr(t.ID)
		targets = append(targets, t)
	}
	return targets, nil
}
