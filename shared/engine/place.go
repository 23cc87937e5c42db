package engine

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// Cloud is a provider with its configured scope.
type Cloud interface {
	Name() event.Cloud
	// ScopeKey checks the credentials, and tells one configured scope from another.
	// It is empty if the configuration names every place itself.
	ScopeKey(ctx context.Context) (string, error)
	// Principal names the identity whose credentials those are, or is empty if they do not work.
	Principal(ctx context.Context) string
	// Discover keeps from known what it cannot read. Unless only is empty, it calls into no other account than those.
	Discover(ctx context.Context, known Directory, only []string) Directory
	PlacesIn(Directory) ([]Place, error)
}

// Place is an account and region, or a subscription.
type Place interface {
	// Home is the sweep signal of this place alone.
	Home() event.Signal
	// Covers reports whether a signal about a resource is in scope here.
	Covers(event.Signal) bool
	// Limit is the VPCs or resource groups to which the configuration limits the place.
	Limit() ledger.Scope
	// Sources names what a proof can consult here besides the cloud, such as a cluster.
	Sources() []string
	// InScope reports whether a change lies in the configured VPCs or resource groups.
	InScope(journal.Change) bool
	// ShortName is what people call a resource.
	ShortName(resource string) string
	// RunRules reads afresh, and changes nothing in the cloud.
	RunRules(ctx context.Context, pass *Pass)
	// Remedy returns how a rule's findings are removed here.
	Remedy(rule string) (Remedy, bool)
	// Locate says who holds an address now, in any network in scope. former are the machines that the ledger has it on.
	Locate(ctx context.Context, ip netip.Addr, former []*ledger.Machine) ([]Holder, error)
}

// PlaceName is aws/ACCOUNT/REGION or azure/SUBSCRIPTION.
func PlaceName(p Place) string { return placeOf(p.Home()) }

// PlaceHas reports whether a place's name has this account, subscription or region.
func PlaceHas(name, part string) bool { return slices.Contains(strings.Split(name, "/"), part) }

// OpenLedger opens a place's ledger for its configured scope.
func (e *Engine) OpenLedger(p Place) *ledger.Ledger {
	return ledger.Open(e.Store, PlaceName(p), p.Limit(), e.Clock)
}
