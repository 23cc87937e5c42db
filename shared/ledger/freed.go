package ledger

import (
	"net/netip"
	"time"
)

// freedTimes has the addresses that a read showed held after a machine's death, with the time of the first read that then showed each free.
// That time is zero until there has been one.
type freedTimes map[netip.Addr]time.Time

// stillHeld reports whether the last read of the address showed it in use.
func (f freedTimes) stillHeld(ip netip.Addr) bool {
	freed, wasHeld := f[ip]
	return wasHeld && freed.IsZero()
}

func (m *Machine) noteHeld(times *freedTimes, ip netip.Addr) {
	if times.stillHeld(ip) {
		return
	}
	m.edit()
	if *times == nil {
		*times = freedTimes{}
	}
	(*times)[ip] = time.Time{}
}

func (l *Ledger) noteFree(m *Machine, times freedTimes, ip netip.Addr) time.Time {
	if times.stillHeld(ip) {
		m.edit()
		times[ip] = l.clock.Now()
	}
	return times[ip]
}

// SawHeld records that a read showed an entry's address in use by something that the entry was not made for. owner may be nil.
// A backfill may yet find one, and settle must then count from when the address came free.
func (l *Ledger) SawHeld(container string, e Entry, owner *Machine) {
	if owner != nil {
		owner.noteHeld(&owner.Freed, e.Address.IP)
	} else {
		l.editNote(container, e.Item, func(n *entryNote) { n.Held = true })
	}
}

// HeldElsewhere records that a read showed the same digits in use in another network.
// That holds back only what names no network, such as a DNS value, and not the targets in the machine's own.
func (m *Machine) HeldElsewhere(ip netip.Addr) { m.noteHeld(&m.FreedElsewhere, ip) }

// WasHeld reports whether any read since the owner's death has shown the entry's address in use.
func (l *Ledger) WasHeld(container string, e Entry, owner *Machine) bool {
	_, wasHeld := owner.Freed[e.Address.IP]
	return wasHeld || l.note(container, e.Item).Held
}

// SawFree records that a read has just shown an entry's address free. If the entry has an owner, it returns since when the address
// counts as free: the death, unless a read has shown it in use since. If it has none, no machine that takes the address later will own it.
func (l *Ledger) SawFree(container string, e Entry, w Whose) time.Time {
	now := l.clock.Now()
	l.editNote(container, e.Item, func(n *entryNote) {
		if n.Held {
			n.Held, n.Freed = false, now
		}
	})
	m := w.Owner
	if m == nil {
		l.SawUnowned(container, e, w)
		return time.Time{}
	}
	ended := m.DiedAt
	if ended.IsZero() && l.EndedLongAgo(m) {
		ended = m.AuditLogEndAt
	}
	freed := latest(l.noteFree(m, m.Freed, e.Address.IP), l.note(container, e.Item).Freed)
	if ended.IsZero() {
		return ended
	}
	return latest(ended, freed)
}

// SawUnowned records that an entry is there with no machine that it could have been made for.
func (l *Ledger) SawUnowned(container string, e Entry, w Whose) {
	l.noteUnowned(container, e.Item, w.Unowned.OnPurpose)
}

// FreeElsewhere records that reads have just shown the dead machine's address free in every other network that it may mean.
// It returns when they first did, or zero if none has shown it in use.
func (l *Ledger) FreeElsewhere(m *Machine, ip netip.Addr) time.Time {
	return l.noteFree(m, m.FreedElsewhere, ip)
}

// mergeFreed lets "held" win over a read of the same moment that says "free", since that is the answer that makes the janitor wait.
func mergeFreed(was, mine, stored freedTimes) freedTimes {
	for ip := range mine {
		if stored.stillHeld(ip) && !was.stillHeld(ip) {
			mine[ip] = time.Time{}
		}
	}
	return mergeMaps(was, mine, stored)
}
