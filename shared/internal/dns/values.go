package dns

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// judge stores the records' contents in the ledger, and hands over their values. Holders are read after the records:
// in the other order, a machine that was launched and named in between would look dead.
func (l *lister) judge(ctx context.Context, read []readRecord) error {
	records := l.pass.Ledger
	valuesOf := func(r readRecord) []Value {
		return lists.Map(r.Values, func(ip netip.Addr) Value { return Value{r.Zone, r.Record, ip} })
	}
	inFocus := lists.Where(lists.FlatMap(read, valuesOf), l.concerns)
	addresses := lists.Map(lists.FlatMap(inFocus, Value.Entries), func(e ledger.Entry) ledger.Address { return e.Address })
	if err := l.Refresh(ctx, addresses); err != nil {
		return err
	}
	err := records.Observe(ctx, lists.Map(read, func(r readRecord) ledger.Contents {
		return ledger.Contents{Container: r.container(r.Container), Entries: lists.FlatMap(valuesOf(r), Value.Entries)}
	})...)
	if err != nil {
		return err
	}
	// A value with no owner is reported only in a zone of dns.zones, so elsewhere no call is spent on it.
	inFocus = slices.DeleteFunc(inFocus, func(v Value) bool {
		return !l.listed(v.Zone) && !l.pass.IsRequested(v.Record.Resource, v.IP.String()) && !l.pass.HasOwner(v.Record.Container, v.Entries())
	})
	going := map[string]int{}
	for i, address := range l.Describe(ctx, inFocus) {
		// What lies in no network here may be another scope's finding, of which this run can say nothing.
		switch v := inFocus[i]; {
		case !address.Facts.Outside || address.Unread != nil || l.pass.IsRequested(v.Record.Resource, v.IP.String()):
			l.add(l.complete(ctx, v, address, going))
		case l.pass.Sweep && l.listed(v.Zone) && (v.Zone.LinkedElsewhere || !l.judgeUnlinked(ctx, v)):
			l.pass.PassOver(v.thing(""), "values of listed zones that lie in no linked network of the places that were read")
		}
	}
	return nil
}

func (l *lister) concerns(v Value) bool {
	known := slices.ContainsFunc(v.Entries(), func(e ledger.Entry) bool { return len(l.pass.Ledger.Holders(e.Address)) > 0 })
	return l.pass.Sweep || l.pass.Asked(v.Record.Resource, v.IP.String()) || known && !l.pass.Recheck
}

func (l *lister) listed(zone Zone) bool { return slices.Contains(l.pass.Config.DNS.Zones, zone.Key) }

// complete adds what the record and the zone say against a removal. going counts, for each record, the values that this pass would remove.
func (l *lister) complete(ctx context.Context, v Value, address engine.Candidate[judge.Address], going map[string]int) Candidate {
	c := Candidate{Thing: v.thing(address.Owner), Unread: address.Unread, Evidence: address.Evidence, Proof: address.Proof}
	c.Subjects, c.Proof.Change.Snapshot = address.Subjects, v.Record.Text
	c.Facts.Value = judge.Value{Address: address.Facts, Zone: v.Zone.Key, Listed: l.listed(v.Zone), KeptBy: v.Record.KeptBy}
	c.Facts.MayRemoveLast, c.Facts.ZoneSettings = l.pass.Config.DNS.LastValue == config.Remove, v.Zone.LastValue
	l.pass.AddRequest(&c.Facts.Address, c.Thing)
	if address.Facts.Doubt.Why != "" || address.Facts.Holder.Label != "" && (address.Owner != "" || c.Facts.OnRequest) {
		c.Facts.Commands.Provider = l.RemoveCommand(v)
	}
	removable := func() bool { return c.Unread == nil && c.Facts.Verdict().Kind == judge.Remove }
	// Advice must not send anyone to janitor remove for a value that it would refuse.
	if removable() || c.Unread == nil && c.Facts.Verdict().Unattributed {
		var claimed bool
		if claimed, c.Unread = l.isClaimed(ctx, v.Zone, v.Record); claimed {
			c.Facts.KeptBy = keptByExternalDNS()
		}
	}
	c.Facts.Last = len(v.Record.Values)-going[v.Record.Container] == 1
	if !removable() {
		return c
	}
	if guardrail := v.Zone.LastValue.Guardrail; c.Facts.Last && guardrail != "" {
		c.Proof.Protected = "it is the record's last value, and the zone's guardrail " + guardrail + " is there to check the deletion of a record"
		c.Proof.Unprotect = "Point the name at the replacement. To have Route 53 check the deletion, and make it if it passes, run " + l.RemoveCommand(v) + "."
	}
	going[v.Record.Container]++
	tags, err := l.tags.Get(v.Zone.Key, func() (map[string]string, error) { return l.ZoneTags(ctx, v.Zone) })
	c.Tags, c.Unread = Protection(tags, v.Record), err
	return c
}

// Protection is where a protect tag counts.
func Protection(zoneTags map[string]string, r Record) []engine.Tags {
	return []engine.Tags{{Of: "the zone", Values: zoneTags}, {Of: "the record's metadata", Values: r.Metadata}}
}

// Present reads which of one record's values are still there, by change ID.
func Present(r Record, changes []journal.Change) map[string]bool {
	return journal.Present(changes, func(c journal.Change) bool { return slices.Contains(r.Values, c.Address.IP) })
}

// Removes reports whether a value, however it is spelt, is the address of one of the changes.
func Removes(changes []journal.Change, value string) bool {
	ip, err := netip.ParseAddr(value)
	return err == nil && slices.ContainsFunc(changes, func(c journal.Change) bool { return c.Address.IP == ip })
}

// MayRecreate says why an undo may not make a missing record again, if it may not. With only the dead address in it, it would draw traffic.
func MayRecreate(c journal.Change) error {
	switch {
	case c.MayRecreate:
		return nil
	case c.Left == nil:
		return errors.New("the record is gone, and the journal does not say whether the janitor deleted it; pass --force to make it again with this value alone")
	}
	return errors.New("the record has been deleted since, and not by the janitor, so it is not made again")
}
