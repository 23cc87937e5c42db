package azure

import (
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

const (
	// logLag is how long a failure is awaited in the activity log, and how far back a sweep reads it.
	logLag       = time.Hour
	oldestLogged = engine.AuditRetention - 2*logLag
	// maxLogPages bounds a sweep's read of each provider in a busy subscription.
	maxLogPages = 10
)

// failedOperation is the facts about the attempts at one operation that failed for one cause.
type failedOperation struct {
	operation, resource string
	// resources counts those that hit one quota, if there are several.
	attempts, resources int
	// diagnosis is zero while the cause is not known. age is then the time since the failure.
	diagnosis
	age time.Duration
}

type failureCandidate = engine.Candidate[failedOperation]

func failedOperations() rule[failedOperation] {
	return rule[failedOperation]{
		Name: "failed-operations", PinsNothing: true, On: []event.Kind{event.Failed}, List: listFailures, Judge: failedOperation.verdict,
	}
}

func (f failedOperation) verdict() judge.Verdict {
	v := judge.Verdict{Kind: judge.Report}
	switch {
	case f.resources > 0:
		v.Reason = f.operation + " failed " + text.Count(f.attempts, "time") + ", for " +
			text.Count(f.resources, "resource") + ": " + f.reason
		v.Advice = f.advice
	case f.reason != "":
		v.Reason, v.Advice = f.operation+" failed "+text.Count(f.attempts, "time")+": "+f.reason, f.advice
	case f.age > oldestLogged:
		v.Reason = f.operation + " failed, longer ago than the activity log goes back"
		v.Advice = "Nothing more can be learned of it."
	case f.age > logLag:
		v.Reason = f.operation + " failed, and the activity log gives no cause"
		v.Advice = "Run " + text.Command("az", "monitor", "activity-log", "list", "--resource-id", f.resource, "--status", "Failed") + "."
	default:
		v.Kind, v.Advice = judge.Wait, judge.LaterRun
		v.Reason = f.operation + " failed, and the activity log, which lags by minutes, does not have the cause yet"
	}
	return v
}

func listFailures(ctx context.Context, v *view, add func(failureCandidate)) error {
	failures := slices.DeleteFunc(v.pass.SignalsOf(event.Failed), func(signal event.Signal) bool { return signal.Failure == nil })
	now := v.Clock.Now()
	for i, signal := range failures {
		if len(signal.Failure.Causes) == 0 {
			failures[i] = lookUpCause(ctx, v, signal, add)
		}
	}
	var err error
	if since := v.pass.FailuresSince(); !since.IsZero() {
		var logged []event.Signal
		if since.After(now.Add(-logLag)) {
			since = now.Add(-logLag)
		}
		logged, err = v.failuresSince(ctx, since)
		failures = append(failures, logged...)
	} else if v.pass.Sweep {
		// Events can be lost, and a denied write may raise none.
		log := &activity{place: v.place}
		for _, provider := range providers() {
			if err == nil {
				err = log.read(ctx, now.Add(-logLag), now, "resourceProvider", provider, maxLogPages)
			}
		}
		if log.cut {
			v.pass.NoteUnread("the last hour of the activity log is too long for a sweep, so only its newest entries were read; " +
				"backfill reads them all")
		}
		failures = append(failures, log.unresolved()...)
	}
	listByCause(v, failures, add)
	return err
}

// lookUpCause fills in what an Event Grid failure lacks.
// If it cannot, it lists the failure as it is and returns the signal without a cause.
func lookUpCause(ctx context.Context, v *view, signal event.Signal, add func(failureCandidate)) event.Signal {
	id, _ := v.here(signal.Resource)
	now := v.Clock.Now()
	field, wanted, at := "correlationId", signal.Failure.Correlation, signal.Time
	if wanted == "" {
		field, wanted = "resourceUri", signal.Resource
	}
	if at.IsZero() || at.After(now) {
		at = now
	}
	failed := thing(id, signal.Failure.Operation)
	failed.Team = v.pass.TeamOfMachine(id.Key())
	c := failureCandidate{
		Thing: failed, Facts: failedOperation{
			operation: signal.Failure.Operation, resource: signal.Resource, age: now.Sub(at),
		},
	}
	if c.Facts.age > oldestLogged {
		add(c)
		return signal
	}
	log, err := v.logs.Get(field+wanted, func() (*activity, error) {
		log := &activity{place: v.place}
		return log, log.read(ctx, at.Add(-logLag), at.Add(logLag), field, wanted, maxLogPages)
	})
	if err != nil {
		v.pass.Unknown(c.Thing, err)
		return signal
	}
	// One deployment's writes share a correlation ID.
	sought := operationKey(signal.Failure.Operation, signal.Resource)
	for _, logged := range log.signals {
		if logged.Failure != nil && len(logged.Failure.Causes) > 0 && operationKey(logged.Failure.Operation, logged.Resource) == sought {
			return logged
		}
	}
	add(c)
	if c.Facts.age <= logLag {
		v.pass.Again(signal)
	}
	return signal
}
