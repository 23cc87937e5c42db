package sim

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Zone is a hosted zone or an Azure DNS zone. One that is linked to no network is public.
type Zone struct {
	// ID is a hosted zone's ID or a resource ID.
	ID, Name string
	Tags     Tags
	// VPCs or Networks are what it is linked to.
	VPCs     []*VPC
	Networks []string
	// Service is what runs the zone, if another service does.
	Service string
	Records []*Record
	// Fallback is the status of Route 53's public DNS fallback, and Guardrails are those that are on.
	Fallback   string
	Guardrails []string
	// Throttled counts the calls that Azure refused for the zone's limits.
	Throttled int

	account     string
	recentCalls map[string][]time.Time
}

// Record is a record set.
type Record struct {
	// Label is its name within the zone.
	Label, Type string
	Values      []string
	TTL         int
	// Identifier, Weight, HealthCheck, Alias and Protected are Route 53's, and Metadata and AutoRegistered Azure's.
	Identifier, Weight, HealthCheck, Alias string
	Protected, AutoRegistered              bool
	Metadata                               Tags

	version int
}

// ZoneID is the ID that an account's nth hosted zone gets, counted from 0.
func ZoneID(account string, n int) string { return fmt.Sprintf("Z%s%03d", account, n) }

// AddZone makes a hosted zone in the region's account.
func (r *Region) AddZone(name string, vpcs ...*VPC) *Zone {
	z := &Zone{
		ID: ZoneID(r.Account, len(where(r.world.hostedZones, func(z *Zone) bool { return z.account == r.Account }))), Name: name,
		Tags: Tags{}, VPCs: vpcs, account: r.Account,
	}
	r.world.hostedZones = append(r.world.hostedZones, z)
	return z
}

// AddZone makes a zone in the current group.
func (a *Azure) AddZone(name string, networks ...string) *Zone {
	kind := map[bool]string{true: "dnszones", false: "privateDnsZones"}[len(networks) == 0]
	z := &Zone{ID: a.ID("Microsoft.Network/"+kind, name), Name: name, Tags: Tags{}, Networks: networks}
	a.Zones = append(a.Zones, z)
	return z
}

// Add makes a set of the type that its first value has: A, AAAA, or else TXT.
func (z *Zone) Add(label string, values ...string) *Record {
	r := &Record{Label: label, Type: "A", Values: values, TTL: 30, Metadata: Tags{}}
	switch {
	case len(values) > 0 && strings.Contains(values[0], "="):
		r.Type = "TXT"
	case len(values) > 0 && strings.Contains(values[0], ":"):
		r.Type = "AAAA"
	}
	z.Records = append(z.Records, r)
	return r
}

// Record returns the first set with that label, or nil.
func (z *Zone) Record(label string) *Record {
	return first(z.Records, func(r *Record) bool { return r.Label == label })
}

// Values returns that set's values, sorted.
func (z *Zone) Values(label string) []string {
	if r := z.Record(label); r != nil {
		return slices.Sorted(slices.Values(r.Values))
	}
	return nil
}

// Put adds a value to a set, which it makes if need be.
func (z *Zone) Put(label, value string) {
	if r := z.Record(label); r == nil {
		z.Add(label, value)
	} else if !slices.Contains(r.Values, value) {
		r.Values = append(r.Values, value)
		r.Touch()
	}
}

// Touch changes the ETag, as any write to the set does.
func (r *Record) Touch() { r.version++ }

// replace swaps one set for another, either of which may be nil, and tells of each value that goes or comes.
func (w *World) replace(z *Zone, old, next *Record) {
	var before, after []string
	var label string
	if old != nil {
		before, label = old.Values, old.Label
	}
	if next != nil {
		after, label = next.Values, next.Label
	}
	for _, value := range slices.Concat(before, after) {
		if !slices.Contains(after, value) {
			w.change("remove-value", path.Join(z.ID, label), value)
		} else if !slices.Contains(before, value) {
			w.change("add-value", path.Join(z.ID, label), value)
		}
	}
	switch {
	case next == nil:
		z.Records = where(z.Records, func(r *Record) bool { return r != old })
	case old == nil:
		w.serial++
		next.version, z.Records = 1000*w.serial, append(z.Records, next)
	default:
		next.version = old.version + 1
		*old = *next
	}
}
