package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const reportVersion = 1

// Report is what a run found and did.
type Report struct {
	Version  int       `json:"version"`
	Findings []Finding `json:"findings"`
	Scanned  []Scanned `json:"scanned"`
	Errors   []string  `json:"errors"`
	Notes    []string  `json:"notes,omitempty"`
	// Partial says that the notes name something that the run did not judge, or does not show.
	Partial bool `json:"partial,omitempty"`
	// Skipped lists the items of a plan that were not removed.
	Skipped []Skipped `json:"skipped,omitempty"`
	// MonthlyCost is the findings' total, and NotRun names the optional rules that a scan left out.
	MonthlyCost float64  `json:"monthlyCost,omitempty"`
	NotRun      []string `json:"notRun,omitempty"`
	// Undo is the command that puts back all that this run removed and that can be put back.
	Undo string `json:"undo,omitempty"`
	// Ignored counts events about other things, or from outside the scope.
	Ignored int `json:"ignored,omitempty"`
	// Again are signals to handle once more, a little later.
	Again []event.Signal `json:"-"`

	failures []failure
	swept    []string
}

// Skipped is an item of a plan that was not removed.
type Skipped struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Item   string `json:"item"`
	Place  string `json:"place"`
	Reason string `json:"reason"`
}

// failure is a failed read. Without a rule it touches them all, and without subjects all of the place's work.
type failure struct {
	place, rule string
	subjects    []string
	message     string
	// hasFinding says that an unknown finding names the work that it touches.
	hasFinding bool
}

// NewReport returns a report of nothing.
func NewReport() Report {
	return Report{Version: reportVersion, Findings: []Finding{}, Scanned: []Scanned{}, Errors: []string{}}
}

// The exit statuses.
const (
	ExitClean    = 0
	ExitTrouble  = 1
	ExitLeftOver = 2
)

// ExitStatus sums the report up for a shell.
func (r Report) ExitStatus() int {
	switch {
	case len(r.Errors) > 0 || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Outcome.Troubled() }):
		return ExitTrouble
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Outcome != Removed }):
		return ExitLeftOver
	}
	return ExitClean
}

// Count returns how many findings have the outcome.
func (r Report) Count(outcome Outcome) int {
	n := 0
	for _, f := range r.Findings {
		if f.Outcome == outcome {
			n++
		}
	}
	return n
}

// Add appends the results of a later run.
func (r *Report) Add(later Report) {
	r.Findings = append(r.Findings, later.Findings...)
	r.Errors = append(r.Errors, later.Errors...)
	r.Notes = append(r.Notes, later.Notes...)
	r.Scanned = append(r.Scanned, later.Scanned...)
	r.Partial = r.Partial || later.Partial
	r.Ignored, r.MonthlyCost = r.Ignored+later.Ignored, MonthlyCost(r.Findings)
}

// Swept names the places whose sweep came to its end in this run.
func (r *Report) Swept() []string { return r.swept }

// Unfinished reports whether any of this work ended unknown or failed, so that its message should be delivered again.
func (r *Report) Unfinished(work event.Work) bool {
	for _, s := range work.Signals {
		if r.failedFor(placeOf(s), "", func(subjects []string) bool { return s.Kind == event.Sweep || about(subjects, s.Resource) }) {
			return true
		}
	}
	for _, ref := range work.Refs {
		if r.failedFor(ref.Place, ref.Rule, func(subjects []string) bool {
			return about(subjects, ref.Resource) || about(subjects, ref.Owner)
		}) {
			return true
		}
	}
	return false
}

func (r *Report) failedFor(place, rule string, concerns func(subjects []string) bool) bool {
	return slices.ContainsFunc(r.failures, func(t failure) bool {
		here := t.place == "" || within(t.place, place) || within(place, t.place)
		return here && (rule == "" || t.rule == "" || rule == t.rule) && (len(t.subjects) == 0 || concerns(t.subjects))
	})
}

// within reports whether a path is another, or lies below it: an instance in its scale set, a place in its cloud.
func within(path, parent string) bool {
	return len(path) >= len(parent) && strings.EqualFold(path[:len(parent)], parent) &&
		(len(path) == len(parent) || path[len(parent)] == '/')
}

func about(subjects []string, resource string) bool {
	return resource != "" && slices.ContainsFunc(subjects, func(s string) bool {
		return s != "" && (within(s, resource) || within(resource, s))
	})
}

func (r *Report) fail(t failure) {
	r.Errors = append(r.Errors, t.message)
	if !t.hasFinding {
		r.failures = append(r.failures, t)
	}
}

// addPlace adds a place's results. With several places, an error says which one it comes from.
func (r *Report) addPlace(p *placeRun, several bool) {
	for _, f := range p.all() {
		if f.Outcome.Troubled() {
			r.failures = append(r.failures, failure{
				place: f.Place, rule: f.Rule, subjects: append([]string{f.Owner, f.Resource}, f.Subjects...),
			})
		}
		r.Findings = append(r.Findings, *f)
	}
	for _, t := range p.failures {
		if several {
			t.message = text.Place(p.name) + ": " + t.message
		}
		r.fail(t)
	}
	r.Notes = append(r.Notes, p.notes...)
	r.Again = append(r.Again, p.again...)
	if p.firstPass != nil && !p.denied {
		r.Scanned = append(r.Scanned, p.scanned())
	}
	if p.swept {
		r.swept = append(r.swept, p.name)
	}
}

// dropCancelledReads takes out what failed only because the run was interrupted. One error then says that.
func (r *Report) dropCancelledReads(ctx context.Context) {
	cancelled := func(said string) bool {
		return strings.Contains(said, ctx.Err().Error()) || strings.Contains(said, context.Cause(ctx).Error())
	}
	r.Errors = slices.DeleteFunc(r.Errors, cancelled)
	r.Notes = slices.DeleteFunc(r.Notes, cancelled)
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Outcome == Unknown && cancelled(f.Reason) })
}

// Unattributed counts the entries on free addresses that are only reported, because they have no owner.
func (r Report) Unattributed() int {
	return len(lists.Where(r.Findings, func(f Finding) bool { return f.unattributed && f.Outcome == Reported }))
}

func (r *Report) tidy() {
	rank := Outcomes()
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(rank, a.Outcome), slices.Index(rank, b.Outcome)),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Place, b.Place), cmp.Compare(a.Name, b.Name))
	})
	r.Errors = lists.Distinct(append([]string{}, r.Errors...)) // never nil, so that it is [] in JSON
	r.Notes = lists.Distinct(r.Notes)
	r.MonthlyCost = MonthlyCost(r.Findings)
}
