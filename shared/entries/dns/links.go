package dns

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// links is a private zone's networks as one place sees them.
type links struct {
	// here are those whose machines this place's ledger can know, and further the others.
	here    []string
	further []Network
	// inOtherPlaces says that another place in scope has one too, and judges the values that lie there.
	inOtherPlaces bool
	// byRange has the networks whose ranges are known, by each range. lengths are the lengths of those ranges.
	byRange map[netip.Prefix][]Network
	lengths []int
	// unknownHere says that the ranges of one of here are not known. unknownFurther are the further ones of which that holds.
	unknownHere    bool
	unknownFurther []string
}

// containing returns the networks that are known to have the address, in the order of their IDs.
func (s *links) containing(ip netip.Addr) []Network {
	networks := lists.FlatMap(s.lengths, func(bits int) []Network { return s.byRange[netip.PrefixFrom(ip, bits).Masked()] })
	slices.SortFunc(networks, func(a, b Network) int { return strings.Compare(a.ID, b.ID) })
	return networks
}

func (s *links) isHere(n Network) bool { return slices.Contains(s.here, n.ID) }

// furtherFor returns the further networks in which something may hold the address.
func (s *links) furtherFor(ip netip.Addr) []string {
	return append(lists.Pick(s.containing(ip), func(n Network) (string, bool) { return n.ID, !s.isHere(n) }), s.unknownFurther...)
}

func (s *links) add(n Network, here bool) {
	if here {
		s.here, s.unknownHere = append(s.here, n.ID), s.unknownHere || len(n.Ranges) == 0
	} else if s.further = append(s.further, n); len(n.Ranges) == 0 {
		s.unknownFurther = append(s.unknownFurther, n.ID)
	}
	for _, addresses := range n.Ranges {
		s.byRange[addresses] = append(s.byRange[addresses], n)
		if !slices.Contains(s.lengths, addresses.Bits()) {
			s.lengths = append(s.lengths, addresses.Bits())
		}
	}
}

func (l *lister) owns(n Network) bool { return n.Account == l.pass.Account() && n.Region == l.Region() }

// linked reads a private zone's links, and works out which of them are this place's.
func (l *lister) linked(ctx context.Context, zone Zone) (Zone, error) {
	zone, err := l.reads.link(ctx, zone)
	own := zone.Account == l.pass.Account()
	if err == nil && own && l.pass.Sweep && l.reads.severalAccounts() {
		err = l.reads.indexPrivate(ctx, zone)
	}
	var networks []Network
	var usable map[string]Network
	if err == nil {
		networks, usable, err = l.locate(ctx, zone)
	}
	if err != nil {
		l.Saw(nil, err)
		return zone, err
	}
	l.UseLinks(networks)
	zone.seen = &links{byRange: map[netip.Prefix][]Network{}}
	for _, n := range networks {
		_, here := usable[n.ID]
		swept := l.Sweeps(n)
		// A network that no place in scope has is asked by the zone's own.
		here = here || l.owns(n) || own && n.Region == l.Region() && (!swept || n.Account == "")
		zone.seen.add(n, here)
		if swept && !l.owns(n) && (!here || n.Account != "") {
			zone.seen.inOtherPlaces = true
			if own && n.Account != "" {
				l.pass.Invite(n.Account, n.Region)
			}
		}
	}
	if !slices.ContainsFunc(zone.seen.here, l.network.Covers) {
		zone.seen.here = nil
	}
	return zone, nil
}

// isOthersToJudge reports whether a sweep can leave a value to the places in whose networks it lies.
func (l *lister) isOthersToJudge(zone Zone, ip netip.Addr) bool {
	s := zone.seen
	if !l.pass.Sweep || s.unknownHere {
		return false
	}
	in := s.containing(ip)
	known := func(network string) bool {
		return len(l.pass.Ledger.MachinesThatHad(ledger.Address{Network: network, IP: ip})) > 0
	}
	if slices.ContainsFunc(in, s.isHere) || slices.ContainsFunc(s.here, known) {
		return false
	}
	return zone.Account != l.pass.Account() || slices.ContainsFunc(in, l.Sweeps)
}

// reportsUnowned reports whether it is for this place to say that a value has no owner. Of the places that may share its network,
// or have the same range, that is left to one: each would have to ask all the others who holds it.
func (l *lister) reportsUnowned(zone Zone, ip netip.Addr) bool {
	if !l.listed(zone) {
		return false
	}
	swept := lists.Where(zone.seen.containing(ip), l.Sweeps)
	return !l.pass.Sweep || len(swept) == 0 || l.owns(swept[0])
}
