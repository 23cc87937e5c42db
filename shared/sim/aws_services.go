package sim

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// otherOperation serves the calls that are not about machines and their leftovers.
func otherOperation(action string) operation {
	return map[string]operation{
		"sts:GetCallerIdentity": callerIdentity, "sts:AssumeRole": assumeRole, "iam:GetRole": getRole,
		"iam:SimulatePrincipalPolicy": simulatePolicy,
		"cloudtrail:LookupEvents":     lookUpEvents, "cloudformation:DescribeStacks": describeStacks,
		"organizations:ListAccounts": listAccounts, "organizations:ListAccountsForParent": listAccounts,
		"organizations:ListOrganizationalUnitsForParent": listUnits,
		"secretsmanager:GetSecretValue":                  secretValue, "eks:DescribeCluster": describeCluster,
		"eks:ListClusters": listClusters, "route53profiles:ListProfiles": listProfiles,
		"route53profiles:ListProfileResourceAssociations": onProfile(listProfileZones),
		"route53profiles:ListProfileAssociations":         onProfile(listProfileVPCs),
		"sqs:GetQueueAttributes":                          ofFunction(queueAttributes), "sqs:GetQueueUrl": ofFunction(queueURL),
		"lambda:GetFunctionConfiguration": ofFunction(functionConfiguration), "lambda:ListEventSourceMappings": ofFunction(listMappings),
		"events:ListRuleNamesByTarget": ofFunction(listRules), "events:DescribeRule": ofFunction(describeRule),
	}[action]
}

func callerIdentity(q *query) *Fault {
	q.set("Account", q.Account)
	q.set("Arn", "arn:aws:sts::"+q.Account+":assumed-role/operator/session")
	return nil
}

func assumeRole(q *query) *Fault {
	account := append(strings.Split(q.form.Get("RoleArn"), ":"), make([]string, 5)...)[4]
	if m := q.world.Organization.Members[account]; m != nil && (m.Roleless || m.State != "ACTIVE") {
		return &Fault{
			Status: http.StatusForbidden, Code: "AccessDenied",
			Message: "The caller is not authorized to perform: sts:AssumeRole on resource: " + q.form.Get("RoleArn"),
		}
	}
	q.in("Credentials", func() {
		q.set("AccessKeyId", "ASIA"+account)
		q.set("SecretAccessKey", "simulated")
		q.set("SessionToken", "simulated")
		// The SDK judges this by the wall clock.
		q.set("Expiration", "2200-01-01T00:00:00Z")
	})
	return nil
}

func getRole(q *query) *Fault {
	q.in("Role", func() { q.set("Arn", "arn:aws:iam::"+q.Account+":role/teams/"+q.form.Get("RoleName")) })
	return nil
}

// denies reports whether a standing fault refuses the action for lack of permission.
func (w *World) denies(action string) bool {
	for _, s := range w.faults {
		if s.fault == Denied() && strings.HasSuffix(action, s.action) {
			s.fired = true
			return true
		}
	}
	return false
}

func simulatePolicy(q *query) *Fault {
	if !strings.Contains(q.form.Get("PolicySourceArn"), ":iam:") {
		return refused("InvalidInput", "Invalid Entity Arn")
	}
	each(&q.document, "EvaluationResults", "member", q.list("ActionNames.member", ""), func(action string) {
		q.set("EvalActionName", action)
		q.set("EvalDecision", map[bool]string{true: "implicitDeny", false: "allowed"}[q.world.denies(action) || q.RestrictedByOrganization])
		q.in("OrganizationsDecisionDetail", func() { q.set("AllowedByOrganizations", strconv.FormatBool(!q.RestrictedByOrganization)) })
	})
	return nil
}

func describeStacks(q *query) *Fault {
	stack, exists := q.Stacks[q.form.Get("StackName")]
	if !exists {
		return refused("ValidationError", "Stack with id "+q.form.Get("StackName")+" does not exist")
	}
	each(&q.document, "Stacks", "member", []Stack{stack}, func(s Stack) {
		for kind, values := range map[string]map[string]string{"Parameter": s.Parameters, "Output": s.Outputs} {
			each(&q.document, kind+"s", "member", slices.Sorted(maps.Keys(values)), func(key string) {
				q.set(kind+"Key", key)
				q.set(kind+"Value", values[key])
			})
		}
	})
	return nil
}

func secretValue(q *query) *Fault {
	var in struct{ SecretID string }
	if json.Unmarshal(q.body, &in) != nil || q.world.Secrets[in.SecretID] == "" {
		return refused("ResourceNotFoundException", "There is no such secret")
	}
	q.json(map[string]string{"SecretString": q.world.Secrets[in.SecretID]})
	return nil
}

func describeCluster(q *query) *Fault {
	q.WriteString(`{"cluster": {"endpoint": "` + Endpoint + `", "certificateAuthority": {"data": ""}}}`)
	return nil
}
