package ledger

import (
	"context"
	"slices"
	"time"
)

// ZoneNotes returns what a sweep has noted of a zone, for runs that read only part of it.
func (l *Ledger) ZoneNotes(ctx context.Context, about string) ([]string, error) {
	return l.storedZoneNotes().One(ctx, about)
}

// SetZoneNotes writes at once, so that they are there before anything else that the sweep has learned.
func (l *Ledger) SetZoneNotes(ctx context.Context, about string, notes []string) error {
	return l.storedZoneNotes().UpdateOne(ctx, about, func(stored *[]string) (time.Time, bool) {
		changed := !slices.Equal(*stored, notes)
		*stored = notes
		return time.Time{}, changed
	})
}
