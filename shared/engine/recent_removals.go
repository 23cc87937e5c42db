package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/journal"
)

// RecentRemovals are the writes of some time that took a thing away.
type RecentRemovals struct {
	Since time.Time
	// Latest are the last few hundred, newest first. Total counts all.
	Latest []journal.Entry
	Total  int
	// Undone has the keys of those that were put back.
	Undone map[string]bool
}

func tookAway(entry journal.Entry, only config.Filter) bool {
	return entry.IsRemoval() && !entry.TriedOnce && only.Admits(entry.Team, cmp.Or(entry.Account, AccountOf(entry.Place)), entry.Rule)
}

// RecentRemovals reads the last 30 days of the journal, for the wanted places.
func (e *Engine) RecentRemovals(ctx context.Context, wanted func(place string) bool, only config.Filter) (RecentRemovals, error) {
	const period, kept = 30 * 24 * time.Hour, 200
	r, lastOf := RecentRemovals{Since: e.Clock.Now().Add(-period), Undone: map[string]bool{}}, map[string]string{}
	err := e.EachJournalEntry(ctx, r.Since, func(entry journal.Entry) error {
		if key := lastOf[entry.ID]; entry.Undo && entry.Made() && key != "" {
			r.Undone[key] = true
		} else if wanted(entry.Place) && tookAway(entry, only) {
			r.Total, lastOf[entry.ID] = r.Total+1, entry.Key
			r.Latest = append(r.Latest[max(len(r.Latest)+1-kept, 0):], entry)
		}
		return nil
	})
	slices.Reverse(r.Latest)
	return r, err
}
