package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
)

// Remove takes entries away on a person's word, and goes on past one that it refuses. The word stands in for an owner, the waits,
// the once guard and enforce. The address must be free, and every other guard holds. Without apply it is a dry run.
func (e *Engine) Remove(ctx context.Context, ids []string, apply bool) Report {
	return e.remove(ctx, ids, Request{Apply: apply})
}

func (e *Engine) remove(ctx context.Context, ids []string, request Request) Report {
	ctx = endpoint.Watch(ctx)
	known, err := e.findingsInScope(ctx, ids)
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
	request.onRequest = true
	var refusals []string
	for _, id := range ids {
		if why := e.whyNotRemovable(id, known[id], ignored[id]); why != "" {
			refusals = append(refusals, why)
		} else {
			request.Refs = append(request.Refs, known[id].Ref())
			request.Rules = append(request.Rules, known[id].Rule)
			request.Only = append(request.Only, id)
		}
	}
	request.Rules = lists.Distinct(request.Rules)
	report := e.Run(ctx, request)
	report.Errors = append(report.Errors, refusals...)
	found := lists.Set(report.Findings, func(f Finding) string { return f.ID })
	for _, ref := range lists.Where(request.Refs, func(r event.Ref) bool { return !found[RefID(r)] }) {
		f, why := known[RefID(ref)], "it is gone already, or lies outside the scope"
		if report.Unfinished(event.Work{Refs: []event.Ref{ref}}) {
			why = "it could not be read"
		}
		report.Skipped = append(report.Skipped, Skipped{ID: f.ID, Name: f.Name, Item: f.Item, Place: f.Place, Reason: why})
	}
	if !request.Apply {
		report.Notes = append(report.Notes, e.pauseNotes(ctx, report.Findings)...)
	}
	report.tidy()
	return report
}

func (e *Engine) findingsInScope(ctx context.Context, ids []string) (map[string]Finding, error) {
	places, err := e.everyPlace(ctx)
	if err != nil {
		return nil, err
	}
	names := lists.Map(places, PlaceName)
	known, err := e.findingsOnRecord(ctx, names, ids)
	maps.DeleteFunc(known, func(_ string, f Finding) bool { return !slices.Contains(names, f.Place) || !e.wants(f.HomeAccount()) })
	return known, err
}

func (e *Engine) whyNotRemovable(id string, f Finding, ignored bool) string {
	switch {
	case slices.Contains(e.Config.Ignore, id):
		return id + " is listed under ignore in the configuration, so it is never written"
	case ignored:
		return id + " is ignored, so it is not written; first run " + e.Command("unignore", id)
	case f.ID == "":
		return "no finding in this state and scope has the ID " + id + "; pass the flags of the run that showed it, or run " +
			e.Command("scan") + " first"
	case !catalog.Find(f.Rule).OfEntries || f.Item == "":
		return strings.TrimSpace(id + " is a finding of " + f.Rule +
			", and remove takes only single targets, pool entries and DNS values. " + f.Advice)
	}
	return ""
}

// requestedRemoval is the enforcement guard of a run that a person has asked to remove some entries.
func (p *placeRun) requestedRemoval(f *Finding) GuardResult {
	const guard = "enforcement"
	switch {
	case !f.Proof.onRequest:
		return stop(guard, Reported, "remove takes only single targets, pool entries and DNS values",
			"To go ahead, run "+p.removeCommand(f)+".")
	case !p.request.Apply:
		return stop(guard, WouldRemove, "this is a dry run", "To remove it, run "+p.Command("remove", f.ID)+".")
	}
	return allow(guard, "a person has asked for it")
}
