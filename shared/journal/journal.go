// Package journal records each write: its evidence and prior state before it is made, and its result afterwards.
package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/state"
)

const (
	allPartition = "journal"
	// lastPartition holds each finding's last removal, for the once guard and for undo.
	lastPartition = "last"
)

// EntryLife is how long the log goes back.
const EntryLife = 400 * 24 * time.Hour

// KeyTime begins the name of a record, so that records sort by time.
func KeyTime(t time.Time) string { return t.UTC().Format("20060102T150405.000000000Z") }

// openPartition holds a place's writes that have no final result.
func openPartition(place string) string { return "open/" + place }

// Journal reads and writes the entries of one state.
type Journal struct {
	Store state.Store
	Clock clock.Clock
	Actor string
}

func (j Journal) table(partition string) record.Table[Entry] {
	return record.Table[Entry]{Store: j.Store, Clock: j.Clock, Partition: partition, What: "the journal"}
}

// Stamp gives a new entry its key, time and actor.
func (j Journal) Stamp(e Entry) Entry {
	e.Time = j.Clock.Now()
	e.Actor = cmp.Or(j.Actor, e.Principal)
	e.Result = Unrecorded
	// The random part keeps apart two processes that write the same finding in the same instant.
	e.Key = KeyTime(e.Time) + " " + e.ID + " " + rand.Text()[:6]
	return e
}

// Begin stores entries of one place. The list of open writes comes first, so that a later run can find any entry without a result.
func (j Journal) Begin(ctx context.Context, entries []Entry) error {
	for _, partition := range []string{openPartition(entries[0].Place), allPartition} {
		var batch record.Batch
		for _, e := range entries {
			j.table(partition).Add(&batch, e.Key, e, e.Time.Add(EntryLife))
		}
		if err := batch.Put(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Finish stores the results, and then deletes the records that they make obsolete. An entry whose write may yet show stays open.
func (j Journal) Finish(ctx context.Context, entries []Entry, obsolete []state.Key) error {
	var batch record.Batch
	for _, e := range entries {
		expires := e.Time.Add(EntryLife)
		j.table(allPartition).Add(&batch, e.Key, e, expires)
		if e.IsRemoval() {
			j.table(lastPartition).Add(&batch, e.ID, e, expires)
		}
		if e.isFinal(j.Clock.Now()) {
			obsolete = append(obsolete, state.Key{Partition: openPartition(e.Place), Name: e.Key})
		} else {
			j.table(openPartition(e.Place)).Add(&batch, e.Key, e, expires)
		}
	}
	if err := batch.Put(ctx); err != nil {
		return err
	}
	return j.Store.Delete(ctx, obsolete...)
}

// Open returns a place's writes that have no final result, oldest first.
func (j Journal) Open(ctx context.Context, place string) ([]Entry, error) {
	return j.table(openPartition(place)).All(ctx)
}

// Close takes entries off the list of open writes, whatever their result.
func (j Journal) Close(ctx context.Context, place string, keys []string) error {
	return j.table(openPartition(place)).Delete(ctx, keys...)
}

// Since hands over the entries made at or after a time, oldest first.
func (j Journal) Since(ctx context.Context, since time.Time, visit func(Entry) error) error {
	return j.table(allPartition).Each(ctx, KeyTime(since), visit)
}

// LastRemovals returns the last removal of each of these findings that has had one.
func (j Journal) LastRemovals(ctx context.Context, ids []string) (map[string]Entry, error) {
	return j.table(lastPartition).Get(ctx, ids...)
}

// NotePutBack keeps a machine that came and went between a removal and its undo from counting as a new death.
// Call it before the undo's write, so that no run can find the thing restored and the note missing.
func (j Journal) NotePutBack(ctx context.Context, removals ...Entry) error {
	keys := lists.ToMap(removals, func(e Entry) (string, string) { return e.ID, e.Key })
	return j.table(lastPartition).Update(ctx, slices.Sorted(maps.Keys(keys)), func(id string, last *Entry) (time.Time, bool) {
		last.PutBack = j.Clock.Now()
		return last.PutBack.Add(EntryLife), last.Key == keys[id]
	})
}
