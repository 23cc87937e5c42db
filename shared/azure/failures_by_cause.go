package azure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// tally is the failures that make one finding.
type tally struct {
	diagnosis
	latest              event.Signal
	attempts, resources map[string]bool
}

// listByCause makes one candidate of the repeats of one cause on one resource, and of one quota on all that hit it.
func listByCause(v *view, failures []event.Signal, add func(failureCandidate)) {
	tallies := map[string]*tally{}
	for n, g := range failures {
		d, worthTelling := diagnose(g)
		if !worthTelling || slices.Contains(v.pass.Config.Ignore, engine.FindingID("failed-operations", g.Resource, d.cause)) {
			continue
		}
		resource := strings.ToLower(g.Resource)
		key := strings.ToLower(cmp.Or(d.quota, resource) + " " + d.cause)
		if tallies[key] == nil {
			tallies[key] = &tally{attempts: map[string]bool{}, resources: map[string]bool{}}
		}
		t := tallies[key]
		if !g.Time.Before(t.latest.Time) {
			t.diagnosis, t.latest = d, g
		}
		// The same attempt can come as an event and again from the log.
		t.attempts[resource+strings.ToLower(cmp.Or(g.Failure.Correlation, fmt.Sprint(n)))] = true
		t.resources[resource] = true
	}
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		add(tallies[key].candidate(v))
	}
}

func (t *tally) candidate(v *view) failureCandidate {
	id, _ := v.here(t.latest.Resource)
	failure := t.latest.Failure
	c := failureCandidate{Thing: thing(id, t.cause), Evidence: []string{"Azure said: " + t.said}}
	c.Facts = failedOperation{operation: failure.Operation, attempts: len(t.attempts), diagnosis: t.diagnosis}
	if len(t.resources) > 1 {
		c.Thing = engine.Thing{Resource: "/subscriptions/" + v.subscription, Name: "the subscription's quotas", Item: t.quota, Subjects: slices.Sorted(maps.Keys(t.resources))}
		names := lists.Map(c.Subjects, armid.ShortName)
		c.Facts.resources = len(names)
		c.Evidence = append(c.Evidence, "the resources are "+text.List(names))
	}
	if !t.latest.Time.IsZero() {
		c.Evidence = append(c.Evidence, "the latest failure was at "+text.Time(t.latest.Time))
	}
	if failure.Caller != "" {
		c.Evidence = append(c.Evidence, "the caller was "+failure.Caller)
	}
	return c
}
