// Package dns is the part of stale-dns-records that both clouds share: which records a run reads,
// and what else keeps a value in its record.
package dns

import (
	"context"
	"encoding/json"
	"net/netip"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Rule is its name in the catalogue.
const Rule = "stale-dns-records"

// Zone is a DNS zone.
type Zone struct {
	// Resource starts the resources of all its records. Key is how dns.zones lists it.
	Resource, Key string
	// Part is its resource group, if it has one.
	Part   string
	Public bool
	// Networks are the linked ones whose machines this place's ledger can know.
	Networks []string
	// Further are the other linked ones.
	Further []string
	// LinkedElsewhere says that another place in scope has a linked network too, and judges the values that lie there.
	LinkedElsewhere bool
	// ByService says that another service runs the zone, and keeps its records itself.
	ByService bool
	// LastValue is what the zone's own settings say against deleting a record.
	LastValue judge.ZoneSettings
	// Pages is how many calls it takes to list the zone, or zero if that is not known.
	Pages int
}

// CheaperToList reports whether a zone of so many pages is better listed than asked for so many records. A page is a large reply.
func CheaperToList(pages, records int) bool { return pages > 0 && records > 2*pages }

// Record is a record set. One that is not there, or is no concern of the rule's, has no values.
type Record struct {
	// Container is its resource as the ledger spells it. Name has no final dot.
	Resource, Container, Name string
	// Variant tells apart the sets that share a name under a routing policy.
	Variant string
	Values  []netip.Addr
	// ByExternalDNS marks a TXT record by which external-dns claims some other record.
	ByExternalDNS bool
	KeptBy        judge.Obstacle
	Metadata      map[string]string
	// Text is the set as it was read, which a conditional write needs.
	Text []byte
}

// Value is one address of a record.
type Value struct {
	Zone   Zone
	Record Record
	IP     netip.Addr
}

// Reader is one pass's reads of a cloud's DNS.
type Reader interface {
	// Zones lists the place's zones, without their networks. Link adds those to a private one.
	// With an error, Zones returns those that it could list all the same.
	Zones(ctx context.Context) ([]Zone, error)
	Link(ctx context.Context, zone Zone) (Zone, error)
	// ZoneOf returns the private zone of a record's resource, unlinked. It makes no call.
	ZoneOf(resource string) (Zone, bool)
	// Lists reports whether an entry of dns.zones is one of this cloud's.
	Lists(key string) bool
	Records(ctx context.Context, zone Zone) ([]Record, error)
	Record(ctx context.Context, resource string) (Record, error)
	// HasClaim reports whether there is a TXT record of external-dns with this name.
	HasClaim(ctx context.Context, zone Zone, name string) (bool, error)
	ZoneTags(ctx context.Context, zone Zone) (map[string]string, error)
	// Prior is what the journal keeps of a value, whose address is free in these networks.
	Prior(value Value, freeIn []string) (json.RawMessage, error)
	// RemoveCommand is the provider's own command to take a value out of its record, between backticks.
	RemoveCommand(value Value) string
	// FormerPublic returns the public addresses that machines had and no longer have, and DescribePublic what became of one.
	FormerPublic(ctx context.Context) (map[netip.Addr]*ledger.Machine, error)
	DescribePublic(ctx context.Context, ip netip.Addr, last *ledger.Machine) (judge.PublicValue, error)
}

// Facts are about a value in a network that its zone is linked to, unless Public or Unlinked is set.
type Facts struct {
	judge.Value
	Public   *judge.PublicValue
	Unlinked *judge.UnlinkedValue
}

// Verdict is the rule's judge.
func (f Facts) Verdict() judge.Verdict {
	switch {
	case f.Public != nil:
		return f.Public.Verdict()
	case f.Unlinked != nil:
		return f.Unlinked.Verdict()
	}
	v := f.Value.Verdict()
	v.NothingKnown = false // a name may be wanted for many reasons, so no value is offered in bulk
	return v
}

// Candidate is a value that the rule has listed.
type Candidate = engine.Candidate[Facts]

func (r Record) title() string {
	if r.Variant != "" {
		return r.Name + " (" + r.Variant + ")"
	}
	return r.Name
}

func (v Value) thing(owner string) engine.Thing {
	return engine.Thing{Resource: v.Record.Resource, Name: v.Record.title(), Item: v.IP.String(), Owner: owner}
}

func (z Zone) thing() engine.Thing {
	return engine.Thing{Resource: z.Resource, Name: "the zone " + z.Key}
}
