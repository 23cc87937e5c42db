package dns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// This file is about values in zones that do not answer in the network where a machine had their address. Those are only reported.

// sweepUnlinked is for a private zone that has no network here.
func (l *lister) sweepUnlinked(ctx context.Context, zone Zone) error {
	switch {
	case zone.seen.inOtherPlaces || zone.Account != l.pass.Account():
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
	records, err := l.records(ctx, zone)
	for _, r := range records {
		for _, ip := range r.Values {
			l.judgeUnlinked(ctx, Value{zone, r, ip})
		}
	}
	return err
}

// sweepPublic spends no call on a zone while no machine has left an address behind, here or in another account.
func (l *lister) sweepPublic(ctx context.Context, zone Zone) error {
	former, err := l.FormerPublic(ctx)
	leftAnAddress := func(m *ledger.Machine) bool { return !m.Alive() && len(m.Holdings) > 0 }
	several := l.reads.severalAccounts()
	if err != nil || !several && len(former) == 0 && !slices.ContainsFunc(l.pass.Ledger.Machines(), leftAnAddress) {
		return err
	}
	records, err := l.records(ctx, zone)
	if err == nil && several && zone.Account == l.pass.Account() {
		err = l.reads.indexPublic(ctx, zone, records)
		if !l.pass.SweepsEveryAccount() && slices.ContainsFunc(records, func(r Record) bool { return len(r.Values) > 0 }) {
			l.pass.PassOver(zone.thing(), "what public zones say of the machines of accounts that this run leaves out")
		}
	}
	for _, r := range records {
		for _, ip := range r.Values {
			value, last := Value{zone, r, ip}, former[ip]
			if last == nil {
				// Ranges overlap between accounts, and another's dead machine may have had these digits too.
				if m := l.findElsewhere(zone, ip).Machine; several && m != nil && m.Alive() {
					err = cmp.Or(err, l.pass.Explains(ctx, value.thing("")))
				}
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

// judgeUnlinked hands over a value that is a dead machine's address in a network to which its zone is not linked,
// and reports whether it is one.
func (l *lister) judgeUnlinked(ctx context.Context, v Value) bool {
	last := l.findElsewhere(v.Zone, v.IP)
	if last.Machine == nil || last.Machine.Alive() {
		return false
	}
	facts := judge.UnlinkedValue{IP: v.IP, Network: l.pass.ShortName(last.Address.Network), InPublicZone: v.Zone.Public}
	var err error
	facts.Owner, facts.Free, err = last.Describe(ctx, l.network)
	// To call it fine would reset the grace that a run with a wider scope has started.
	if err != nil || facts.Verdict().Kind != judge.Fine {
		l.add(Candidate{Thing: v.thing(last.Machine.ID), Facts: Facts{Unlinked: &facts}, Unread: err})
	}
	return true
}

func (l *lister) findElsewhere(zone Zone, ip netip.Addr) entries.Elsewhere {
	var linked []string
	if zone.seen != nil {
		linked = zone.seen.here
	}
	return entries.FindElsewhere(l.pass.Ledger, l.networks(), linked, ip)
}
