package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/text"
)

const (
	planVersion = 1
	maxPlanSize = 64 << 20
)

// Plan is a reviewed list of removals. It carries no settings and no proof that is trusted: it only says what may be proven again.
type Plan struct {
	Version int        `json:"version"`
	Created time.Time  `json:"created"`
	Items   []PlanItem `json:"items"`
}

// PlanItem is one removal, with the reasons for its reviewer.
type PlanItem struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	event.Ref
	Reason   string   `json:"reason"`
	Evidence []string `json:"evidence"`
}

// Skipped is an item of a plan that was not removed.
type Skipped struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Item   string `json:"item"`
	Reason string `json:"reason"`
}

// NewPlan lists what a report would remove.
func NewPlan(r Report, now time.Time) Plan {
	plan := Plan{Version: planVersion, Created: now.UTC().Truncate(time.Second), Items: []PlanItem{}}
	for _, f := range r.Findings {
		if f.Outcome == WouldRemove {
			plan.Items = append(plan.Items, PlanItem{ID: f.ID, Name: f.Name, Ref: f.Ref(), Reason: f.claim, Evidence: f.Evidence})
		}
	}
	return plan
}

// ReadPlan reads a plan as an editor or a shell may have saved it.
func ReadPlan(r io.Reader) (Plan, error) {
	data, err := text.ReadAll(r, maxPlanSize)
	if err != nil {
		return Plan{}, err
	}
	data = text.StripComments(data)
	var head struct {
		Version int             `json:"version"`
		Items   json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return Plan{}, fmt.Errorf("line %d: not a plan: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return Plan{}, fmt.Errorf("not a plan: %w", err)
	}
	switch {
	case head.Version > planVersion:
		return Plan{}, fmt.Errorf("the plan has version %d and this janitor reads version %d: upgrade it", head.Version, planVersion)
	case head.Version != planVersion || head.Items == nil:
		return Plan{}, errors.New("not a plan: it needs a version and items, as `janitor scan --out` writes them")
	}
	var plan Plan
	strict := json.NewDecoder(bytes.NewReader(data))
	// A reviewer who adds "skip": true must hear that it means nothing.
	strict.DisallowUnknownFields()
	if err := strict.Decode(&plan); err != nil {
		return Plan{}, fmt.Errorf("not a plan: %w", err)
	}
	for i := range plan.Items {
		item := &plan.Items[i]
		rules, err := config.RuleNames([]string{item.Rule})
		if err != nil {
			return Plan{}, fmt.Errorf("item %d: %w", i+1, err)
		}
		if len(rules) == 0 || item.Place == "" || item.Resource == "" {
			return Plan{}, fmt.Errorf("item %d: it needs a rule, a place and a resource", i+1)
		}
		item.Rule, item.ID = rules[0], strings.ToLower(item.ID)
		item.Place, item.Owner = strings.ToLower(item.Place), strings.ToLower(item.Owner)
		if strings.HasPrefix(item.Place, string(event.AWS)) {
			if item.Item = strings.ToLower(item.Item); !strings.HasPrefix(item.Resource, "arn:") {
				return Plan{}, fmt.Errorf("item %d: its resource is not an ARN; letter case matters in one", i+1)
			}
		}
	}
	return plan, nil
}

// Apply proves each item of the plan again and removes those that still qualify. The plan stands in for enforce; every other guard holds.
func (e *Engine) Apply(ctx context.Context, plan Plan, only []string) Report {
	places, err := e.Places(ctx)
	if err != nil {
		report := NewReport()
		report.fail(trouble{message: message(err)})
		return report
	}
	request := Request{Apply: true, Only: only, planned: map[string]string{}}
	refused := map[int]string{}
	for i, item := range plan.Items {
		switch {
		case item.ID != RefID(item.Ref):
			refused[i] = "its ID does not match its rule, resource and item, so it was edited"
		case !slices.ContainsFunc(places, func(p Place) bool { return PlaceName(p) == item.Place }):
			refused[i] = "it is for " + item.Place + ", which is not in scope"
		case len(only) == 0 || slices.Contains(only, item.ID):
			request.Refs, request.planned[item.ID] = append(request.Refs, item.Ref), item.Owner
		}
	}
	report := e.Run(ctx, request)
	found := map[string]Finding{}
	for _, f := range report.Findings {
		found[f.ID] = f
	}
	for i, item := range plan.Items {
		f, still := found[item.ID]
		_, asked := request.planned[item.ID]
		why := "it no longer qualifies: it is gone already, or in use again"
		switch {
		case refused[i] != "":
			why = refused[i]
			report.Errors = append(report.Errors, "an item of the plan was refused: "+why)
		case !asked:
			why = "--only leaves it out"
		case slices.Contains(e.Config.Ignore, item.ID):
			why = "the configuration ignores it"
		case f.Outcome == Removed:
			continue
		case still:
			why = string(f.Outcome) + ": " + f.Reason
		case report.Unfinished(event.Work{Refs: []event.Ref{item.Ref}}):
			why = "it could not be proven again, as a read failed"
		}
		report.Skipped = append(report.Skipped, Skipped{ID: item.ID, Name: item.Name, Item: item.Item, Reason: why})
	}
	report.tidy()
	return report
}
