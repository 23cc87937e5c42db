package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/ledger"
)

type balancer struct {
	id        armid.ID
	tags      map[string]*string
	sku, tier string
	busy      string
	pools     []pool
	// text is the load balancer as a GET gave it, and is nil for one from a list.
	text []byte
}

type pool struct {
	id   armid.ID
	busy string
	// automatic and NIC-based pools are Azure's to edit.
	automatic, nicBased bool
	behindRule          bool
	size                int
	entries             []entry
	// references are the NIC-based members' IP configurations.
	references []armid.ID
	// text and memberText are set by a GET of the pool.
	text       []byte
	memberText map[netip.Addr]json.RawMessage
}

// entry is an IP-based member.
type entry struct {
	name string
	ledger.Address
}

func (b balancer) protection() []engine.Tags { return tagsOf("the load balancer "+b.id.Name(), b.tags) }

func (b balancer) holdsAddresses() bool {
	return strings.EqualFold(b.sku, "Standard") && strings.EqualFold(cmp.Or(b.tier, "Regional"), "Regional")
}

func newBalancer(id armid.ID, lb *armnetwork.LoadBalancer) balancer {
	props, sku := value(lb.Properties), value(lb.SKU)
	b := balancer{
		id: id, tags: lb.Tags, sku: string(value(sku.Name)), tier: string(value(sku.Tier)),
		busy: busy("the load balancer", props.ProvisioningState),
	}
	used := map[string]bool{}
	for _, r := range props.LoadBalancingRules {
		rule := value(value(r).Properties)
		for _, ref := range append(rule.BackendAddressPools, rule.BackendAddressPool) {
			used[strings.ToLower(value(value(ref).ID))] = true
		}
	}
	for _, p := range props.BackendAddressPools {
		made := newPool(id.Child("backendAddressPools", value(p.Name)), p)
		made.behindRule = made.behindRule || used[made.id.Key()]
		b.pools = append(b.pools, made)
	}
	return b
}

func newPool(id armid.ID, from *armnetwork.BackendAddressPool) pool {
	props := value(from.Properties)
	p := pool{
		id: id, busy: busy("the pool", props.ProvisioningState), automatic: strings.EqualFold(string(value(props.SyncMode)), "Automatic"),
		nicBased: len(props.BackendIPConfigurations) > 0, behindRule: len(props.LoadBalancingRules) > 0,
		size: max(len(props.BackendIPConfigurations), len(props.LoadBalancerBackendAddresses)),
	}
	refer := func(text *string) {
		if ref, ok := armid.Parse(value(text)); ok {
			p.references = append(p.references, ref)
		}
	}
	for _, c := range props.BackendIPConfigurations {
		refer(c.ID)
	}
	for _, member := range props.LoadBalancerBackendAddresses {
		m := value(member.Properties)
		if m.NetworkInterfaceIPConfiguration != nil {
			p.nicBased = true
			refer(m.NetworkInterfaceIPConfiguration.ID)
			continue
		}
		ip, err := netip.ParseAddr(value(m.IPAddress))
		network, named := armid.Parse(cmp.Or(value(value(m.VirtualNetwork).ID), value(value(m.Subnet).ID),
			value(value(props.VirtualNetwork).ID)))
		// An entry that points at another load balancer's front end is never judged by its address.
		if err == nil && named && m.LoadBalancerFrontendIPConfiguration == nil {
			p.entries = append(p.entries, entry{value(member.Name), ledger.Address{Network: network.Top().Key(), IP: ip}})
		}
	}
	return p
}

// allBalancers lists those in scope. Each comes with its pools, so one call serves any number of them.
func (v *view) allBalancers(ctx context.Context) ([]balancer, error) {
	return v.balancers.Get(struct{}{}, func() ([]balancer, error) {
		return listInScope(ctx, v, "Microsoft.Network/loadBalancers", func(lb *armnetwork.LoadBalancer) (balancer, bool) {
			id, inScope := v.inScope(value(lb.ID))
			return newBalancer(id, lb), inScope
		})
	})
}

// readPool returns a pool with its text, or the zero pool if it is gone.
func (p *place) readPool(ctx context.Context, id armid.ID) (pool, error) {
	var model armnetwork.BackendAddressPool
	text, err := p.get(ctx, id.String(), &model)
	if text == nil {
		return pool{}, err
	}
	read := newPool(id, &model)
	read.text, read.memberText = text, memberTexts(text)
	return read, nil
}

// readBalancer returns a pool's load balancer with that pool alone, or with none if either is gone.
// The pool is read first: should anything change before the second read, the ETag of the first is the one that fails the write.
func (p *place) readBalancer(ctx context.Context, poolID armid.ID) (balancer, error) {
	one, err := p.readPool(ctx, poolID)
	if one.text == nil {
		return balancer{}, err
	}
	var model armnetwork.LoadBalancer
	text, err := p.get(ctx, poolID.Top().String(), &model)
	if text == nil {
		return balancer{}, err
	}
	b := newBalancer(poolID.Top(), &model)
	b.pools, b.text = []pool{one}, text
	return b, nil
}
