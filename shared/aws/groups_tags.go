package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// tagged is the tags of a group or a load balancer, or why they are not known.
type tagged struct {
	tags map[string]string
	err  error
}

// readTags reads the tags of groups and of their load balancers.
func (p *place) readTags(ctx context.Context, groups []group) map[string]tagged {
	return p.tagsByARN(ctx, lists.FlatMap(groups, func(g group) []string { return g.balancers }), lists.Map(groups, group.id))
}

func (p *place) tagsByARN(ctx context.Context, balancers, groups []string) map[string]tagged {
	// One call takes resources of one type.
	pending := slices.Collect(slices.Chunk(lists.SortedSet(groups), maxARNs))
	pending = slices.AppendSeq(pending, slices.Chunk(lists.SortedSet(balancers), maxARNs))
	all := map[string]tagged{}
	for ; len(pending) > 0; pending = pending[1:] {
		chunk := pending[0]
		out, err := p.elb().DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: chunk})
		if isCode(err, "TargetGroupNotFound", "LoadBalancerNotFound") && len(chunk) > 1 {
			pending = append(pending, chunk[:len(chunk)/2], chunk[len(chunk)/2:])
			continue
		}
		for _, arn := range chunk {
			all[arn] = tagged{err: cmp.Or(Explain(err), fmt.Errorf("elasticloadbalancing:DescribeTags left out %s", arn))}
		}
		if err != nil {
			continue
		}
		for _, d := range out.TagDescriptions {
			tags := lists.ToMap(d.Tags, func(t types.Tag) (string, string) { return sdk.ToString(t.Key), sdk.ToString(t.Value) })
			all[sdk.ToString(d.ResourceArn)] = tagged{tags: tags}
		}
	}
	return all
}

// tagsIn picks the tags of the group and of its load balancers.
func (g group) tagsIn(read map[string]tagged) (all []engine.Tags, err error) {
	for _, arn := range append([]string{g.arn}, g.balancers...) {
		if err := read[arn].err; err != nil {
			return nil, err
		}
		of := "the target group"
		if _, name, ok := strings.Cut(arn, ":loadbalancer/"); ok {
			of = "the load balancer " + name
		}
		all = append(all, engine.Tags{Of: of, Values: read[arn].tags})
	}
	return all, nil
}

// controllerOf reads the tags by which the AWS Load Balancer Controller, and Kubernetes's own, mark their groups.
func controllerOf(tags map[string]string) string {
	var parts []string
	clusters := append(judge.OwningClusters(tags), "")
	if cluster := cmp.Or(tags["elbv2.k8s.aws/cluster"], clusters[0]); cluster != "" {
		parts = append(parts, "cluster "+cluster)
	}
	if service := cmp.Or(tags["service.k8s.aws/stack"], tags["kubernetes.io/service-name"]); service != "" {
		parts = append(parts, "service "+service)
	}
	if ingress := tags["ingress.k8s.aws/stack"]; ingress != "" {
		parts = append(parts, strings.TrimSuffix("ingress "+ingress+", backend "+tags["ingress.k8s.aws/resource"], ", backend "))
	}
	return strings.Join(parts, ", ")
}

// isOfPods reports whether the Load Balancer Controller made the group, for a Service or an Ingress. A person's group that is
// only bound to a cluster has no stack tag.
func isOfPods(tags map[string]string) bool {
	return tags["elbv2.k8s.aws/cluster"] != "" && cmp.Or(tags["ingress.k8s.aws/stack"], tags["service.k8s.aws/stack"]) != ""
}
