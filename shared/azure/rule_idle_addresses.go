package azure

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

func idleAddresses() rule[judge.Unused] {
	return rule[judge.Unused]{Name: "idle-addresses", List: listIdleAddresses, Judge: judge.Unused.Verdict}
}

type reference struct{ ID string }

type publicIP struct {
	Tags       map[string]string
	ID         string
	SKU        struct{ Name, Tier string }
	Properties struct {
		IPAddress, PublicIPAllocationMethod                                        string
		IPConfiguration, NATGateway, LinkedPublicIPAddress, ServicePublicIPAddress reference
		PublicIPPrefix                                                             reference
	}
}

func (p publicIP) inUse() bool {
	props := p.Properties
	return cmp.Or(props.IPConfiguration, props.NATGateway, props.LinkedPublicIPAddress, props.ServicePublicIPAddress) != reference{}
}

// monthlyCost leaves out an address of a prefix, which is billed whether or not the address is deleted.
func (p publicIP) monthlyCost() float64 {
	ip, _ := netip.ParseAddr(p.Properties.IPAddress)
	kind := strings.ToLower(p.SKU.Name + " " + cmp.Or(p.SKU.Tier, "Regional") + " " + p.Properties.PublicIPAllocationMethod)
	if kind == "standard regional static" && ip.Is4() && p.Properties.PublicIPPrefix.ID == "" {
		return judge.PublicIPv4Cost
	}
	return 0
}

// publicIPs lists the subscription's, and records in the ledger which machine has each. It is for sweeps.
func (v *view) publicIPs(ctx context.Context) ([]publicIP, error) {
	return v.public.Get(struct{}{}, func() ([]publicIP, error) {
		all, err := listAll[publicIP](ctx, v.place, "Microsoft.Network/publicIPAddresses", networkAPI)
		machineOf := lists.ToMap(v.inventory(ctx).nics, func(n nic) (string, string) { return n.id.Key(), n.machine })
		for _, p := range all {
			configuration, _ := armid.Parse(p.Properties.IPConfiguration.ID)
			if m := v.ledger.Machine(machineOf[configuration.Top().Key()]); m != nil {
				v.ledger.Attach(m, strings.ToLower(p.ID))
				if p.Properties.IPAddress != "" {
					v.ledger.Attach(m, p.Properties.IPAddress)
				}
			}
		}
		return all, err
	})
}

func listIdleAddresses(ctx context.Context, v *view, add func(unusedCandidate)) error {
	all, err := v.publicIPs(ctx)
	for _, p := range all {
		id, inScope := v.inScope(p.ID)
		if !inScope {
			continue
		}
		v.pass.Count("publicIps", 1)
		if !p.inUse() {
			v.addUnused(add, id, cmp.Or(p.Properties.IPAddress, id.Name()), p.Tags, judge.Unused{
				What: "the public IP " + id.Name(), MonthlyCost: p.monthlyCost(),
				Caution: "Check that no DNS record or allow-list names it: it cannot be had back.",
				Delete:  text.Command("az", "network", "public-ip", "delete", "--ids", id.String()),
			})
		}
	}
	return err
}
