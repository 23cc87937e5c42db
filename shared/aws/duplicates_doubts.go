package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const (
	// In a VPC with more groups than this, a sweep that ended within justSwept says which ones to read for a twin.
	manyGroups = 100
	justSwept  = 5 * time.Minute
)

// caseAgainst looks for every reason to spare a twin, and gives the proof if there is none.
func (d *duplicates) caseAgainst(ctx context.Context, i *instance, found verdict) (engine.Finding, error) {
	f := found.Finding
	f.Owner = found.keeper.id
	doubt, whole, err := d.mayBeAtWork(ctx, i, found.keeper.clusterIDs())
	if err != nil {
		return f, err
	}
	if doubt != "" {
		return f.As(engine.Reported, f.Reason+", but "+doubt, "Check that it does no work, and terminate it by hand."), nil
	}
	if why := d.claims.doubt(ctx, i, found.keeper.clusterIDs()); why != "" {
		return f.As(engine.Reported, f.Reason+", but "+why, "Save the machines again, and run again."), nil
	}
	proof := engine.Proof{Terminates: true, Provisional: !whole && !d.survey.Recheck}
	if !whole && d.survey.Recheck {
		proof.Later = "its VPC has too many target groups to read in this run, so the next sweep decides"
	}
	if proof.Change, err = termination(i, found.keeper); err != nil {
		return f, err
	}
	if err := d.protection(ctx, i, &proof); err != nil {
		return f, err
	}
	return f.With("it is no healthy target, is not known as a Ready Node, and has no volume attached after its launch").Proven(f.Reason, proof), nil
}

// mayBeAtWork returns a sign of work, or "". whole is false if some target groups were left unread.
func (d *duplicates) mayBeAtWork(ctx context.Context, i *instance, clusters []string) (sign string, whole bool, err error) {
	if i.lateVolume != "" {
		return "the volume " + i.lateVolume + " was attached after its launch", true, nil
	}
	node, _, err := d.claims.node(ctx, i, clusters)
	if err != nil || node.Ready {
		return "it is the Ready Node " + node.Name, true, err
	}
	if i.spotRequest != "" {
		out, err := d.ec2().DescribeSpotInstanceRequests(ctx, &ec2.DescribeSpotInstanceRequestsInput{SpotInstanceRequestIds: []string{i.spotRequest}})
		if err != nil {
			return "", false, Explain(err)
		}
		if len(out.SpotInstanceRequests) != 1 {
			return "", false, fmt.Errorf("ec2:DescribeSpotInstanceRequests did not list %s", i.spotRequest)
		}
		if out.SpotInstanceRequests[0].Type != types.SpotInstanceTypeOneTime {
			return "its persistent Spot request " + i.spotRequest + " would launch another", true, nil
		}
	}
	arn, whole, err := d.serving(ctx, i)
	if arn != "" {
		sign = "it is a healthy target of " + engine.ShortName(arn)
	}
	return sign, whole, err
}

// serving returns a group in which the instance is healthy, or "".
func (d *duplicates) serving(ctx context.Context, i *instance) (arn string, whole bool, err error) {
	groups, whole, err := d.groupsToAsk(ctx, i)
	if err != nil {
		return "", false, err
	}
	for _, g := range groups {
		targets, err := d.targetsOf(ctx, g.arn)
		if err != nil {
			return "", false, err
		}
		for _, t := range targets {
			// A group in a peered VPC reaches it by address too. A namesake in another VPC only makes the janitor spare it.
			mine := t.ID == i.id || slices.ContainsFunc(i.holdings, func(h ledger.Holding) bool { return h.Prefix.Contains(t.ip) }) &&
				(g.vpc == i.vpc || sdk.ToString(t.Zone) == "all")
			if mine && t.health == elbtypes.TargetHealthStateEnumHealthy {
				return g.arn, true, nil
			}
		}
	}
	return "", whole, nil
}

func (d *duplicates) groupsToAsk(ctx context.Context, i *instance) (groups []group, whole bool, err error) {
	all, err := d.groups(ctx)
	if err != nil || len(all) <= manyGroups {
		return all, true, err
	}
	all = slices.DeleteFunc(slices.Clone(all), func(g group) bool { return g.vpc != i.vpc })
	if len(all) <= manyGroups {
		return all, true, nil
	}
	last, err := d.book.LastSweep(ctx)
	if err != nil {
		return nil, false, err
	}
	m := d.book.Machine(i.id)
	whole = m != nil && d.book.Indexed(m) && d.Clock.Now().Sub(last.Finished) < justSwept
	if !whole && d.survey.Recheck && d.survey.Until.IsZero() {
		return all, true, nil
	}
	return slices.DeleteFunc(all, func(g group) bool {
		_, unread := last.Unread[g.arn]
		return !unread && (m == nil || m.Listed[g.arn] == nil)
	}), whole, nil
}

// protection reads termination protection and the protect tag, on the instance and on the interfaces that would go with it.
func (d *duplicates) protection(ctx context.Context, i *instance, proof *engine.Proof) error {
	out, err := d.attribute(ctx, i, types.InstanceAttributeNameDisableApiTermination)
	if err != nil {
		return err
	}
	if out.DisableApiTermination == nil {
		return errors.New("ec2:DescribeInstanceAttribute did not say whether it has termination protection")
	}
	if sdk.ToBool(out.DisableApiTermination.Value) {
		proof.Protected = "it has termination protection"
		proof.Unprotect = "The janitor never lifts that. If it should go, run " +
			text.Command("aws", "ec2", "modify-instance-attribute", "--region", d.region, "--instance-id", i.id, "--no-disable-api-termination") + "."
	}
	err = d.eachInterface(ctx, false, func(n types.NetworkInterface) {
		engine.ProtectIf(proof, tagsOf(n.TagSet), "its interface "+sdk.ToString(n.NetworkInterfaceId))
	}, filter("attachment.instance-id", i.id))
	engine.ProtectIf(proof, i.tags, "the instance")
	return err
}
