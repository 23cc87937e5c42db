package aws

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/internal/lists"
)

// listInstances reads all instances that match a narrow filter. It asks for no pages: EC2 would walk the whole region
// and filter each page, at a call for every thousand instances.
func (p *place) listInstances(ctx context.Context, filters ...types.Filter) ([]*instance, error) {
	return p.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters}, nil)
}

// describeInstances calls shrink, unless it is nil, on each instance as its page arrives.
func (p *place) describeInstances(ctx context.Context, input *ec2.DescribeInstancesInput, shrink func(*instance)) ([]*instance, error) {
	input.IncludeManagedResources = sdk.Bool(true)
	first := map[string]*instance{}
	return everyPage(ctx, ec2.NewDescribeInstancesPaginator(p.ec2(), input), func(page *ec2.DescribeInstancesOutput) (all []*instance) {
		for _, r := range page.Reservations {
			for _, in := range r.Instances {
				i := newInstance(r, in)
				if shrink != nil {
					shrink(i)
				}
				// A reservation can be split between pages.
				if other := first[i.reservation]; other != nil && other.id != i.id {
					other.batched, i.batched = true, true
				}
				first[i.reservation] = i
				all = append(all, i)
			}
		}
		return all
	})
}

// instancesByID leaves out those that EC2 does not list. It uses a filter, because one unknown ID would fail a whole call by ID.
func (p *place) instancesByID(ctx context.Context, ids []string) (map[string]*instance, error) {
	found, err := byValues("instance-id", ids, func(f types.Filter) ([]*instance, error) { return p.listInstances(ctx, f) })
	return lists.ToMap(found, func(i *instance) (string, *instance) { return i.id, i }), err
}

// isInstanceID reports whether text from a tag, an event or a plan is an instance's ID, and so safe in a filter.
func isInstanceID(id string) bool {
	digits, ok := strings.CutPrefix(id, "i-")
	return ok && len(digits) >= 8 && len(digits) <= 32 && strings.Trim(digits, "0123456789abcdef") == ""
}
