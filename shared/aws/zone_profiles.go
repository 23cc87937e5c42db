package aws

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	profiles "github.com/aws/aws-sdk-go-v2/service/route53profiles"
	"github.com/aws/aws-sdk-go-v2/service/route53profiles/types"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// A Route 53 Profile links its zones to its VPCs, and the zones do not show that. No call leads from a zone to its Profiles,
// so they are listed in each region.

// profile is one that has a hosted zone. One without an ID stands for those that could not be listed.
type profile struct {
	ID    string        `json:"id,omitempty"`
	Zones []string      `json:"zones,omitempty"`
	VPCs  []dns.Network `json:"vpcs,omitempty"`
	// Unseen says why it may have more VPCs.
	Unseen judge.Obstacle `json:"unseen,omitzero"`
}

func (h hostedZones) addProfileLinks(ctx context.Context, zone dns.Zone, search dns.Search) (dns.Zone, error) {
	regions, err := h.profileRegions(ctx, zone, search)
	if Denied(err) {
		zone.UnseenLinks = profilesUnread(zone.Account, err)
		return zone, nil
	} else if err != nil {
		return zone, err
	}
	found, err := sideBySide(regions, func(region string) ([]profile, error) {
		all, _, err := engine.ListOnce(ctx, h.pass, "profiles of "+zone.Account+" in "+region, func() ([]profile, error) {
			return h.reach(zone.Account, region).readProfiles(ctx)
		})
		return all, err
	})
	linked := lists.Set(zone.Links, func(n dns.Network) string { return n.ID })
	for _, p := range lists.Where(found, func(p profile) bool { return p.ID == "" || slices.Contains(p.Zones, zone.Key) }) {
		zone.UnseenLinks = cmp.Or(zone.UnseenLinks, p.Unseen)
		for _, vpc := range p.VPCs {
			if !linked[vpc.ID] {
				linked[vpc.ID], zone.Links = true, append(zone.Links, vpc)
			}
		}
	}
	return zone, err
}

func (h hostedZones) profileRegions(ctx context.Context, zone dns.Zone, search dns.Search) ([]string, error) {
	switch {
	case search == dns.ThisRegion:
		return []string{h.region}, nil
	case search == dns.RegionsInScope && !h.Scope.AllRegions():
		return h.Scope.Regions, nil
	}
	regions, _, err := engine.ListOnce(ctx, h.pass, "regions of "+zone.Account, func() ([]string, error) {
		return h.cloud.enabledRegions(ctx, zone.Account)
	})
	return lists.SortedSet(append([]string{h.region}, regions...)), err
}

func sideBySide[Item any](keys []string, read func(key string) ([]Item, error)) ([]Item, error) {
	found := make([][]Item, len(keys))
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for i, key := range keys {
		group.Go(func() (err error) {
			found[i], err = read(key)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

func profilesUnread(account string, err error) judge.Obstacle {
	return judge.Obstacle{
		Why:    "a Route 53 Profile may link the zone to more VPCs, and those of account " + account + " cannot be read: " + err.Error(),
		Advice: "Update the janitor's role in account " + account + ".",
	}
}

// hasNoProfiles reports whether an error shows that nobody can use Profiles in a region that is not in scope.
func (p *place) hasNoProfiles(err error) bool {
	missing, isDNS := errors.AsType[*net.DNSError](err)
	named := slices.Contains(p.Scope.Regions, p.region)
	return !named && (deniedByPolicy(err) || isDNS && missing.IsNotFound && !p.Scope.AllRegions())
}

func (p *place) readProfiles(ctx context.Context) (all []profile, _ error) {
	listed, err := everyPage(ctx, profiles.NewListProfilesPaginator(p.profiles(), &profiles.ListProfilesInput{}),
		func(page *profiles.ListProfilesOutput) []types.ProfileSummary { return page.ProfileSummaries })
	for i := 0; err == nil && i < len(listed); i++ {
		var one profile
		if one, err = p.readProfile(ctx, listed[i]); len(one.Zones) > 0 {
			all = append(all, one)
		}
	}
	switch {
	case p.hasNoProfiles(err):
		return nil, nil
	case Denied(err):
		return []profile{{Unseen: profilesUnread(p.account, err)}}, nil
	}
	return all, err
}

func (p *place) readProfile(ctx context.Context, listed types.ProfileSummary) (profile, error) {
	one := profile{ID: sdk.ToString(listed.Id)}
	input := &profiles.ListProfileResourceAssociationsInput{ProfileId: &one.ID}
	pages := profiles.NewListProfileResourceAssociationsPaginator(p.profiles(), input)
	err := eachPage(ctx, pages, func(page *profiles.ListProfileResourceAssociationsOutput) {
		for _, a := range page.ProfileResourceAssociations {
			if arn := sdk.ToString(a.ResourceArn); strings.Contains(arn, ":hostedzone/") && a.Status != types.ProfileStatusDeleted {
				one.Zones = append(one.Zones, path.Base(arn))
			}
		}
	})
	if err != nil || len(one.Zones) == 0 {
		return one, err
	}
	if listed.ShareStatus == types.ShareStatusNotShared {
		one.VPCs, err = p.vpcsOfProfile(ctx, one.ID)
		return one, err
	}
	return p.addSharedProfilesVPCs(ctx, one)
}

// addSharedProfilesVPCs asks every account. Each can attach a shared Profile to its own VPCs,
// and AWS does not say that the owner sees that.
func (p *place) addSharedProfilesVPCs(ctx context.Context, one profile) (profile, error) {
	if o := p.Scope.Organization; o == nil || len(o.Units)+len(o.Exclude) > 0 {
		one.Unseen = judge.Obstacle{
			Why:    "the Route 53 Profile " + one.ID + " has the zone and is shared, so accounts outside the scope may have linked VPCs",
			Advice: "Bring the whole organization into scope.",
		}
	}
	answers, err := sideBySide(p.cloud.inScope(), func(account string) ([]profile, error) {
		vpcs, err := p.reach(account, "").vpcsOfProfile(ctx, one.ID)
		switch {
		// It is not shared with that account, or the account cannot use the region.
		case isCode(err, "ResourceNotFoundException"), isCode(err, "UnrecognizedClientException") && account != p.account:
			return nil, nil
		case Denied(err):
			return []profile{{Unseen: profilesUnread(account, err)}}, nil
		}
		return []profile{{VPCs: vpcs}}, err
	})
	for _, answer := range answers {
		one.VPCs, one.Unseen = append(one.VPCs, answer.VPCs...), cmp.Or(one.Unseen, answer.Unseen)
	}
	return one, err
}

// vpcsOfProfile counts an association that is still being made, or being taken away.
func (p *place) vpcsOfProfile(ctx context.Context, id string) ([]dns.Network, error) {
	pages := profiles.NewListProfileAssociationsPaginator(p.profiles(), &profiles.ListProfileAssociationsInput{ProfileId: &id})
	return everyPage(ctx, pages, func(page *profiles.ListProfileAssociationsOutput) []dns.Network {
		return lists.Pick(page.ProfileAssociations, func(a types.ProfileAssociation) (dns.Network, bool) {
			return dns.Network{ID: sdk.ToString(a.ResourceId), Region: p.region}, a.Status != types.ProfileStatusDeleted
		})
	})
}
