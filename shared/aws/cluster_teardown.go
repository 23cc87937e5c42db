package aws

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/internal/lists"
)

// securityGroup has the rules by which a group refers to others. EC2 deletes no group that such a rule names.
type securityGroup struct {
	id              string
	ingress, egress []groupRule
}

// groupRule is spelt as the AWS CLI takes it.
type groupRule struct {
	Protocol string      `json:"IpProtocol"`
	From     *int32      `json:"FromPort,omitempty"`
	To       *int32      `json:"ToPort,omitempty"`
	Groups   [1]groupRef `json:"UserIdGroupPairs"`
}

type groupRef struct {
	ID string `json:"GroupId"`
}

func newSecurityGroup(g types.SecurityGroup) securityGroup {
	rules := func(p types.IpPermission) []groupRule {
		return lists.Map(p.UserIdGroupPairs, func(pair types.UserIdGroupPair) groupRule {
			return groupRule{sdk.ToString(p.IpProtocol), p.FromPort, p.ToPort, [1]groupRef{{sdk.ToString(pair.GroupId)}}}
		})
	}
	return securityGroup{sdk.ToString(g.GroupId), lists.FlatMap(g.IpPermissions, rules), lists.FlatMap(g.IpPermissionsEgress, rules)}
}

func (one remnant) scalingGroup() string { return one.tags["aws:autoscaling:groupName"] }

// keepDependents also keeps each remnant whose deletion would take a kept one with it, or would fail because of one.
func keepDependents(remnants []remnant) {
	keep := func(why func(remnant) string) {
		for i, one := range remnants {
			remnants[i].Kept = cmp.Or(one.Kept, why(one))
		}
	}
	kept := func() []remnant { return lists.Where(remnants, func(one remnant) bool { return one.Kept != "" }) }

	byInstance := map[string]string{}
	for _, one := range lists.Where(kept(), func(one remnant) bool { return one.goesWithInstance }) {
		byInstance[one.usedBy[0]] = "its end would delete " + one.Label
	}
	keep(func(one remnant) string { return byInstance[one.id] })

	byGroup := map[string]string{}
	for _, one := range lists.Where(kept(), func(one remnant) bool { return one.scalingGroup() != "" }) {
		byGroup[one.scalingGroup()] = "its Auto Scaling group would replace it, and deleting that would end " + one.Label
	}
	keep(func(one remnant) string { return byGroup[one.scalingGroup()] })

	byUser := lists.ToMap(kept(), func(one remnant) (string, string) { return one.id, "it is attached to " + one.Label })
	keep(func(one remnant) string {
		if one.kind == kindBalancer || len(one.usedBy) == 0 {
			return ""
		}
		return byUser[one.usedBy[0]]
	})
}

// teardown gives the commands that delete the remnants, which are in the order of their kinds, and what would stop one.
func (r *clusterReads) teardown(remnants []remnant) (commands [][]string, obstacles []string) {
	aws := func(service string, words ...string) {
		commands = append(commands, slices.Concat([]string{"aws", service}, words, []string{"--region", r.region}))
	}
	for _, same := range lists.GroupBy(remnants, func(one remnant) remnantKind { return one.kind }) {
		ids := lists.Pick(same, func(one remnant) (string, bool) { return one.id, !one.goesWithInstance })
		each := func(service, operation, flag string) {
			for _, id := range ids {
				aws(service, operation, flag, id)
			}
		}
		switch same[0].kind {
		case kindInstance:
			// A group would launch them again.
			groups := lists.Map(same, remnant.scalingGroup)
			for _, name := range lists.Distinct(groups) {
				if name != "" {
					aws("autoscaling", "delete-auto-scaling-group", "--force-delete", "--auto-scaling-group-name="+name)
				}
			}
			aws("ec2", append([]string{"terminate-instances", "--instance-ids"}, ids...)...)
			aws("ec2", append([]string{"wait", "instance-terminated", "--instance-ids"}, ids...)...)
		case kindBalancer:
			for _, id := range ids {
				if strings.HasPrefix(id, "arn:") {
					aws("elbv2", "delete-load-balancer", "--load-balancer-arn", id)
					aws("elbv2", "wait", "load-balancers-deleted", "--load-balancer-arns", id)
				} else {
					aws("elb", "delete-load-balancer", "--load-balancer-name", id)
				}
			}
		case kindGroup:
			each("elbv2", "delete-target-group", "--target-group-arn")
		case kindInterface:
			each("ec2", "delete-network-interface", "--network-interface-id")
		case kindVolume:
			each("ec2", "delete-volume", "--volume-id")
		case kindSecurityGroup:
			var held map[string]bool
			held, obstacles = r.untangle(ids, aws)
			ids = lists.Where(ids, func(id string) bool { return !held[id] })
			each("ec2", "delete-security-group", "--group-id")
		}
	}
	return commands, obstacles
}

// untangle revokes the rules by which the groups refer to each other. It returns those that some other group refers to:
// to change that one is for its owner.
func (r *clusterReads) untangle(ids []string, aws func(service string, words ...string)) (held map[string]bool, obstacles []string) {
	held = map[string]bool{}
	for _, g := range r.securityGroups {
		for direction, rules := range [][]groupRule{g.ingress, g.egress} {
			rules = lists.Where(rules, func(rule groupRule) bool {
				return rule.Groups[0].ID != g.id && slices.Contains(ids, rule.Groups[0].ID)
			})
			if len(rules) > 0 && slices.Contains(ids, g.id) {
				permissions, _ := json.Marshal(rules) // strings and numbers always encode
				aws("ec2", "revoke-security-group-"+[]string{"ingress", "egress"}[direction], "--group-id", g.id,
					"--ip-permissions", string(permissions))
				continue
			}
			for _, rule := range rules {
				held[rule.Groups[0].ID] = true
				obstacles = append(obstacles, "the commands leave "+rule.Groups[0].ID+" alone: a rule of "+g.id+" refers to it")
			}
		}
	}
	return held, lists.Distinct(obstacles)
}
