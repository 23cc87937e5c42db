package ledger

import (
	"context"
	"slices"
	"time"
)

// Notes returns what a sweep has noted of a zone or a container, for runs that read only part of it.
func (l *Ledger) Notes(ctx context.Context, about string) ([]string, error) {
	return l.storedNotes().One(ctx, about)
}

// SetNotes writes at once, so that they are there before anything else that the sweep has learned.
func (l *Ledger) SetNotes(ctx context.Context, about string, notes []string) error {
	return l.storedNotes().UpdateOne(ctx, about, func(stored *[]string) (time.Time, bool) {
		changed := !slices.Equal(*stored, notes)
		*stored = notes
		return time.Time{}, changed
	})
}
