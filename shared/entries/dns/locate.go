package dns

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// To find whose a linked VPC is can take a call in every account, so the state remembers it, with its ranges.

const (
	// rangesLast is how long a function's first pass goes by stored ranges. No recheck does.
	rangesLast = 6 * time.Hour
	// searchAgain is how soon a function looks again for a network that no account had.
	searchAgain = time.Hour
	locatedLife = 30 * 24 * time.Hour
)

type located struct {
	Network
	At time.Time `json:"at"`
}

func (l *lister) storedNetworks() record.Table[located] {
	return engine.SharedTable[located](l.pass, "network", indexName)
}

func idOf(n Network) string { return n.ID }

// locate completes a zone's links, and says in which of them this place can have machines.
func (l *lister) locate(ctx context.Context, zone Zone) (networks []Network, usable map[string]Network, err error) {
	own := zone.Account == l.pass.Account()
	if !l.reads.severalAccounts() || own && !slices.ContainsFunc(zone.Links, func(n Network) bool { return !l.owns(n) }) {
		return zone.Links, nil, nil
	}
	usable = map[string]Network{}
	if l.pass.Sweep {
		if usable, err = l.Usable(ctx, zone.Links); err == nil && len(zone.Links) > 1 {
			err = l.remember(ctx, lists.Where(slices.Collect(maps.Values(usable)), l.owns))
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for _, n := range zone.Links {
		if _, known := usable[n.ID]; !known && slices.Contains(l.networks(), n.ID) {
			usable[n.ID] = n
		}
	}
	all, _, err := engine.ReadOnce(l.pass, "networks of "+zone.Key, func() (map[string]Network, error) {
		return l.lookUp(ctx, zone, usable)
	})
	return lists.Map(zone.Links, func(n Network) Network {
		if seen, is := usable[n.ID]; is {
			return seen
		}
		return all[n.ID]
	}), usable, err
}

// lookUp returns each link by its ID.
func (l *lister) lookUp(ctx context.Context, zone Zone, usable map[string]Network) (map[string]Network, error) {
	// Other sweeps share the answer, and need all the ranges of a network of which this place sees only some subnets.
	wanted := lists.Where(zone.Links, func(n Network) bool {
		seen, is := usable[n.ID]
		return !is || l.pass.Sweep && !l.owns(seen)
	})
	stored, err := l.storedNetworks().Get(ctx, lists.Map(wanted, idOf)...)
	if err != nil {
		return nil, err
	}
	found := maps.Clone(usable)
	var toRead []Network
	for _, n := range wanted {
		old := stored[n.ID]
		n.Account = cmp.Or(n.Account, usable[n.ID].Account, old.Account)
		found[n.ID] = n
		switch age := l.pass.Now().Sub(old.At); {
		case l.pass.ReuseEarlierReads && len(old.Ranges) > 0 && age < rangesLast:
			found[n.ID] = old.Network
		case n.Account != "" || !l.pass.InFunction() || age >= searchAgain:
			toRead = append(toRead, n)
		}
	}
	for _, n := range l.Locate(ctx, toRead) {
		found[n.ID] = n
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return found, l.remember(ctx, lists.Map(toRead, func(n Network) Network { return found[n.ID] }))
}

// remember stores what is news. A search that failed does not undo what another run has found meanwhile.
func (l *lister) remember(ctx context.Context, networks []Network) error {
	byID, now := lists.ToMap(networks, func(n Network) (string, Network) { return n.ID, n }), l.pass.Now()
	return l.storedNetworks().Update(ctx, slices.Sorted(maps.Keys(byID)), func(id string, stored *located) (time.Time, bool) {
		n, renewal := byID[id], rangesLast/2
		if n.Account = cmp.Or(n.Account, stored.Account); n.Account == "" {
			renewal = searchAgain
		}
		isNews := stored.Account != n.Account || !slices.Equal(stored.Ranges, n.Ranges) || now.Sub(stored.At) >= renewal
		*stored = located{n, now}
		return now.Add(locatedLife), isNews
	})
}
