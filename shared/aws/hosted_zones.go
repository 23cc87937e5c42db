package aws

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// hostedZones is one pass's reads of Route 53.
type hostedZones struct{ *view }

func (h hostedZones) Accounts() []string    { return h.cloud.inScope() }
func (h hostedZones) Region() string        { return h.region }
func (h hostedZones) Lists(key string) bool { return !strings.HasPrefix(key, "/") }

// homeOf is for a zone of an account in scope, in which the janitor has a role.
func (h hostedZones) homeOf(zone dns.Zone) *place { return h.reach(zone.Account, "") }

func (h hostedZones) Zones(ctx context.Context, account string) ([]dns.Zone, error) {
	zones, err := everyPage(ctx, route53.NewListHostedZonesPaginator(h.reach(account, "").route53(), &route53.ListHostedZonesInput{}),
		func(page *route53.ListHostedZonesOutput) []types.HostedZone { return page.HostedZones })
	return lists.Map(zones, func(z types.HostedZone) dns.Zone {
		id := path.Base(sdk.ToString(z.Id))
		return dns.Zone{
			Resource: h.zoneARN(id), Key: id, Account: account,
			Public: z.LinkedService == nil && (z.Config == nil || !z.Config.PrivateZone),
		}
	}), err
}

func (h hostedZones) ZoneOf(resource string) (dns.Zone, bool) {
	key, isRecord := parseRecordKey(resource)
	return dns.Zone{Resource: h.zoneARN(key.zone), Key: key.zone}, isRecord
}

// Link gives no network to a zone that is deleted, or that another service runs, such as Cloud Map.
func (h hostedZones) Link(ctx context.Context, zone dns.Zone, search dns.Search) (dns.Zone, error) {
	out, err := h.homeOf(zone).route53().GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &zone.Key})
	switch {
	case isCode(err, "NoSuchHostedZone"):
		return zone, nil
	case err != nil:
		return zone, Explain(err)
	case out.HostedZone == nil:
		return zone, fmt.Errorf("route53:GetHostedZone left out the zone %s", zone.Key)
	}
	if zone.ByService = out.HostedZone.LinkedService != nil; zone.ByService {
		return zone, nil
	}
	zone.LastValue, zone.Pages = settingsOf(out.HostedZone.Features), pagesOf(out.HostedZone)
	zone.Links = lists.Map(out.VPCs, func(vpc types.VPC) dns.Network {
		return dns.Network{ID: sdk.ToString(vpc.VPCId), Region: string(vpc.VPCRegion)}
	})
	return h.addProfileLinks(ctx, zone, search)
}

func (h hostedZones) Saw(records []dns.Record, err error) {
	h.zoneUnread = cmp.Or(h.zoneUnread, err)
	for _, r := range records {
		h.noteNamed(r)
	}
}

// settingsOf counts a fallback that is being turned on or off as on.
func settingsOf(features *types.HostedZoneFeatures) (settings judge.ZoneSettings) {
	if features == nil {
		return settings
	}
	settings.Fallback = features.PublicDNSFallbackStatus != "" && features.PublicDNSFallbackStatus != types.FeatureStatusDisabled
	for _, g := range features.ChangeGuardrails {
		checksDeletions := g.Name == types.ChangeGuardrailNameActiveRecordCheck || g.Name == types.ChangeGuardrailNameAliasTargetCheck
		if checksDeletions && g.Status != types.ChangeGuardrailStatusDisabled {
			settings.Guardrail = string(g.Name)
		}
	}
	return settings
}

func (h hostedZones) Records(ctx context.Context, zone dns.Zone) ([]dns.Record, error) {
	sets, err := h.homeOf(zone).listSets(ctx, zone.Key)
	if isCode(err, "NoSuchHostedZone") {
		return nil, nil
	}
	return lists.Map(sets, func(set types.ResourceRecordSet) dns.Record { return h.newRecord(zone.Key, &set) }), err
}

func (h hostedZones) Record(ctx context.Context, zone dns.Zone, resource string) (dns.Record, error) {
	return h.homeOf(zone).readRecord(ctx, resource)
}

// HasClaim takes a claim on any of a name's sets as one on all of them.
func (h hostedZones) HasClaim(ctx context.Context, zone dns.Zone, name string) (bool, error) {
	name = asListed(name)
	input := &route53.ListResourceRecordSetsInput{
		HostedZoneId: &zone.Key, StartRecordName: &name, StartRecordType: types.RRTypeTxt, MaxItems: sdk.Int32(10),
	}
	for pages := route53.NewListResourceRecordSetsPaginator(h.homeOf(zone).route53(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, Explain(err)
		}
		for _, set := range page.ResourceRecordSets {
			same := keyOf(zone.Key, set).name == name && set.Type == types.RRTypeTxt
			if !same || h.newRecord(zone.Key, &set).ByExternalDNS {
				return same, nil
			}
		}
	}
	return false, nil
}

func (h hostedZones) ZoneTags(ctx context.Context, zone dns.Zone) (map[string]string, error) {
	return h.homeOf(zone).zoneTags(ctx, zone.Key)
}
