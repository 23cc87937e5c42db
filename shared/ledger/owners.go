package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/judge"
)

// Whose says whose an observed entry is, as far as the loaded records show.
type Whose struct {
	// Owner is the machine that it was made for, unless this run has seen that one alive. It is nil if there is none.
	Owner *Machine
	// Last is the machine that last held the address, if that is known.
	// With an Owner that is not Last, the address has been in other hands since.
	Last *Machine
	// Unowned says why there is no owner, should the address be free.
	Unowned judge.Unowned
}

// IfFree drops an owner whose address has been in other hands since. That one matters only while a stranger gets its traffic.
func (w Whose) IfFree() Whose {
	if w.Owner != w.Last {
		w.Owner = nil
	}
	return w
}

// Whose follows Observe.
func (l *Ledger) Whose(container string, e Entry) Whose {
	w := Whose{Last: l.LastToHave(e.Address), Unowned: judge.Unowned{OnPurpose: l.note(container, e.Item).OnPurpose}}
	if w.Last != nil && !w.Last.alive {
		if ownership := l.provenance(w.Last, container, e).Ownership(); ownership.Owned {
			w.Owner = w.Last
		} else {
			w.Unowned.LastHolder, w.Unowned.Why = w.Last.Label(), ownership.Why
			w.Unowned.OnPurpose = w.Unowned.OnPurpose || ownership.OnPurpose
		}
		return w
	}
	for _, m := range slices.Backward(l.inOrderOfHaving(e.Address)) {
		if w.Last == nil && w.Unowned.LastHolder == "" {
			w.Unowned.LastHolder, w.Unowned.Why = shortID(m.PassedTo(e.Address.IP)), "nothing shows that the entry was made for that"
		}
		if !m.alive && l.provenance(m, container, e).Ownership().Owned {
			w.Owner = m
			break
		}
	}
	return w
}

func shortID(id string) string { return id[strings.LastIndex(id, "/")+1:] }

// NameShowsOwner reports whether an entry that is named after a scale-set instance counts as made for it.
func (l *Ledger) NameShowsOwner(container string, e Entry) bool {
	var p judge.Provenance
	if last := l.LastToHave(e.Address); last != nil && !last.alive {
		p = l.provenance(last, container, e)
	}
	p.NamedAfterInstance = true
	return p.Ownership().Owned
}

// inOrderOfHaving returns the loaded machines that held the address, the earliest first.
func (l *Ledger) inOrderOfHaving(a Address) []*Machine {
	holders := l.MachinesThatHad(a)
	slices.SortFunc(holders, func(m, other *Machine) int {
		if later(m, other, a) {
			return 1
		}
		return -1
	})
	return holders
}

// provenance gathers the facts about an entry for one of the machines that held its address.
func (l *Ledger) provenance(m *Machine, container string, e Entry) judge.Provenance {
	h, _ := m.Holding(e.Address)
	note := l.note(container, e.Item)
	p := judge.Provenance{
		Static: h.Static, Requested: slices.Contains(m.Requested, h.Prefix.Addr()), Additional: h.Additional, OnNode: m.Node,
		OnlyHistory: m.OnlyHistory(), UnownedAt: note.Unowned, RegisteredAt: note.Registered,
		AbsentSinceEnd: !m.lists(container, e.Item), Inherited: m.AsSuccessor().Replaces(note.MadeFor), EndedAt: m.endedAt(),
	}
	p.TookAfter, p.TookBy = m.took(h)
	// A death may be dated only by the first read that showed it. The next holder's coming can then be the earlier sign.
	for _, next := range l.MachinesThatHad(e.Address) {
		theirs, _ := next.Holding(e.Address)
		if after, _ := next.took(theirs); !m.alive && after.After(p.TookBy) {
			p.EndedAt = earliest(p.EndedAt, after.Truncate(time.Second).Add(-time.Nanosecond))
		}
	}
	return p
}

// took brackets the time at which the machine took a holding. Azure gives no date, so there it is when the janitor first saw it.
func (m *Machine) took(h Holding) (after, by time.Time) {
	if m.onAzure() {
		return latest(h.Since, m.BornAt), latest(h.Since, m.BornAt)
	}
	launch := cmp.Or(m.BornAt, h.Since)
	if h.Prefix.Addr() == m.Primary {
		return launch, launch
	}
	return latest(launch, h.NotBefore), h.Since
}

// endedAt is the earliest sign of the machine's end. Being unlisted counts only if there is no other, since a new instance is unlisted too.
func (m *Machine) endedAt() time.Time {
	if m.alive {
		return time.Time{}
	}
	return cmp.Or(earliest(m.DiedAt, m.AuditLogEndAt, m.ShutDownAt), m.MissingSince)
}

// earliest ignores zero times.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// HandOver passes an entry from its dead owner to a later holder of the address, if that is its replacement, and reports whether it is.
func (l *Ledger) HandOver(container, item string, owner, holder *Machine) bool {
	if owner == nil || holder == nil || holder == owner || !holder.AsSuccessor().Replaces(owner.Slot()) {
		return false
	}
	slot := owner.Slot()
	l.editNote(container, item, func(n *entryNote) { n.MadeFor = slot })
	l.unlist(owner, container, item)
	return true
}

// WhoseAmong is Whose for an item that names no network, and so may mean its address in any of several. It goes by the machine
// that ended last or, if none has, by one that lives. The entry is zero if no machine is known to have held the address in any.
func (l *Ledger) WhoseAmong(container string, perNetwork []Entry) (chosen Entry, whose Whose) {
	var latest *Machine
	for _, e := range perNetwork {
		w := l.Whose(container, e)
		m := cmp.Or(w.Owner, w.Last)
		switch {
		case m == nil && latest == nil:
			whose.Unowned = cmp.Or(whose.Unowned, w.Unowned)
		case m == nil:
		case latest == nil, latest.alive && w.Owner != nil, m.alive && whose.Owner == nil, !m.alive && !latest.alive &&
			m.MissingSince.After(latest.MissingSince):
			chosen, whose, latest = e, w, m
		}
	}
	return chosen, whose
}
