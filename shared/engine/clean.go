package engine

import (
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/text"
)

// Review is the first half of a clean-up: what was found, and the part of it to offer for removal.
type Review struct {
	Report
	Offer plan.Plan
}

// Review learns from the audit logs and sweeps. It offers what can be undone, and whatever the rules in final would remove.
func (e *Engine) Review(ctx context.Context, since time.Time, request Request, final []string) Review {
	request.Apply = false
	report, _ := e.Backfill(ctx, since, request)
	review := Review{Report: report, Offer: NewPlan(report, e.Clock.Now())}
	var unnamed []string
	unread := 0
	review.Offer.Items = slices.DeleteFunc(review.Offer.Items, func(item plan.Item) bool {
		switch {
		case !item.CanBeUndone() && !slices.Contains(final, item.Rule):
			unnamed = append(unnamed, item.Rule)
		case report.Unfinished(event.Work{Refs: []event.Ref{item.Ref}}):
			unread++ // a half-read history can name the wrong last holder of an address
		default:
			return false
		}
		return true
	})
	for _, rules := range lists.GroupBy(unnamed, func(rule string) string { return rule }) {
		review.Notes = append(review.Notes,
			"clean leaves "+text.Count(len(rules), "removal")+" that cannot be undone; --rule "+rules[0]+" asks for those")
	}
	if unread > 0 {
		review.Notes = append(review.Notes, "clean leaves "+text.Count(unread, "removal")+" in places where a read failed")
	}
	review.Offer.Warnings = e.Warnings(review.Offer.Items)
	return review
}

// Offered returns the findings behind the offer.
func (r Review) Offered() []Finding {
	offered := r.offeredIDs()
	return lists.Where(r.Findings, func(f Finding) bool { return offered[f.ID] })
}

func (r Review) offeredIDs() map[string]bool {
	return lists.Set(r.Offer.Items, func(item plan.Item) string { return item.ID })
}

// Accept proves the offer again, removes what still qualifies, and returns one report of the whole clean-up.
func (e *Engine) Accept(ctx context.Context, review Review) Report {
	report, offered := e.Apply(ctx, review.Offer, nil), review.offeredIDs()
	report.Findings = append(report.Findings, lists.Where(review.Findings, func(f Finding) bool { return !offered[f.ID] })...)
	report.Errors = slices.Concat(review.Errors, report.Errors)
	report.Notes = slices.Concat(review.Notes, report.Notes)
	report.Scanned, report.Partial = review.Scanned, review.Partial
	report.tidy()
	return report
}
