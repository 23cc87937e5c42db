package engine

import (
	"context"
	"errors"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/deadline"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// AuditRetention is how far back CloudTrail's event history and Azure's activity log go.
const AuditRetention = 90 * 24 * time.Hour

const bookmarkLife = 24 * time.Hour

var errOutOfTime = errors.New("out of time")

// History is one place's pass over its audit log.
type History struct {
	Ledger *ledger.Ledger
	// Since and Before bound what is still to be read of the current Stage. Stages are the place's own, counted from 0.
	Since, Before time.Time
	Stage         int

	mark    bookmark
	save    func(context.Context) error
	signals []event.Signal
	notes   []string
}

// bookmark lets an interrupted backfill go on.
type bookmark struct {
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
	Stage  int       `json:"stage"`
	Before time.Time `json:"before"`
}

// daysRead gives whole days, so that the places of one backfill share a note.
func (b bookmark) daysRead(cloud event.Cloud) string {
	days := "from " + b.Since.UTC().Format(time.DateOnly) + " to " + b.Until.UTC().Format(time.DateOnly)
	if n := int(b.Until.Sub(b.Since).Round(24*time.Hour) / (24 * time.Hour)); n > 0 {
		days += " (" + text.Count(n, "day") + ")"
	} else {
		days += " (" + text.Duration(b.Until.Sub(b.Since).Round(time.Minute)) + ")"
	}
	if cloud == event.Azure {
		return "the activity log was read " + days
	}
	return "CloudTrail's launches and terminations were read " + days
}

// Reached saves the ledger and the place: everything of this stage after t has been learned. An error ends the pass.
func (h *History) Reached(ctx context.Context, t time.Time) error {
	h.Before = t
	return h.save(ctx)
}

// NextStage starts the window again for another kind of record.
func (h *History) NextStage(ctx context.Context) error {
	h.Stage++
	return h.Reached(ctx, h.mark.Until)
}

// Signal passes a hint on to the sweep that follows.
func (h *History) Signal(s event.Signal) { h.signals = append(h.signals, s) }

// Note adds a remark for the reader of the report.
func (h *History) Note(note string) { h.notes = append(h.notes, note) }

// Backfill learns from the audit logs and then sweeps.
// If it is interrupted or out of time, unfinished is set and the same call goes on from there.
func (e *Engine) Backfill(ctx context.Context, since time.Time, request Request) (report Report, unfinished bool) {
	ctx, cancel := deadline.Keep(ctx, e.Clock, request.Deadline, leftToCaller)
	defer cancel()
	learning := NewReport()
	if oldest := e.Clock.Now().Add(-AuditRetention + time.Hour); since.Before(oldest) {
		if oldest.Sub(since) > 2*time.Hour {
			learning.Notes = append(learning.Notes, "the audit logs go back 90 days, so the backfill starts at "+text.Time(oldest))
		}
		since = oldest
	}
	request.Signals, request.afterBackfill = e.Everything(), true
	for _, cloud := range e.Clouds {
		// The sweep reports a cloud that cannot be reached.
		places, _, _ := e.placesOf(ctx, cloud, true)
		for _, place := range places {
			h, err := e.learn(ctx, place, since, request.Deadline)
			learning.Notes = append(learning.Notes, h.notes...)
			request.Signals = append(request.Signals, h.signals...)
			if ctx.Err() != nil || errors.Is(err, errOutOfTime) {
				learning.Notes = append(learning.Notes, "the backfill has saved its place, and goes on from there when it is run again")
				if ctx.Err() != nil {
					learning.fail(failure{message: "the backfill was interrupted before its sweep"})
				}
				return learning, true
			}
			if err == nil {
				learning.Notes = append(learning.Notes, h.mark.daysRead(place.Home().Cloud))
			} else {
				learning.fail(failure{
					place: PlaceName(place), message: "the history of " + text.Place(PlaceName(place)) +
						" could not be read: " + message(err),
				})
			}
		}
	}
	if len(learning.Errors) > 0 && request.Apply {
		// A half-read history can name the wrong last holder of an address.
		request.Apply = false
		learning.Notes = append(learning.Notes, "nothing was removed, because the history could not be read whole")
	}
	report = e.Run(ctx, request)
	report.Errors = append(learning.Errors, report.Errors...)
	report.Notes = append(learning.Notes, report.Notes...)
	report.failures = append(report.failures, learning.failures...)
	if n := report.Unattributed(); n > 0 {
		why := "the logs show only addresses given at launch, and none on Azure"
		if e.Clock.Now().Sub(since) < AuditRetention-24*time.Hour {
			why = "a machine that ended before those days is not in what was read, and a longer --since may find it. Besides, " + why
		}
		report.Notes = append(report.Notes, text.Count(n, "item")+" could not be attributed to a machine: "+why+
			". If you have checked that nothing needs one, janitor remove takes it away.")
	}
	if len(report.Errors) == 0 {
		e.forgetBookmarks(ctx)
	}
	report.tidy()
	return report, false
}

func (e *Engine) learn(ctx context.Context, place Place, since, deadline time.Time) (*History, error) {
	name, now := PlaceName(place), e.Clock.Now()
	key := place.Limit().Key(name)
	h := &History{Ledger: e.OpenLedger(place), mark: bookmark{Since: since, Until: now, Before: now}}
	old, err := e.storedBookmarks().One(ctx, key)
	if err != nil {
		return h, err
	}
	// The same --since 7d gives a later start on each run, and is the same wish.
	if !old.Until.IsZero() && !since.Before(old.Since) && since.Sub(old.Since) <= now.Sub(old.Until)+time.Minute {
		h.mark = old
		h.Note("the backfill of " + name + " goes on from where it stopped")
	}
	h.Since, h.Before, h.Stage = h.mark.Since, h.mark.Before, h.mark.Stage
	h.save = func(ctx context.Context) error {
		after, cancel := evenIfInterrupted(ctx)
		defer cancel()
		if err := h.Ledger.Save(after); err != nil {
			return err
		}
		h.mark.Stage, h.mark.Before = h.Stage, h.Before
		if err := e.storedBookmarks().Put(after, key, h.mark, h.mark.Until.Add(bookmarkLife)); err != nil {
			return err
		}
		e.progress("hours of history read in "+name, int(h.mark.Until.Sub(h.Before).Hours()), int(h.mark.Until.Sub(h.Since).Hours()))
		if !deadline.IsZero() && deadline.Sub(e.Clock.Now()) < 2*quietBeforeDeadline {
			return errOutOfTime
		}
		return ctx.Err()
	}
	if err := h.Ledger.LoadAll(ctx); err != nil {
		return h, err
	}
	return h, place.History(ctx, h)
}

// forgetBookmarks lets the next backfill read the newest events too. One that is left behind expires.
func (e *Engine) forgetBookmarks(ctx context.Context) {
	places, _ := e.Places(ctx)
	_ = e.storedBookmarks().Delete(ctx, lists.Map(places, func(p Place) string { return p.Limit().Key(PlaceName(p)) })...)
}
