package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
)

const (
	// organizationsPerSecond is half of what the whole organization may list.
	organizationsPerSecond = 3
	accountsAtOnce         = 16
)

// ScopeKey implements engine.Cloud.
func (c *Cloud) ScopeKey(ctx context.Context) (string, error) {
	scope := c.options.Scope
	own, err := c.Own(ctx)
	if err != nil || scope.Organization == nil && !scope.AllRegions() {
		return "", err
	}
	return fmt.Sprint(own.ID, scope.Regions, scope.Roles, scope.Organization), nil
}

// Discover implements engine.Cloud.
func (c *Cloud) Discover(ctx context.Context, known engine.Directory, only []string) engine.Directory {
	scope := c.options.Scope
	d := engine.Directory{Accounts: map[string][]string{}, Unread: map[string]string{}}
	ids := slices.Collect(maps.Keys(c.namedRoles()))
	if o := scope.Organization; o == nil || len(o.Units) == 0 && !slices.Contains(o.Exclude, c.own.ID) {
		ids = append(ids, c.own.ID)
	}
	if scope.Organization != nil {
		active, err := c.activeAccounts(ctx, scope.Organization.Units)
		maps.DeleteFunc(active, func(id, _ string) bool { return slices.Contains(scope.Organization.Exclude, id) })
		d.Names, ids = active, slices.AppendSeq(ids, maps.Keys(active))
		if err != nil {
			problem := "the organization's accounts could not be listed"
			if Denied(err) {
				problem += ", which only its management account or a delegated administrator may do"
			}
			ids = d.KeepKnown(ids, known, problem+": "+err.Error())
		}
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for _, id := range lists.SortedSet(ids) {
		group.Go(func() error {
			regions, err := scope.Regions, error(nil)
			if scope.AllRegions() {
				regions = known.Accounts[id]
				if len(only) == 0 || slices.Contains(only, id) {
					regions, err = c.enabledRegions(ctx, id)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			d.Accounts[id] = regions
			if err != nil {
				d.Accounts[id] = known.Accounts[id]
				d.Unread[id] = "its regions could not be listed as " + c.member(id).Principal + ": " + err.Error()
			}
			return nil
		})
	}
	_ = group.Wait()
	return d
}

// AccountsIn implements engine.HasUnits.
func (c *Cloud) AccountsIn(ctx context.Context, units []string) ([]string, error) {
	if _, err := c.Own(ctx); err != nil {
		return nil, err
	}
	active, err := c.activeAccounts(ctx, units)
	return slices.Sorted(maps.Keys(active)), err
}

// activeAccounts maps those in some units, or in all, to their names.
// It returns what it could list even if it fails: one unit that is gone must not hide the others.
func (c *Cloud) activeAccounts(ctx context.Context, units []string) (names map[string]string, err error) {
	client, names := c.organizations(), map[string]string{}
	take := func(accounts []types.Account) {
		for _, a := range accounts {
			// Status is what State replaces, and a partition may have only one of them.
			if cmp.Or(string(a.State), string(a.Status)) == "ACTIVE" {
				names[sdk.ToString(a.Id)] = sdk.ToString(a.Name)
			}
		}
	}
	if len(units) == 0 {
		err = eachPage(ctx, organizations.NewListAccountsPaginator(client, &organizations.ListAccountsInput{}),
			func(page *organizations.ListAccountsOutput) { take(page.Accounts) })
	}
	units = slices.Clone(units)
	for n := 0; n < len(units); n++ {
		unit := units[n]
		unread := eachPage(ctx, organizations.NewListAccountsForParentPaginator(client,
			&organizations.ListAccountsForParentInput{ParentId: &unit}),
			func(page *organizations.ListAccountsForParentOutput) { take(page.Accounts) })
		if unread == nil {
			below := organizations.NewListOrganizationalUnitsForParentPaginator(client,
				&organizations.ListOrganizationalUnitsForParentInput{ParentId: &unit})
			unread = eachPage(ctx, below, func(page *organizations.ListOrganizationalUnitsForParentOutput) {
				for _, child := range page.OrganizationalUnits {
					if id := sdk.ToString(child.Id); !slices.Contains(units, id) {
						units = append(units, id)
					}
				}
			})
		}
		if unread != nil && err == nil {
			err = fmt.Errorf("%s: %w", unit, unread)
		}
	}
	return names, err
}

// enabledRegions asks the account itself, since each opts in to regions of its own.
func (c *Cloud) enabledRegions(ctx context.Context, account string) (regions []string, err error) {
	out, err := c.member(account).inRegion(c.Home()).ec2().DescribeRegions(ctx, &ec2.DescribeRegionsInput{})
	if err != nil {
		return nil, Explain(err)
	}
	for _, r := range out.Regions {
		regions = append(regions, sdk.ToString(r.RegionName))
	}
	if len(regions) == 0 {
		return nil, errors.New("ec2:DescribeRegions named no region")
	}
	return lists.SortedSet(regions), nil
}
