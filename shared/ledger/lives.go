package ledger

import (
	"slices"
	"time"
)

// Seen is a machine as a read or a launch record shows it. Load its record first.
type Seen struct {
	ID, Name   string
	Holdings   []Holding
	Interfaces []string
	// Born is the launch or creation time, if the source gives one.
	Born time.Time
	// Partial says that Holdings may lack some, as when an instance is shutting down.
	Partial bool
}

const maxInterfaces = 16

func (l *Ledger) ensure(id string) *Machine {
	if l.machines[id] == nil {
		l.admit(&Machine{ID: id, Known: l.now, dirty: true})
	}
	return l.machines[id]
}

// Alive records a machine that a read has just shown.
func (l *Ledger) Alive(seen Seen) *Machine {
	m := l.ensure(seen.ID)
	m.alive = true
	if !m.Died.IsZero() {
		// Made again under the same ID. What was removed for the old life says nothing about this one.
		m.Born, m.Known = l.now, l.now
	}
	if !m.Ended.IsZero() {
		m.Ended, m.Died, m.Checked, m.Pinned, m.dirty = time.Time{}, time.Time{}, nil, false, true
	}
	if seen.Born.After(m.Born) {
		m.Born, m.dirty = seen.Born, true
	}
	if seen.Name != "" && seen.Name != m.Name {
		m.Name, m.dirty = seen.Name, true
	}
	for _, id := range seen.Interfaces {
		if !slices.Contains(m.Interfaces, id) {
			m.Interfaces, m.dirty = append(m.Interfaces[max(0, len(m.Interfaces)-maxInterfaces+1):], id), true
		}
	}
	l.hold(m, seen, l.now)
	return m
}

// Launched records what a launch record says, unless a read has shown the machine's addresses already.
func (l *Ledger) Launched(seen Seen) {
	m := l.ensure(seen.ID)
	if len(m.Holdings) > 0 || m.alive && !seen.Partial {
		return
	}
	at := seen.Born
	if at.IsZero() || at.After(l.now) {
		at = l.now
	}
	if m.Name == "" {
		m.Name = seen.Name
	}
	if !m.Ended.IsZero() {
		// No run so far could have noted which targets were this machine's.
		m.Ended, m.Checked = l.now, nil
	}
	m.Known, m.dirty = l.now, true
	l.hold(m, seen, at)
}

// hold sets the machine's holdings, keeping the dates of those that it had.
func (l *Ledger) hold(m *Machine, seen Seen, since time.Time) {
	had := make(map[slot]Holding, len(m.Holdings))
	for _, h := range m.Holdings {
		had[slot{h.Network, h.Prefix}] = h
	}
	next := make([]Holding, 0, len(seen.Holdings))
	changed := false
	for _, h := range seen.Holdings {
		at := slot{h.Network, h.Prefix}
		old, held := had[at]
		delete(had, at)
		if h.Since = old.Since; !held || m.PassedTo(h.Prefix.Addr()) != "" {
			h.Since, l.gained[at] = since, true
			for passed := range m.Passed {
				if passed.Overlaps(h.Prefix) {
					delete(m.Passed, passed)
				}
			}
			changed = true
		}
		changed = changed || h.Interface != old.Interface
		next = append(next, h)
	}
	for _, h := range m.Holdings {
		if _, missing := had[slot{h.Network, h.Prefix}]; missing && seen.Partial {
			next = append(next, h)
		}
	}
	if changed || len(next) != len(m.Holdings) {
		l.unindex(m)
		m.Holdings, m.dirty = next, true
		l.index(m)
	}
}

// Unlisted records that a read which should have shown the machine did not. That is no proof of death.
func (l *Ledger) Unlisted(id string) {
	if m := l.machines[id]; m != nil && m.Ended.IsZero() {
		m.Ended, m.dirty = l.now, true
	}
}

// Dead records direct proof of death. The death is dated by the event's time, if there is one that can be right, or else by this read.
func (l *Ledger) Dead(id string, event time.Time) *Machine {
	m := l.ensure(id)
	m.alive = false
	l.Unlisted(id)
	at := l.now
	if !event.IsZero() && event.Before(at) && !event.Before(m.Born) {
		at = event
	}
	if m.Died.IsZero() || at.Before(m.Died) {
		m.Died, m.dirty = at, true
	}
	return m
}

// SetMembers records the VMs of a Flexible scale set.
func (m *Machine) SetMembers(names []string) {
	if !slices.Equal(names, m.Members) {
		m.Members, m.dirty = names, true
	}
}

// Pin keeps a dead machine's record until a sweep no longer asks for it.
func (m *Machine) Pin() { m.pin = true }
