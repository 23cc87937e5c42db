package explain

import (
	"context"
	"slices"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

const (
	// fewGroups cost no more to sweep than to look up by the ledger.
	fewGroups = 12
	// mostGroups is as long as someone who has been paged will wait, for a subject of which nothing is on record.
	mostGroups = 200
)

// look is a place that the explanation covers.
type look struct {
	engine.Place
	sweeps bool
}

// whereToLook keeps to the places that have the subject on record. Only if none has are all of them read.
func whereToLook(
	ctx context.Context, e *engine.Engine, q *subject, places []engine.Place, sweep bool,
) (looks []look, request engine.Request, err error) {
	var everywhere []look
	for _, place := range places {
		everywhere = append(everywhere, look{place, true})
		if sweep {
			continue
		}
		open, err := openAbout(ctx, e, q, place)
		if err != nil {
			return nil, request, err
		}
		records := e.OpenLedger(place)
		if err := records.LoadAll(ctx); err != nil {
			return nil, request, err
		}
		signals, refs := leadsIn(place, records, q, open)
		if len(signals)+len(open) == 0 {
			continue
		}
		last, _ := records.LastSweep(ctx) // it was read with the machines
		small := !last.Began.IsZero() && last.Containers <= fewGroups && len(records.Machines()) < 1000 && place.Home().Cloud == event.AWS
		if small {
			signals, refs = []event.Signal{place.Home()}, nil
		}
		looks = append(looks, look{place, small})
		request.Signals = append(request.Signals, signals...)
		request.Refs = append(request.Refs, refs...)
	}
	if !sweep {
		request.MaxGroups = mostGroups
	}
	if len(looks) > 0 {
		return looks, request, nil
	}
	request.Signals = lists.Map(places, engine.Place.Home)
	return everywhere, request, nil
}

// leadsIn makes up the events and references that have a run judge the subject, and nothing else.
func leadsIn(place engine.Place, records *ledger.Ledger, q *subject, open []engine.OpenFinding) (signals []event.Signal, refs []event.Ref) {
	for _, m := range records.Machines() {
		if q.matchesMachine(m, place) {
			s := place.Home()
			s.Kind, s.Resource = event.Gone, m.ID
			signals = append(signals, s)
		}
	}
	for _, f := range open {
		// Only what may be removed can be judged alone, and a termination's proof reads every target group.
		if rule := catalog.Find(f.Rule); rule.Writes() && !rule.AWS.Write.Terminates {
			refs = append(refs, f.Ref())
		}
	}
	return signals, refs
}

func openAbout(ctx context.Context, e *engine.Engine, q *subject, place engine.Place) ([]engine.OpenFinding, error) {
	open, err := e.OpenFindings(ctx, engine.PlaceName(place))
	open = slices.DeleteFunc(open, func(f engine.OpenFinding) bool {
		return !q.matchesFinding(f.Finding) || !place.Limit().Covers(f.Scope)
	})
	for _, f := range open {
		q.learn(f.Finding)
	}
	return open, err
}
