package azure

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
)

// networks asks virtual networks about addresses. Unlike a list, their answer does not depend on what the janitor's role can see.
type networks struct {
	home    *place
	ranges  engine.Memo[string, []netip.Prefix]
	answers engine.Memo[ledger.Address, bool]
}

// inside reports whether the address lies in the network's own ranges.
func (n *networks) inside(ctx context.Context, a ledger.Address) (bool, error) {
	ranges, err := n.ranges.Get(a.Network, func() (ranges []netip.Prefix, err error) {
		id, ok := n.home.here(a.Network)
		if !ok {
			return nil, fmt.Errorf("the virtual network %s is in another subscription", engine.ShortName(a.Network))
		}
		got, err := n.home.network.NewVirtualNetworksClient().Get(ctx, id.Group, id.Name(), nil)
		for _, text := range value(value(got.Properties).AddressSpace).AddressPrefixes {
			if p, err := netip.ParsePrefix(value(text)); err == nil {
				ranges = append(ranges, p)
			}
		}
		return ranges, Explain(err)
	})
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(a.IP) }), err
}

// free is true only on an explicit "available: true".
func (n *networks) free(ctx context.Context, a ledger.Address) (bool, error) {
	return n.answers.Get(a, func() (bool, error) {
		id, ok := n.home.here(a.Network)
		if !ok {
			return false, fmt.Errorf("the virtual network %s is in another subscription", engine.ShortName(a.Network))
		}
		got, err := n.home.network.NewVirtualNetworksClient().CheckIPAddressAvailability(ctx, id.Group, id.Name(), a.IP.String(), nil)
		if err == nil && got.Available == nil {
			err = fmt.Errorf("%s did not say whether %s is available", id.Name(), a.IP)
		}
		return err == nil && *got.Available, Explain(err)
	})
}

// fewAddresses is the most for which a last look asks the network again, one call each.
const fewAddresses = 10

// whoHolds is the last look. For many addresses it reads the lists: asking one by one would leave the first answer old by the write.
func (p *place) whoHolds(ctx context.Context, changes []engine.Change) (map[string]engine.Holder, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c engine.Change) bool { return !c.Address.IP.IsValid() })
	holders := map[string]engine.Holder{}
	if len(changes) <= fewAddresses {
		asker := networks{home: p}
		for _, c := range changes {
			free, err := asker.free(ctx, c.Address)
			if err != nil {
				return nil, err
			}
			if !free {
				holders[c.ID] = unseenHolder()
			}
		}
		if len(holders) == 0 {
			return nil, nil
		}
	}
	all := p.readInventory(ctx)
	if all.err != nil && len(holders) == 0 {
		return nil, all.err
	}
	for _, c := range changes {
		if h, held := all.held[c.Address]; held {
			holders[c.ID] = h
		}
	}
	return holders, nil
}

func unseenHolder() engine.Holder { return engine.Holder{ID: "something that the janitor cannot list"} }

func available(a ledger.Address) string {
	return "the virtual network " + engine.ShortName(a.Network) + " says that " + a.IP.String() + " is available"
}

func staticAddress(n *armnetwork.Interface) bool {
	return slices.ContainsFunc(value(n.Properties).IPConfigurations, func(c *armnetwork.InterfaceIPConfiguration) bool {
		return value(value(value(c).Properties).PrivateIPAllocationMethod) == armnetwork.IPAllocationMethodStatic
	})
}
