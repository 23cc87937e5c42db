package ledger

import (
	"maps"
	"net/netip"
	"slices"
	"time"
)

// mostHad bounds what a machine's record keeps of things that it no longer has. A node can go through thousands of volumes.
const mostHad = 200

// Attach records that a read has just shown the machine with a disk or a public address.
func (l *Ledger) Attach(m *Machine, thing string) {
	_, had := m.Had[thing]
	// A disk that several machines share would otherwise pass from one to the next in every run.
	if settled := had && (l.lastWith[thing] == m || l.attached[thing]); !settled {
		m.edit()
		if m.Had == nil {
			m.Had = map[string]time.Time{}
		}
		m.Had[thing], l.lastWith[thing] = l.now, m
	}
	l.attached[thing] = true
	if len(m.Had) > mostHad {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(m.Had)), func(a, b string) int { return m.Had[a].Compare(m.Had[b]) })
		m.edit()
		delete(m.Had, oldest)
	}
}

// LastWith returns the loaded machine that last had a disk or a public address, or nil.
func (l *Ledger) LastWith(thing string) *Machine { return l.lastWith[thing] }

// FormerPublicAddresses returns those that a loaded machine had, and that this run has seen on none.
func (l *Ledger) FormerPublicAddresses() map[netip.Addr]*Machine {
	former := map[netip.Addr]*Machine{}
	for thing, m := range l.lastWith {
		if ip, err := netip.ParseAddr(thing); err == nil && !l.attached[thing] {
			former[ip] = m
		}
	}
	return former
}
