package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// recordKey names a record set. Its name is as Route 53 gives it: in lower case, with a final dot, and with * as \052.
type recordKey struct{ zone, name, kind, identifier string }

func keyOf(zone string, set types.ResourceRecordSet) recordKey {
	return recordKey{zone, asListed(sdk.ToString(set.Name)), string(set.Type), sdk.ToString(set.SetIdentifier)}
}

func asListed(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(name, ".")), "*", `\052`) + "."
}

func (k recordKey) shortName() string {
	name := strings.ReplaceAll(strings.TrimSuffix(k.name, "."), `\052`, "*")
	if k.identifier != "" {
		return name + " (" + k.identifier + ")"
	}
	return name
}

func (p *place) zoneARN(id string) string {
	return "arn:" + p.partition + ":route53:::hostedzone/" + id
}

// resourceOf extends the zone's ARN, since a record set has none.
// Capitals are escaped too: two identifiers may differ only in case, and resources may not.
func (p *place) resourceOf(k recordKey) string {
	resource := p.zoneARN(k.zone) + "/" + strings.ReplaceAll(k.name, `\052`, "*") + "/" + k.kind
	if k.identifier == "" {
		return resource
	}
	return resource + "/" + regexp.MustCompile(`[^a-z0-9._-]`).ReplaceAllStringFunc(k.identifier, func(character string) (escaped string) {
		for _, b := range []byte(character) {
			escaped += fmt.Sprintf("%%%02x", b)
		}
		return escaped
	})
}

func parseRecordKey(resource string) (recordKey, bool) {
	_, rest, _ := strings.Cut(resource, ":route53:::hostedzone/")
	parts := append(strings.Split(rest, "/"), "")
	if len(parts) < 4 {
		return recordKey{}, false
	}
	identifier, err := url.PathUnescape(parts[3])
	return recordKey{parts[0], asListed(parts[1]), parts[2], identifier}, err == nil
}

func (p *place) newRecord(zone string, set *types.ResourceRecordSet) dns.Record {
	if set == nil {
		return dns.Record{}
	}
	key := keyOf(zone, *set)
	r := dns.Record{Resource: p.resourceOf(key), Name: recordKey{name: key.name}.shortName()}
	r.Container, r.Variant = r.Resource, key.identifier
	for _, value := range set.ResourceRecords {
		ip, err := netip.ParseAddr(sdk.ToString(value.Value))
		if err == nil && (set.Type == types.RRTypeA || set.Type == types.RRTypeAaaa) {
			r.Values = append(r.Values, ip)
		}
		if set.Type == types.RRTypeCname {
			r.Hosts = append(r.Hosts, strings.ToLower(sdk.ToString(value.Value)))
		}
		r.ByExternalDNS = r.ByExternalDNS || set.Type == types.RRTypeTxt && dns.IsClaim(sdk.ToString(value.Value))
	}
	switch {
	case set.HealthCheckId != nil:
		r.KeptBy = judge.Obstacle{
			Why:    "the record has a health check, which decides whether it is served",
			Advice: "Change the record and its health check together, by hand.",
		}
	case set.TrafficPolicyInstanceId != nil:
		r.KeptBy = judge.Obstacle{Why: "the record belongs to a traffic policy", Advice: "Take the address out of that policy."}
	}
	if len(r.Values) > 0 {
		r.Text, _ = json.Marshal(set) // strings and numbers always encode
	}
	return r
}

// readSet returns nil for one that is not there. Route 53 takes a name as where to start, and so answers with the next if need be.
func (p *place) readSet(ctx context.Context, key recordKey) (*types.ResourceRecordSet, error) {
	input := &route53.ListResourceRecordSetsInput{
		HostedZoneId: &key.zone, StartRecordName: &key.name, StartRecordType: types.RRType(key.kind), MaxItems: sdk.Int32(1),
	}
	if key.identifier != "" {
		input.StartRecordIdentifier = &key.identifier
	}
	out, err := p.route53().ListResourceRecordSets(ctx, input)
	if isCode(err, "NoSuchHostedZone") {
		return nil, nil
	}
	if err != nil {
		return nil, Explain(err)
	}
	for _, set := range out.ResourceRecordSets {
		if keyOf(key.zone, set) == key {
			return &set, nil
		}
	}
	return nil, nil
}

func (p *place) readRecord(ctx context.Context, resource string) (dns.Record, error) {
	key, _ := parseRecordKey(resource)
	set, err := p.readSet(ctx, key)
	r := p.newRecord(key.zone, set)
	r.Resource, r.Container = resource, resource
	return r, err
}

func (p *place) listSets(ctx context.Context, zone string) ([]types.ResourceRecordSet, error) {
	pages := route53.NewListResourceRecordSetsPaginator(p.route53(), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone})
	return everyPage(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
		return page.ResourceRecordSets
	})
}

// pagesOf is how many calls it takes to list a zone, or zero if that is not known.
func pagesOf(zone *types.HostedZone) int {
	const setsPerPage = 300
	if zone == nil || zone.ResourceRecordSetCount == nil {
		return 0
	}
	return int(*zone.ResourceRecordSetCount)/setsPerPage + 1
}

// readRecords reads some of one zone's, by their resources. It lists the zone if that takes fewer calls.
func (p *place) readRecords(ctx context.Context, resources []string) (map[string]dns.Record, error) {
	key, _ := parseRecordKey(resources[0])
	if len(resources) > 2 {
		// Without the zone's size, each is asked for.
		if out, err := p.route53().GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &key.zone}); err == nil &&
			dns.CheaperToList(pagesOf(out.HostedZone), len(resources)) {
			sets, err := p.listSets(ctx, key.zone)
			return lists.ToMap(sets, func(set types.ResourceRecordSet) (string, dns.Record) {
				r := p.newRecord(key.zone, &set)
				return r.Resource, r
			}), err
		}
	}
	records := map[string]dns.Record{}
	for _, resource := range resources {
		r, err := p.readRecord(ctx, resource)
		if err != nil {
			return nil, err
		}
		records[resource] = r
	}
	return records, nil
}

func (p *place) zoneTags(ctx context.Context, id string) (map[string]string, error) {
	out, err := p.route53().ListTagsForResource(ctx, &route53.ListTagsForResourceInput{
		ResourceType: types.TagResourceTypeHostedzone, ResourceId: &id,
	})
	if err != nil {
		return nil, Explain(err)
	}
	if out.ResourceTagSet == nil {
		return nil, fmt.Errorf("route53:ListTagsForResource left out the zone %s", id)
	}
	return lists.ToMap(out.ResourceTagSet.Tags, func(t types.Tag) (string, string) {
		return sdk.ToString(t.Key), sdk.ToString(t.Value)
	}), nil
}
