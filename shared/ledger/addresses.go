package ledger

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
)

// block is the sixteen addresses around a holding, or the holding if that is wider. The ledger indexes machines by block:
// an entry for each address would take more memory than the records do.
func block(p netip.Prefix) netip.Prefix {
	return netip.PrefixFrom(p.Addr(), min(p.Bits(), p.Addr().BitLen()-4)).Masked()
}

func (l *Ledger) index(m *Machine) {
	for _, h := range m.Holdings {
		if at := (slot{h.Network, block(h.Prefix)}); !slices.Contains(l.byBlock[at], m) {
			l.byBlock[at] = append(l.byBlock[at], m)
		}
	}
}

func (l *Ledger) unindex(m *Machine) {
	for _, h := range m.Holdings {
		at := slot{h.Network, block(h.Prefix)}
		l.byBlock[at] = slices.DeleteFunc(l.byBlock[at], func(other *Machine) bool { return other == m })
	}
}

// MachinesThatHad returns the loaded machines that hold or held the address.
func (l *Ledger) MachinesThatHad(a Address) (holders []*Machine) {
	for _, p := range covering(a.IP) {
		for _, m := range l.byBlock[slot{a.Network, block(p)}] {
			if slices.ContainsFunc(m.Holdings, func(h Holding) bool { return h.Prefix == p && h.Network == a.Network }) {
				holders = append(holders, m)
			}
		}
	}
	return holders
}

// IDsThatHad names the machines that MachinesThatHad returns.
func (l *Ledger) IDsThatHad(addresses ...Address) []string {
	return lists.Map(lists.FlatMap(addresses, l.MachinesThatHad), func(m *Machine) string { return m.ID })
}

// LastToHave returns the loaded machine to which the address last belonged, or nil if it has since passed to something else.
func (l *Ledger) LastToHave(a Address) *Machine {
	var last *Machine
	for _, m := range l.MachinesThatHad(a) {
		if m.PassedTo(a.IP) == "" && (last == nil || later(m, last, a)) {
			last = m
		}
	}
	return last
}

// later reports whether m held the address after other did.
func later(m, other *Machine, a Address) bool {
	if m.alive != other.alive {
		return m.alive
	}
	mine, _ := m.Holding(a)
	theirs, _ := other.Holding(a)
	if !mine.Since.Equal(theirs.Since) {
		return mine.Since.After(theirs.Since)
	}
	// Launch records have whole seconds. In a tie, prefer the one that is not known to be dead.
	if m.DiedAt.IsZero() != other.DiedAt.IsZero() {
		return m.DiedAt.IsZero()
	}
	return m.ID > other.ID
}

// PassOn records that a read showed the address with another holder, so that an earlier holder's death no longer counts as proof for it.
func (l *Ledger) PassOn(a Address, holder string) {
	for _, m := range l.MachinesThatHad(a) {
		if m.ID != holder && !m.alive {
			m.pass(Single(a.IP), holder)
		}
	}
}

func (m *Machine) pass(p netip.Prefix, holder string) {
	if m.PassedTo(p.Addr()) != "" {
		return
	}
	m.edit()
	if m.Passed == nil {
		m.Passed = map[netip.Prefix]string{}
	}
	m.Passed[p] = holder
}

// notePassing records in the old holder's record who took its addresses, since the new holder's record may expire first.
func (l *Ledger) notePassing(m *Machine) {
	if m.alive {
		return
	}
	for _, h := range m.Holdings {
		a := Address{h.Network, h.Prefix.Addr()}
		last := l.LastToHave(a)
		if last == nil || last == m {
			continue
		}
		taken := h.Prefix
		if theirs, _ := last.Holding(a); theirs.Prefix.Bits() > taken.Bits() {
			taken = theirs.Prefix
		}
		m.pass(taken, last.ID)
	}
}

// LastHeld is the latest time at which one of the loaded machines is known to have had the address.
func (l *Ledger) LastHeld(a Address) (at time.Time) {
	for _, m := range l.MachinesThatHad(a) {
		at = latest(at, m.LastAliveAt(a))
	}
	return at
}

// Networks returns those in which a loaded machine has or had an address, sorted.
func (l *Ledger) Networks() []string {
	networks := map[string]bool{}
	for at := range l.byBlock {
		networks[at.network] = true
	}
	return slices.Sorted(maps.Keys(networks))
}
