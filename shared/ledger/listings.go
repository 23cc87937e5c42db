package ledger

import (
	"maps"
	"slices"

	"cloudjanitor/shared/internal/lists"
)

// Entry is an item of a container: a target, a pool entry or a route. It points at an address or, by ID, at a machine.
type Entry struct {
	Item    string
	Address Address
	Machine string
}

func (l *Ledger) noteLister(container string, m *Machine) {
	if l.listers[container] == nil {
		l.listers[container] = map[*Machine]bool{}
	}
	l.listers[container][m] = true
}

// Containers lists, in order, those that point at a loaded machine.
func (l *Ledger) Containers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.listers)), func(container string) bool { return len(l.listers[container]) == 0 })
}

// Observe records the whole contents of a container that was just read. It follows the reads of the machines.
func (l *Ledger) Observe(c Container, entries []Entry) {
	container := c.ID
	items := map[*Machine][]string{}
	for m := range l.listers[container] {
		items[m] = nil
	}
	for _, e := range entries {
		pointedAt := l.Holders(e.Address)
		if m := l.machines[e.Machine]; m != nil {
			pointedAt = append(pointedAt, m)
		}
		for _, m := range pointedAt {
			if slices.Contains(m.Listed[container], e.Item) || l.mayGain(m, c, e) {
				items[m] = append(items[m], e.Item)
			}
		}
	}
	for m, list := range items {
		slices.Sort(list)
		l.list(m, container, slices.Compact(list))
	}
}

// mayGain reports whether an entry that the record lacks can be the machine's.
// One that appears after a run has seen the container without it, since the death, was put there for something else.
func (l *Ledger) mayGain(m *Machine, c Container, e Entry) bool {
	if e.Machine == "" && l.LastHolder(e.Address) != m {
		return false
	}
	return m.Ended.IsZero() || !l.readSinceEnd(m, c)
}

func (l *Ledger) readSinceEnd(m *Machine, c Container) bool {
	if c.Part == "" && len(m.Holdings) > 0 {
		c.Part = m.Holdings[0].Network
	}
	return slices.Contains(m.Checked, c.ID) || l.sweptSince(c, m.Ended)
}

func (l *Ledger) list(m *Machine, container string, items []string) {
	if slices.Equal(items, m.Listed[container]) {
		return
	}
	m.edit()
	m.setListed(container, items)
	if len(items) == 0 {
		delete(l.listers[container], m)
	} else {
		l.noteLister(container, m)
	}
}

func (m *Machine) setListed(container string, items []string) {
	switch {
	case len(items) == 0:
		delete(m.Listed, container)
	case m.Listed == nil:
		m.Listed = map[string][]string{container: items}
	default:
		m.Listed[container] = items
	}
}

// Checked records, after Observe, that the container was read for this dead machine, where no sweep's mark will say so.
func (l *Ledger) Checked(m *Machine, c Container) {
	if !m.Ended.IsZero() && !l.readSinceEnd(m, c) {
		m.edit()
		m.Checked = append(m.Checked, c.ID)
	}
}

// Owner returns the machine for which an observed entry was made, even if its address has since passed on. It is nil when none is known.
func (l *Ledger) Owner(container string, e Entry) *Machine {
	var owner *Machine
	for _, m := range l.Holders(e.Address) {
		if !m.alive && slices.Contains(m.Listed[container], e.Item) && (owner == nil || later(m, owner, e.Address)) {
			owner = m
		}
	}
	return owner
}

// Disown forgets that an entry was the machine's, as when a replacement has taken it over.
func (l *Ledger) Disown(m *Machine, container, item string) {
	l.list(m, container, lists.Where(m.Listed[container], func(other string) bool { return other != item }))
}
