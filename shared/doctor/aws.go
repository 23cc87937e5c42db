package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/state"
)

// checkAWS asks IAM's simulator, because DeregisterTargets has no dry run.
func (s *Setup) checkAWS(ctx context.Context) {
	own, err := s.AWS.Own(ctx)
	if err != nil {
		s.add(report.Failing, "AWS credentials", err.Error(), "Sign in, or pass --profile.")
		s.add(report.NotChecked, "AWS permissions", "they need credentials", "Fix the credentials.")
		return
	}
	s.add(report.OK, "AWS credentials", "you are "+own.Principal, "")
	var accounts []string
	regions := map[string][]string{}
	for _, place := range s.findPlaces(ctx, event.AWS) {
		home := place.Home()
		if regions[home.Account] == nil {
			accounts = append(accounts, home.Account)
		}
		regions[home.Account] = append(regions[home.Account], home.Region)
	}
	for _, id := range accounts {
		account, needs := s.AWS.Account(id), s.needs("aws", id)
		if id == own.ID {
			needs = append(needs, s.ownNeeds()...)
			if s.Deployment != nil && s.Deployment.Role != "" {
				account.Principal = s.Deployment.Role
			}
		} else if _, err := sts.NewFromConfig(account.SDK).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}); err != nil {
			s.add(report.Failing, "the role in "+id, aws.Explain(err).Error(), "Let "+own.Principal+" assume "+account.Principal+".")
			s.add(report.NotChecked, "permissions in "+id, "they need the role", "Fix the role.")
			continue
		}
		s.checkAccount(ctx, account, regions[id], needs)
	}
}

// ownNeeds are those of the janitor's own account alone.
func (s *Setup) ownNeeds() (needs []need) {
	if where, _ := state.ParseWhere(s.State); where.Scheme == state.DynamoDB {
		needs = append(needs, need{
			name: "the state", actions: []string{"dynamodb:BatchGetItem", "dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:Query"},
			sample: "table/" + where.Table,
		})
	}
	switch o := s.Engine.Config.AWS.Organization; {
	case o == nil:
	case len(o.Units) == 0:
		needs = append(needs, need{name: "the organization", actions: []string{"organizations:ListAccounts"}})
	default:
		needs = append(needs, need{
			name: "the organization", actions: []string{
				"organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent",
			},
		})
	}
	return needs
}

func (s *Setup) checkAccount(ctx context.Context, account aws.Account, regions []string, needs []need) {
	client := iam.NewFromConfig(account.SDK)
	who, err := principal(ctx, client, account.Principal)
	for _, region := range regions {
		for _, n := range needs {
			var missing, doubted []string
			if err == nil {
				missing, doubted, err = s.simulate(ctx, client, who, n.actions, region, s.sampleARN(who, region, n))
			}
			if where := account.ID + "/" + region; err == nil && len(missing) == 0 && len(doubted) > 0 {
				s.addIn(where, report.Note, "permissions for "+n.name+" in",
					"IAM's simulator says that a service control policy denies "+strings.Join(doubted, ", ")+
						". Under such a policy with conditions it also says so of calls that work, "+
						"and it cannot then tell whether the role itself has them",
					"Ask whoever keeps the organization's policies. A call that is really denied names its permission in the report.")
			} else if err == nil {
				s.judge(n, where, who.String(), missing)
			} else {
				s.addIn(where, report.NotChecked, "permissions for "+n.name+" in", "for "+account.Principal+": "+err.Error(),
					"Run doctor as an identity with iam:GetRole and iam:SimulatePrincipalPolicy on that principal.")
			}
		}
	}
}

// principal turns a session into its role. The session's ARN lacks the role's path, which only IAM knows.
func principal(ctx context.Context, client *iam.Client, caller string) (arn.ARN, error) {
	who, err := arn.Parse(caller)
	if err != nil {
		return who, err
	}
	switch kind, rest, _ := strings.Cut(who.Resource, "/"); kind {
	case "role", "user":
		return who, nil
	case "assumed-role":
		name, _, _ := strings.Cut(rest, "/")
		if out, err := client.GetRole(ctx, &iam.GetRoleInput{RoleName: &name}); err == nil && out.Role != nil {
			return arn.Parse(sdk.ToString(out.Role.Arn))
		}
		who.Service, who.Resource = "iam", "role/"+name
		return who, nil
	}
	return who, errors.New("IAM can simulate only a user or a role")
}

func (s *Setup) sampleARN(who arn.ARN, region string, n need) string {
	if n.zone != "" {
		return "arn:" + who.Partition + ":route53:::hostedzone/" + n.zone
	}
	if n.sample == "" {
		return "*"
	}
	service, _, _ := strings.Cut(n.actions[0], ":")
	if service == "dynamodb" {
		where, _ := state.ParseWhere(s.State)
		region = cmp.Or(where.Region, s.AWS.Home())
	}
	return arn.ARN{Partition: who.Partition, Service: service, Region: region, AccountID: who.AccountID, Resource: n.sample}.String()
}

// simulate returns apart the actions that only a service control policy is said to deny.
func (s *Setup) simulate(
	ctx context.Context, client *iam.Client, who arn.ARN, actions []string, region, resource string,
) (missing, doubted []string, err error) {
	pages := iam.NewSimulatePrincipalPolicyPaginator(client, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: sdk.String(who.String()), ActionNames: actions, ResourceArns: []string{resource},
		ContextEntries: []types.ContextEntry{
			// The templates grant a write by these two. One is asked about only where enforceIn has the account, or a unit of it.
			{
				ContextKeyName: sdk.String("aws:PrincipalAccount"), ContextKeyType: types.ContextKeyTypeEnumString,
				ContextKeyValues: []string{who.AccountID},
			},
			{
				ContextKeyName: sdk.String("aws:PrincipalOrgPaths"), ContextKeyType: types.ContextKeyTypeEnumStringList,
				ContextKeyValues: []string{strings.Join(slices.Concat([]string{"o"}, s.Engine.Config.EnforceIn), "/") + "/"},
			},
			{
				ContextKeyName: sdk.String("aws:RequestedRegion"), ContextKeyType: types.ContextKeyTypeEnumString,
				ContextKeyValues: []string{region},
			},
		},
	})
	results := map[string]types.EvaluationResult{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, aws.Explain(err)
		}
		for _, result := range page.EvaluationResults {
			results[sdk.ToString(result.EvalActionName)] = result
		}
	}
	for _, action := range actions {
		switch result := results[action]; {
		case result.EvalDecision == "":
			return nil, nil, fmt.Errorf("IAM gave no answer for %s", action)
		case result.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
		case result.OrganizationsDecisionDetail != nil && !result.OrganizationsDecisionDetail.AllowedByOrganizations:
			doubted = append(doubted, action)
		default:
			missing = append(missing, action)
		}
	}
	return missing, doubted, nil
}
