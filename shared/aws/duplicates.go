package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

// duplicates is one survey's judging of twins.
type duplicates struct {
	*view
	twins
	claims   *claims
	userData engine.Memo[string, [sha256.Size]byte]
}

// verdict is a finding with the keeper that makes it a case for termination. The zero value means that the instance is in order.
type verdict struct {
	engine.Finding
	keeper *instance
}

func findDuplicates(ctx context.Context, v *view, s *engine.Survey) error {
	d := &duplicates{view: v, claims: &claims{view: v, tag: s.Config.Duplicates.ClaimTag}}
	for _, r := range s.Mine() {
		if i := v.instances[r.Item]; s.Recheck && i.running() {
			// The slowest read goes first, so that tags and claims are the freshest. Its answer, or its error, is remembered.
			_, _, _ = d.serving(ctx, i)
		}
	}
	subjects, company, err := twinSubjects(ctx, v, s)
	if err != nil && len(subjects) == 0 {
		return err
	}
	d.twins = sortTwins(company, s.Config.Duplicates)
	for _, i := range subjects {
		found, unread := verdict{}, err
		if err == nil && i.running() && !i.inFleet() && !i.batched && v.Scope.HasVPC(i.vpc) {
			found, unread = d.judge(ctx, i)
		}
		if unread == nil && found.keeper != nil {
			found.Finding, unread = d.caseAgainst(ctx, i, found)
		}
		switch {
		case unread != nil:
			s.Unknown(d.about(i), unread)
		case found.Reason == "":
			s.Fine(d.arn("ec2", "instance/"+i.id), i.id)
		default:
			s.Add(found.Finding)
		}
	}
	return nil
}

func (d *duplicates) about(i *instance) engine.Finding {
	return engine.Finding{Resource: d.arn("ec2", "instance/"+i.id), Name: i.label(), Item: i.id, Subjects: []string{i.id}}
}

func (d *duplicates) judge(ctx context.Context, i *instance) (verdict, error) {
	if len(i.tags) == 0 {
		return d.judgeUntagged(ctx, i)
	}
	who, named := i.identity(d.survey.Config.Duplicates)
	others := slices.DeleteFunc(slices.Clone(d.byIdentity[who]), func(other *instance) bool { return other.reservation == i.reservation })
	if named && len(others) > 0 {
		return d.judgeTagged(ctx, i, who, others)
	}
	return d.judgeAlone(ctx, i), nil
}

func (d *duplicates) judgeUntagged(ctx context.Context, stray *instance) (verdict, error) {
	for _, keeper := range d.launchedWith(stray) {
		mine, err := d.userDataOf(ctx, stray)
		if err != nil || mine == sha256.Sum256(nil) {
			return verdict{}, err
		}
		if theirs, err := d.userDataOf(ctx, keeper); err != nil {
			return verdict{}, err
		} else if theirs != mine {
			continue
		}
		if claim, err := d.claims.of(ctx, stray, keeper.clusterIDs()); err != nil || claim != "" {
			return verdict{}, err
		}
		f := d.about(stray).With(
			fmt.Sprintf("%s and %s were launched %s apart, by different requests", stray.id, keeper.id, text.Duration(keeper.launched.Sub(stray.launched).Abs())),
			"they have the same image, type, subnet, security groups, instance profile and user data", stray.id+" has no tags and no claim")
		f.Reason = "it is an untagged twin of " + keeper.label()
		return verdict{f, keeper}, nil
	}
	return verdict{}, nil
}

func (d *duplicates) judgeTagged(ctx context.Context, i *instance, who identity, others []*instance) (verdict, error) {
	own, err := d.claims.of(ctx, i, i.clusterIDs())
	if err != nil {
		return verdict{}, err
	}
	f := d.about(i)
	var ids []string
	var keepers []*instance
	for _, other := range others {
		claim, err := d.claims.of(ctx, other, i.clusterIDs())
		if err != nil {
			return verdict{}, err
		}
		if ids = append(ids, other.id); claim != "" {
			if keepers = append(keepers, other); len(keepers) <= 3 {
				f = f.With(other.id + " is claimed by " + claim)
			}
		}
	}
	twin := "it shares " + who.words + " with " + text.List(ids)
	switch {
	case own != "" && len(keepers) == 0:
		return verdict{}, nil
	case own != "" || len(keepers) > 1:
		return verdict{Finding: f.As(engine.Reported, twin+", and more than one of them is claimed", "Remove the claim from all but the one to keep.")}, nil
	case len(keepers) == 0:
		return verdict{Finding: f.As(engine.Reported, twin+", and none of them is claimed",
			"Age does not say which to keep. Add the cluster to the configuration, pass --machines, or give the keeper the tag "+d.claims.tag+".")}, nil
	case keepers[0].shape.image != i.shape.image:
		return verdict{Finding: f.As(engine.Reported, twin+" but runs another image, as a restored backup would", "If it is a copy, give it a name of its own.")}, nil
	}
	f = f.With("both are running with "+who.words+", in "+i.vpc+", from "+i.shape.image, "nothing claims "+i.id)
	f.Reason = "it is an unclaimed twin of " + keepers[0].label()
	return verdict{f, keepers[0]}, nil
}

// judgeAlone looks for a cluster's instance that has outlived its Machine. A cluster that cannot be read is one error, not one for each instance.
func (d *duplicates) judgeAlone(ctx context.Context, i *instance) verdict {
	clusters := slices.DeleteFunc(i.clusterIDs(), func(id string) bool { return !d.clusters.Has(id) })
	if len(clusters) == 0 || !d.survey.Sweep || d.Clock.Now().Sub(i.started) < d.survey.Config.Grace {
		return verdict{}
	}
	claim, err := d.claims.of(ctx, i, clusters)
	if machines, _ := d.claims.machinesOf(ctx, clusters[0]); err == nil && (claim != "" || !machines.Installed || d.claims.doubt(ctx, i, clusters) != "") {
		return verdict{}
	}
	joined := false
	if err == nil {
		_, joined, err = d.claims.node(ctx, i, clusters)
	}
	if err != nil {
		d.survey.Unknown(engine.OfCluster(clusters[0], ""), err)
	}
	if err != nil || joined {
		return verdict{}
	}
	return verdict{Finding: d.about(i).With("it was started at "+text.Time(i.started)).As(engine.Reported,
		"it is tagged as owned by cluster "+clusters[0]+", but no Machine claims it and it is not known as a Node",
		"With no twin the janitor cannot prove it spare. If it is, run "+text.Command("aws", "ec2", "terminate-instances", "--region", d.region, "--instance-ids", i.id)+".")}
}

// userDataOf keeps only a digest: user data often holds secrets.
func (d *duplicates) userDataOf(ctx context.Context, i *instance) ([sha256.Size]byte, error) {
	return d.userData.Get(i.id, func() (sum [sha256.Size]byte, err error) {
		out, err := d.attribute(ctx, i, types.InstanceAttributeNameUserData)
		if err != nil {
			return sum, err
		}
		if out.UserData == nil {
			return sha256.Sum256(nil), nil
		}
		return sha256.Sum256([]byte(sdk.ToString(out.UserData.Value))), nil
	})
}

func (d *duplicates) attribute(ctx context.Context, i *instance, name types.InstanceAttributeName) (*ec2.DescribeInstanceAttributeOutput, error) {
	out, err := d.ec2().DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &i.id, Attribute: name})
	return out, Explain(err)
}
