package ledger

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Seen is a machine as a read or a launch record shows it. Load its record first.
type Seen struct {
	ID, Name, Team string
	Holdings       []Holding
	Interfaces     []string
	// Primary, Requested, Node and InFleet are as in Machine.
	Primary       netip.Addr
	Requested     []netip.Addr
	Node, InFleet bool
	// Born is the launch or creation time, if the source gives one.
	Born time.Time
	// Partial says that Holdings may lack some, as when an instance is shutting down.
	Partial bool
}

func (l *Ledger) ensure(id string) *Machine {
	if l.machines[id] == nil {
		l.add(&Machine{ID: id, FirstSeenAt: l.now, loaded: &Machine{}})
	}
	return l.machines[id]
}

// Alive records a machine that a read has just shown.
func (l *Ledger) Alive(seen Seen) *Machine {
	isNew := l.machines[seen.ID] == nil
	m := l.ensure(seen.ID)
	m.alive = true
	if isNew || m.Announced || !m.MissingSince.IsZero() || !m.AuditLogEndAt.IsZero() {
		m.edit()
		if !m.DiedAt.IsZero() {
			// Made again under the same ID. What was removed for the old life says nothing about this one.
			m.BornAt, m.FirstSeenAt, m.Node = l.now, l.now, false
		}
		m.ConfirmedAt, m.Announced, m.AuditLogEndAt = l.now, false, time.Time{}
		m.MissingSince = time.Time{}
		m.DiedAt = time.Time{}
		m.Checked = nil
		m.Pinned = false
		m.Freed, m.FreedElsewhere, m.InterfacesGone = nil, nil, false
	}
	if seen.Born.After(m.BornAt) {
		m.edit()
		m.BornAt = seen.Born
	}
	if seen.Name != "" && seen.Name != m.Name {
		m.edit()
		m.Name = seen.Name
	}
	for _, id := range seen.Interfaces {
		if !slices.Contains(m.Interfaces, id) {
			m.edit()
			m.Interfaces = append(m.Interfaces, id)
		}
	}
	if seen.Primary.IsValid() && seen.Primary != m.Primary {
		m.edit()
		m.Primary = seen.Primary
	}
	m.NoteRoles(seen.Node, seen.InFleet)
	m.NoteTeam(seen.Team)
	l.hold(m, seen, l.now)
	return m
}

// NoteRoles records that the machine is a Kubernetes node, or a member of a fleet. Not every read shows that, so none takes it back.
func (m *Machine) NoteRoles(node, inFleet bool) {
	if node && !m.Node || inFleet && !m.InFleet {
		m.edit()
		m.Node, m.InFleet = m.Node || node, m.InFleet || inFleet
	}
}

// NoteTeam records whose the machine is. Not every read shows that, so an empty name changes nothing.
func (m *Machine) NoteTeam(team string) {
	if team != "" && team != m.Team {
		m.edit()
		m.Team = team
	}
}

// NoteWork records a sign of the machine at work, unless there has been one.
func (m *Machine) NoteWork(sign string) {
	if m != nil && m.SignOfWork == "" && sign != "" {
		m.edit()
		m.SignOfWork = sign
	}
}

// NoteShutDown records when the machine's shutdown began. Nothing that was registered later was made for it.
func (m *Machine) NoteShutDown(at time.Time) {
	if m.ShutDownAt.IsZero() && !at.IsZero() {
		m.edit()
		m.ShutDownAt = at
	}
}

// Launched records what a launch record says. If a read has shown the machine's addresses already, it adds only which were asked for.
func (l *Ledger) Launched(seen Seen) {
	const prompt = time.Hour
	m := l.ensure(seen.ID)
	m.NoteTeam(cmp.Or(m.Team, seen.Team))
	if requested := mergeSets(nil, seen.Requested, m.Requested); len(requested) > len(m.Requested) {
		m.edit()
		m.Requested = requested
	}
	if len(m.Holdings) > 0 || m.alive && !seen.Partial {
		return
	}
	at := seen.Born
	if at.IsZero() || at.After(l.now) {
		at = l.now
	}
	m.edit()
	if m.Name == "" {
		m.Name = seen.Name
	}
	if !m.MissingSince.IsZero() {
		// No run so far could have noted which targets were this machine's.
		m.MissingSince, m.Checked = l.now, nil
	}
	m.FirstSeenAt, m.Primary = l.now, seen.Primary
	m.Announced, m.AnnouncedPromptly = !m.alive, l.now.Sub(seen.Born) <= prompt
	m.NoteRoles(seen.Node, seen.InFleet)
	l.hold(m, seen, at)
}

// lastSweptAlive is a time by which the last sweep had not yet seen what the machine has gained since. It is zero if no sweep has seen it.
func (l *Ledger) lastSweptAlive(m *Machine) time.Time {
	const readLag = time.Minute
	began := l.lastSweep(Backends).Began
	if m.onAzure() || len(m.Holdings) == 0 || m.ConfirmedAt.IsZero() || m.ConfirmedAt.After(began) {
		return time.Time{}
	}
	return began.Add(-readLag)
}

// hold sets the machine's holdings, keeping the dates of those that it had.
func (l *Ledger) hold(m *Machine, seen Seen, since time.Time) {
	had := bySlot(m.Holdings)
	next := make([]Holding, 0, len(seen.Holdings))
	changed := false
	for _, h := range seen.Holdings {
		at := h.slot()
		old, held := had[at]
		delete(had, at)
		h.Since, h.NotBefore = old.Since, old.NotBefore
		if !held || m.PassedTo(h.Prefix.Addr()) != "" {
			m.edit()
			h.Since, h.NotBefore = since, l.lastSweptAlive(m)
			if !l.whole {
				l.gained[at] = true
			}
			for passed := range m.Passed {
				if passed.Overlaps(h.Prefix) {
					delete(m.Passed, passed)
				}
			}
			changed = true
		}
		changed = changed || !h.SameAs(old)
		next = append(next, h)
	}
	for _, h := range m.Holdings {
		if _, missing := had[h.slot()]; missing && seen.Partial {
			next = append(next, h)
		}
	}
	if changed || len(next) != len(m.Holdings) {
		m.edit()
		l.unindex(m)
		m.Holdings = next
		l.index(m)
	}
}

// Unlisted records that a read which should have shown the machine did not. That is no proof of death.
func (l *Ledger) Unlisted(id string) {
	if m := l.machines[id]; m != nil && m.MissingSince.IsZero() {
		m.edit()
		m.MissingSince = l.now
	}
}

// Dead records direct proof of death. The death is dated by the event's time, if there is one that can be right, or else by this read.
func (l *Ledger) Dead(id string, event time.Time) *Machine {
	m := l.ensure(id)
	m.alive = false
	l.Unlisted(id)
	at := l.clock.Now()
	if !event.IsZero() && event.Before(at) && !event.Before(m.BornAt) {
		at = event
	}
	if m.DiedAt.IsZero() || at.Before(m.DiedAt) {
		m.edit()
		m.DiedAt = at
	}
	return m
}

// LoggedEnd records an end that the janitor has read in the audit log. An event or a file, which anyone can write, is not enough.
func (l *Ledger) LoggedEnd(id string, at time.Time) {
	if m := l.ensure(id); at.After(m.AuditLogEndAt) {
		m.edit()
		m.AuditLogEndAt = at
	}
}

// EndedLongAgo reports whether the audit log has the machine's end over an hour ago. It is then no new machine that reads do not list yet.
func (l *Ledger) EndedLongAgo(m *Machine) bool {
	return m != nil && !m.AuditLogEndAt.IsZero() && l.now.Sub(m.AuditLogEndAt) > time.Hour
}

// SetMembers records the VMs of a Flexible scale set.
func (m *Machine) SetMembers(names []string) {
	if !slices.Equal(names, m.Members) {
		m.edit()
		m.Members = names
	}
}

// NoteInterfacesLeft is given every interface of the place that is attached to nothing, for a machine that is no longer listed.
func (m *Machine) NoteInterfacesLeft(loose map[string]bool) {
	gone := len(m.Interfaces) > 0 && !slices.ContainsFunc(m.Interfaces, func(id string) bool { return loose[id] })
	if gone != m.InterfacesGone {
		m.edit()
		m.InterfacesGone = gone
	}
}

// SetHandledEarly records whether the machine's targets have been dealt with ahead of its own event.
func (m *Machine) SetHandledEarly(early bool) {
	if m.HandledEarly != early {
		m.edit()
		m.HandledEarly = early
	}
}

// Pin keeps a dead machine's record until a sweep no longer asks for it.
func (m *Machine) Pin() {
	m.wanted = true
	if !m.Pinned && !m.MissingSince.IsZero() {
		m.edit()
		m.Pinned = true
	}
}
