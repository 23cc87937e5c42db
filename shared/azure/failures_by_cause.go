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

// failureGroup is the failures that make one finding.
type failureGroup struct {
	diagnosis
	latest              event.Signal
	attempts, resources map[string]bool
}

// listByCause makes one candidate of the repeats of one cause on one resource, and of one quota on all that hit it.
func listByCause(v *view, failures []event.Signal, add func(failureCandidate)) {
	groups := map[string]*failureGroup{}
	for n, signal := range failures {
		d, worthTelling := diagnose(signal)
		if !worthTelling || v.pass.Ignores(engine.FindingID("failed-operations", signal.Resource, d.cause)) {
			continue
		}
		resource := strings.ToLower(signal.Resource)
		key := strings.ToLower(cmp.Or(d.quota, resource) + " " + d.cause)
		if groups[key] == nil {
			groups[key] = &failureGroup{attempts: map[string]bool{}, resources: map[string]bool{}}
		}
		g := groups[key]
		if !signal.Time.Before(g.latest.Time) {
			g.diagnosis, g.latest = d, signal
		}
		// The same attempt can come as an event and again from the log.
		g.attempts[resource+strings.ToLower(cmp.Or(signal.Failure.Correlation, fmt.Sprint(n)))] = true
		g.resources[resource] = true
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		add(groups[key].candidate(v))
	}
}

func (g *failureGroup) candidate(v *view) failureCandidate {
	id, _ := v.here(g.latest.Resource)
	failure := g.latest.Failure
	c := failureCandidate{Thing: thing(id, g.cause), Evidence: []string{"Azure said: " + g.said}}
	c.Facts = failedOperation{operation: failure.Operation, attempts: len(g.attempts), diagnosis: g.diagnosis}
	if len(g.resources) > 1 {
		c.Thing = engine.Thing{
			Resource: "/subscriptions/" + v.subscription, Name: "the subscription's quotas", Item: g.quota,
			Subjects: slices.Sorted(maps.Keys(g.resources)),
		}
		names := lists.Map(c.Subjects, armid.ShortName)
		c.Facts.resources = len(names)
		c.Evidence = append(c.Evidence, "the resources are "+text.List(names))
	}
	if !g.latest.Time.IsZero() {
		c.Evidence = append(c.Evidence, "the latest failure was at "+text.Time(g.latest.Time))
	}
	if failure.Caller != "" {
		c.Evidence = append(c.Evidence, "the caller was "+failure.Caller)
	}
	return c
}
