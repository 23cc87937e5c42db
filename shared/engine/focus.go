package engine

import (
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// Focus says where the rules should look.
type Focus struct {
	Sweep   bool
	Signals []event.Signal
	Refs    []event.Ref
	// Recheck is the pass just before a write, at Refs that this same run has found. It leaves out no read.
	Recheck bool
	// Resume lets a sweep go on from where an earlier one ran out of time.
	Resume bool
	// Routine and MostGroups are the request's.
	Routine    bool
	MostGroups int
	// Until, unless zero, is when a long read should leave the rest to a later run.
	Until time.Time
	// Deadline, unless zero, is when the platform ends the process.
	Deadline time.Time
}

// TimeToWrite is the latest that a read can end if a write is to follow in this run. It is zero if there is no limit.
func (f Focus) TimeToWrite() time.Time {
	if f.Deadline.IsZero() {
		return f.Deadline
	}
	return f.Deadline.Add(-quietBeforeDeadline)
}

// SignalsOf returns the signals of the given kinds.
func (f Focus) SignalsOf(kinds ...event.Kind) []event.Signal {
	return lists.Where(f.Signals, func(s event.Signal) bool { return slices.Contains(kinds, s.Kind) })
}

// Deaths returns the earliest time that gone events give for each resource, by its ID in lower case. It may be zero.
func Deaths(signals []event.Signal) map[string]time.Time {
	deaths := map[string]time.Time{}
	for _, s := range signals {
		id := strings.ToLower(s.Resource)
		earlier := deaths[id].IsZero() || !s.Time.IsZero() && s.Time.Before(deaths[id])
		if s.Kind == event.Gone && earlier {
			deaths[id] = s.Time
		}
	}
	return deaths
}
