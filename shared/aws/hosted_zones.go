package aws

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// linkedVPC is one that a private zone answers in. It may be of any region and account.
type linkedVPC struct {
	ID     string `json:"id"`
	Region string `json:"region"`
}

// hostedZones is one pass's reads of Route 53.
type hostedZones struct{ *view }

func (h hostedZones) Lists(key string) bool { return !strings.HasPrefix(key, "/") }

func (h hostedZones) Zones(ctx context.Context) ([]dns.Zone, error) {
	zones, err := readForAccount(h.view, "zones", func() ([]types.HostedZone, error) {
		return everyPage(ctx, route53.NewListHostedZonesPaginator(h.route53(), &route53.ListHostedZonesInput{}),
			func(page *route53.ListHostedZonesOutput) []types.HostedZone { return page.HostedZones })
	})
	h.zoneUnread = cmp.Or(h.zoneUnread, err)
	return lists.Map(zones, func(z types.HostedZone) dns.Zone {
		id := path.Base(sdk.ToString(z.Id))
		return dns.Zone{Resource: h.zoneARN(id), Key: id, Public: z.LinkedService == nil && (z.Config == nil || !z.Config.PrivateZone)}
	}), err
}

// readForAccount tells the ledger how old the answer is, since another region's pass may have got it.
func readForAccount[T any](v *view, key string, read func() (T, error)) (T, error) {
	value, began, err := engine.ReadForAccount(v.pass, key, read)
	v.ledger.NoteOlderRead(began)
	return value, err
}

func (h hostedZones) ZoneOf(resource string) (dns.Zone, bool) {
	key, isRecord := parseRecordKey(resource)
	return dns.Zone{Resource: h.zoneARN(key.zone), Key: key.zone}, isRecord
}

// Link gives no network to a zone that has none in this place's scope, or that another service runs, such as Cloud Map.
func (h hostedZones) Link(ctx context.Context, zone dns.Zone) (dns.Zone, error) {
	out, err := readForAccount(h.view, "links of "+zone.Key, func() (*route53.GetHostedZoneOutput, error) {
		return h.route53().GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &zone.Key})
	})
	if isCode(err, "NoSuchHostedZone") {
		return zone, nil
	}
	if err != nil {
		h.zoneUnread = cmp.Or(h.zoneUnread, Explain(err))
		return zone, Explain(err)
	}
	if out.HostedZone == nil {
		return zone, fmt.Errorf("route53:GetHostedZone left out the zone %s", zone.Key)
	}
	if zone.ByService = out.HostedZone.LinkedService != nil; zone.ByService {
		return zone, nil
	}
	zone.LastValue, zone.Pages = settingsOf(out.HostedZone.Features), pagesOf(out.HostedZone)
	inScope := false
	for _, vpc := range out.VPCs {
		link := linkedVPC{sdk.ToString(vpc.VPCId), string(vpc.VPCRegion)}
		h.linkedToAZone[link.ID] = true
		if link.Region == h.region {
			zone.Networks = append(zone.Networks, link.ID)
			inScope = inScope || h.Scope.HasVPC(link.ID)
			continue
		}
		h.regionOf[link.ID], zone.Further = link.Region, append(zone.Further, link.ID)
		if h.Scope.HasVPC(link.ID) && (h.Scope.AllRegions() || slices.Contains(h.Scope.Regions, link.Region)) {
			zone.LinkedElsewhere = true
		}
	}
	if !inScope {
		zone.Networks = nil
	}
	return zone, nil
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
	sets, err := readForAccount(h.view, "records of "+zone.Key, func() ([]types.ResourceRecordSet, error) {
		return h.listSets(ctx, zone.Key)
	})
	h.zoneUnread = cmp.Or(h.zoneUnread, err)
	return lists.Map(sets, func(set types.ResourceRecordSet) dns.Record {
		r := h.newRecord(zone.Key, &set)
		h.noteNamed(r.Name, set)
		return r
	}), err
}

func (h hostedZones) Record(ctx context.Context, resource string) (dns.Record, error) {
	return h.readRecord(ctx, resource)
}

// HasClaim takes a claim on any of a name's sets as one on all of them.
func (h hostedZones) HasClaim(ctx context.Context, zone dns.Zone, name string) (bool, error) {
	name = asListed(name)
	input := &route53.ListResourceRecordSetsInput{
		HostedZoneId: &zone.Key, StartRecordName: &name, StartRecordType: types.RRTypeTxt, MaxItems: sdk.Int32(10),
	}
	for pages := route53.NewListResourceRecordSetsPaginator(h.route53(), input); pages.HasMorePages(); {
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
	return h.zoneTags(ctx, zone.Key)
}
