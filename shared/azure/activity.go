package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// activity gathers what the activity log says.
type activity struct {
	*place
	signals []event.Signal
	// succeeded is when each operation last worked on each resource.
	succeeded map[string]time.Time
	// cut says that a read stopped at its limit of pages.
	cut   bool
	pages int
}

const computeProvider = "Microsoft.Compute"

func providers() []string { return []string{computeProvider, "Microsoft.Network"} }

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
		a.pages++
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
