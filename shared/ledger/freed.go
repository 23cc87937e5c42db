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

// StillHeld records that a read showed the dead machine's address in use.
func (m *Machine) StillHeld(ip netip.Addr) { m.noteHeld(&m.Freed, ip) }

// HeldElsewhere records that a read showed the same digits in use in another network.
// That holds back only what names no network, such as a DNS value, and not the targets in the machine's own.
func (m *Machine) HeldElsewhere(ip netip.Addr) { m.noteHeld(&m.FreedElsewhere, ip) }

// HeldSinceDeath reports whether any read since the death has shown the address in use.
func (m *Machine) HeldSinceDeath(ip netip.Addr) bool {
	_, wasHeld := m.Freed[ip]
	return wasHeld
}

// Free records that a read has just shown the dead machine's address free, and returns since when it counts as free:
// the death, unless a read has shown it in use since.
func (l *Ledger) Free(m *Machine, ip netip.Addr) time.Time {
	freed := l.noteFree(m, m.Freed, ip)
	if m.Died.IsZero() && l.EndedLongAgo(m) {
		return latest(m.Logged, freed)
	}
	return latest(m.Died, freed)
}

// FreeEverywhere is Free for an address that reads have just shown free in every network that it may mean.
func (l *Ledger) FreeEverywhere(m *Machine, ip netip.Addr) time.Time {
	return latest(l.Free(m, ip), l.noteFree(m, m.FreedElsewhere, ip))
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
