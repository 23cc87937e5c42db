package dns

import (
	"context"
	"math"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// sweep reads the zones in order. Out of time, it saves its place and asks to be run again.
func (l *lister) sweep(ctx context.Context) error {
	zones, unlisted := l.Zones(ctx)
	if unlisted != nil && len(zones) == 0 {
		return unlisted
	}
	l.pass.Count("dnsZones", len(zones))
	slices.SortFunc(zones, func(a, b Zone) int { return strings.Compare(a.Key, b.Key) })
	records := l.pass.Ledger
	point := records.BeginSweep(ledger.DNSRecords, l.pass.Resume)
	resumedAfter := point.After
	if resumedAfter != "" {
		l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	}
	// outOfReach has the zones in which nothing can be judged here, and is false for the others that exist.
	outOfReach := map[string]bool{}
	for _, zone := range zones {
		if outOfReach[zone.Key] = false; zone.Key <= resumedAfter {
			continue
		}
		if point.After != resumedAfter && l.pass.OutOfTime(math.MaxInt) {
			*l.pass.ResumePoint() = point
			l.pass.Stop()
			l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
			return unlisted
		}
		point.After = zone.Key
		var err error
		if zone.Public {
			err = l.sweepPublic(ctx, zone)
		} else if zone, err = l.Link(ctx, zone); err == nil {
			outOfReach[zone.Key] = len(zone.Networks) == 0 && !zone.ByService
			err = l.sweepPrivate(ctx, zone)
		}
		if err != nil {
			point.Unread = append(point.Unread, zone.Key)
			l.pass.Cover(engine.TheRest(), engine.NotLookedAt)
			l.pass.Unknown(zone.thing(), err)
		}
	}
	for _, key := range l.pass.Config.DNS.Zones {
		if unreached, exists := outOfReach[key]; l.Lists(key) {
			l.pass.ExpectSomewhere(engine.Thing{Resource: key, Name: "the zone " + key},
				"dns.zones lists "+key+", but no such zone is in scope and linked to a network in scope: check the ID, the links and the scope", exists && !unreached)
		}
	}
	records.FinishSweep(point, len(zones), func(container string) bool {
		zone, isRecord := l.ZoneOf(container)
		_, exists := outOfReach[zone.Key]
		return isRecord && !exists && unlisted == nil
	})
	return unlisted
}

func (l *lister) sweepPrivate(ctx context.Context, zone Zone) error {
	if len(zone.Networks) == 0 {
		return l.sweepUnlinked(ctx, zone)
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
			l.pass.Cover(engine.Thing{Resource: r.Resource}, engine.Absent)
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

// sweepUnlinked is for a private zone that has no network here.
func (l *lister) sweepUnlinked(ctx context.Context, zone Zone) error {
	switch {
	case zone.LinkedElsewhere:
		return nil
	case zone.ByService:
		if l.listed(zone) {
			l.pass.PassOver(zone.thing(), "listed zones that another service runs, such as Cloud Map")
		}
		return nil
	case !l.listed(zone):
		l.pass.PassOver(zone.thing(), "private zones that are linked to no network in scope")
		return nil
	}
	records, err := l.Records(ctx, zone)
	for _, r := range records {
		for _, ip := range r.Values {
			l.judgeUnlinked(ctx, Value{zone, r, ip})
		}
	}
	return err
}

// sweepPublic spends no call on a zone while no machine has left an address behind.
func (l *lister) sweepPublic(ctx context.Context, zone Zone) error {
	former, err := l.FormerPublic(ctx)
	leftAnAddress := func(m *ledger.Machine) bool { return !m.Alive() && len(m.Holdings) > 0 }
	if err != nil || len(former) == 0 && !slices.ContainsFunc(l.pass.Ledger.Machines(), leftAnAddress) {
		return err
	}
	records, err := l.Records(ctx, zone)
	for _, r := range records {
		for _, ip := range r.Values {
			value, last := Value{zone, r, ip}, former[ip]
			if last == nil {
				l.judgeUnlinked(ctx, value)
				continue
			}
			// An address that is still ours may be given back later, and the record must then still say whose it was.
			last.Pin()
			facts, err := l.DescribePublic(ctx, ip, last)
			l.add(Candidate{Thing: value.thing(last.ID), Facts: Facts{Public: &facts}, Unread: err})
		}
	}
	return err
}

// judgeUnlinked hands over a value that is a dead machine's address in a network to which its zone is not linked, and reports whether it is one.
func (l *lister) judgeUnlinked(ctx context.Context, v Value) bool {
	var last *ledger.Machine
	var where ledger.Address
	for _, network := range l.networks() {
		a := ledger.Address{Network: network, IP: v.IP}
		if m := l.pass.Ledger.LastHolder(a); m != nil && m.Alive() {
			return false // ranges can overlap, and the record may well mean this one
		} else if m != nil && !slices.Contains(v.Zone.Networks, network) {
			last, where = m, a
		}
	}
	if last == nil {
		return false
	}
	last.Pin() // nothing else says whose it was
	facts, err := l.DescribeUnlinked(ctx, where, last)
	facts.IP, facts.Network, facts.InPublicZone = v.IP, l.pass.ShortName(where.Network), v.Zone.Public
	// To call it fine would reset the grace that a run with a wider scope has started.
	if err != nil || facts.Verdict().Kind != judge.Fine {
		l.add(Candidate{Thing: v.thing(last.ID), Facts: Facts{Unlinked: &facts}, Unread: err})
	}
	return true
}
