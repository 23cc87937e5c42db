package engine

import (
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// Work is a place's part of a request.
type Work struct {
	Sweep   bool
	Signals []event.Signal
	Refs    []event.Ref
	// Recheck is the pass just before a write, at Refs that this same run has found. It leaves out no read.
	Recheck bool
	// Resume lets a sweep go on from where an earlier one ran out of time.
	Resume bool
	// ReuseEarlierReads and MaxGroups are the request's.
	ReuseEarlierReads bool
	MaxGroups         int

	// round, unless zero, is when a function began the round of sweeps that this one is part of.
	round time.Time
	// until, unless zero, is when the rules should start no further read, and cutOff when those under way are ended.
	until, cutOff time.Time
}

// addSweep takes the latest round. A sweep that was asked for outside any shares no earlier read.
func (w *Work) addSweep(s event.Signal) {
	switch {
	case s.Account == "" || s.Time.IsZero():
		w.round = time.Time{}
	case !w.Sweep || !w.round.IsZero() && s.Time.After(w.round):
		w.round = s.Time
	}
	w.Sweep = true
}

// SignalsOf returns the signals of the given kinds.
func (w Work) SignalsOf(kinds ...event.Kind) []event.Signal {
	return lists.Where(w.Signals, func(s event.Signal) bool { return slices.Contains(kinds, s.Kind) })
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
