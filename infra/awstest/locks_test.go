package awstest

import (
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

func TestByDefaultTheRoleCanChangeOnlyTheStacksOwnResources(t *testing.T) {
	s := deploy(t, janitorTemplate, nil)
	own := []string{
		s.attribute("Table.Arn"), s.attribute("Queue.Arn"), s.attribute("Topic"), s.attribute("TopicKey.Arn"), s.attribute("Log.Arn"),
	}
	for _, st := range s.policy() {
		elsewhere := slices.ContainsFunc(st.Resource, func(arn string) bool { return !slices.Contains(own, arn) })
		for _, action := range st.Action {
			if st.Effect == "Allow" && elsewhere && !strings.Contains(action, ":Describe") && action != "cloudtrail:LookupEvents" {
				t.Errorf("%s is allowed on %v", action, st.Resource)
			}
		}
	}
}

func TestIAMRefusesToStopOrTerminateAProtectedInstanceOrAnAutoScalingMember(t *testing.T) {
	on := parameters{"EnforceDuplicateInstances": "true"}
	for _, s := range []*stack{deploy(t, janitorTemplate, on), deployMember(t, on)} {
		for tag, want := range map[string]bool{"Name": true, engine.ProtectTag: false, "aws:autoscaling:groupName": false} {
			instance := "arn:aws:ec2:eu-west-1:" + s.values["AWS::AccountId"] + ":instance/i-1"
			for _, action := range []string{"ec2:StopInstances", "ec2:TerminateInstances"} {
				got := s.allows(s.policy(), request{action: action, resource: instance, keys: parameters{"aws:ResourceTag/" + tag: ""}})
				if got != want {
					t.Errorf("%s on %s with the tag %s: allowed is %t", action, instance, tag, got)
				}
			}
		}
	}
}

func TestTheCodeCannotUseWhatLambdaNeedsForAVPC(t *testing.T) {
	for _, enforced := range []string{"false", "true"} {
		s := deploy(t, janitorTemplate, with(parameters{"EnforceLeakedInterfaces": enforced}, everyOption()))
		for _, r := range byLambda(s, true) {
			if !strings.HasPrefix(r.action, "ec2:") || strings.Contains(r.action, ":Describe") {
				continue
			}
			r.resource, r.keys = "arn:aws:ec2:us-east-2:"+sim.Account+":network-interface/eni-1",
				parameters{"lambda:SourceFunctionArn": "the function"}
			if got := s.allows(s.policy(), r); got != (enforced == "true" && r.action == "ec2:DeleteNetworkInterface") {
				t.Errorf("with leaked-interfaces %s, %s: allowed is %t", enforced, r.action, got)
			}
		}
	}
}

func TestOnlyTheJanitorAndANamedOperatorMayAssumeTheMemberRole(t *testing.T) {
	janitor := deploy(t, janitorTemplate, nil).output("RoleArn")
	for _, operator := range []string{"", operatorRole} {
		s := deployMember(t, parameters{"OperatorArn": operator})
		trust := properties[role](s, "Role").AssumeRolePolicyDocument.Statement
		for who, want := range map[string]bool{janitor: true, operatorRole: operator != "", janitor + "-other": false} {
			if got := s.allows(trust, request{principal: who, action: "sts:AssumeRole"}); got != want {
				t.Errorf("with the operator %q, %s: allowed is %t", operator, who, got)
			}
		}
	}
}

func TestAlarmsCanPublishThroughTheTopicsEncryption(t *testing.T) {
	s := deploy(t, janitorTemplate, nil)
	key := properties[struct{ KmsMasterKeyID string }](s, "Topic").KmsMasterKeyID
	if key != s.attribute("TopicKey.Arn") {
		t.Fatalf("the topic's key is %q", key)
	}
	policies := slices.Concat(
		properties[struct{ KeyPolicy document }](s, "TopicKey").KeyPolicy.Statement,
		properties[struct{ PolicyDocument document }](s, "TopicPolicy").PolicyDocument.Statement)
	for action, resource := range map[string]string{"kms:Decrypt": key, "kms:GenerateDataKey": key, "sns:Publish": s.attribute("Topic")} {
		if !s.allows(policies, request{"cloudwatch.amazonaws.com", action, resource, parameters{"aws:SourceAccount": sim.Account}}) {
			t.Errorf("an alarm is denied %s", action)
		}
	}
}
