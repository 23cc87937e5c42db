package azure

import (
	"context"
	"net/netip"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

type gatewayCandidate = engine.Candidate[judge.GatewayMember]

func staleGatewayMembers() rule[judge.GatewayMember] {
	return rule[judge.GatewayMember]{
		Name: "stale-gateway-members", On: []event.Kind{event.Gone, event.Changed}, List: listGatewayMembers, Judge: judge.GatewayMember.Verdict,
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

func listGatewayMembers(ctx context.Context, v *view, add func(gatewayCandidate)) error {
	if !v.pass.Sweep && len(v.deadInFocus()) == 0 {
		return nil
	}
	gateways, err := listAll[gateway](ctx, v.place, "Microsoft.Network/applicationGateways", networkAPI)
	if err != nil {
		return err
	}
	read := map[string]bool{}
	for _, g := range gateways {
		id, ok := v.inScope(g.ID)
		if !ok || len(g.Properties.GatewayIPConfigurations) == 0 {
			continue
		}
		v.pass.Count("applicationGateways", 1)
		// A backend names no network. It is in the gateway's own, in a peer of that, or outside Azure.
		subnet, _ := armid.Parse(g.Properties.GatewayIPConfigurations[0].Properties.Subnet.ID)
		own, err := v.layoutOf(ctx, subnet.Top().Key())
		if err != nil {
			return err
		}
		for _, pool := range g.Properties.BackendAddressPools {
			poolID := id.Child("backendAddressPools", pool.Name)
			read[poolID.Key()] = true
			if err := listBackends(ctx, v, g, poolID, pool, append([]string{subnet.Top().Key()}, own.peers...), add); err != nil {
				return err
			}
		}
	}
	v.markSwept(ledger.Gateways, armid.GatewayPool, read)
	return nil
}

func listBackends(ctx context.Context, v *view, g gateway, id armid.ID, pool gatewayPool, networks []string, add func(gatewayCandidate)) error {
	in := container(ledger.Gateways, id)
	perNetwork := make([][]ledger.Entry, len(pool.Properties.BackendAddresses))
	for i, backend := range pool.Properties.BackendAddresses {
		for _, network := range networks {
			if ip, err := netip.ParseAddr(backend.IPAddress); err == nil {
				perNetwork[i] = append(perNetwork[i], ledger.Entry{Item: ip.String(), Address: ledger.Address{Network: network, IP: ip}})
			}
		}
	}
	if err := v.ledger.Observe(ctx, ledger.Contents{Container: in, Entries: slices.Concat(perNetwork...)}); err != nil {
		return err
	}
	for _, of := range perNetwork {
		if len(of) == 0 {
			continue
		}
		if !v.pass.HasOwner(in.ID, of) {
			held := slices.ContainsFunc(of, func(e ledger.Entry) bool { _, held := v.seenHolding(e.Address); return held })
			if v.pass.Sweep && !held {
				v.pass.PassOver(thing(id, of[0].Item), "backends that no listed NIC holds, and that no known machine left")
			}
			continue
		}
		address, _ := v.describeAddress(ctx, in, of)
		c := gatewayCandidate{Thing: thing(id, of[0].Item), Facts: judge.GatewayMember{Address: address.Facts}, Unread: address.Unread, Evidence: address.Evidence}
		c.Owner, c.Subjects = address.Owner, address.Subjects
		c.Facts.Advice = "Take the address out of the pool. To see the pool, run " + text.Command("az", "network", "application-gateway", "address-pool", "show",
			"--subscription", id.Subscription, "--resource-group", id.Group, "--gateway-name", id.Top().Name(), "--name", id.Name()) + "."
		if _, byController := g.Tags["managed-by-k8s-ingress"]; byController {
			c.ManagedBy = "the Application Gateway ingress controller"
			c.Facts.Advice = "The controller overwrites any edit. Find out why it has not caught up."
		}
		add(c)
	}
	return nil
}
