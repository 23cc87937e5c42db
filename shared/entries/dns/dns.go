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
	Resource string `json:"resource"`
	Key      string `json:"key"`
	// Account is the account or subscription that has it, and Part its resource group, if it has one.
	Account string `json:"account"`
	Part    string `json:"part,omitempty"`
	Public  bool   `json:"public,omitempty"`
	// Links are the networks that a private zone answers in. UnseenLinks says why there may be more.
	Links       []Network      `json:"links,omitempty"`
	UnseenLinks judge.Obstacle `json:"unseenLinks,omitzero"`
	// ByService says that another service runs the zone, and keeps its records itself.
	ByService bool `json:"byService,omitempty"`
	// LastValue is what the zone's own settings say against deleting a record.
	LastValue judge.ZoneSettings `json:"lastValue,omitzero"`
	// Pages is how many calls it takes to list the zone, or zero if that is not known.
	Pages int `json:"pages,omitempty"`

	// seen is how its links look from the pass's place.
	seen *links
}

// Network is a VPC or a virtual network.
type Network struct {
	ID string `json:"id"`
	// Region is empty on Azure, where a place has all regions.
	Region string `json:"region,omitempty"`
	// Account owns it, and is empty if that is not known. Ranges are those of its subnets, and are empty if they are not known.
	Account string         `json:"account,omitempty"`
	Ranges  []netip.Prefix `json:"ranges,omitempty"`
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
	// Hosts are the names that a CNAME points at.
	Hosts []string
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

// Search says in which regions to look for the links that a zone does not show itself.
type Search int

// The searches. Machines can be only in the regions of the pass, and a holder in any.
const (
	ThisRegion Search = iota
	RegionsInScope
	EveryRegion
)

// Service reads a cloud's DNS in any account. It is safe for concurrent use.
type Service interface {
	// Accounts are all that the configuration has in scope.
	Accounts() []string
	// Zones lists an account's zones, without their links. Link adds those to a private one.
	// With an error, Zones returns those that it could list all the same.
	Zones(ctx context.Context, account string) ([]Zone, error)
	Link(ctx context.Context, zone Zone, search Search) (Zone, error)
	// Records returns none of a zone that is deleted.
	Records(ctx context.Context, zone Zone) ([]Record, error)
	// Locate reads the networks' ranges, and searches for the accounts that are not known. It leaves out what it cannot read.
	Locate(ctx context.Context, networks []Network) []Network
	// Sweeps reports whether a network lies in a place that the configuration has in scope.
	Sweeps(network Network) bool
}

// Reader is one pass's reads of a cloud's DNS.
type Reader interface {
	Service
	// Region is the place's, and is empty on Azure.
	Region() string
	// Usable returns the networks in which the place can have machines, as far as a sweep's reads show. On Azure it returns only
	// those among the links. Prefixes gives how the IDs of all of them start.
	Usable(ctx context.Context, links []Network) (map[string]Network, error)
	Prefixes(ctx context.Context) ([]string, error)
	// UseLinks is told of the networks that will be asked about, and Saw of each read of a zone.
	UseLinks(links []Network)
	Saw(records []Record, err error)
	// ZoneOf returns the private zone of a record's resource, unlinked, and on AWS without its account. It makes no call.
	ZoneOf(resource string) (Zone, bool)
	// Lists reports whether an entry of dns.zones is one of this cloud's.
	Lists(key string) bool
	Record(ctx context.Context, zone Zone, resource string) (Record, error)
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
	return engine.Thing{
		Resource: v.Record.Resource, Name: v.Record.title(), Item: v.IP.String(), Owner: owner, Account: v.Zone.Account, MetElsewhere: true,
	}
}

func (z Zone) thing() engine.Thing {
	return engine.Thing{Resource: z.Resource, Name: "the zone " + z.Key, Account: z.Account}
}
