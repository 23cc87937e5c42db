package doctor

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/report"
)

// grants are the permission entries of an identity's roles at one scope.
type grants []*armauthorization.Permission

// allow judges each entry alone: one role's notActions take nothing from another role.
func (g grants) allow(action string) bool {
	matches := func(pattern *string) bool {
		return pattern != nil && regexp.MustCompile("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(*pattern), `\*`, ".*")+
			"$").MatchString(action)
	}
	return slices.ContainsFunc(g, func(p *armauthorization.Permission) bool {
		return p != nil && slices.ContainsFunc(p.Actions, matches) && !slices.ContainsFunc(p.NotActions, matches)
	})
}

func (s *Setup) checkAzure(ctx context.Context) {
	token, err := s.Azure.Token(ctx)
	if err != nil {
		s.add(report.Failing, "Azure credentials", err.Error(), "Run `az login`.")
		s.add(report.NotChecked, "Azure permissions", "they need credentials", "Fix the credentials.")
		return
	}
	who, read := azure.Bearer(token.Token), s.ownGrants
	s.add(report.OK, "Azure credentials", "you are "+who, "")
	if s.Deployment != nil {
		who, read = "the app's identity "+s.Deployment.Principal, s.appGrants
	}
	check := func(scope string, needs ...need) {
		granted, err := read(ctx, scope)
		for _, n := range needs {
			if err != nil {
				s.addIn(scope, report.NotChecked, "permissions for "+n.name+" in", "for "+who+": "+err.Error(),
					"Run doctor as an identity with Microsoft.Authorization/*/read there.")
			} else {
				s.judge(n, scope, who, slices.DeleteFunc(slices.Clone(n.actions), granted.allow))
			}
		}
	}
	for _, place := range s.findPlaces(ctx, event.Azure) {
		subscription := place.Home().Account
		needs := s.needs("azure", subscription)
		scopes := []string{"/subscriptions/" + subscription}
		if groups := s.Azure.Scope.ResourceGroups; len(groups) > 0 {
			scopes = nil
			for _, group := range groups {
				scopes = append(scopes, "/subscriptions/"+subscription+"/resourceGroups/"+group)
			}
		}
		for _, scope := range scopes {
			check(scope, slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return n.zone != "" })...)
		}
	}
	for _, zone := range s.Engine.Config.DNS.Zones {
		if id, is := armid.Parse(zone); is {
			if needs := lists.Where(s.needs("azure", id.Subscription), func(n need) bool { return n.zone == zone }); len(needs) > 0 {
				check(zone, needs...)
			}
		}
	}
	s.add(report.Note, "Azure limits",
		"roles do not show deny assignments, locks or policies, nor rights on a virtual network outside these scopes; "+
			"a write that meets one says so", "")
}

// ownGrants goes past the SDK's client, which cannot ask about a whole subscription.
func (s *Setup) ownGrants(ctx context.Context, scope string) (grants, error) {
	client, err := arm.NewClient("cloudjanitor", "v1.0.0", s.Azure.Credential, s.Azure.ARM())
	if err != nil {
		return nil, err
	}
	var result armauthorization.PermissionGetResult
	if _, err := azure.Read(ctx, client, http.MethodGet, scope+"/providers/Microsoft.Authorization/permissions",
		"2022-04-01", &result); err != nil {
		return nil, err
	}
	if result.NextLink != nil && *result.NextLink != "" {
		return nil, errors.New("it has more roles than Azure lists in one answer")
	}
	return result.Value, nil
}

func (s *Setup) appGrants(ctx context.Context, scope string) (all grants, err error) {
	clients, err := armauthorization.NewClientFactory("", s.Azure.Credential, s.Azure.ARM())
	if err != nil {
		return nil, err
	}
	filter := "atScope() and assignedTo('" + strings.ReplaceAll(s.Deployment.Principal, "'", "''") + "')"
	// This client sends the filter as it is given.
	filter = strings.ReplaceAll(filter, " ", "%20")
	pager := clients.NewRoleAssignmentsClient().NewListForScopePager(strings.TrimPrefix(scope, "/"),
		&armauthorization.RoleAssignmentsClientListForScopeOptions{Filter: &filter})
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, azure.Explain(err)
		}
		for _, assignment := range page.Value {
			if assignment.Properties == nil || assignment.Properties.RoleDefinitionID == nil {
				continue
			}
			role, err := clients.NewRoleDefinitionsClient().GetByID(ctx,
				strings.TrimPrefix(*assignment.Properties.RoleDefinitionID, "/"), nil)
			if err != nil {
				return nil, azure.Explain(err)
			}
			if role.Properties != nil {
				all = append(all, role.Properties.Permissions...)
			}
		}
	}
	return all, nil
}
