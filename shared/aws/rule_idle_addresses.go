package aws

import (
	"cmp"
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

func idleAddresses() rule[judge.Unused] {
	return rule[judge.Unused]{Name: "idle-addresses", List: listElasticIPs, Judge: judge.Unused.Verdict}
}

func listElasticIPs(ctx context.Context, v *view, add func(unusedCandidate)) error {
	all, err := v.elasticIPs(ctx)
	if err = cmp.Or(v.unreadable, err); err != nil {
		return err
	}
	v.pass.Count("elasticIps", len(all))
	for _, a := range all {
		id, ip := sdk.ToString(a.AllocationId), sdk.ToString(cmp.Or(a.PublicIp, a.CarrierIp))
		if sdk.ToString(a.AssociationId)+sdk.ToString(a.NetworkInterfaceId)+sdk.ToString(a.InstanceId) != "" || a.ServiceManaged != "" {
			continue
		}
		facts := judge.Unused{
			What: "the Elastic IP " + ip, Caution: "Check that no DNS record or allow-list names it: it may not be had back.",
			Delete: text.Command("aws", "ec2", "release-address", "--region", v.region, "--allocation-id", id),
		}
		// The price is that of one of Amazon's own addresses.
		if a.PublicIp != nil && cmp.Or(sdk.ToString(a.PublicIpv4Pool), "amazon") == "amazon" {
			facts.MonthlyCost = judge.PublicIPv4Cost
		}
		v.addUnused(ctx, add, engine.Thing{
			Resource: v.arn("ec2", "elastic-ip/"+id), Name: ledger.Label(id, tagsOf(a.Tags)["Name"]), Item: ip,
			Team: v.pass.TeamOf(tagsOf(a.Tags)),
		}, facts)
	}
	return nil
}

func (v *view) elasticIPs(ctx context.Context) ([]types.Address, error) {
	return v.elastic.Get(struct{}{}, func() ([]types.Address, error) {
		out, err := v.ec2().DescribeAddresses(ctx, &ec2.DescribeAddressesInput{})
		if err != nil {
			return nil, Explain(err)
		}
		return out.Addresses, nil
	})
}
