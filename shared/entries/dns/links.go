package dns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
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

// locate completes a zone's links, and says in which of them this place can have machines.
func (l *lister) locate(ctx context.Context, zone Zone) (networks []Network, usable map[string]Network, err error) {
	allOwn := zone.Account == l.pass.Account() && !slices.ContainsFunc(zone.Links, func(n Network) bool { return !l.owns(n) })
	if allOwn || !l.reads.severalAccounts() {
		return zone.Links, nil, nil
	}
	usable = map[string]Network{}
	if l.pass.Sweep {
		if usable, err = l.Usable(ctx, zone.Links); err != nil {
			return nil, nil, err
		}
	}
	for _, n := range zone.Links {
		if _, known := usable[n.ID]; !known && slices.Contains(l.networks(), n.ID) {
			usable[n.ID] = n
		}
	}
	others, _, err := engine.ReadOnce(l.pass, "networks of "+zone.Key, func() (map[string]Network, error) {
		return l.lookUp(ctx, zone, usable)
	})
	return lists.Map(zone.Links, func(n Network) Network { return firstKnown(usable[n.ID], others[n.ID], n) }), usable, err
}

func firstKnown(networks ...Network) Network {
	return networks[max(slices.IndexFunc(networks, func(n Network) bool { return n.ID != "" }), 0)]
}

// located is what the state remembers of a linked network. To find its account can take a call in each.
type located struct {
	Network
	At time.Time `json:"at"`
}

// lookUp finds the links that the place cannot see itself. Only a function's first pass takes their ranges from the state.
func (l *lister) lookUp(ctx context.Context, zone Zone, known map[string]Network) (map[string]Network, error) {
	const rangesLast, searchAgain, life = 6 * time.Hour, time.Hour, 30 * 24 * time.Hour
	// Other places share the answer, and need all the ranges of a network of which this one sees only some subnets.
	wanted := lists.Where(zone.Links, func(n Network) bool {
		seen, usable := known[n.ID]
		return !usable || l.pass.Sweep && !l.owns(seen)
	})
	table, now := engine.SharedTable[located](l.pass, "network", indexName), l.pass.Now()
	stored, err := table.Get(ctx, lists.Map(wanted, func(n Network) string { return n.ID })...)
	if err != nil {
		return nil, err
	}
	found := lists.ToMap(zone.Links, func(n Network) (string, Network) { return n.ID, known[n.ID] })
	var toRead []Network
	for _, n := range wanted {
		old := stored[n.ID]
		n.Account = cmp.Or(n.Account, known[n.ID].Account, old.Account)
		found[n.ID] = n
		switch age := now.Sub(old.At); {
		case l.pass.ReuseEarlierReads && len(old.Ranges) > 0 && age < rangesLast:
			found[n.ID] = old.Network
		case n.Account != "" || !l.pass.InFunction() || age >= searchAgain:
			toRead = append(toRead, n)
		}
	}
	for _, n := range l.Locate(ctx, toRead) {
		found[n.ID] = n
	}
	var batch record.Batch
	for _, n := range lists.Map(toRead, func(n Network) Network { return found[n.ID] }) {
		if old := stored[n.ID]; old.Account != n.Account || !slices.Equal(old.Ranges, n.Ranges) || now.Sub(old.At) >= searchAgain {
			table.Add(&batch, n.ID, located{n, now}, now.Add(life))
		}
	}
	return found, cmp.Or(ctx.Err(), batch.Put(ctx))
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
