package aws

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
)

// Route 53 names a linked VPC by its ID and region alone. This file finds whose it is.

func (n vpc) asLink(id, region string) dns.Network {
	return dns.Network{ID: id, Region: region, Account: n.owner, Ranges: slices.SortedFunc(maps.Keys(n.subnets), netip.Prefix.Compare)}
}

func (h hostedZones) Sweeps(n dns.Network) bool {
	return h.Scope.HasVPC(n.ID) && (h.Scope.AllRegions() || slices.Contains(h.Scope.Regions, n.Region)) &&
		(n.Account == "" || slices.Contains(h.Accounts(), n.Account))
}

func (h hostedZones) Usable(ctx context.Context, links []dns.Network) (map[string]dns.Network, error) {
	networks, err := h.everyVPC(ctx)
	usable := map[string]dns.Network{}
	for _, link := range links {
		if network, seen := networks[link.ID]; seen {
			usable[link.ID] = network.asLink(link.ID, h.region)
		}
	}
	return usable, err
}

func (h hostedZones) Prefixes(ctx context.Context) ([]string, error) {
	ids, err := h.everyVPCID(ctx)
	// A VPC that was deleted with its machines is still in the ledger.
	return lists.Map(lists.SortedSet(append(ids, h.ledger.Networks()...)), func(id string) string { return id + " " }), err
}

func (h hostedZones) UseLinks(links []dns.Network) {
	for _, link := range links {
		h.linked[link.ID] = link
	}
}

// Locate asks for the VPCs of unknown accounts in this one, and then in each other until all are found.
// A participant's answer names the owner, which is then asked for all of the subnets.
func (h hostedZones) Locate(ctx context.Context, networks []dns.Network) []dns.Network {
	s := &vpcSearch{place: h.place, found: lists.ToMap(networks, func(n dns.Network) (string, dns.Network) { return n.ID, n })}
	unplaced := func(n dns.Network) bool { return n.Account == "" }
	for _, accounts := range [][]string{{h.account}, lists.Where(h.Accounts(), func(id string) bool { return id != h.account })} {
		s.ask(ctx, accounts, func(n dns.Network, _ string) bool { return unplaced(n) })
	}
	owners := lists.Pick(s.where(func(n dns.Network) bool { return len(n.Ranges) == 0 }), func(n dns.Network) (string, bool) {
		return n.Account, !unplaced(n)
	})
	s.ask(ctx, lists.Distinct(owners), func(n dns.Network, account string) bool { return n.Account == account && len(n.Ranges) == 0 })
	return s.where(func(n dns.Network) bool { return !unplaced(n) })
}

type vpcSearch struct {
	*place
	mu    sync.Mutex
	found map[string]dns.Network
}

func (s *vpcSearch) where(wanted func(dns.Network) bool) []dns.Network {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lists.Pick(slices.Sorted(maps.Keys(s.found)), func(id string) (dns.Network, bool) { return s.found[id], wanted(s.found[id]) })
}

// ask reads the VPCs that are wanted of each account. One that cannot be read stays without ranges, so it is asked again for each address.
func (s *vpcSearch) ask(ctx context.Context, accounts []string, wanted func(n dns.Network, account string) bool) {
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for _, account := range accounts {
		group.Go(func() error {
			open := s.where(func(n dns.Network) bool { return wanted(n, account) })
			for _, ofRegion := range lists.GroupBy(open, func(n dns.Network) string { return n.Region }) {
				if there := s.reach(account, ofRegion[0].Region); there != nil {
					s.askIn(ctx, there, lists.Map(ofRegion, func(n dns.Network) string { return n.ID }))
				}
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (s *vpcSearch) askIn(ctx context.Context, there *place, ids []string) {
	input := &ec2.DescribeSubnetsInput{MaxResults: sdk.Int32(pageSize)}
	if len(ids) <= maxFilterValues {
		input.Filters = []types.Filter{filter("vpc-id", ids...)}
	}
	networks, err := there.describeSubnets(ctx, input)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if network, seen := networks[id]; seen && err == nil && len(s.found[id].Ranges) == 0 {
			if network.owner != there.account {
				network.subnets = nil
			}
			s.found[id] = network.asLink(id, there.region)
		}
	}
}
