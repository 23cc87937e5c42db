// Package ledger remembers who held which address and what pointed at it, since a dead machine can no longer be asked.
//
// Records are written without conditions. Two runs may overwrite each other's news, and the next sweep mends that:
// the ledger only ever names a suspect, and fresh reads decide.
package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/record"
	"cloudjanitor/shared/state"
)

const (
	afterlife = 7 * 24 * time.Hour
	claimLife = 30 * 24 * time.Hour
)

// Ledger is one run's working copy of the records of one place. It is not safe for concurrent use.
type Ledger struct {
	store state.Store
	place string
	now   time.Time

	machines map[string]*Machine
	asked    map[string]bool
	whole    bool
	holders  map[slot][]*Machine
	listers  map[string]map[*Machine]bool
	// gained are the holdings that this run saw begin.
	gained map[slot]bool

	sweep      Sweep
	sweepRead  bool
	sweepDirty bool
}

type slot struct {
	network string
	prefix  netip.Prefix
}

func (s slot) name() string { return s.prefix.String() + " " + s.network }

// Open reads nothing yet. What the run learns is dated now.
func Open(store state.Store, place string, now time.Time) *Ledger {
	return &Ledger{
		store: store, place: place, now: now,
		machines: map[string]*Machine{}, asked: map[string]bool{}, holders: map[slot][]*Machine{},
		listers: map[string]map[*Machine]bool{}, gained: map[slot]bool{},
	}
}

func (l *Ledger) partition(kind string) string { return kind + "/" + l.place }

// Machine returns a loaded record, or nil.
func (l *Ledger) Machine(id string) *Machine { return l.machines[id] }

// Machines returns the loaded records in the order of their IDs.
func (l *Ledger) Machines() []*Machine {
	return slices.SortedFunc(maps.Values(l.machines), func(a, b *Machine) int { return cmp.Compare(a.ID, b.ID) })
}

// Load reads the named records.
func (l *Ledger) Load(ctx context.Context, ids ...string) error {
	if l.whole {
		return nil
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || l.asked[id] })
	found, err := record.Get[*Machine](ctx, l.store, l.partition("machine"), ids...)
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	for _, id := range ids {
		l.asked[id] = true
		l.admit(found[id])
	}
	return l.loadSweep(ctx)
}

// LoadUnder reads the records whose IDs start with prefix, such as the instances of a scale set.
func (l *Ledger) LoadUnder(ctx context.Context, prefix string) error {
	return l.loadRange(ctx, state.Prefixed(l.partition("machine"), prefix))
}

// LoadAll reads every record of the place.
func (l *Ledger) LoadAll(ctx context.Context) error {
	err := l.loadRange(ctx, state.Range{Partition: l.partition("machine")})
	l.whole = err == nil
	return err
}

func (l *Ledger) loadRange(ctx context.Context, r state.Range) error {
	if l.whole {
		return nil
	}
	machines, err := record.List[*Machine](ctx, l.store, r)
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	for _, m := range machines {
		l.admit(m)
	}
	return l.loadSweep(ctx)
}

// LoadClaimants reads the records of the machines that took these addresses since the last sweep.
// Without them, a late event for an old holder would speak for an address that has moved on.
func (l *Ledger) LoadClaimants(ctx context.Context, addresses []Address) error {
	var slots []slot
	for _, a := range addresses {
		for _, p := range covering(a.IP) {
			slots = append(slots, slot{a.Network, p})
		}
	}
	return l.loadClaimants(ctx, slots)
}

func (l *Ledger) loadClaimants(ctx context.Context, slots []slot) error {
	if l.whole || len(slots) == 0 {
		return nil
	}
	names := make([]string, len(slots))
	for i, s := range slots {
		names[i] = s.name()
	}
	claims, err := record.Get[string](ctx, l.store, l.partition("claim"), names...)
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	return l.Load(ctx, slices.Sorted(maps.Values(claims))...)
}

func (l *Ledger) admit(m *Machine) {
	if m == nil || l.machines[m.ID] != nil {
		return
	}
	l.machines[m.ID], l.asked[m.ID] = m, true
	l.index(m)
	for container := range m.Listed {
		l.noteLister(container, m)
	}
}

// Save writes what changed.
func (l *Ledger) Save(ctx context.Context) error {
	var batch record.Batch
	if err := l.addClaims(ctx, &batch); err != nil {
		return err
	}
	for _, m := range l.Machines() {
		l.notePassing(m)
		if m.dirty {
			record.Add(&batch, l.partition("machine"), m.ID, m, m.expires(l.now))
		}
	}
	err := batch.Put(ctx, l.store)
	// The mark vouches for the records' listings, so it is written only after them.
	if err == nil && l.sweepDirty {
		err = record.Put(ctx, l.store, sweepPartition, l.place, l.sweep, time.Time{})
	}
	if err != nil {
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	for _, m := range l.machines {
		m.dirty = false
	}
	l.sweepDirty = false
	clear(l.gained)
	return nil
}

// addClaims indexes new holdings by address. A run with the whole ledger needs no index: it marks the old holders' own records.
func (l *Ledger) addClaims(ctx context.Context, batch *record.Batch) error {
	if l.whole {
		return nil
	}
	slots := slices.Collect(maps.Keys(l.gained))
	if err := l.loadClaimants(ctx, slots); err != nil {
		return err
	}
	for _, s := range slots {
		if m := l.LastHolder(Address{s.network, s.prefix.Addr()}); m != nil {
			record.Add(batch, l.partition("claim"), s.name(), m.ID, l.now.Add(claimLife))
		}
	}
	return nil
}
