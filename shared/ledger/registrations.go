package ledger

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
)

const (
	// A sweep has read the container long before this.
	registrationLife = 4 * longestSkip
	// registrationLag covers a read that does not show a new target yet, and clocks that differ.
	registrationLag = 5 * time.Minute
)

// Registration is what an event or the audit log says: that a container was given a target, which is an address or an instance's ID.
// It says where to look after a death, and whose the target is. What the container holds is learned by reading it.
type Registration struct {
	Container string `json:"container"`
	Target    string `json:"target"`
	// Port is zero if the call left it to the group.
	Port int32     `json:"port,omitempty"`
	At   time.Time `json:"at"`
	// Heard is when the janitor got it. One from an old file must last until a run has read its group.
	Heard time.Time `json:"heard,omitzero"`
}

func (r Registration) sameTarget(other Registration) bool {
	return r.Container == other.Container && r.Target == other.Target && r.Port == other.Port
}

// IsOf reports whether it is a registration of the entry, which lies in the container.
func (r Registration) IsOf(container string, e Entry) bool {
	ip, err := netip.ParseAddr(r.Target)
	return err == nil && ip == e.Address.IP && r.Container == container && (r.Port == e.Port || r.Port == 0 && e.OnGroupsPort)
}

// registrationName puts the addresses of one delegated prefix in one record, so that a machine's are found in few reads.
func registrationName(target string) string {
	if ip, err := netip.ParseAddr(target); err == nil {
		return covering(ip)[1].String()
	}
	return target
}

func registrationNames(m *Machine) []string {
	return append([]string{m.ID}, lists.Map(m.Holdings, func(h Holding) string { return registrationName(h.Prefix.Addr().String()) })...)
}

func (l *Ledger) lapsed(r Registration) bool {
	return l.now.Sub(latest(r.At, r.Heard)) > registrationLife
}

// NoteRegistrations writes at once.
func (l *Ledger) NoteRegistrations(ctx context.Context, all []Registration) error {
	byName := map[string][]Registration{}
	for _, r := range all {
		if r.At.IsZero() || r.At.After(l.now) {
			r.At = l.now
		}
		r.Heard = l.now
		name := registrationName(r.Target)
		byName[name] = append(byName[name], r)
	}
	return l.storedRegistrations().Update(ctx, slices.Sorted(maps.Keys(byName)),
		func(name string, stored *[]Registration) (time.Time, bool) {
			*stored = slices.DeleteFunc(*stored, l.lapsed)
			isNews := false
			for _, r := range byName[name] {
				at := slices.IndexFunc(*stored, r.sameTarget)
				if at < 0 {
					*stored, isNews = append(*stored, r), true
				} else if r.At.After((*stored)[at].At) {
					(*stored)[at], isNews = r, true
				}
			}
			return l.now.Add(registrationLife), isNews
		})
}

// Registrations returns, for each of the machines, the containers that events have named for it and that no sweep has read since.
func (l *Ledger) Registrations(ctx context.Context, machines []*Machine) (map[*Machine][]string, error) {
	stored, err := l.storedRegistrations().Get(ctx, lists.FlatMap(machines, registrationNames)...)
	return lists.ToMap(machines, func(m *Machine) (*Machine, []string) {
		all := lists.FlatMap(registrationNames(m), func(name string) []Registration { return stored[name] })
		return m, lists.Distinct(lists.Pick(all, func(r Registration) (string, bool) { return r.Container, l.mayPointAt(r, m) }))
	}), err
}

func (l *Ledger) mayPointAt(r Registration, m *Machine) bool {
	ip, _ := netip.ParseAddr(r.Target)
	at := slices.IndexFunc(m.Holdings, func(h Holding) bool { return r.Target == m.ID || h.Prefix.Contains(ip) })
	if at < 0 {
		return r.Target == m.ID
	}
	read := l.SweptFor(m, Backends) && l.sweptSince(Container{ID: r.Container, Part: m.Holdings[at].Network}, r.At.Add(registrationLag))
	return !read
}

// registrationsByAddress has those that were read for some entries.
type registrationsByAddress map[netip.Addr][]Registration

// of returns the time of the entry's latest, or zero.
func (all registrationsByAddress) of(container string, e Entry) (at time.Time) {
	for _, r := range all[e.Address.IP] {
		if r.IsOf(container, e) {
			at = latest(at, r.At)
		}
	}
	return at
}

// latestRegistrations reads those that can change whose an entry is. An entry that is settled with a live machine costs no read.
func (l *Ledger) latestRegistrations(ctx context.Context, read []Contents) (registrationsByAddress, error) {
	// manyNames is where one list of all costs less than asking by name.
	const manyNames = 200
	var names []string
	for _, c := range read {
		for _, e := range c.Entries {
			if e.Port != 0 && l.mayDependOnRegistration(c.Container, e) {
				names = append(names, registrationName(e.Address.IP.String()))
			}
		}
	}
	var stored [][]Registration
	var err error
	if names = lists.SortedSet(names); len(names) > manyNames {
		stored, err = l.storedRegistrations().All(ctx)
	} else if len(names) > 0 {
		var named map[string][]Registration
		named, err = l.storedRegistrations().Get(ctx, names...)
		stored = slices.Collect(maps.Values(named))
	}
	all := registrationsByAddress{}
	for _, r := range slices.Concat(stored...) {
		if ip, notAddress := netip.ParseAddr(r.Target); notAddress == nil {
			all[ip] = append(all[ip], r)
		}
	}
	return all, err
}

func (l *Ledger) mayDependOnRegistration(c Container, e Entry) bool {
	return l.note(c.ID, e.Item) != entryNote{} || slices.ContainsFunc(l.MachinesThatHad(e.Address), func(m *Machine) bool {
		if m.alive {
			return !m.lists(c.ID, e.Item)
		}
		return m.lists(c.ID, e.Item) || l.mayGain(m, c)
	})
}
