// Package ledger remembers who held which address and what pointed at it, since a dead machine can no longer be asked.
//
// Every write is conditional. When two runs change one record, the later one merges its news into the other's.
package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/state"
)

const keptAfterDeath = 7 * 24 * time.Hour

// Ledger is one run's working copy of the records of one place. It is not safe for concurrent use.
type Ledger struct {
	store state.Store
	clock clock.Clock
	place string
	scope Scope
	// now is from before the run's first read, so whatever a read shows was so at that time or later.
	now time.Time
	// listedAt is the same for the containers, some of which another place may have read earlier.
	listedAt time.Time

	machines map[string]*Machine
	asked    map[string]bool
	whole    bool
	// byBlock has the machines with a holding in each block.
	byBlock map[slot][]*Machine
	listers map[string]map[*Machine]bool
	// lastWith has the machine that last had each disk or public address, and attached those that this run has seen on one.
	lastWith map[string]*Machine
	attached map[string]bool
	// gained are the holdings that this run saw begin, unless it has the whole ledger.
	gained map[slot]bool

	notes entryNotes

	sweeps     []Sweep
	sweepsRead bool
	// marks are this run's changes to its scope's marks.
	marks map[Kind]func(*Sweep)
}

type slot struct {
	network string
	prefix  netip.Prefix
}

func (h Holding) slot() slot { return slot{h.Network, h.Prefix} }
func (s slot) name() string  { return s.prefix.String() + " " + s.network }

// Open reads nothing yet.
func Open(store state.Store, place string, scope Scope, c clock.Clock) *Ledger {
	return &Ledger{
		store: store, clock: c, place: place, scope: scope, now: c.Now(), listedAt: c.Now(),
		machines: map[string]*Machine{}, asked: map[string]bool{}, byBlock: map[slot][]*Machine{},
		listers: map[string]map[*Machine]bool{}, gained: map[slot]bool{}, marks: map[Kind]func(*Sweep){},
		lastWith: map[string]*Machine{}, attached: map[string]bool{}, notes: newEntryNotes(),
	}
}

func table[T any](l *Ledger, partition string) record.Table[T] {
	return record.Table[T]{Store: l.store, Clock: l.clock, Partition: partition, What: "the ledger"}
}

func (l *Ledger) storedMachines() record.Table[Machine] { return table[Machine](l, "machine/"+l.place) }

// storedHolders points each newly taken address at its machine.
func (l *Ledger) storedHolders() record.Table[string] { return table[string](l, "claim/"+l.place) }

func (l *Ledger) storedZoneNotes() record.Table[[]string] { return table[[]string](l, "note/"+l.place) }

func (l *Ledger) storedEntries() record.Table[containerNotes] {
	return table[containerNotes](l, "entry/"+l.place)
}

func (l *Ledger) storedRegistrations() record.Table[[]Registration] {
	return table[[]Registration](l, "registered/"+l.place)
}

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
	found, err := l.store.Get(ctx, l.storedMachines().Keys(ids...)...)
	if err == nil {
		err = l.addStored(slices.Collect(maps.Values(found)))
	}
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	for _, id := range ids {
		l.asked[id] = true
	}
	return l.loadSweeps(ctx)
}

// LoadUnder reads the records whose IDs start with prefix, such as the instances of a scale set.
func (l *Ledger) LoadUnder(ctx context.Context, prefix string) error {
	return l.loadRange(ctx, state.Prefixed(l.storedMachines().Partition, prefix))
}

// LoadAll reads every record of the place.
func (l *Ledger) LoadAll(ctx context.Context) error {
	err := l.loadRange(ctx, state.Range{Partition: l.storedMachines().Partition})
	l.whole = err == nil
	return err
}

func (l *Ledger) loadRange(ctx context.Context, r state.Range) error {
	if l.whole {
		return nil
	}
	records, err := l.store.List(ctx, r)
	if err == nil {
		err = l.addStored(records)
	}
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	return l.loadSweeps(ctx)
}

func (l *Ledger) addStored(records []state.Record) error {
	for i, r := range records {
		m, err := record.Read[Machine](r)
		if err != nil {
			return err
		}
		m.revision, records[i].Value = r.Revision, nil // so that a large ledger is not held twice
		m.Holdings = compact(m.Holdings)
		m.fillIn()
		l.add(&m)
	}
	return nil
}

// LoadLatestToHave reads the records of the machines that took these addresses since the last sweep.
// Without them, a late event for an old holder would be taken as proof about an address that another machine has had since.
func (l *Ledger) LoadLatestToHave(ctx context.Context, addresses []Address) error {
	return l.loadLatestToHave(ctx, lists.FlatMap(addresses, func(a Address) []slot {
		prefixes := covering(a.IP)
		return []slot{{a.Network, prefixes[0]}, {a.Network, prefixes[1]}}
	}))
}

func (l *Ledger) loadLatestToHave(ctx context.Context, slots []slot) error {
	if l.whole || len(slots) == 0 {
		return nil
	}
	holders, err := l.storedHolders().Get(ctx, lists.Map(slots, slot.name)...)
	if err != nil {
		return err
	}
	return l.Load(ctx, slices.Sorted(maps.Values(holders))...)
}

func (l *Ledger) add(m *Machine) {
	if l.machines[m.ID] != nil {
		return
	}
	l.machines[m.ID], l.asked[m.ID] = m, true
	l.index(m)
	for container := range m.Listed {
		l.noteLister(container, m)
	}
	for thing, since := range m.Had {
		if last := l.lastWith[thing]; last == nil || since.After(last.Had[thing]) {
			l.lastWith[thing] = m
		}
	}
}
