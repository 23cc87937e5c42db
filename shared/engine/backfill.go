package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// backfill is what the places of one backfill share.
type backfill struct {
	since      time.Time
	pages      atomic.Int64
	unfinished atomic.Bool

	mu       sync.Mutex
	searched map[event.Cloud]bool
}

func (b *backfill) noteSearched(cloud event.Cloud) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.searched[cloud] = true
}

// countPage keeps one count for all places and searches, so that the progress never goes backwards.
func (b *backfill) countPage(e *Engine, toCome int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	done := int(b.pages.Add(1))
	e.progress("pages of history read", done, done+toCome)
}

// daysRead says what the window was used for.
func (b *backfill) daysRead(cloud event.Cloud, now time.Time) string {
	log := map[event.Cloud]string{event.AWS: "CloudTrail", event.Azure: "the activity log"}[cloud]
	if !b.searched[cloud] {
		return log + " was not read, since nothing was found that it could explain"
	}
	length := text.Duration(now.Sub(b.since).Round(time.Minute))
	if n := int(now.Sub(b.since).Round(24*time.Hour) / (24 * time.Hour)); n > 0 {
		length = text.Count(n, "day")
	}
	return fmt.Sprintf("%s was searched from %s to %s (%s), as far as what was unexplained needed it",
		log, b.since.UTC().Format(time.DateOnly), now.UTC().Format(time.DateOnly), length)
}

// Backfill is a sweep that looks in the audit logs for what it cannot explain.
// If it is interrupted or out of time, unfinished is set and the same call goes on from there.
func (e *Engine) Backfill(ctx context.Context, since time.Time, request Request) (report Report, unfinished bool) {
	now := e.Clock.Now()
	var notes []string
	if oldest := oldestLogged(now); oldest.Sub(since) > 2*time.Hour {
		notes = append(notes, "the audit logs go back 90 days, so the backfill starts at "+text.Time(oldest))
	}
	b := &backfill{since: later(since, oldestLogged(now)), searched: map[event.Cloud]bool{}}
	request.Signals, request.history = e.placesWith(ctx, request.Only), b
	report = e.Run(ctx, request)
	unfinished = b.unfinished.Load() || ctx.Err() != nil
	switch n := report.Unattributed(); {
	case unfinished:
		notes = append(notes, "the backfill has saved its place, and goes on from there when it is run again")
	case n > 0:
		why := "the logs show only addresses given at launch, and none on Azure"
		if now.Sub(b.since) < AuditRetention-24*time.Hour {
			why = "a machine that ended before those days may not be in what was read, and a longer --since may find it. Besides, " + why
		}
		report.Notes = append(report.Notes, text.Count(n, "item")+" could not be attributed to a machine: "+why+
			". If you have checked that nothing needs one, janitor remove takes it away.")
	}
	if !unfinished && len(report.Errors) == 0 {
		notes = append(notes, lists.Map(request.Signals, func(s event.Signal) string { return b.daysRead(s.Cloud, now) })...)
	}
	report.Notes = append(notes, report.Notes...)
	report.tidy()
	return report, unfinished
}

// placesWith returns the sweeps of the places that have these findings. If any is not on record, that may be all of them.
func (e *Engine) placesWith(ctx context.Context, ids []string) []event.Signal {
	if len(ids) == 0 {
		return e.Everything()
	}
	ctx = endpoint.Watch(ctx)
	known, err := e.findingsInScope(ctx, ids)
	places, _ := e.Places(ctx) // with its error, findingsInScope has failed too
	if err != nil || slices.ContainsFunc(ids, func(id string) bool { return known[id].ID == "" }) {
		return e.Everything()
	}
	names := lists.Set(ids, func(id string) string { return known[id].Place })
	return lists.Pick(places, func(p Place) (event.Signal, bool) { return p.Home(), names[PlaceName(p)] })
}
