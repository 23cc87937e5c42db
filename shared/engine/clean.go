package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/text"
)

// longestSettleWait is the most that a clean-up waits. A longer settle is left to a later run.
const longestSettleWait = 10 * time.Minute

// Review is the first half of a clean-up: what was found, and the part of it to offer for removal.
type Review struct {
	Report
	Offer plan.Plan
	// Unexplained are the targets and pool entries on free addresses of which nothing at all is known.
	// Accept removes them only with OnRequest, which is a person's word.
	Unexplained []Finding
	OnRequest   bool
}

// Review sweeps as a backfill does. It offers what can be undone, and whatever the rules in final would remove.
func (e *Engine) Review(ctx context.Context, since time.Time, request Request, final []string) Review {
	request.Apply, request.reviewing = false, true
	report, _ := e.Backfill(ctx, since, request)
	settled := report
	settled.Findings = lists.Map(report.Findings, func(f Finding) Finding {
		if f.onlySettles() && f.Due.Sub(e.Clock.Now()) <= longestSettleWait {
			f.Outcome = WouldRemove
		}
		return f
	})
	review := Review{Report: report, Offer: NewPlan(settled, e.Clock.Now())}
	var unnamed []string
	review.Offer.Items = slices.DeleteFunc(review.Offer.Items, func(item plan.Item) bool {
		left := !item.CanBeUndone() && !slices.Contains(final, item.Rule)
		if left {
			unnamed = append(unnamed, item.Rule)
		}
		return left
	})
	for _, rules := range lists.GroupBy(unnamed, func(rule string) string { return rule }) {
		review.Notes = append(review.Notes,
			"clean leaves "+text.Count(len(rules), "removal")+" that cannot be undone; --rule "+rules[0]+" asks for those")
	}
	review.Offer.Warnings = e.Warnings(review.Offer.Items)
	review.Unexplained = lists.Where(report.Findings, func(f Finding) bool {
		return f.nothingKnown && f.unattributed && f.Outcome == Reported && catalog.Find(f.Rule).OfEntries
	})
	return review
}

// onlySettles reports whether nothing but settle and the permission stand between a finding and its removal.
func (f *Finding) onlySettles() bool {
	failed := lists.Where(f.Guards, func(g GuardResult) bool { return !g.Passed && g.outcome != WouldRemove })
	return f.Outcome == Waiting && f.Proof != nil && len(failed) == 1 && failed[0].Guard == "settle"
}

// Offered returns the findings behind the offer, as they are once settle is over.
func (r Review) Offered() []Finding {
	offered := r.offeredIDs()
	return lists.Pick(r.Findings, func(f Finding) (Finding, bool) {
		f.Outcome, f.Reason = WouldRemove, f.ruleReason
		f.Advice, f.Command, f.Since = "", "", time.Time{}
		return f, offered[f.ID]
	})
}

func (r Review) offeredIDs() map[string]bool {
	return lists.Set(r.Offer.Items, func(item plan.Item) string { return item.ID })
}

// Accept waits out settle, proves the offer again, removes what still qualifies, and returns one report of the whole clean-up.
func (e *Engine) Accept(ctx context.Context, review Review) Report {
	report, decided, run := NewReport(), review.offeredIDs(), newRunID()
	if len(decided) > 0 {
		e.waitOutSettle(ctx, review.Offered())
		rules := lists.Distinct(lists.Map(review.Offer.Items, func(item plan.Item) string { return item.Rule }))
		report = e.ApplyPart(ctx, review.Offer, Request{Apply: true, Rules: rules, id: run})
	}
	if review.OnRequest {
		ids := lists.Map(review.Unexplained, func(f Finding) string { return f.ID })
		asked := e.remove(ctx, ids, Request{Apply: true, id: run})
		report.Add(asked)
		report.Skipped = append(report.Skipped, asked.Skipped...)
		maps.Copy(decided, lists.Set(ids, func(id string) string { return id }))
	}
	report.Undo = e.undoAllCommand(run, report.Findings)
	report.Findings = append(report.Findings, lists.Where(review.Findings, func(f Finding) bool { return !decided[f.ID] })...)
	report.Errors = slices.Concat(review.Errors, report.Errors)
	report.Notes = slices.Concat(review.Notes, report.Notes)
	report.Scanned, report.Partial = review.Scanned, review.Partial
	report.tidy()
	return report
}

func (e *Engine) waitOutSettle(ctx context.Context, offered []Finding) {
	wait := slices.MaxFunc(offered, func(a, b Finding) int { return a.Due.Compare(b.Due) }).Due.Sub(e.Clock.Now())
	if wait <= 0 {
		return
	}
	if e.Notice != nil {
		e.Notice("Waiting " + text.Duration(wait.Truncate(time.Second)+time.Second) + " (settle), in case a replacement takes over.")
	}
	_ = e.Clock.Sleep(ctx, wait) // after an interruption the run writes nothing, and says why
}
