package engine

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// route gives each place its share of the request, and counts what lies outside them all.
func (e *Engine) route(ctx context.Context, request *Request, report *Report) (runs []*placeRun) {
	report.Ignored = len(request.Signals) + len(request.Refs)
	for _, cloud := range e.Clouds {
		signals := lists.Where(request.Signals, func(s event.Signal) bool { return s.Cloud == cloud.Name() })
		refs := lists.Where(request.Refs, func(r event.Ref) bool { return strings.HasPrefix(r.Place, string(cloud.Name())+"/") })
		if len(signals)+len(refs) == 0 {
			continue
		}
		sweepsAll := slices.ContainsFunc(signals, func(s event.Signal) bool { return s.Kind == event.Sweep && s.Account == "" })
		scope, err := e.scopeOf(ctx, cloud, sweepsAll)
		places, directory := e.wanted(scope.places), scope.directory
		if err != nil {
			report.fail(failure{place: string(cloud.Name()), message: message(err)})
			report.Ignored -= len(signals) + len(refs)
			continue
		}
		ofCloud, taken := e.divideAmongPlaces(request, scope.places, signals, refs)
		for _, p := range ofCloud {
			report.Ignored -= len(p.work.Refs)
			p.ofCloud = scope
		}
		for i, s := range signals {
			switch why := directory.whyScopeIsUnknown(s); {
			case s.Kind == event.Sweep && s.Account == "":
				for _, problem := range e.listingProblems(places, directory) {
					report.fail(failure{place: string(cloud.Name()), message: problem})
				}
			case !taken[i] && why != "":
				report.fail(failure{place: placeOf(s), message: "whether an event from " + s.Account + " is in scope is not known: " + why})
			case !taken[i]:
				continue
			}
			report.Ignored--
		}
		runs = append(runs, ofCloud...)
	}
	return runs
}

// divideAmongPlaces returns the runs of the places that have work, and which of the signals they took.
func (e *Engine) divideAmongPlaces(
	request *Request, places []Place, signals []event.Signal, refs []event.Ref,
) (runs []*placeRun, taken map[int]bool) {
	// Without these, a batch of a thousand would be compared with each of thousands of places.
	byAccount, byPlace := map[string][]int{}, map[string][]event.Ref{}
	for i, s := range signals {
		account := strings.ToLower(s.Account)
		byAccount[account] = append(byAccount[account], i)
	}
	for _, r := range refs {
		byPlace[r.Place] = append(byPlace[r.Place], r)
	}
	taken = map[int]bool{}
	for _, place := range places {
		offered := slices.Concat(byAccount[""], byAccount[place.Home().Account])
		own := byPlace[PlaceName(place)]
		if !e.wants(place.Home().Account) {
			offered, own = nil, lists.Where(own, spansAccounts)
		}
		if len(offered)+len(own) == 0 {
			continue
		}
		p := newPlaceRun(e, request, place)
		for _, i := range offered {
			taken[i] = p.take(signals[i]) || taken[i]
		}
		p.work.Refs = own
		if p.work.Sweep || len(p.work.Signals)+len(own) > 0 {
			runs = append(runs, p)
		}
	}
	return runs, taken
}

// placeOf names a signal's place, as far as the signal gives it.
func placeOf(s event.Signal) string {
	return strings.TrimRight(string(s.Cloud)+"/"+s.Account+"/"+s.Region, "/")
}
