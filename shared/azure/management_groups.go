package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"cloudjanitor/shared/engine"
)

// ScopeKey implements engine.Cloud.
func (c *Cloud) ScopeKey(ctx context.Context) (string, error) {
	scope := c.options.Scope
	if len(scope.ManagementGroups) == 0 {
		return "", c.checkCredentials(ctx)
	}
	return fmt.Sprint(scope.Endpoint, scope.ManagementGroups, scope.Subscriptions), c.checkCredentials(ctx)
}

// Discover implements engine.Cloud.
func (c *Cloud) Discover(ctx context.Context, known engine.Directory, _ []string) engine.Directory {
	d := engine.Directory{Accounts: map[string][]string{}, Names: map[string]string{}}
	found, err := c.subscriptionsBelow(ctx, d.Names)
	found = append(found, c.options.Scope.Subscriptions...)
	if err != nil {
		found = d.KeepKnown(found, known, "the management groups' subscriptions could not be listed: "+err.Error())
	}
	for _, subscription := range found {
		d.Accounts[subscription] = nil
	}
	return d
}

// descendant is a subscription or a management group.
type descendant struct {
	ID         string
	Properties struct{ DisplayName string }
}

// subscriptionsBelow returns what it could list even if it fails. It keeps one that the janitor has no role in, so that its sweep says so.
// It adds what they are called to names.
func (c *Cloud) subscriptionsBelow(ctx context.Context, names map[string]string) (found []string, err error) {
	if len(c.options.Scope.ManagementGroups) == 0 {
		return nil, nil
	}
	client, err := arm.NewClient("cloudjanitor", "v1.0.0", c.options.Credential, c.options.ARM())
	if err != nil {
		return nil, err
	}
	for _, group := range c.options.Scope.ManagementGroups {
		below, unread := List[descendant](ctx, client,
			"/providers/Microsoft.Management/managementGroups/"+group+"/descendants", "2021-04-01")
		if unread != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", group, unread))
		}
		for _, d := range below {
			if subscription, is := strings.CutPrefix(strings.ToLower(d.ID), "/subscriptions/"); is {
				found, names[subscription] = append(found, subscription), d.Properties.DisplayName
			}
		}
	}
	// Only this list has a subscription's state.
	visible, unread := List[struct{ SubscriptionID, State, DisplayName string }](ctx, client, "/subscriptions", "2022-12-01")
	for _, s := range visible {
		if id := strings.ToLower(s.SubscriptionID); slices.Contains(found, id) || slices.Contains(c.options.Scope.Subscriptions, id) {
			names[id] = cmp.Or(names[id], s.DisplayName)
		}
		if s.State == "Disabled" || s.State == "Deleted" {
			found = slices.DeleteFunc(found, func(id string) bool { return strings.EqualFold(id, s.SubscriptionID) })
		}
	}
	return found, cmp.Or(err, unread)
}
