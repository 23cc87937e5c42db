package worker

import (
	"context"
	"sync"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// A finding that has been away this long is news again.
const toldLife = 7 * 24 * time.Hour

// Totals are one run's counts, for metrics and alerts.
type Totals struct {
	Removed, Left, Unfinished, OverBudget, Sweeps int
}

// told records what was last said of a finding.
type told struct {
	Outcome engine.Outcome `json:"outcome"`
	Owner   string         `json:"owner,omitempty"`
	At      time.Time      `json:"at"`
}

// publish logs each finding as one line, and passes on the news and the totals.
func (w *Worker) publish(ctx context.Context, report engine.Report) {
	news, remember := w.news(ctx, report.Findings)
	totals := Totals{Unfinished: len(report.Errors), Sweeps: len(report.Swept())}
	var fresh []engine.Finding
	for _, f := range report.Findings {
		w.Log.Info("finding", "id", f.ID, "rule", f.Rule, "resource", f.Resource, "item", f.Item, "outcome", f.Outcome,
			"reason", f.Reason, "evidence", f.Evidence, "advice", f.Advice, "place", f.Place, "new", news[f.ID],
			"team", f.Team, "accountName", f.AccountName, "since", f.Since, "monthlyCost", f.MonthlyCost)
		if f.TakenAway() {
			totals.Removed++
		}
		if f.Outcome.Troubled() {
			totals.Unfinished++
		} else if f.Outcome != engine.Removed {
			totals.Left++
		}
		if f.OverBudget() {
			totals.OverBudget++
		}
		if news[f.ID] {
			fresh = append(fresh, f)
		}
	}
	for _, message := range report.Errors {
		w.Log.Error("error", "error", message)
	}
	for _, note := range report.Notes {
		w.Log.Info("note", "note", note)
	}
	// Side by side, so that a receiver which hangs leaves the others their time.
	var unsent []error
	var notified sync.WaitGroup
	if w.Notify != nil {
		notified.Go(func() { unsent = w.Notify(ctx, report) })
	}
	err := w.tell(ctx, fresh, totals.Sweeps > 0)
	// Remembered only once it has been said, so that a failed notification is made again.
	if err == nil {
		err = remember.Put(ctx)
	}
	if err != nil {
		totals.Unfinished++
		w.Log.Error("error", "error", "the notification may be late or repeated: "+err.Error())
	}
	notified.Wait()
	for _, err := range unsent {
		totals.Unfinished++
		w.Log.Error("error", "error", err.Error())
	}
	w.Log.Info("run", "removed", totals.Removed, "left", totals.Left, "unfinished", totals.Unfinished, "overBudget", totals.OverBudget,
		"sweeps", totals.Sweeps, "swept", report.Swept(), "new", len(fresh))
	if w.Measure != nil {
		w.Measure(totals)
	}
}

// news picks every write, a stop that can still be taken back included, and the findings whose outcome or owner is not the one last told.
// Waiting and unknown ones pass too soon to be news, but people must hear of a termination while they can still prevent it.
func (w *Worker) news(ctx context.Context, findings []engine.Finding) (map[string]bool, *record.Batch) {
	news := lists.ToMap(findings, func(f engine.Finding) (string, bool) { return f.ID, f.Written })
	remember := &record.Batch{}
	lasting := lists.Where(findings, func(f engine.Finding) bool {
		return f.Outcome != engine.Removed && f.Outcome != engine.Waiting && f.Outcome != engine.Unknown || f.AwaitsTermination()
	})
	stored := record.Table[told]{Store: w.Engine.Store, Partition: "told", What: "what has been told"}
	before, err := stored.Get(ctx, lists.Map(lasting, idOf)...)
	if err != nil {
		w.Log.Error("error", "error", "new findings wait for the next run: "+err.Error())
		return news, remember
	}
	now := w.Engine.Clock.Now()
	for _, f := range lasting {
		last := before[f.ID]
		if news[f.ID] = f.Written || last.Outcome != f.Outcome || last.Owner != f.Owner; news[f.ID] || now.Sub(last.At) > toldLife/2 {
			stored.Add(remember, f.ID, told{f.Outcome, f.Owner, now}, now.Add(toldLife))
		}
	}
	return news, remember
}

func idOf(f engine.Finding) string { return f.ID }
