package azure

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/azure/internal/clients"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

type rule[Facts any] = engine.Rule[*view, *place, Facts]

func rules() engine.Rules[*view, *place] {
	return engine.Rules[*view, *place]{
		stalePoolMembers(), leakedInterfaces(), staleRoutes(), emptyPools(), orphanNodes(),
		orphanDisks(), idleAddresses(), staleGatewayMembers(), staleDNSRecords(),
		// Last, since the activity log can take over a minute to answer.
		failedOperations(),
	}
}

// place is one subscription.
type place struct {
	*Options
	cloud        *Cloud
	subscription string
	typed        clients.Typed
	// raw is the SDK's pipeline without its models, for writes that must carry what the models do not know,
	// and for reads that the typed clients would spoil or cannot make, such as those of another subscription.
	raw *arm.Client
}

func newPlace(c *Cloud, subscription string) (p *place, err error) {
	o := &c.options
	p = &place{Options: o, cloud: c, subscription: subscription}
	options := o.ARM()
	if p.typed, err = clients.New(subscription, o.Credential, options); err != nil {
		return nil, err
	}
	p.raw, err = arm.NewClient("cloudjanitor", "v1.0.0", o.Credential, options)
	return p, err
}

func (p *place) Home() event.Signal {
	return event.Signal{Cloud: event.Azure, Kind: event.Sweep, Account: p.subscription}
}

func (p *place) Covers(s event.Signal) bool { return p.hasInScope(s.Resource) }

func (p *place) Limit() ledger.Scope { return p.Scope.ResourceGroups }

func (p *place) Sources() []string { return p.Clusters.Consulted() }

func (p *place) InScope(c journal.Change) bool { return p.homeOf(c.Resource).hasInScope(c.Resource) }

// homeOf returns the place of a resource's subscription, whose clients keep to its rate limits, or this one if that is not in scope.
func (p *place) homeOf(resource string) *place {
	id, _ := armid.Parse(resource)
	return p.reach(strings.ToLower(id.Subscription))
}

func (p *place) reach(subscription string) *place {
	p.cloud.mu.Lock()
	defer p.cloud.mu.Unlock()
	if subscription == p.subscription || !slices.Contains(p.cloud.subscriptions, subscription) {
		return p
	}
	return cmp.Or(p.cloud.places[subscription], p)
}

func (p *place) hasInScope(resource string) bool {
	_, ok := p.inScope(resource)
	return ok
}

// here parses an ID of this subscription. The clients would send any other to a namesake in this one.
func (p *place) here(resource string) (armid.ID, bool) {
	id, ok := armid.Parse(resource)
	return id, ok && strings.EqualFold(id.Subscription, p.subscription)
}

func (p *place) inScope(resource string) (armid.ID, bool) {
	id, ok := p.here(resource)
	return id, ok && p.Scope.HasGroup(id.Group)
}

func (p *place) Remedy(name string) (engine.Remedy, bool) { return rules().Remedy(name, p) }

func (p *place) RunRules(ctx context.Context, pass *engine.Pass) {
	v := newView(p, pass)
	if err := v.learn(ctx); err != nil {
		pass.Fail(err)
		return
	}
	v.focus = entries.NewFocus(ctx, pass, v.signalledIDs(), v.deadInFocus(), nil)
	rules().Run(ctx, v, pass)
	if !pass.Sweep || pass.Failed() {
		return
	}
	if pass.SawEverything() {
		v.ledger.Unpin(v.hasInScope)
	}
	if len(p.Scope.ResourceGroups) > 0 {
		// The list shows which of the groups exist, whichever rules have run.
		if _, err := v.allBalancers(ctx); err != nil {
			pass.Fail(err)
		}
	}
}

func (p *place) ShortName(resource string) string { return armid.ShortName(resource) }

func thing(id armid.ID, item string) engine.Thing {
	return engine.Thing{Resource: id.String(), Name: armid.ShortName(id.String()), Item: item}
}

func tagsOf(of string, tags map[string]*string) []engine.Tags {
	return []engine.Tags{{Of: of, Values: plain(tags)}}
}

func plain(tags map[string]*string) map[string]string {
	values := make(map[string]string, len(tags))
	for key, tag := range tags {
		values[key] = value(tag)
	}
	return values
}

// Locate first asks what costs little: whether the address is free where it was last known, or is still its last holder's.
func (p *place) Locate(ctx context.Context, ip netip.Addr, former []*ledger.Machine) ([]engine.Holder, error) {
	if len(former) > 0 {
		m := slices.MaxFunc(former, func(a, b *ledger.Machine) int { return a.FirstSeenAt.Compare(b.FirstSeenAt) })
		at := slices.IndexFunc(m.Holdings, func(h ledger.Holding) bool { return h.Prefix.Contains(ip) })
		network := m.Holdings[at].Network
		switch answer, err := p.checkAddress(ctx, ledger.Address{Network: network, IP: ip}); {
		case err != nil || answer.free:
			return nil, err
		case m.MissingSince.IsZero() && m.PassedTo(ip) == "":
			return []engine.Holder{{ID: m.ID, Name: m.Name, Network: network}}, nil
		}
	}
	all := p.readInventory(ctx)
	var holders []engine.Holder
	for _, n := range all.nics {
		for _, a := range n.addresses {
			if a.IP == ip {
				holders = append(holders, n.holder(a))
			}
		}
	}
	return holders, all.err
}

// value reads one of the SDK's optional fields.
func value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

// busy says why a resource in this provisioning state should not be written yet, or is empty.
func busy(what string, state *armnetwork.ProvisioningState) string {
	if s := string(value(state)); s != "" && !strings.EqualFold(s, "Succeeded") && !strings.EqualFold(s, "Failed") {
		return what + " is " + strings.ToLower(s)
	}
	return ""
}

// tagged is thing for one whose tags may name its team.
func (v *view) tagged(id armid.ID, item string, tags map[string]string) engine.Thing {
	t := thing(id, item)
	t.Team = v.teamOf(tags)
	return t
}
