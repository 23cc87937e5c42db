package dns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// No call leads from a machine to the zones of other accounts that name it. So each account's sweep puts its zones into an index
// in the state, and the other places look there. The index only says where to read.

// indexLife is how long a zone stays in the index after the last sweep that found it.
const indexLife = 7 * 24 * time.Hour

// indexed is a zone as the index has it.
type indexed struct {
	Zone Zone `json:"zone"`
	// Points are the IDs of a private zone's networks, or the addresses in a public one.
	Points  []string  `json:"points,omitempty"`
	Renewed time.Time `json:"renewed"`
}

const indexName = "the index of DNS zones"

// zonesByKey has the private zones or the public ones.
func (r reads) zonesByKey(public bool) record.Table[indexed] {
	if public {
		return engine.SharedTable[indexed](r.pass, "zone/public", indexName)
	}
	return engine.SharedTable[indexed](r.pass, "zone/private", indexName)
}

// zonesByNetwork has a record for each link of a private zone.
func (r reads) zonesByNetwork() record.Table[Zone] {
	return engine.SharedTable[Zone](r.pass, "zone/link", indexName)
}

// index records where a zone points, if that is news.
func (r reads) index(ctx context.Context, zone Zone, points []string) error {
	_, _, err := engine.ReadOnce(r.pass, "index of "+zone.Key, func() (struct{}, error) {
		now := r.pass.Now()
		bare := Zone{Resource: zone.Resource, Key: zone.Key, Account: zone.Account, Part: zone.Part, Public: zone.Public}
		next := indexed{bare, lists.SortedSet(points), now}
		old, err := r.zonesByKey(zone.Public).One(ctx, zone.Key)
		if err != nil || slices.Equal(old.Points, next.Points) && (len(points) == 0 || now.Sub(old.Renewed) < indexLife/2) {
			return struct{}{}, err
		}
		// The links come first: the zone's own record says that they have been written.
		var links record.Batch
		for _, network := range lists.Where(next.Points, func(string) bool { return !zone.Public }) {
			r.zonesByNetwork().Add(&links, network+" "+engine.FindingID(Rule, zone.Key, ""), bare, now.Add(indexLife))
		}
		if err := links.Put(ctx); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, r.zonesByKey(zone.Public).Put(ctx, zone.Key, next, now.Add(indexLife))
	})
	return err
}

func (r reads) indexPrivate(ctx context.Context, zone Zone) error {
	return r.index(ctx, zone, lists.Map(zone.Links, func(n Network) string { return n.ID }))
}

func (r reads) indexPublic(ctx context.Context, zone Zone, records []Record) error {
	return r.index(ctx, zone, lists.FlatMap(records, func(r Record) []string { return lists.Map(r.Values, netip.Addr.String) }))
}

// indexAhead lets a run that sweeps several accounts find each one's zones from any other, in whatever order they are swept.
// It passes over what fails: the zone's own place meets that again, and reports it.
func (r reads) indexAhead(ctx context.Context) {
	const atOnce = 8
	_, _, _ = engine.ReadOnce(r.pass, "index", func() (struct{}, error) {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for _, account := range r.pass.SweptAccounts() {
			group.Go(func() error {
				zones, _ := r.zones(ctx, account)
				for _, zone := range zones {
					if zone.Public {
						if records, _, err := r.records(ctx, zone); err == nil {
							_ = r.indexPublic(ctx, zone, records)
						}
					} else if linked, err := r.link(ctx, zone); err == nil {
						_ = r.indexPrivate(ctx, linked)
					}
				}
				return nil
			})
		}
		return struct{}{}, group.Wait()
	})
}

// isOthers reports whether a zone is of another account in scope.
func (l *lister) isOthers(zone Zone) bool {
	return zone.Account != l.pass.Account() && slices.Contains(l.Accounts(), zone.Account)
}

// othersZones returns the zones of other accounts that may name this place's machines.
func (l *lister) othersZones(ctx context.Context) ([]Zone, error) {
	l.reads.indexAhead(ctx)
	prefixes, err := l.Prefixes(ctx)
	if err != nil {
		return nil, err
	}
	var zones []Zone
	for _, prefix := range prefixes {
		linked, err := l.reads.zonesByNetwork().Under(ctx, prefix)
		if err != nil {
			return nil, err
		}
		zones = append(zones, lists.Where(linked, l.isOthers)...)
	}
	public, err := l.othersPublicZones(ctx)
	return lists.Map(lists.GroupBy(append(zones, public...), func(z Zone) string { return z.Key }), func(same []Zone) Zone {
		return same[0]
	}), err
}

// othersPublicZones returns those that have an address which one of this place's machines has or had.
func (l *lister) othersPublicZones(ctx context.Context) ([]Zone, error) {
	all, _, err := engine.ReadOnce(l.pass, "public zones", func() ([]indexed, error) { return l.reads.zonesByKey(true).All(ctx) })
	if all = lists.Where(all, func(x indexed) bool { return len(x.Points) > 0 && l.isOthers(x.Zone) }); err != nil || len(all) == 0 {
		return nil, err
	}
	former, err := l.FormerPublic(ctx)
	return lists.Pick(all, func(x indexed) (Zone, bool) {
		return x.Zone, slices.ContainsFunc(x.Points, func(point string) bool {
			ip, _ := netip.ParseAddr(point)
			return former[ip] != nil || ip.IsValid() && l.findElsewhere(x.Zone, ip).Machine != nil
		})
	}), err
}

// withAccounts completes the zones that an event or a reference leads to. One that the index lacks is taken for the place's own.
func (l *lister) withAccounts(ctx context.Context, zones []Zone) (_ []Zone, err error) {
	var known map[string]indexed
	unplaced := lists.Pick(zones, func(z Zone) (string, bool) { return z.Key, z.Account == "" })
	if len(unplaced) > 0 && l.reads.severalAccounts() {
		known, err = l.reads.zonesByKey(false).Get(ctx, lists.Distinct(unplaced)...)
	}
	return lists.Map(zones, func(z Zone) Zone {
		z.Account = cmp.Or(z.Account, known[z.Key].Zone.Account, l.pass.Account())
		return z
	}), err
}
