package azure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/text"
)

const (
	// logLag is how long a failure is awaited in the activity log, and how far back a sweep reads it.
	logLag = time.Hour
	// maxLogPages bounds a sweep's read of each provider in a busy subscription.
	maxLogPages = 10
)

func findFailedOperations(ctx context.Context, v *view, s *engine.Survey) error {
	failures := slices.DeleteFunc(s.Of(event.Failed), func(g event.Signal) bool { return g.Failure == nil })
	now := v.Clock.Now()
	for i, g := range failures {
		if len(g.Failure.Causes) == 0 {
			failures[i] = lookUpCause(ctx, v, s, g, now)
		}
	}
	var err error
	if s.Sweep {
		// Events can be lost, and a denied write may raise none.
		log := &activity{place: v.place}
		for _, provider := range providers() {
			if err == nil {
				err = log.read(ctx, now.Add(-logLag), now, "resourceProvider", provider, maxLogPages)
			}
		}
		if log.cut {
			s.Note("the last hour of the activity log is too long for a sweep, so only its newest entries were read; backfill reads them all")
		}
		failures = append(failures, log.unresolved()...)
	}
	reportFailures(v, s, failures)
	return err
}

// lookUpCause fills in what an Event Grid failure lacks. If it cannot, it reports that and returns the signal without a cause.
func lookUpCause(ctx context.Context, v *view, s *engine.Survey, g event.Signal, now time.Time) event.Signal {
	id, _ := v.here(g.Resource)
	f := about(id, g.Failure.Operation)
	field, wanted, at := "correlationId", g.Failure.Correlation, g.Time
	if wanted == "" {
		field, wanted = "resourceUri", g.Resource
	}
	if at.IsZero() || at.After(now) {
		at = now
	}
	if now.Sub(at) > engine.AuditRetention-2*logLag {
		s.Add(f.As(engine.Reported, g.Failure.Operation+" failed, longer ago than the activity log goes back", "Nothing more can be learned of it."))
		return g
	}
	log, err := v.logs.Get(field+wanted, func() (*activity, error) {
		log := &activity{place: v.place}
		return log, log.read(ctx, at.Add(-logLag), at.Add(logLag), field, wanted, maxLogPages)
	})
	if err != nil {
		s.Unknown(f, err)
		return g
	}
	// One deployment's writes share a correlation ID.
	for _, logged := range log.signals {
		if logged.Failure != nil && len(logged.Failure.Causes) > 0 && strings.EqualFold(logged.Resource, g.Resource) {
			return logged
		}
	}
	if now.Sub(at) > logLag {
		s.Add(f.As(engine.Reported, g.Failure.Operation+" failed, and the activity log gives no cause",
			"Run "+text.Command("az", "monitor", "activity-log", "list", "--resource-id", g.Resource, "--status", "Failed")+"."))
		return g
	}
	s.Add(f.As(engine.Waiting, g.Failure.Operation+" failed, and the activity log, which lags by minutes, does not have the cause yet", "Nothing to do: a later run explains it."))
	s.Again(g)
	return g
}

// reportFailures makes one finding of the repeats of one cause on one resource.
func reportFailures(v *view, s *engine.Survey, failures []event.Signal) {
	type tally struct {
		diagnosis
		latest   event.Signal
		attempts map[string]bool
	}
	tallies := map[string]*tally{}
	for n, g := range failures {
		d, worthTelling := diagnose(g)
		if !worthTelling {
			continue
		}
		key := strings.ToLower(g.Resource + " " + d.cause)
		if tallies[key] == nil {
			tallies[key] = &tally{attempts: map[string]bool{}}
		}
		t := tallies[key]
		if !g.Time.Before(t.latest.Time) {
			t.diagnosis, t.latest = d, g
		}
		// The same attempt can come as an event and again from the log.
		attempt := g.Failure.Correlation
		if attempt == "" {
			attempt = fmt.Sprint(n)
		}
		t.attempts[strings.ToLower(attempt)] = true
	}
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[key]
		id, _ := v.here(t.latest.Resource)
		failure := t.latest.Failure
		f := about(id, t.cause).With("Azure said: " + t.said)
		if !t.latest.Time.IsZero() {
			f = f.With("the latest failure was at " + text.Time(t.latest.Time))
		}
		if failure.Caller != "" {
			f = f.With("the caller was " + failure.Caller)
		}
		s.Add(f.As(engine.Reported, fmt.Sprintf("%s failed %s: %s", failure.Operation, text.Count(len(t.attempts), "time"), t.reason), t.advice))
	}
}
