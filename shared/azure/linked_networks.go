package azure

import (
	"context"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
)

// A link's ID names its network's subscription, so this file has only the ranges to read.

func (l layout) ranges() []netip.Prefix {
	return lists.FlatMap(l.subnets, func(s subnet) []netip.Prefix { return s.ranges })
}

func (z zones) Sweeps(n dns.Network) bool { return slices.Contains(z.Accounts(), n.Account) }

// UseLinks has nothing to do: any network can be asked by its ID.
func (z zones) UseLinks([]dns.Network) {}

func (z zones) Prefixes(context.Context) ([]string, error) {
	return []string{"/subscriptions/" + z.subscription + "/"}, nil
}

func (z zones) Usable(ctx context.Context, links []dns.Network) (map[string]dns.Network, error) {
	usable := map[string]dns.Network{}
	for _, n := range lists.Where(links, func(n dns.Network) bool { return n.Account == z.subscription }) {
		l, err := z.layoutOf(ctx, n.ID)
		if err != nil {
			return nil, err
		}
		n.Ranges = l.ranges()
		usable[n.ID] = n
	}
	return usable, nil
}

// Locate leaves a network that cannot be read without ranges, so that it is asked again for each address.
func (z zones) Locate(ctx context.Context, links []dns.Network) []dns.Network {
	const atOnce = 16
	located := slices.Clone(links)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, n := range links {
		group.Go(func() error {
			if l, err := (&networks{home: z.homeOf(n.ID)}).layoutOf(ctx, n.ID); err == nil {
				located[i].Ranges = l.ranges()
			}
			return nil
		})
	}
	_ = group.Wait()
	return located
}
