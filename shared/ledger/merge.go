package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
)

// edit must come before every change to a record. It keeps a copy, by which a merge tells this run's changes from what it loaded.
func (m *Machine) edit() {
	if m.loaded != nil {
		return
	}
	was := *m
	was.Holdings = slices.Clone(m.Holdings)
	was.Interfaces = slices.Clone(m.Interfaces)
	was.Checked = slices.Clone(m.Checked)
	was.Passed = maps.Clone(m.Passed)
	was.Listed = maps.Clone(m.Listed)
	was.Freed = maps.Clone(m.Freed)
	was.Had = maps.Clone(m.Had)
	was.FreedElsewhere = maps.Clone(m.FreedElsewhere)
	m.loaded = &was
}

// mergeInto adds this run's news to the record that another run has stored meanwhile.
func (m *Machine) mergeInto(stored *Machine, runBegan time.Time) {
	was := m.loaded
	stored.ID = m.ID
	for container := range union(was.Listed, m.Listed) {
		items := mergeSets(was.Listed[container], m.Listed[container], stored.Listed[container])
		if slices.Contains(stored.Checked, container) && !slices.Contains(was.Checked, container) && len(stored.Holdings) > 0 {
			// The other run has read the container since the death, and knew the addresses.
			// What it did not find there is not this machine's.
			items = slices.DeleteFunc(items, func(item string) bool { return !slices.Contains(stored.Listed[container], item) })
		}
		slices.Sort(items)
		stored.setListed(container, items)
	}
	stored.Holdings = mergeHoldings(was.Holdings, m.Holdings, stored.Holdings)
	stored.Interfaces = mergeSets(was.Interfaces, m.Interfaces, stored.Interfaces)
	stored.Checked = mergeSets(was.Checked, m.Checked, stored.Checked)
	stored.Passed = mergeMaps(was.Passed, m.Passed, stored.Passed)
	stored.Had = mergeMaps(was.Had, m.Had, stored.Had)
	stored.Freed = mergeFreed(was.Freed, m.Freed, stored.Freed)
	stored.FreedElsewhere = mergeFreed(was.FreedElsewhere, m.FreedElsewhere, stored.FreedElsewhere)
	stored.Name = changed(was.Name, m.Name, stored.Name)
	stored.Team = changed(was.Team, m.Team, stored.Team)
	stored.Primary = changed(was.Primary, m.Primary, stored.Primary)
	stored.Requested = mergeSets(was.Requested, m.Requested, stored.Requested)
	stored.Node = changed(was.Node, m.Node, stored.Node)
	stored.InFleet = stored.InFleet || m.InFleet
	stored.SignOfWork = cmp.Or(stored.SignOfWork, m.SignOfWork)
	stored.ShutDownAt = cmp.Or(stored.ShutDownAt, m.ShutDownAt)
	stored.AuditLogEndAt = changed(was.AuditLogEndAt, m.AuditLogEndAt, stored.AuditLogEndAt)
	stored.HandledEarly = changed(was.HandledEarly, m.HandledEarly, stored.HandledEarly)
	stored.InterfacesGone = changed(was.InterfacesGone, m.InterfacesGone, stored.InterfacesGone)
	stored.Pinned = changed(was.Pinned, m.Pinned, stored.Pinned)
	if !slices.Equal(was.Members, m.Members) {
		stored.Members = m.Members
	}
	m.mergeLifeInto(stored, runBegan)
}

// mergeLifeInto decides between two reads of one moment that disagree. Direct proof of death beats being listed, which may have lagged,
// and being listed beats absence from a list, which proves nothing.
func (m *Machine) mergeLifeInto(stored *Machine, runBegan time.Time) {
	was := m.loaded
	theySawItDie := !stored.DiedAt.IsZero() && !stored.DiedAt.Equal(was.DiedAt)
	theySawItAlive := stored.MissingSince.IsZero() && !stored.Announced &&
		(was.Announced || !was.MissingSince.IsZero() || was.FirstSeenAt.IsZero())
	switch {
	case !m.DiedAt.IsZero() && !m.DiedAt.Equal(was.DiedAt):
		if stored.BornAt.After(runBegan) {
			break // it has been made again under its ID
		}
		if !theySawItDie || m.DiedAt.Before(stored.DiedAt) {
			stored.DiedAt = m.DiedAt
		}
		stored.MissingSince = latest(stored.MissingSince, m.MissingSince)
	case m.alive && !theySawItDie:
		stored.MissingSince = time.Time{}
		stored.DiedAt = time.Time{}
		stored.Checked = nil
		stored.Announced = false
	case !m.alive && !theySawItAlive && !m.MissingSince.Equal(was.MissingSince):
		stored.MissingSince = latest(stored.MissingSince, m.MissingSince)
	}
	if m.Announced && !was.Announced && stored.ConfirmedAt.IsZero() {
		stored.Announced = true
	}
	stored.AnnouncedPromptly = stored.AnnouncedPromptly || m.AnnouncedPromptly
	stored.FirstSeenAt = latest(stored.FirstSeenAt, m.FirstSeenAt)
	stored.BornAt = latest(stored.BornAt, m.BornAt)
	stored.ConfirmedAt = latest(stored.ConfirmedAt, m.ConfirmedAt)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func changed[T comparable](was, mine, theirs T) T {
	if mine != was {
		return mine
	}
	return theirs
}

func union[K comparable, V any](a, b map[K]V) map[K]V {
	both := make(map[K]V, len(a)+len(b))
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

// mergeSets applies to theirs what was added to mine, and what was taken from it.
func mergeSets[T comparable](was, mine, theirs []T) []T {
	merged := slices.DeleteFunc(slices.Clone(theirs), func(s T) bool { return slices.Contains(was, s) && !slices.Contains(mine, s) })
	for _, s := range mine {
		if !slices.Contains(was, s) && !slices.Contains(merged, s) {
			merged = append(merged, s)
		}
	}
	return merged
}

func mergeMaps[K, V comparable](was, mine, theirs map[K]V) map[K]V {
	merged := union(theirs, nil)
	for key := range union(was, mine) {
		before, had := was[key]
		if now, has := mine[key]; !has {
			delete(merged, key)
		} else if !had || now != before {
			merged[key] = now
		}
	}
	return merged
}

func bySlot(holdings []Holding) map[slot]Holding {
	return lists.ToMap(holdings, func(h Holding) (slot, Holding) { return h.slot(), h })
}

func mergeHoldings(was, mine, theirs []Holding) []Holding {
	left := mergeMaps(bySlot(was), bySlot(mine), bySlot(theirs))
	var merged []Holding
	for _, h := range slices.Concat(theirs, mine) {
		if kept, in := left[h.slot()]; in {
			merged = append(merged, kept)
			delete(left, h.slot())
		}
	}
	return merged
}
