package dns

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

// facts adds what the record and the zone say against a removal.
func (l *lister) facts(ctx context.Context, f *entries.Found[part, struct{}]) (Facts, bool) {
	v := Value{f.Container.Data.zone, f.Container.Data.record, f.Entry.IP}
	// What lies in no network here may be another scope's finding, of which this run can say nothing.
	if f.Facts.Outside && f.Unread == nil && !f.Facts.OnRequest {
		if l.pass.Sweep && l.listed(v.Zone) && (v.Zone.seen.inOtherPlaces || !l.judgeUnlinked(ctx, v)) {
			l.pass.PassOver(v.thing(""), "values of listed zones that lie in no linked network of the places that were read")
		}
		return Facts{}, false
	}
	f.Team = l.pass.TeamOf(v.Record.Metadata)
	facts := judge.Value{
		Address: f.Facts, Zone: v.Zone.Key, Listed: l.listed(v.Zone), KeptBy: v.Record.KeptBy, ZoneSettings: v.Zone.LastValue,
	}
	if unseen := v.Zone.UnseenLinks; unseen.Why != "" && facts.Doubt.Why == "" && len(f.FreeIn) > 0 {
		facts.Doubt, facts.Hidden = unseen, true
	}
	facts.MayRemoveLast = l.pass.Config.DNS.LastValue == config.Remove
	if facts.Doubt.Why != "" || facts.Holder.Label != "" && (f.Owner != "" || facts.OnRequest) {
		facts.Commands.Provider = l.RemoveCommand(v)
	}
	removable := func() bool { return f.Unread == nil && facts.Verdict().Kind == judge.Remove }
	// Advice must not send anyone to janitor remove for a value that it would refuse.
	if removable() || f.Unread == nil && facts.Verdict().Unattributed {
		var claimed bool
		if claimed, f.Unread = l.isClaimed(ctx, v.Zone, v.Record); claimed {
			facts.KeptBy = keptByExternalDNS()
		}
	}
	facts.Last = len(v.Record.Values)-l.going[v.Record.Container] == 1
	if !removable() {
		return Facts{Value: facts}, true
	}
	if guardrail := v.Zone.LastValue.Guardrail; facts.Last && guardrail != "" {
		f.Proof.Protected = "it is the record's last value, and the zone's guardrail " + guardrail +
			" is there to check the deletion of a record"
		f.Proof.Unprotect = "Point the name at the replacement. To have Route 53 check the deletion, and make it if it passes, run " +
			l.RemoveCommand(v) + "."
	}
	l.going[v.Record.Container]++
	f.Proof.Change.Snapshot = v.Record.Text
	f.Proof.Change.Prior, f.Unread = l.Prior(v, f.FreeIn)
	return Facts{Value: facts}, true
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
		return errors.New("the record is gone, and the journal does not say whether the janitor deleted it; " +
			"pass --force to make it again with this value alone")
	}
	return errors.New("the record has been deleted since, and not by the janitor, so it is not made again")
}

// Is reports whether a value, however it is spelt, is this one.
func (v Value) Is(value string) bool {
	ip, err := netip.ParseAddr(value)
	return err == nil && ip == v.IP
}
