package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
)

// activity gathers what the activity log says.
type activity struct {
	*place
	signals []event.Signal
	// succeeded is when each operation last worked on each resource.
	succeeded map[string]time.Time
	// cut says that a read stopped at its limit of pages.
	cut bool
}

func providers() []string { return []string{"Microsoft.Compute", "Microsoft.Network"} }

func operationKey(operation, resource string) string {
	return strings.ToLower(operation + " " + resource)
}

// read adds the entries of a window whose field has the value. The log cannot be filtered by operation or status. maxPages 0 means all.
func (a *activity) read(ctx context.Context, from, to time.Time, field, wanted string, maxPages int) error {
	filter := fmt.Sprintf("eventTimestamp ge '%s' and eventTimestamp le '%s' and %s eq '%s'",
		from.UTC().Format(time.RFC3339), to.UTC().Add(time.Second).Format(time.RFC3339), field, strings.ReplaceAll(wanted, "'", "''"))
	if a.succeeded == nil {
		a.succeeded = map[string]time.Time{}
	}
	first := urlOf(a.raw, "/subscriptions/"+a.subscription+"/providers/Microsoft.Insights/eventtypes/management/values", "2015-04-01")
	// The SDK's model takes only strings among an entry's properties, and one of another type would fail the whole page.
	pager := pages[json.RawMessage](a.raw, first+"&$filter="+strings.ReplaceAll(url.QueryEscape(filter), "+", "%20"))
	for n := 0; pager.More() && (n < maxPages || maxPages == 0); n++ {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, entry := range page.Value {
			a.take(entry)
		}
	}
	a.cut = a.cut || pager.More()
	return nil
}

func (a *activity) take(text json.RawMessage) {
	var entry struct {
		OperationName, Status struct{ Value string }
		ResourceID            string
		EventTimestamp        time.Time
	}
	_ = json.Unmarshal(text, &entry) // an entry without these is about nothing that the janitor acts on
	operation, status := strings.ToLower(entry.OperationName.Value), strings.ToLower(entry.Status.Value)
	if key := operationKey(operation, entry.ResourceID); status == "succeeded" && entry.EventTimestamp.After(a.succeeded[key]) {
		a.succeeded[key] = entry.EventTimestamp
	}
	if status == "failed" || strings.HasSuffix(operation, "/delete") {
		a.signals = append(a.signals, lists.Where(event.DecodeBytes(text).Signals, a.Covers)...)
	}
}

// unresolved returns the failures that no later success of the same operation has made history.
func (a *activity) unresolved() []event.Signal {
	return lists.Where(a.signals, func(s event.Signal) bool {
		return s.Failure != nil && !a.succeeded[operationKey(s.Failure.Operation, s.Resource)].After(s.Time)
	})
}

// History learns which scale sets were deleted, a day at a time, and hands the failures on to the sweep.
func (p *place) History(ctx context.Context, h *engine.History) error {
	const day = 24 * time.Hour
	log := &activity{place: p}
	known := &machines{place: p, ledger: h.Ledger}
	for h.Stage < len(providers()) {
		for h.Before.After(h.Since) {
			from, seen := h.Before.Add(-day), len(log.signals)
			if from.Before(h.Since) {
				from = h.Since
			}
			if err := log.read(ctx, from, h.Before, "resourceProvider", providers()[h.Stage], 0); err != nil {
				return err
			}
			known.deaths = engine.Deaths(log.signals[seen:])
			for _, s := range log.signals[seen:] {
				// A deleted VM that the ledger never saw left no address or name to go by.
				if id, _ := p.here(s.Resource); s.Kind == event.Gone && (id.Type() == armid.ScaleSet || h.Ledger.Machine(id.Key()) != nil) {
					if _, err := known.gone(ctx, id); err != nil {
						h.Note("whether " + id.Name() + " is still deleted could not be read: " + err.Error())
					}
				}
			}
			if err := h.Reached(ctx, from); err != nil {
				return err
			}
		}
		if err := h.NextStage(ctx); err != nil {
			return err
		}
	}
	for _, s := range log.unresolved() {
		h.Signal(s)
	}
	return nil
}
