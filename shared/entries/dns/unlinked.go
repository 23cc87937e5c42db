package dns

import (
	"context"
	"slices"

	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// This file is about values in zones that do not answer in the network where a machine had their address. Those are only reported.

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

// judgeUnlinked hands over a value that is a dead machine's address in a network to which its zone is not linked,
// and reports whether it is one.
func (l *lister) judgeUnlinked(ctx context.Context, v Value) bool {
	var last *ledger.Machine
	var where ledger.Address
	for _, network := range l.networks() {
		a := ledger.Address{Network: network, IP: v.IP}
		if m := l.pass.Ledger.LastToHave(a); m != nil && m.Alive() {
			return false // ranges can overlap, and the record may well mean this one
		} else if m != nil && !slices.Contains(v.Zone.Networks, network) {
			last, where = m, a
		}
	}
	if last == nil {
		return false
	}
	last.Pin() // nothing else says whose it was
	facts := judge.UnlinkedValue{IP: v.IP, Network: l.pass.ShortName(where.Network), InPublicZone: v.Zone.Public}
	err := l.describeUnlinked(ctx, &facts, where, last)
	// To call it fine would reset the grace that a run with a wider scope has started.
	if err != nil || facts.Verdict().Kind != judge.Fine {
		l.add(Candidate{Thing: v.thing(last.ID), Facts: Facts{Unlinked: &facts}, Unread: err})
	}
	return true
}

func (l *lister) describeUnlinked(ctx context.Context, facts *judge.UnlinkedValue, a ledger.Address, last *ledger.Machine) error {
	holders := l.network.Holders([]ledger.Address{a})
	if _, held := holders.Seen(a); held || !l.network.Covers(a.Network) {
		return nil
	}
	owner, err := l.network.Fate(ctx, last.ID)
	if err != nil {
		return err
	}
	answer, err := holders.Ask(ctx, a, false)
	// A network that was deleted with its machines has no subnet left.
	facts.Owner, facts.Free = owner.Owner, answer.Free || answer.Outside
	return err
}
