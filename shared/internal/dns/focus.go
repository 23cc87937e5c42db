package dns

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/ledger"
)

// lister is one pass of the rule.
type lister struct {
	Reader
	pass *engine.Pass
	add  func(Candidate)

	claims map[string]claims
	zones  memo.Reads[string, Zone]
	forms  memo.Reads[string, []string]
	asked  memo.Reads[string, bool]
	tags   memo.Reads[string, map[string]string]
}

// List hands over the values in focus: in a sweep all, and otherwise those of the records that the ledger has for the dead machines.
func List(ctx context.Context, reader Reader, pass *engine.Pass, dead []*ledger.Machine, add func(Candidate)) error {
	l := &lister{Reader: reader, pass: pass, add: add, claims: map[string]claims{}}
	if pass.Sweep {
		return l.sweep(ctx)
	}
	return l.readNamed(ctx, dead)
}

// readRecord is a record with its zone.
type readRecord struct {
	Zone
	Record
}

func (l *lister) readNamed(ctx context.Context, dead []*ledger.Machine) error {
	named := map[string][]string{}
	for _, ref := range l.pass.RuleRefs() {
		named[ref.Resource] = append(named[ref.Resource], ref.Owner)
	}
	for _, m := range dead {
		for container := range m.Listed {
			named[container] = append(named[container], m.ID)
		}
	}
	var read []readRecord
	for _, resource := range slices.Sorted(maps.Keys(named)) {
		zone, isRecord := l.ZoneOf(resource)
		if !isRecord || slices.ContainsFunc(read, func(r readRecord) bool { return strings.EqualFold(r.Record.Resource, resource) }) {
			continue
		}
		var record Record
		zone, err := l.zones.Get(zone.Key, func() (Zone, error) { return l.Link(ctx, zone) })
		if err == nil && len(zone.Networks) > 0 {
			record, err = l.Record(ctx, resource)
		}
		if err != nil {
			l.pass.Unknown(engine.Thing{Resource: resource, Name: l.pass.ShortName(resource), Subjects: named[resource]}, err)
		} else if record.Container != "" {
			read = append(read, readRecord{zone, record})
		}
	}
	if err := l.judge(ctx, read); err != nil {
		return err
	}
	for _, r := range read {
		for _, m := range dead {
			if slices.Contains(named[r.Container], m.ID) {
				l.pass.Ledger.Checked(m, r.container(r.Container))
			}
		}
	}
	return nil
}

// sweep reads the zones in order. Out of time, it saves its place and asks to be run again.
func (l *lister) sweep(ctx context.Context) error {
	if l.pass.Suspended() {
		l.pass.MarkIncomplete() // the run that carries the sweep on gets to the zones
		return nil
	}
	zones, err := l.Zones(ctx)
	if err != nil {
		return err
	}
	l.pass.Count("dnsZones", len(zones))
	slices.SortFunc(zones, func(a, b Zone) int { return strings.Compare(a.Key, b.Key) })
	for _, key := range l.pass.Config.DNS.Zones {
		if l.Lists(key) {
			l.pass.ExpectSomewhere("the zone "+key, slices.ContainsFunc(zones, func(z Zone) bool { return z.Key == key }))
		}
	}
	records := l.pass.Ledger
	point := records.BeginSweep(ledger.DNSRecords, l.pass.Resume)
	resumedAfter := point.After
	if resumedAfter != "" {
		l.pass.MarkIncomplete()
	}
	for _, zone := range zones {
		if zone.Key <= resumedAfter {
			continue
		}
		if point.After != resumedAfter && l.pass.OutOfTime() {
			l.pass.Suspend(point)
			return nil
		}
		point.After = zone.Key
		if zone.Public {
			err = l.sweepPublic(ctx, zone)
		} else {
			err = l.sweepPrivate(ctx, zone)
		}
		if err != nil {
			point.Unread = append(point.Unread, zone.Key)
			l.pass.MarkIncomplete()
			l.pass.Unknown(zone.thing(), err)
		}
	}
	records.FinishSweep(point, len(zones), func(container string) bool {
		zone, isRecord := l.ZoneOf(container)
		return isRecord && !slices.ContainsFunc(zones, func(z Zone) bool { return z.Key == zone.Key })
	})
	return nil
}

func (l *lister) sweepPrivate(ctx context.Context, zone Zone) error {
	zone, err := l.Link(ctx, zone)
	if err != nil || len(zone.Networks) == 0 {
		return err
	}
	records, err := l.Records(ctx, zone)
	if err != nil {
		return err
	}
	l.claims[zone.Key] = findClaims(records)
	if err := l.pass.Ledger.SetZoneNotes(ctx, zone.Key, l.claims[zone.Key].unusual); err != nil {
		return err
	}
	var read []readRecord
	exists := map[string]bool{}
	for _, r := range records {
		if len(r.Values) > 0 {
			read, exists[strings.ToLower(r.Container)] = append(read, readRecord{zone, r}), true
			l.pass.MarkComplete(r.Resource)
		}
	}
	l.pass.Count("dnsRecords", len(read))
	known, err := l.pass.Ledger.Containers(ctx)
	if err != nil {
		return err
	}
	for _, container := range known {
		if of, isRecord := l.ZoneOf(container); isRecord && of.Key == zone.Key && !exists[strings.ToLower(container)] {
			read = append(read, readRecord{zone, Record{Container: container}})
		}
	}
	return l.judge(ctx, read)
}

// sweepPublic spends no call on a zone while no machine has given up a public address.
func (l *lister) sweepPublic(ctx context.Context, zone Zone) error {
	former, err := l.FormerPublic(ctx)
	if err != nil || len(former) == 0 {
		return err
	}
	records, err := l.Records(ctx, zone)
	for _, r := range records {
		for _, ip := range slices.DeleteFunc(r.Values, func(ip netip.Addr) bool { return former[ip] == nil }) {
			// An address that is still ours may be given back later, and the record must then still say whose it was.
			former[ip].Pin()
			facts, err := l.DescribePublic(ctx, ip, former[ip])
			l.add(Candidate{Thing: Value{zone, r, ip}.thing(former[ip].ID), Facts: Facts{Public: &facts}, Unread: err})
		}
	}
	return err
}
