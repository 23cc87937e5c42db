package aws_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const day = 24 * time.Hour

func backfill(ctx context.Context, w simtest.Web) (engine.Report, bool) {
	return w.Engine().Backfill(ctx, w.Time.Now().Add(-7*day), engine.Request{Apply: true})
}

func TestBackfillLooksBeyondItsWindowForTheLaunchOfWhatDiedInIt(t *testing.T) {
	for age, outcome := range map[time.Duration]engine.Outcome{60 * day: engine.Removed, 100 * day: engine.Reported} {
		w := simtest.NewWeb()
		w.Wait(age)
		w.AWS.Terminate(w.Doomed)
		w.Wait(day)
		w.Scan()
		r, _ := backfill(t.Context(), w)
		if expect.Find(t, r, outcome, dead); outcome == engine.Reported {
			expect.Mentions(t, strings.Join(r.Notes, "\n"), w.Doomed.ID, "1 item could not be attributed", "janitor remove")
		}
	}
}

func TestAnInterruptedBackfillGoesOnAndKeepsToCloudTrailsRate(t *testing.T) {
	w := simtest.NewWeb()
	w.Quota, w.PageSize = true, 5
	for n := range 40 {
		w.Wait(time.Minute)
		w.AWS.Launch(fmt.Sprint("node-", n), fmt.Sprint("10.0.3.", n+10))
	}
	w.AWS.Terminate(w.Doomed)
	w.Wait(day)
	ctx, interrupt := context.WithCancel(t.Context())
	w.Before(t, "LookupEvents", 7, interrupt)
	r, unfinished := backfill(ctx, w)
	expect.Equal(t, "unfinished", unfinished, true)
	expect.Equal(t, "with status", r.ExitStatus(), engine.ExitTrouble)

	w.Wait(time.Minute)
	r, _ = backfill(t.Context(), w)
	expect.Find(t, r, engine.Removed, w.Doomed.ID)
	// Nine pages of launches and one each of terminations and registrations, and the one that overlaps where it stopped.
	// A throttled call would add a retry.
	if calls := w.Count("LookupEvents"); calls > 12 {
		t.Errorf("%d look-ups", calls)
	}
}

func TestABackfillThatCouldNotReadItsHistoryRemovesNothing(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Hour)
	w.Fail(t, "LookupEvents", 0, sim.Denied())
	r, _ := backfill(t.Context(), w)
	expect.Mentions(t, strings.Join(r.Errors, "\n"), "cloudtrail:LookupEvents")
	simtest.Untouched(t, w.Stage)
}
