package dns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
)

// lister is one pass of the rule.
type lister struct {
	Reader
	reads   reads
	pass    *engine.Pass
	network entries.Network
	add     func(Candidate)

	claims map[string]claims
	zones  memo.Reads[string, Zone]
	forms  memo.Reads[string, []string]
	asked  memo.Reads[string, bool]
	tags   memo.Reads[string, map[string]string]
	// networks are all in which the ledger has an address, and onRecord the records that it knows of, by zone.
	networks func() []string
	onRecord memo.Reads[struct{}, map[string][]string]
	// outOfReach has the zones in which nothing can be judged here, and is false for the others that exist.
	// It is nil until they are listed.
	outOfReach map[string]bool
	// named counts, by zone, the records that events and references lead to. listings has the zones that were listed for those.
	named    map[string]int
	listings memo.Reads[string, map[string]Record]
	// going counts, for each record, the values that this pass would remove.
	going map[string]int
}

// part is a whole zone or, if it has a Resource, one of its records.
type part struct {
	zone   Zone
	record Record
}

type container = entries.Container[part]

// List hands over the values in focus.
func List(ctx context.Context, focus *entries.Focus, network entries.Network, reader Reader, pass *engine.Pass, add func(Candidate)) error {
	l := &lister{
		Reader: reader, pass: pass, network: network, add: add, claims: map[string]claims{}, going: map[string]int{},
		named: map[string]int{}, reads: reads{reader, pass},
		networks: sync.OnceValue(pass.Ledger.Networks),
	}
	err := entries.List(ctx, focus, network, entries.Source[part, struct{}, Facts]{
		All: l.allZones, ByID: l.recordsByID, Within: l.recordsIn, Entries: l.valuesOf, Facts: l.facts, Tags: l.tagsOf,
		LeavesSomeOut: !pass.Judges(pass.Account()),
		ListedAs: func(id string) (string, bool) {
			zone, isRecord := l.ZoneOf(id)
			return zone.Key, isRecord
		},
		Savings: entries.Savings[part]{LeavesToRecheck: !network.CallsForEach()},
	}, add)
	for _, key := range lists.Where(pass.Config.DNS.Zones, l.Lists) {
		if unreached, exists := l.outOfReach[key]; l.outOfReach != nil && pass.Judges(pass.Account()) {
			problem := "dns.zones lists " + key +
				", but no such zone is in scope and linked to a network in scope: check the ID, the links and the scope"
			pass.ExpectSomewhere(engine.Thing{Resource: key, Name: "the zone " + key}, problem, exists && !unreached)
		}
	}
	return err
}

func (l *lister) listed(zone Zone) bool { return slices.Contains(l.pass.Config.DNS.Zones, zone.Key) }

func (l *lister) allZones(ctx context.Context) ([]container, error) {
	var zones []Zone
	var err error
	if l.pass.Judges(l.pass.Account()) {
		zones, err = l.reads.zones(ctx, l.pass.Account())
		l.pass.Count("dnsZones", len(zones))
	}
	if l.reads.severalAccounts() {
		others, unread := l.othersZones(ctx)
		zones, err = slices.Concat(zones, lists.Where(others, func(z Zone) bool { return l.pass.Judges(z.Account) })), cmp.Or(err, unread)
	}
	if l.Saw(nil, err); err == nil {
		l.outOfReach = lists.ToMap(zones, func(z Zone) (string, bool) { return z.Key, false })
	}
	return lists.Map(zones, func(z Zone) container {
		return container{
			Resource: z.Resource, Name: z.thing().Name, ID: z.Key, Part: z.Part, Account: z.Account, MetElsewhere: true,
			Data: part{zone: z},
		}
	}), err
}

func (l *lister) recordsByID(ctx context.Context, resources []string) (all []container, _ error) {
	zones, err := l.withAccounts(ctx, lists.Map(resources, func(resource string) Zone {
		zone, _ := l.ZoneOf(resource)
		return zone
	}))
	for i, zone := range zones {
		if l.pass.Judges(zone.Account) && (zone.Account == l.pass.Account() || l.isOthers(zone)) {
			l.named[zone.Key]++
			c := inZone(zone, Record{Resource: resources[i]})
			c.Name = l.pass.ShortName(resources[i])
			all = append(all, c)
		}
	}
	return all, err
}

// records lists a zone. Another place may have done that for this one a while ago.
func (l *lister) records(ctx context.Context, zone Zone) ([]Record, error) {
	records, at, err := l.reads.records(ctx, zone)
	l.pass.NoteOlderRead(zone.Key, at)
	l.Saw(records, err)
	return records, err
}

func inZone(zone Zone, r Record) container {
	return container{
		Resource: cmp.Or(r.Resource, r.Container), Name: r.title(), ID: r.Container, Part: zone.Part, Account: zone.Account,
		MetElsewhere: true, Data: part{zone, r},
	}
}

// recordsIn returns none of a zone that is public or has no network here. What can be said of those, it hands over itself.
func (l *lister) recordsIn(ctx context.Context, c *container) ([]container, error) {
	if c.Data.zone.Public {
		return nil, l.sweepPublic(ctx, c.Data.zone)
	}
	zone, err := l.zones.Get(c.Data.zone.Key, func() (Zone, error) { return l.linked(ctx, c.Data.zone) })
	switch one := c.Data.record.Resource; {
	case err != nil || one != "" && len(zone.seen.here) == 0:
		return nil, err
	case one != "":
		r, err := l.oneRecord(ctx, zone, one)
		return []container{inZone(zone, r)}, err
	case len(zone.seen.here) == 0:
		if l.outOfReach != nil {
			sweptElsewhere := slices.ContainsFunc(zone.seen.further, func(n Network) bool { return n.Account != "" && l.Sweeps(n) })
			l.outOfReach[zone.Key] = !zone.ByService && !sweptElsewhere
		}
		return nil, l.sweepUnlinked(ctx, zone)
	}
	return l.wholeZone(ctx, zone)
}

func (l *lister) oneRecord(ctx context.Context, zone Zone, resource string) (Record, error) {
	if !CheaperToList(zone.Pages, l.named[zone.Key]) {
		return l.Record(ctx, zone, resource)
	}
	all, err := l.listings.Get(zone.Key, func() (map[string]Record, error) {
		records, err := l.records(ctx, zone)
		if err == nil {
			l.claims[zone.Key] = findClaims(records)
		}
		return lists.ToMap(records, func(r Record) (string, Record) { return r.Resource, r }), err
	})
	r := all[resource]
	r.Resource, r.Container = resource, resource
	return r, err
}

// wholeZone also returns, as empty, the records that the ledger knows of and that are deleted.
func (l *lister) wholeZone(ctx context.Context, zone Zone) ([]container, error) {
	records, err := l.records(ctx, zone)
	if err != nil {
		return nil, err
	}
	l.claims[zone.Key] = findClaims(records)
	if err := l.pass.Ledger.SetZoneNotes(ctx, zone.Key, l.claims[zone.Key].unusual); err != nil {
		return nil, err
	}
	records = lists.Where(records, func(r Record) bool { return len(r.Values) > 0 })
	l.pass.Count("dnsRecords", len(records))
	known, err := l.onRecord.Get(struct{}{}, func() (map[string][]string, error) {
		all, err := l.pass.Ledger.Containers(ctx)
		byZone := map[string][]string{}
		for _, id := range all {
			if of, isRecord := l.ZoneOf(id); isRecord {
				byZone[of.Key] = append(byZone[of.Key], id)
			}
		}
		return byZone, err
	})
	exists := lists.Set(records, func(r Record) string { return strings.ToLower(r.Container) })
	for _, id := range known[zone.Key] {
		if !exists[strings.ToLower(id)] {
			records = append(records, Record{Container: id})
		}
	}
	return lists.Map(records, func(r Record) container { return inZone(zone, r) }), err
}

// valuesOf gives each all the zone's networks, since a record names none. One with no owner is reported only in a zone of dns.zones.
func (l *lister) valuesOf(_ context.Context, c *container) ([]entries.Entry[struct{}], error) {
	zone := c.Data.zone
	values := lists.Where(c.Data.record.Values, func(ip netip.Addr) bool { return !l.isOthersToJudge(zone, ip) })
	return lists.Map(values, func(ip netip.Addr) entries.Entry[struct{}] {
		return entries.Entry[struct{}]{
			Item: ip.String(), IP: ip, Networks: zone.seen.here, Further: zone.seen.furtherFor(ip), NeedsOwner: !l.reportsUnowned(zone, ip),
		}
	}), nil
}

func (l *lister) tagsOf(ctx context.Context, c *container) ([]engine.Tags, error) {
	tags, err := l.tags.Get(c.Data.zone.Key, func() (map[string]string, error) { return l.ZoneTags(ctx, c.Data.zone) })
	return Protection(tags, c.Data.record), err
}
