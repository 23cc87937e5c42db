package ledger

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Scope is the parts of a place to which a run is limited: VPCs, or resource groups in lower case. Empty means all of it.
type Scope []string

// Has reports whether a part is in scope.
func (s Scope) Has(part string) bool { return len(s) == 0 || slices.Contains(s, part) }

// Covers reports whether all of another scope lies in this one.
func (s Scope) Covers(other Scope) bool {
	return len(s) == 0 || len(other) > 0 && !slices.ContainsFunc(other, func(part string) bool { return !s.Has(part) })
}

// Key names a record of which each scope of a place needs its own.
func (s Scope) Key(place string) string {
	if len(s) == 0 {
		return place
	}
	return fmt.Sprintf("%s %.8x", place, sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(s)), " "))))
}

// Kind is a kind of container. Each has a sweep mark of its own, since a sweep may read one kind and not another.
type Kind string

// The kinds.
const (
	// Backends are target groups and backend pools. It is empty because a mark of format 1 may name no kind.
	Backends    Kind = ""
	RouteTables Kind = "routes"
	DNSRecords  Kind = "dns"
	Gateways    Kind = "gateways"
	// AllRules has only how far a place's whole sweep has come.
	AllRules Kind = "rules"
)

// KindOf gives the kind of a rule's containers. A rule that is not named here has its own, and so cannot take another's mark.
func KindOf(rule string) Kind {
	stored := map[string]Kind{
		"dead-targets": Backends, "stale-pool-members": Backends, "stale-routes": RouteTables, "stale-dns-records": DNSRecords,
		"stale-gateway-members": Gateways,
	}
	if kind, named := stored[rule]; named {
		return kind
	}
	return Kind(rule)
}

// Scope is the run's.
func (l *Ledger) Scope() Scope { return l.scope }

// Container is something whose entries point at machines.
type Container struct {
	Kind Kind
	ID   string
	// Part is its VPC or its resource group. One that lies in neither counts as in the VPC of each machine that it points at.
	Part string
	// Zone, for a DNS record, is what a sweep reads, or fails to read, as a whole.
	Zone string
}
