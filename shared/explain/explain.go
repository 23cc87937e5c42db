// Package explain answers "did the janitor do this?" from the ledger, the journal and a fresh look.
package explain

import (
	"context"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// Explanation is what is known of one address, machine, resource or finding.
type Explanation struct {
	Version int    `json:"version"`
	Subject string `json:"subject"`
	// Local, if set, is the state on this machine from which the answer comes. It knows nothing of what a deployed janitor did.
	Local string `json:"localState,omitempty"`
	// Holders hold the address now.
	Holders  []Holder        `json:"holders"`
	Timeline []Moment        `json:"timeline"`
	Pointers []Pointer       `json:"pointers"`
	Findings []Explained     `json:"findings"`
	Journal  []journal.Entry `json:"journal"`
	// Undo is the command that puts back the last removal, if that can be done and has not been.
	Undo   string   `json:"undo,omitempty"`
	Errors []string `json:"errors"`
	Notes  []string `json:"notes,omitempty"`
}

// Holder is something that holds the address now.
type Holder struct {
	engine.Holder
	Place string `json:"place"`
}

// Moment is one line of a timeline.
type Moment struct {
	Time  time.Time `json:"time"`
	What  string    `json:"what"`
	Place string    `json:"place"`
}

// Pointer is an item of a target group, pool, route table or DNS record that points at a machine.
type Pointer struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
	Item     string `json:"item"`
	Machine  string `json:"machine"`
	Place    string `json:"place"`
}

// Explained is a finding with each guard's result.
type Explained struct {
	engine.Finding
	Guards []engine.GuardResult `json:"guards"`
}

// Subject gathers the ledger, the journal and a fresh report-only look. With sweep set, that look is a whole sweep at any size.
func Subject(ctx context.Context, e *engine.Engine, query string, sweep bool) (Explanation, error) {
	ctx = endpoint.Watch(ctx)
	x := Explanation{
		Version: 1, Subject: query, Holders: []Holder{}, Timeline: []Moment{}, Pointers: []Pointer{}, Findings: []Explained{},
		Journal: []journal.Entry{},
	}
	// The journal answers "did the janitor do this?" even when no cloud can be reached.
	places, unreachable := e.Places(ctx)
	inScope := func(entry journal.Entry) bool {
		return unreachable != nil || slices.ContainsFunc(places, func(p engine.Place) bool { return engine.HasEntry(p, entry) })
	}
	q := newSubject(query)
	entries, err := e.JournalWhere(ctx, time.Time{}, func(entry journal.Entry) bool { return entry.ID == q.word })
	if err != nil {
		return x, err
	}
	for _, entry := range entries {
		q.ip = entry.Address.IP
	}
	looks, request, err := whereToLook(ctx, e, &q, places, sweep)
	if err != nil {
		return x, err
	}
	request.LeavesWaits = true
	report := e.Run(ctx, request)
	x.Errors, x.Notes = report.Errors, report.Notes
	if unreachable != nil {
		x.Errors = append(x.Errors, unreachable.Error())
	}
	if x.Findings, err = findingsAbout(ctx, e, &q, report.Findings, looks); err != nil {
		return x, err
	}
	for _, look := range looks {
		if !look.sweeps {
			x.Notes = append(x.Notes, "in "+text.Place(engine.PlaceName(look.Place))+
				" only what is on record for it was read again; --sweep reads everything")
		}
		if err := addFromLedger(ctx, e, &x, q, look.Place); err != nil {
			x.Errors = append(x.Errors, err.Error())
		}
	}
	// Read again: the look above has reconciled the writes that had no result.
	entries, err = e.JournalWhere(ctx, time.Time{}, func(entry journal.Entry) bool { return q.matchesEntry(entry) && inScope(entry) })
	if err != nil {
		return x, err
	}
	x.Journal = entries
	for _, entry := range entries {
		x.Timeline = append(x.Timeline, Moment{entry.Time, entry.Summary() + " [" + entry.ID + "]", entry.Place})
	}
	x.Undo = lastUndo(e, x.Journal, places)
	slices.SortStableFunc(x.Timeline, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	x.Errors = lists.SortedSet(x.Errors)
	return x, nil
}

// findingsAbout takes the fresh findings, and those on record that the look did not judge again.
func findingsAbout(ctx context.Context, e *engine.Engine, q *subject, fresh []engine.Finding, looks []look) ([]Explained, error) {
	pauses, err := e.Pauses(ctx)
	if err != nil {
		return nil, err
	}
	found, judged := []Explained{}, map[string]bool{}
	for _, f := range fresh {
		judged[f.ID] = true
		if q.matchesFinding(f) {
			q.learn(f)
			found = append(found, Explained{f, e.AllGuards(ctx, f, pauses)})
		}
	}
	for _, look := range looks {
		open, err := openAbout(ctx, e, q, look.Place)
		if err != nil {
			return nil, err
		}
		for _, f := range open {
			if !judged[f.ID] {
				found = append(found, Explained{
					f.Finding, []engine.GuardResult{
						{Guard: "record", Detail: "this is as an earlier run left it; --sweep judges it again"},
					},
				})
			}
		}
	}
	return found, nil
}

// lastUndo offers nothing if the entries are of several places: the same address in another account is another machine.
func lastUndo(e *engine.Engine, entries []journal.Entry, places []engine.Place) string {
	if slices.ContainsFunc(entries, func(entry journal.Entry) bool { return entry.Place != entries[0].Place }) {
		return ""
	}
	undone := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if !entry.Made() || undone[entry.ID] {
			continue
		}
		if !entry.Undo && slices.ContainsFunc(places, func(p engine.Place) bool { return engine.CanUndo(p, entry) }) {
			return strings.Trim(e.Command("undo", entry.ID), "`")
		}
		undone[entry.ID] = true
	}
	return ""
}
