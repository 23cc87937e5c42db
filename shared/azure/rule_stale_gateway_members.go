package azure

import (
	"context"
	"net/netip"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

type gatewayCandidate = engine.Candidate[judge.GatewayMember]

func staleGatewayMembers() rule[judge.GatewayMember] {
	return rule[judge.GatewayMember]{
		Name: "stale-gateway-members", On: []event.Kind{event.Gone, event.Changed}, List: listGatewayMembers,
		Judge: judge.GatewayMember.Verdict,
	}
}

// gateway is the little that the rule needs of an Application Gateway.
type gateway struct {
	ID         string
	Tags       map[string]string
	Properties struct {
		GatewayIPConfigurations []struct {
			Properties struct{ Subnet struct{ ID string } }
		}
		BackendAddressPools []gatewayPool
	}
}

type gatewayPool struct {
	Name       string
	Properties struct{ BackendAddresses []struct{ IPAddress string } }
}

// backends is one pool of a gateway.
type backends struct {
	gatewayPool
	id           armid.ID
	network      string
	byController bool
}

func listGatewayMembers(ctx context.Context, v *view, add func(gatewayCandidate)) error {
	return entries.List(ctx, v.focus, newNetwork(v), entries.Source[backends, struct{}, judge.GatewayMember]{
		All: v.gatewayPools, ListedAs: v.listedAs(armid.GatewayPool), Entries: v.backendsOf, Facts: gatewayFacts,
		Unowned: "backends that no listed NIC holds, and that no known machine left",
		Savings: entries.Savings[backends]{AllAfter: entries.ADeath},
	}, add)
}

func (v *view) gatewayPools(ctx context.Context) (pools []entries.Container[backends], err error) {
	gateways, err := listAll[gateway](ctx, v.place, "Microsoft.Network/applicationGateways", networkAPI)
	for _, g := range gateways {
		id, inScope := v.inScope(g.ID)
		if !inScope || len(g.Properties.GatewayIPConfigurations) == 0 {
			continue
		}
		v.count("applicationGateways", 1)
		subnet, _ := armid.Parse(g.Properties.GatewayIPConfigurations[0].Properties.Subnet.ID)
		_, byController := g.Tags["managed-by-k8s-ingress"]
		for _, pool := range g.Properties.BackendAddressPools {
			poolID := id.Child("backendAddressPools", pool.Name)
			c := containerOf(poolID, backends{pool, poolID, subnet.Top().Key(), byController})
			c.Team = v.teamOf(g.Tags)
			pools = append(pools, c)
		}
	}
	return pools, err
}

// backendsOf gives each the gateway's own network and its peers: a backend names none, and may even be outside Azure.
func (v *view) backendsOf(ctx context.Context, pool *entries.Container[backends]) (all []entries.Entry[struct{}], err error) {
	own, err := v.layoutOf(ctx, pool.Data.network)
	networks := append([]string{pool.Data.network}, own.peers...)
	for _, backend := range pool.Data.Properties.BackendAddresses {
		if ip, notAddress := netip.ParseAddr(backend.IPAddress); notAddress == nil {
			all = append(all, entries.Entry[struct{}]{Item: ip.String(), IP: ip, Networks: networks, NeedsOwner: true})
		}
	}
	return all, err
}

func gatewayFacts(_ context.Context, f *entries.Found[backends, struct{}]) (judge.GatewayMember, bool) {
	if f.Container.Data.byController {
		f.ManagedBy = "the Application Gateway ingress controller"
		return judge.GatewayMember{Address: f.Facts, Advice: "The controller overwrites any edit. Find out why it has not caught up."}, true
	}
	id := f.Container.Data.id
	show := text.Command("az", "network", "application-gateway", "address-pool", "show",
		"--subscription", id.Subscription, "--resource-group", id.Group, "--gateway-name", id.Top().Name(), "--name", id.Name())
	return judge.GatewayMember{Address: f.Facts, Advice: "Take the address out of the pool. To see the pool, run " + show + "."}, true
}
