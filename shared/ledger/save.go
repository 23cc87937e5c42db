package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/state"
)

const latestHolderLife = 30 * 24 * time.Hour

// Save writes what changed.
func (l *Ledger) Save(ctx context.Context) error {
	gained, err := l.loadEarlierHolders(ctx)
	// A listing that was stored without its entry's note would make the machine the owner.
	if err == nil {
		err = l.saveEntryNotes(ctx)
	}
	if err == nil {
		err = l.saveMachines(ctx)
	}
	if err == nil {
		err = l.saveLatestHolders(ctx, gained)
	}
	// The mark says that the records' listings are complete, so it is written only after them.
	if err == nil {
		err = l.saveMarks(ctx)
	}
	return err
}

func (l *Ledger) saveMachines(ctx context.Context) error {
	// A first sweep writes every record, and their text is larger than they are.
	const atOnce = 500
	edited := slices.DeleteFunc(l.Machines(), func(m *Machine) bool {
		l.notePassing(m)
		return m.loaded == nil
	})
	for part := range slices.Chunk(edited, atOnce) {
		if err := l.swapMachines(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) swapMachines(ctx context.Context, edited []*Machine) error {
	records := make([]state.Record, len(edited))
	for i, m := range edited {
		r, err := record.Make(l.storedMachines().Keys(m.ID)[0], m, m.expires(l.now))
		if err != nil {
			return err
		}
		r.Revision = m.revision
		records[i] = r
	}
	conflicts, err := record.SwapAll(ctx, l.store, records)
	if err != nil {
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	ids := lists.Map(conflicts, func(key state.Key) string { return key.Name })
	err = l.storedMachines().Update(ctx, ids, func(id string, stored *Machine) (time.Time, bool) {
		if mine := l.machines[id]; stored.ID == "" {
			*stored = *mine
		} else {
			mine.mergeInto(stored, l.now)
		}
		return stored.expires(l.now), true
	})
	if err != nil {
		return err
	}
	for _, m := range edited {
		m.loaded = nil // and its revision is old, so a further change is merged
	}
	return nil
}

// loadEarlierHolders reads who last held the addresses that this run saw taken, so that their records can note the passing.
// A run with the whole ledger needs none of this: it has every old holder's record.
func (l *Ledger) loadEarlierHolders(ctx context.Context) (map[string]slot, error) {
	if l.whole {
		return nil, nil
	}
	slots := slices.Collect(maps.Keys(l.gained))
	return lists.ToMap(slots, func(s slot) (string, slot) { return s.name(), s }), l.loadLatestToHave(ctx, slots)
}

// saveLatestHolders points each address at its last holder. A pointer to a machine that is not loaded came from another run just now,
// and stands until that machine's record shows which of the two was later.
func (l *Ledger) saveLatestHolders(ctx context.Context, gained map[string]slot) error {
	for pending := slices.Sorted(maps.Keys(gained)); len(pending) > 0; {
		var contested, rivals []string
		err := l.storedHolders().Update(ctx, pending, func(name string, holder *string) (time.Time, bool) {
			last := l.LastToHave(Address{gained[name].network, gained[name].prefix.Addr()})
			if *holder != "" && !l.asked[*holder] {
				contested = append(contested, name)
				rivals = append(rivals, *holder)
				return time.Time{}, false
			}
			if last == nil || last.ID == *holder {
				return time.Time{}, false
			}
			*holder = last.ID
			return l.now.Add(latestHolderLife), true
		})
		if err == nil {
			err = l.Load(ctx, rivals...)
		}
		if err != nil {
			return err
		}
		pending = contested
	}
	clear(l.gained)
	return nil
}
