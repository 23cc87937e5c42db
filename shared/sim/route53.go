package sim

import (
	"cmp"
	"encoding/xml"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cloudjanitor/shared/internal/lists"
)

const route53Path = "/2013-04-01/"

// Route53Call names the operation, and the zone that it is about.
func Route53Call(r *http.Request) (name, zone string) {
	switch parts := strings.Split(strings.Trim(strings.TrimPrefix(r.URL.Path, route53Path), "/"), "/"); {
	case len(parts) == 1:
		return "ListHostedZones", ""
	case parts[0] == "tags":
		return "ListTagsForResource", parts[len(parts)-1]
	case len(parts) == 2:
		return "GetHostedZone", parts[1]
	case r.Method == http.MethodGet:
		return "ListResourceRecordSets", parts[1]
	default:
		return "ChangeResourceRecordSets", parts[1]
	}
}

func route53Operation(name string) operation {
	return func(q *query) *Fault {
		own := where(q.world.hostedZones, func(z *Zone) bool { return z.account == q.Account })
		z := first(own, func(z *Zone) bool { return z.ID == q.target })
		switch {
		case name == "ListHostedZones":
			part, next := page(q.world, own, q.form.Get("marker"), 100)
			each(&q.document, "HostedZones", "HostedZone", part, q.hostedZone)
			q.set("IsTruncated", strconv.FormatBool(next != ""))
			q.set("NextMarker", next)
		case z == nil:
			return &Fault{Status: http.StatusNotFound, Code: "NoSuchHostedZone", Message: "There is no such zone"}
		case name == "GetHostedZone":
			q.in("HostedZone", func() {
				q.hostedZone(z)
				q.in("Features", func() {
					q.set("PublicDNSFallbackStatus", cmp.Or(z.Fallback, "DISABLED"))
					each(&q.document, "ChangeGuardrails", "ChangeGuardrail", z.Guardrails, func(name string) {
						q.set("Name", name)
						q.set("Status", "ENABLED")
					})
				})
			})
			each(&q.document, "VPCs", "VPC", z.VPCs, func(v *VPC) { q.set("VPCId", v.ID); q.set("VPCRegion", v.region) })
		case name == "ListTagsForResource":
			q.in("ResourceTagSet", func() {
				each(&q.document, "Tags", "Tag", slices.Sorted(maps.Keys(z.Tags)), func(key string) {
					q.set("Key", key)
					q.set("Value", z.Tags[key])
				})
			})
		case name == "ListResourceRecordSets":
			q.listRecords(z)
		default:
			return q.changeRecords(z)
		}
		return nil
	}
}

func (q *query) hostedZone(z *Zone) {
	q.set("Id", "/hostedzone/"+z.ID)
	q.set("ResourceRecordSetCount", strconv.Itoa(len(z.Records)))
	q.set("Name", z.Name+".")
	q.in("Config", func() { q.set("PrivateZone", strconv.FormatBool(len(z.VPCs) > 0)) })
	if z.Service != "" {
		q.in("LinkedService", func() { q.set("ServicePrincipal", z.Service) })
	}
}

func (z *Zone) fullName(r *Record) string {
	return strings.ReplaceAll(r.Label, "*", `\052`) + "." + z.Name + "."
}

// position orders sets as Route 53 does, by their labels from right to left.
func position(name, kind, identifier string) string {
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + " " + kind + " " + identifier
}

// listRecords takes a name as where to start, not as a filter.
func (q *query) listRecords(z *Zone) {
	at := func(r *Record) string { return position(z.fullName(r), r.Type, r.Identifier) }
	start := position(q.form.Get("name"), q.form.Get("type"), q.form.Get("identifier"))
	rest := where(z.Records, func(r *Record) bool { return at(r) >= start })
	slices.SortFunc(rest, func(a, b *Record) int { return cmp.Compare(at(a), at(b)) })
	size, _ := strconv.Atoi(cmp.Or(q.form.Get("maxitems"), "300"))
	part, next := page(q.world, rest, "", size)
	each(&q.document, "ResourceRecordSets", "ResourceRecordSet", part, func(r *Record) {
		q.set("Name", z.fullName(r))
		q.set("Type", r.Type)
		q.set("SetIdentifier", r.Identifier)
		q.set("Weight", r.Weight)
		q.set("HealthCheckId", r.HealthCheck)
		if r.Alias != "" {
			q.in("AliasTarget", func() { q.set("DNSName", r.Alias) })
			return
		}
		q.set("TTL", strconv.Itoa(r.TTL))
		each(&q.document, "ResourceRecords", "ResourceRecord", r.Values, func(value string) { q.set("Value", value) })
	})
	q.set("IsTruncated", strconv.FormatBool(next != ""))
	if next != "" {
		q.set("NextRecordName", z.fullName(rest[len(part)]))
		q.set("NextRecordType", rest[len(part)].Type)
		q.set("NextRecordIdentifier", rest[len(part)].Identifier)
	}
}

// recordChange is one change of a batch.
type recordChange struct {
	Action string
	Set    struct {
		Name, Type, SetIdentifier, Weight string
		TTL                               int
		Values                            []string `xml:"ResourceRecords>ResourceRecord>Value"`
	} `xml:"ResourceRecordSet"`
}

// changeRecords serves all of a batch, or none.
func (q *query) changeRecords(z *Zone) *Fault {
	const mostValues = 1000
	var batch struct {
		Changes []recordChange `xml:"ChangeBatch>Changes>Change"`
	}
	if xml.Unmarshal(q.body, &batch) != nil || len(batch.Changes) == 0 {
		return refused("InvalidInput", "The batch is not valid")
	}
	if len(lists.FlatMap(batch.Changes, func(c recordChange) []string { return c.Set.Values })) > mostValues {
		return refused("InvalidChangeBatch", "Number of records limit of 1000 exceeded.")
	}
	stored := lists.ToMap(z.Records, func(r *Record) (string, *Record) { return position(z.fullName(r), r.Type, r.Identifier), r })
	setOf := func(c recordChange) string { return position(c.Set.Name, c.Set.Type, c.Set.SetIdentifier) }
	var swaps [][2]*Record
	for _, changes := range lists.GroupBy(batch.Changes, setOf) {
		old := stored[setOf(changes[0])]
		next, fault := z.changed(old, changes)
		if fault != nil {
			return fault
		}
		swaps = append(swaps, [2]*Record{old, next})
	}
	for _, swap := range swaps {
		if !q.lost {
			q.world.replace(z, swap[0], swap[1])
		}
	}
	q.in("ChangeInfo", func() { q.set("Status", "PENDING") })
	return nil
}

// changed returns what the changes make of one set. A DELETE must repeat it exactly.
func (z *Zone) changed(old *Record, changes []recordChange) (*Record, *Fault) {
	next := old
	for _, c := range changes {
		label := strings.ReplaceAll(strings.TrimSuffix(c.Set.Name, "."+z.Name+"."), `\052`, "*")
		switch sorted := slices.Sorted(slices.Values(c.Set.Values)); {
		case old != nil && old.Protected:
			return nil, refused("InvalidChangeBatch", "The record set is protected")
		case c.Action == "CREATE" && next != nil:
			return nil, refused("InvalidChangeBatch", "Tried to create resource record set but it already exists")
		case c.Action != "DELETE":
			next = &Record{
				Label: label, Type: c.Set.Type, Values: c.Set.Values, TTL: c.Set.TTL, Identifier: c.Set.SetIdentifier, Weight: c.Set.Weight,
			}
		case next == nil:
			return nil, refused("InvalidChangeBatch", "Tried to delete resource record set but it was not found")
		case !slices.Equal(sorted, slices.Sorted(slices.Values(next.Values))) || c.Set.TTL != next.TTL ||
			c.Set.Weight != next.Weight || next.HealthCheck != "":
			return nil, refused("InvalidChangeBatch",
				"Tried to delete resource record set but the values provided do not match the current values")
		default:
			next = nil
		}
	}
	return next, nil
}
