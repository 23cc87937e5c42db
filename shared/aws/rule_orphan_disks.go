package aws

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

type unusedCandidate = engine.Candidate[judge.Unused]

func orphanDisks() rule[judge.Unused] {
	return rule[judge.Unused]{Name: "orphan-disks", List: listVolumes, Judge: judge.Unused.Verdict}
}

func listVolumes(ctx context.Context, v *view, add func(unusedCandidate)) error {
	const largestPage = 500
	if v.unreadable != nil {
		return v.unreadable
	}
	input := &ec2.DescribeVolumesInput{
		Filters: []types.Filter{filter("status", string(types.VolumeStateAvailable))}, MaxResults: sdk.Int32(largestPage),
	}
	return v.pass.EachPage(ctx, func(token string) (string, error) {
		if input.NextToken = nil; token != "" {
			input.NextToken = &token
		}
		page, err := v.ec2().DescribeVolumes(ctx, input)
		if err != nil {
			return "", Explain(err)
		}
		v.pass.Count("unattachedVolumes", len(page.Volumes))
		for _, volume := range page.Volumes {
			id := sdk.ToString(volume.VolumeId)
			tags := tagsOf(volume.Tags)
			gib := int(sdk.ToInt32(volume.Size))
			if v.ofDeletedCluster[id] || volume.Operator != nil && sdk.ToBool(volume.Operator.Managed) {
				continue
			}
			thing := engine.Thing{
				Resource: v.arn("ec2", "volume/"+id), Name: ledger.Label(id, tags["Name"]), Item: id, Team: v.pass.TeamOf(tags),
			}
			v.addUnused(ctx, add, thing, judge.Unused{
				What: fmt.Sprintf("the %d GiB %s volume", gib, volume.VolumeType), OfClaim: judge.OfClaim(tags),
				New:         v.Clock.Now().Sub(sdk.ToTime(volume.CreateTime)) < v.pass.Config.Grace,
				MonthlyCost: volumeCost(volume),
				Caution:     "Its data cannot be had back without a snapshot.",
				Delete:      text.Command("aws", "ec2", "delete-volume", "--region", v.region, "--volume-id", id),
			})
		}
		return sdk.ToString(page.NextToken), nil
	})
}

func volumeCost(v types.Volume) float64 {
	return judge.VolumeCost(string(v.VolumeType), int(sdk.ToInt32(v.Size)), int(sdk.ToInt32(v.Iops)), int(sdk.ToInt32(v.Throughput)))
}

// addUnused names the machine that last had the thing. A thing lies in no VPC, so a run that is limited to some goes by that machine's.
func (v *view) addUnused(ctx context.Context, add func(unusedCandidate), thing engine.Thing, facts judge.Unused) {
	last := v.ledger.LastWith(thing.Item)
	if !v.hasInScope(last) {
		if last == nil {
			v.pass.PassOver(thing, "what lies in no VPC, and no known machine of the VPCs in scope had")
		}
		return
	}
	c := unusedCandidate{Thing: thing, Facts: facts}
	if last != nil && !facts.OfClaim {
		last.Pin()
		c.Owner = last.ID
		c.Facts.Last, c.Unread = v.fate(ctx, last.ID)
	}
	add(c)
}
