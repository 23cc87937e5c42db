package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/text"
)

// NewPlan lists what a report would remove.
func NewPlan(r Report, now time.Time) plan.Plan {
	made := plan.Plan{Version: plan.Version, Created: now.UTC().Truncate(time.Second), Items: []plan.Item{}}
	for _, f := range lists.Where(r.Findings, func(f Finding) bool { return f.Outcome == WouldRemove }) {
		item := plan.Item{
			ID: f.ID, Name: f.Name, Ref: f.Ref(), Account: f.Account, Action: f.Action, Reversible: f.Reversible,
			Reason: f.ruleReason, Evidence: f.Evidence,
		}
		if f.Proof != nil {
			item.Sources = f.Proof.Sources
		}
		item.Summary = item.Describe()
		made.Items = append(made.Items, item)
	}
	made.Items = slices.Concat(lists.Where(made.Items, func(item plan.Item) bool { return !item.CanBeUndone() }),
		lists.Where(made.Items, plan.Item.CanBeUndone))
	return made
}

// Warnings are what a reviewer of these items should know.
func (e *Engine) Warnings(items []plan.Item) []string {
	terminates := slices.ContainsFunc(items, func(item plan.Item) bool { return catalog.Find(item.Rule).AWS.Write.Terminates })
	if warning := e.GraceWarning(); terminates && warning != "" {
		return []string{warning}
	}
	return nil
}

// StateID tells this state from any other. It is made at first use.
func (e *Engine) StateID(ctx context.Context) (id string, err error) {
	err = table[string](e, control, "the state's ID").UpdateOne(ctx, "id", func(stored *string) (time.Time, bool) {
		isNew := *stored == ""
		if isNew {
			*stored = strings.ToLower(rand.Text())
		}
		id = *stored
		return time.Time{}, isNew
	})
	return id, err
}

// Apply proves each item of the plan again and removes those that still qualify. The plan stands in for enforce; every other guard holds.
func (e *Engine) Apply(ctx context.Context, reviewed plan.Plan, only []string) Report {
	return e.ApplyPart(ctx, reviewed, Request{Apply: true, Only: only})
}

// ApplyPart is Apply for the items that the request's Only and Rules leave. Without its Apply it is a dry run.
func (e *Engine) ApplyPart(ctx context.Context, reviewed plan.Plan, request Request) Report {
	ctx = endpoint.Watch(ctx)
	places, err := e.everyPlace(ctx)
	var ignored map[string]bool
	if err == nil {
		request.ignored = e.ignoredIDs(ctx)
		ignored, err = request.ignored()
	}
	if err != nil {
		report := NewReport()
		report.fail(failure{message: message(err)})
		return report
	}
	request.planned = map[string]plan.Item{}
	refused := map[int]string{}
	var unprovable []Finding
	for i, item := range reviewed.Items {
		at := slices.IndexFunc(places, func(p Place) bool { return PlaceName(p) == item.Place })
		switch {
		case item.ID != RefID(item.Ref):
			refused[i] = "its ID does not match its rule, resource and item, so it was edited"
		case e.LeavesOut(request, item):
		case at < 0:
			refused[i] = "it is for " + item.Place + ", which is not in scope"
		case len(missingSources(item, places[at])) > 0 && !slices.Contains(e.Config.Ignore, item.ID) && !ignored[item.ID]:
			unprovable = append(unprovable, cannotProve(item, places[at]))
		default:
			request.Refs, request.planned[item.ID] = append(request.Refs, item.Ref), item
		}
	}
	report := e.Run(ctx, request)
	report.Findings = append(report.Findings, unprovable...)
	found := lists.ToMap(report.Findings, func(f Finding) (string, Finding) { return f.ID, f })
	var stateID string
	for i, item := range reviewed.Items {
		f, still := found[item.ID]
		_, asked := request.planned[item.ID]
		why := "it no longer qualifies: it is gone already, or in use again"
		switch {
		case refused[i] != "":
			why = refused[i]
			report.Errors = append(report.Errors, "an item of the plan was refused: "+why)
		case !asked && len(request.Rules) == 0 && slices.Contains(e.Config.Exclude, item.Rule):
			why = "the configuration excludes its rule; --rule " + item.Rule + " asks for it all the same"
		case !asked && !still:
			why = "--only, --rule or --account leaves it out"
		case slices.Contains(e.Config.Ignore, item.ID):
			why = "the configuration ignores it"
		case ignored[item.ID]:
			why = "janitor ignore hides it"
		case f.Written, !request.Apply && f.Outcome == WouldRemove && f.Owner == item.Owner:
			continue
		case still:
			why = string(f.Outcome) + ": " + f.Reason
			if f.Outcome == Waiting || f.Outcome == Reported || f.Owner != item.Owner {
				why += e.otherState(ctx, reviewed, item, f, &stateID)
			}
		case report.Unfinished(event.Work{Refs: []event.Ref{item.Ref}}):
			why = "it could not be proven again, as a read failed"
		}
		report.Skipped = append(report.Skipped, Skipped{ID: item.ID, Name: item.Name, Item: item.Item, Place: item.Place, Reason: why})
	}
	if len(reviewed.Items) == 0 {
		report.Notes = append(report.Notes, "the plan is empty; only a scan says whether anything is stale")
	}
	if !request.Apply {
		report.Notes = append(report.Notes, e.pauseNotes(ctx, report.Findings)...)
	}
	report.tidy()
	return report
}

// LeavesOut reports whether an item lies outside the findings, rules and accounts that were asked for, or its rule is excluded.
func (e *Engine) LeavesOut(request Request, item plan.Item) bool {
	return len(request.Only) > 0 && !slices.Contains(request.Only, item.ID) ||
		len(request.Rules) == 0 && slices.Contains(e.Config.Exclude, item.Rule) ||
		len(request.Rules) > 0 && !slices.Contains(request.Rules, item.Rule) || !e.wants(cmp.Or(item.Account, AccountOf(item.Place)))
}

// otherState ends the reason for skipping an item, if the cause may be that this is not the state that made the plan.
func (e *Engine) otherState(ctx context.Context, reviewed plan.Plan, item plan.Item, f Finding, ownID *string) string {
	if reviewed.State.ID != "" && *ownID == "" {
		*ownID, _ = e.StateID(ctx) // a state that cannot be read has given its error already
	}
	const advice = "; apply the plan with the --state, --stack, --function or --app that made it"
	switch {
	case *ownID != "" && *ownID != reviewed.State.ID:
		return ". The plan was made with another state (" + reviewed.State.Location +
			"), and this one lacks what that one has learned" + advice
	case reviewed.State.ID == "" && item.Owner != "" && f.unattributed:
		return ". This state does not know " + item.Owner + ", so the plan was likely made with another state" + advice
	}
	return ""
}

// missingSources names what the item's proof consulted and this run cannot. Without it a sign of life could go unseen.
func missingSources(item plan.Item, place Place) []string {
	return slices.DeleteFunc(slices.Clone(item.Sources), func(source string) bool {
		return slices.ContainsFunc(place.Sources(), func(has string) bool { return strings.EqualFold(has, source) })
	})
}

func cannotProve(item plan.Item, place Place) Finding {
	f := Finding{
		ID: item.ID, Rule: item.Rule, Place: item.Place, Resource: item.Resource, Item: item.Item, Name: item.Name,
		Action: item.Action, Reversible: item.Reversible, Evidence: []string{},
	}
	return f.as(Reported, "the plan's proof used "+text.List(missingSources(item, place))+", which this run lacks",
		"Apply the plan with the configuration and the flags that made it.")
}

// pauseNotes is for a dry run, which the pause guard does not reach.
func (e *Engine) pauseNotes(ctx context.Context, findings []Finding) (notes []string) {
	pauses, _ := e.Pauses(ctx) // the real run reads them again, and says if it cannot
	for _, pause := range pauses {
		if slices.ContainsFunc(findings, func(f Finding) bool { return pause.AppliesIn(f.homePlace()) }) {
			notes = append(notes, "a real run would write nothing: "+pause.String())
		}
	}
	return notes
}
