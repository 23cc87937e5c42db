package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// A container's notes lapse when no run has read the container for this long.
const entryNotesLife = 400 * 24 * time.Hour

// entryNote is what runs have seen of one entry that no machine's record can hold. An ordinary entry of a live machine has none.
// It is dropped when the entry is gone.
type entryNote struct {
	// Noted is when the note last changed. A run that began earlier may have missed the entry, and so does not drop it.
	Noted time.Time `json:"noted"`
	// Unowned is when a run first saw the entry with no machine that it could have been made for.
	Unowned time.Time `json:"unowned,omitzero"`
	// OnPurpose is as in judge.Ownership.
	OnPurpose bool `json:"onPurpose,omitempty"`
	// Registered is the latest registration that has had a bearing on whose it is.
	Registered time.Time `json:"registered,omitzero"`
	// MadeFor is the owner whose replacement inherits it.
	MadeFor judge.Slot `json:"madeFor,omitzero"`
	// Held says that the last read showed its address in use while no owner was known, and Freed when a read then first showed it free.
	Held  bool      `json:"held,omitempty"`
	Freed time.Time `json:"freed,omitzero"`
}

// containerNotes is the stored record of one container's notes, by item.
type containerNotes struct {
	Container string               `json:"container"`
	Renewed   time.Time            `json:"renewed"`
	Items     map[string]entryNote `json:"items,omitempty"`
}

// entryNotes is a run's working copy, by the containers' IDs in lower case.
type entryNotes struct {
	loaded map[string]containerNotes
	whole  bool
	// edits are made again on the stored record, which another run may have changed.
	edits map[string][]func(map[string]entryNote)
}

func newEntryNotes() entryNotes {
	return entryNotes{loaded: map[string]containerNotes{}, edits: map[string][]func(map[string]entryNote){}}
}

// notesName is a digest, since a DNS record's resource can be longer than a store's key.
func notesName(container string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.ToLower(container))))
}

// loadEntryNotes reads those of the containers or, in a run with the whole ledger, all of the place's in one list.
func (l *Ledger) loadEntryNotes(ctx context.Context, containers ...string) (err error) {
	if l.notes.whole {
		return nil
	}
	var found []containerNotes
	if l.whole {
		found, err = l.storedEntries().All(ctx)
		l.notes.whole = err == nil
	} else {
		containers = lists.Where(containers, func(id string) bool { return l.notesOf(id).Container == "" })
		var named map[string]containerNotes
		named, err = l.storedEntries().Get(ctx, lists.Map(containers, notesName)...)
		found = lists.Map(containers, func(id string) containerNotes { return containerNotes{Container: id} })
		found = append(slices.Collect(maps.Values(named)), found...)
	}
	if err != nil {
		return err
	}
	for _, notes := range found {
		if l.notesOf(notes.Container).Container == "" {
			l.notes.loaded[strings.ToLower(notes.Container)] = notes
		}
	}
	return nil
}

func (l *Ledger) notesOf(container string) containerNotes {
	return l.notes.loaded[strings.ToLower(container)]
}

func (l *Ledger) note(container, item string) entryNote { return l.notesOf(container).Items[item] }

func (l *Ledger) editNotes(container string, edit func(map[string]entryNote)) {
	key, notes := strings.ToLower(container), l.notesOf(container)
	if notes.Items == nil {
		notes = containerNotes{Container: container, Items: map[string]entryNote{}}
	}
	edit(notes.Items)
	l.notes.loaded[key], l.notes.edits[key] = notes, append(l.notes.edits[key], edit)
}

// editNote stores nothing unless the change makes a difference.
func (l *Ledger) editNote(container, item string, change func(*entryNote)) {
	was := l.note(container, item)
	next := was
	if change(&next); next == was {
		return
	}
	now := l.clock.Now()
	l.editNotes(container, func(items map[string]entryNote) {
		n := items[item]
		change(&n)
		n.Noted = latest(n.Noted, now)
		items[item] = n
	})
}

// dropNotes forgets the entries that are gone, unless another run has seen one since the given time.
func (l *Ledger) dropNotes(container string, gone []string, asOf time.Time) {
	l.editNotes(container, func(items map[string]entryNote) {
		for _, item := range gone {
			if !items[item].Noted.After(asOf) {
				delete(items, item)
			}
		}
	})
}

// NoteOlderRead is for containers that were read at this time. An entry that was noted since then is not taken for gone.
func (l *Ledger) NoteOlderRead(at time.Time) { l.listedAt = earliest(l.listedAt, at) }

// pruneNotes follows a read of the whole container. It also keeps the notes that stand from lapsing.
func (l *Ledger) pruneNotes(read Contents) {
	notes := l.notesOf(read.ID)
	if len(notes.Items) == 0 {
		return
	}
	present := lists.Set(read.Entries, func(e Entry) string { return e.Item })
	gone := lists.Where(slices.Collect(maps.Keys(notes.Items)), func(item string) bool { return !present[item] })
	if len(gone) > 0 || l.now.Sub(notes.Renewed) > entryNotesLife/2 {
		l.dropNotes(read.ID, gone, l.listedAt)
	}
}

func (l *Ledger) saveEntryNotes(ctx context.Context) error {
	keys := lists.ToMap(slices.Collect(maps.Keys(l.notes.edits)), func(key string) (string, string) { return notesName(key), key })
	err := l.storedEntries().Update(ctx, slices.Sorted(maps.Keys(keys)), func(name string, stored *containerNotes) (time.Time, bool) {
		key := keys[name]
		*stored = containerNotes{Container: l.notes.loaded[key].Container, Renewed: l.now, Items: union(stored.Items, nil)}
		for _, edit := range l.notes.edits[key] {
			edit(stored.Items)
		}
		if len(stored.Items) == 0 {
			return l.now, true // a store has no conditional delete, so it expires at once
		}
		return l.now.Add(entryNotesLife), true
	})
	if err == nil {
		clear(l.notes.edits)
	}
	return err
}

// PutBack is an entry that the janitor removed, and that is there again on a free address.
type PutBack struct {
	Container, Item string
	// MadeFor is the machine for whose death it was removed, if there was one.
	MadeFor judge.Slot
	// FreeAt, unless zero, is when a read showed its address free. A stranger may have come since.
	FreeAt time.Time
}

// NotePutBack writes at once. No stranger that takes the address afterwards owns the entry, though a replacement does.
func (l *Ledger) NotePutBack(ctx context.Context, entries ...PutBack) error {
	if err := l.loadEntryNotes(ctx, lists.Map(entries, func(e PutBack) string { return e.Container })...); err != nil {
		return err
	}
	for _, e := range entries {
		l.noteUnowned(e.Container, e.Item, false)
		l.editNote(e.Container, e.Item, func(n *entryNote) {
			n.MadeFor, n.Unowned = cmp.Or(e.MadeFor, n.MadeFor), earliest(n.Unowned, e.FreeAt)
		})
	}
	return l.saveEntryNotes(ctx)
}

// NoteRemoved writes at once. What was seen of these entries says nothing of later ones at the same addresses.
func (l *Ledger) NoteRemoved(ctx context.Context, container string, items []string, at time.Time) error {
	if err := l.loadEntryNotes(ctx, container); err != nil {
		return err
	}
	if noted := lists.Where(items, func(item string) bool { return l.note(container, item) != entryNote{} }); len(noted) > 0 {
		l.dropNotes(container, noted, at)
	}
	return l.saveEntryNotes(ctx)
}

func (l *Ledger) noteUnowned(container, item string, onPurpose bool) {
	now := l.clock.Now()
	l.editNote(container, item, func(n *entryNote) { n.Unowned, n.OnPurpose = cmp.Or(n.Unowned, now), n.OnPurpose || onPurpose })
}
