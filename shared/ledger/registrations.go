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

// Registration is what an event says: that a container points at a target, which is an address or an instance's ID.
// It only says where to look after a death. What the container holds is learned by reading it.
type Registration struct {
	Container string    `json:"container"`
	Target    string    `json:"target"`
	At        time.Time `json:"at"`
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

func (l *Ledger) lapsed(r Registration) bool { return l.now.Sub(r.At) > registrationLife }

// NoteRegistrations writes at once.
func (l *Ledger) NoteRegistrations(ctx context.Context, all []Registration) error {
	byName := map[string][]Registration{}
	for _, r := range all {
		if r.At.IsZero() || r.At.After(l.now) {
			r.At = l.now
		}
		if name := registrationName(r.Target); !l.lapsed(r) {
			byName[name] = append(byName[name], r)
		}
	}
	return l.storedRegistrations().Update(ctx, slices.Sorted(maps.Keys(byName)), func(name string, stored *[]Registration) (time.Time, bool) {
		*stored = slices.DeleteFunc(*stored, l.lapsed)
		isNews := false
		for _, r := range byName[name] {
			at := slices.IndexFunc(*stored, func(old Registration) bool { return old.Container == r.Container && old.Target == r.Target })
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
