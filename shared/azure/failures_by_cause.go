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
		if !worthTelling || slices.Contains(v.pass.Config.Ignore, engine.FindingID("failed-operations", signal.Resource, d.cause)) {
			continue
		}
		resource := strings.ToLower(signal.Resource)
		key := strings.ToLower(cmp.Or(d.quota, resource) + " " + d.cause)
		if groups[key] == nil {
			groups[key] = &failureGroup{attempts: map[string]bool{}, resources: map[string]bool{}}
		}
		t := groups[key]
		if !signal.Time.Before(t.latest.Time) {
			t.diagnosis, t.latest = d, signal
		}
		// The same attempt can come as an event and again from the log.
		t.attempts[resource+strings.ToLower(cmp.Or(signal.Failure.Correlation, fmt.Sprint(n)))] = true
		t.resources[resource] = true
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		add(groups[key].candidate(v))
	}
}

func (t *failureGroup) candidate(v *view) failureCandidate {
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
