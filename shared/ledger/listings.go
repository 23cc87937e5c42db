package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// Entry is an item of a container: a target, a pool entry, a gateway backend, a DNS value or a route.
// It points at an address or, by ID, at a machine.
type Entry struct {
	Item    string
	Address Address
	Machine string
	// Port is a target's, and OnGroupsPort says that a registration need not have named it.
	Port         int32
	OnGroupsPort bool
}

// Contents is all that a container held when it was just read.
type Contents struct {
	Container
	Entries []Entry
}

func (m *Machine) lists(container, item string) bool {
	return slices.Contains(m.Listed[container], item)
}

// ListedEarlier reports whether an earlier run has put the item on the machine's record.
func (m *Machine) ListedEarlier(container, item string) bool {
	return cmp.Or(m.loaded, m).lists(container, item)
}

func (l *Ledger) noteLister(container string, m *Machine) {
	if l.listers[container] == nil {
		l.listers[container] = map[*Machine]bool{}
	}
	l.listers[container][m] = true
}

// Containers lists, in order, those that point at a loaded machine or have notes.
func (l *Ledger) Containers(ctx context.Context) ([]string, error) {
	err := l.loadEntryNotes(ctx)
	all := lists.Where(slices.Collect(maps.Keys(l.listers)), func(container string) bool { return len(l.listers[container]) > 0 })
	for _, notes := range l.notes.loaded {
		if len(notes.Items) > 0 {
			all = append(all, notes.Container)
		}
	}
	return lists.SortedSet(all), err
}

// Observe records the contents of containers, and works out whose each entry is. It follows the reads of the machines.
func (l *Ledger) Observe(ctx context.Context, read ...Contents) error {
	if err := l.loadEntryNotes(ctx, lists.Map(read, func(c Contents) string { return c.ID })...); err != nil {
		return err
	}
	registered, err := l.latestRegistrations(ctx, read)
	if err != nil {
		return err
	}
	for _, c := range read {
		l.pruneNotes(c)
		l.ObserveListings(c)
		for _, e := range c.Entries {
			l.noteRegistration(c.Container, e, registered.of(c.ID, e))
			l.followHolders(c.ID, e)
		}
	}
	return nil
}

// ObserveListings records only which machines a container points at. That is enough for routes, which have no owner.
func (l *Ledger) ObserveListings(c Contents) {
	items := map[*Machine][]string{}
	for m := range l.listers[c.ID] {
		items[m] = nil
	}
	for _, e := range c.Entries {
		pointedAt := l.MachinesThatHad(e.Address)
		if m := l.machines[e.Machine]; m != nil {
			pointedAt = append(pointedAt, m)
		}
		for _, m := range pointedAt {
			if m.lists(c.ID, e.Item) || l.mayGain(m, c.Container) && (e.Machine != "" || l.LastToHave(e.Address) == m) {
				items[m] = append(items[m], e.Item)
			}
		}
	}
	for m, list := range items {
		slices.Sort(list)
		lost := slices.ContainsFunc(m.Listed[c.ID], func(item string) bool { return !slices.Contains(list, item) })
		if l.list(m, c.ID, slices.Compact(list)); lost {
			l.Checked(m, c.Container)
		}
	}
}

// noteRegistration keeps an entry's latest registration, if that bears on whose it is. The events themselves are kept only for a day.
func (l *Ledger) noteRegistration(c Container, e Entry, at time.Time) {
	if at.IsZero() || !at.After(l.note(c.ID, e.Item).Registered) {
		return
	}
	matters := false
	for _, m := range l.MachinesThatHad(e.Address) {
		p := l.provenance(m, c.ID, e)
		before := p.Ownership()
		p.RegisteredAt = at
		if p.AbsentSinceEnd && p.RegisteredInLife() && l.mayGain(m, c) {
			// A stranger took the address before any run had read the group.
			l.list(m, c.ID, lists.SortedSet(append([]string{e.Item}, m.Listed[c.ID]...)))
			p.AbsentSinceEnd = false
		}
		matters = matters || p.Ownership() != before
	}
	if matters {
		l.editNote(c.ID, e.Item, func(n *entryNote) { n.Registered = latest(n.Registered, at) })
	}
}

// followHolders passes an entry on from each holder of its address to the next, as far as it was theirs.
func (l *Ledger) followHolders(container string, e Entry) {
	holders := l.inOrderOfHaving(e.Address)
	for i, m := range holders {
		if !m.lists(container, e.Item) {
			continue
		}
		p := l.provenance(m, container, e)
		switch ownership := p.Ownership(); {
		case m.alive && ownership.OnPurpose:
			// Such an address moves on, and no later holder is to own the entry either.
			l.noteUnowned(container, e.Item, true)
		case i == len(holders)-1:
		case ownership.Owned:
			l.HandOver(container, e.Item, m, holders[i+1])
		default:
			l.passOnUnowned(container, e, m, ownership)
		}
	}
}

// passOnUnowned lets go of an entry that a machine was listed for and did not own.
// What was there in its time is older than the next holder.
func (l *Ledger) passOnUnowned(container string, e Entry, m *Machine, ownership judge.Ownership) {
	if p := l.provenance(m, container, e); !p.OnlyHistory {
		l.editNote(container, e.Item, func(n *entryNote) {
			n.Unowned, n.OnPurpose = earliest(n.Unowned, p.TookBy), n.OnPurpose || ownership.OnPurpose && p.RegisteredAt.IsZero()
		})
	}
	l.unlist(m, container, e.Item)
}

// mayGain reports whether an entry that the machine's record lacks can be its own.
// One that appears after a run has seen the container without it, since the death, was put there for something else.
func (l *Ledger) mayGain(m *Machine, c Container) bool {
	return m.MissingSince.IsZero() || !l.readSinceEnd(m, c)
}

func (l *Ledger) readSinceEnd(m *Machine, c Container) bool {
	if c.Part == "" && len(m.Holdings) > 0 {
		c.Part = m.Holdings[0].Network
	}
	return slices.Contains(m.Checked, c.ID) || l.sweptSince(c, m.MissingSince)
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
	if !m.MissingSince.IsZero() && !l.readSinceEnd(m, c) {
		m.edit()
		m.Checked = append(m.Checked, c.ID)
	}
}

func (l *Ledger) unlist(m *Machine, container, item string) {
	l.list(m, container, lists.Where(m.Listed[container], func(other string) bool { return other != item }))
}
