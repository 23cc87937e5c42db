package explain

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
)

// addFromLedger adds what one place's ledger and cloud know of the subject.
func addFromLedger(ctx context.Context, e *engine.Engine, x *Explanation, q subject, place engine.Place) error {
	records := e.OpenLedger(place)
	if err := records.LoadAll(ctx); err != nil {
		return err
	}
	name := engine.PlaceName(place)
	var former []*ledger.Machine
	for _, m := range records.Machines() {
		mine := q.matchesMachine(m, place)
		if mine && slices.ContainsFunc(m.Holdings, func(h ledger.Holding) bool { return h.Prefix.Contains(q.ip) }) {
			former = append(former, m)
		}
		for _, container := range slices.Sorted(maps.Keys(m.Listed)) {
			for _, item := range m.Listed[container] {
				if mine && (!q.ip.IsValid() || addressIn(item) == q.ip || !addressIn(item).IsValid()) || q.matches(container) {
					x.Pointers = append(x.Pointers, Pointer{container, place.ShortName(container), item, m.Label(), name})
				}
			}
		}
		if mine {
			x.Timeline = append(x.Timeline, lifeOf(m, q.ip, place)...)
		}
	}
	if !q.ip.IsValid() {
		return nil
	}
	holders, err := place.Locate(ctx, q.ip, former)
	for _, h := range holders {
		x.Holders = append(x.Holders, Holder{h, name})
	}
	return err
}

func lifeOf(m *ledger.Machine, only netip.Addr, place engine.Place) []Moment {
	var moments []Moment
	note := func(at time.Time, what string) { moments = append(moments, Moment{at, what, engine.PlaceName(place)}) }
	for _, h := range m.Holdings {
		if !only.IsValid() || h.Prefix.Contains(only) {
			what := h.Prefix.String()
			if h.Prefix.IsSingleIP() {
				what = h.Prefix.Addr().String()
			}
			note(h.Since, m.Label()+" is known to hold "+what+" in "+place.ShortName(h.Network))
		}
	}
	for _, thing := range slices.Sorted(maps.Keys(m.Had)) {
		if !only.IsValid() || thing == only.String() {
			note(m.Had[thing], m.Label()+" is known to have "+place.ShortName(thing))
		}
	}
	if len(m.Holdings) == 0 && m.MissingSince.IsZero() {
		note(m.FirstSeenAt, m.Label()+" is seen")
	}
	switch {
	case !m.DiedAt.IsZero():
		note(m.DiedAt, m.Label()+" is dead")
	case !m.AuditLogEndAt.IsZero():
		note(m.AuditLogEndAt, m.Label()+" is terminated, as the audit log shows")
	case !m.MissingSince.IsZero():
		note(m.MissingSince, m.Label()+" is no longer listed")
	}
	return moments
}
