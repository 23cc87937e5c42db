package journal

import (
	"slices"
	"time"
)

// InFlight is how long a write that does not show may still be on its way, in the provider or in another process.
const InFlight = 15 * time.Minute

func (e Entry) isFinal(now time.Time) bool {
	return e.Result == Done || e.Result == NotMade || e.Result == NoEffect && now.Sub(e.Time) > InFlight
}

// LaterRead is what a later run has read about open writes. Each map is by finding ID.
type LaterRead struct {
	// Present says that the thing is there.
	Present     map[string]bool
	LastRemoval map[string]Entry
	LeasedUntil map[string]time.Time
	Now         time.Time
}

// Reconcile gives open writes the results that a later read shows. outdated has the keys of those that need no further look.
func Reconcile(open []Entry, read LaterRead) (results []Entry, outdated []string) {
	// Newest first: of several attempts at one change, only the last can take the credit.
	for _, e := range slices.Backward(open) {
		switch last := read.LastRemoval[e.ID]; {
		case last.Key == e.Key && last.Result == Accepted:
			// If the thing is there, somebody may have put it back. So the write stays on record as made either way.
			if e, outdated = last, append(outdated, e.Key); read.Present[e.ID] {
				continue
			}
			e.Result, e.Detail = Done, "a later run found the change made"
		case last.Key == e.Key:
			// Its result was stored, and only the closing was lost.
			e, outdated = last, append(outdated, e.Key)
		case last.Time.After(e.Time) && !e.Undo:
			e.Result, e.Detail = NoEffect, "a later write made this change"
			outdated = append(outdated, e.Key)
		case read.Present[e.ID] == e.Undo:
			e.Result, e.Detail = Done, "a later run found the change made"
			if !e.Undo {
				read.LastRemoval[e.ID] = e
			}
		case e.Result == Accepted:
			outdated = append(outdated, e.Key)
		case read.LeasedUntil[e.ID].After(read.Now):
			continue // its run may be about to send it
		case e.Result == Unrecorded:
			e.Result, e.Detail = NoEffect, "a later run found the change not made"
		case !e.isFinal(read.Now):
			continue
		}
		results = append(results, e)
	}
	return results, outdated
}
