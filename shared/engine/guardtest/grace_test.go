package guardtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/state"
)

// afterTimersAreRead is a store that lets another run in once, just after a sweep has read the grace timers.
type afterTimersAreRead struct {
	state.Store
	meanwhile func()
}

func (s *afterTimersAreRead) List(ctx context.Context, r state.Range) ([]state.Record, error) {
	records, err := s.Store.List(ctx, r)
	if meanwhile := s.meanwhile; meanwhile != nil && strings.HasPrefix(r.Partition, "seen/") {
		s.meanwhile = nil
		meanwhile()
	}
	return records, err
}

func TestRenewingAGraceDoesNotBringBackOneThatAnotherRunHasReset(t *testing.T) {
	p := newFakePlace(t)
	p.sweep()
	p.time.Advance(8 * 24 * time.Hour)
	p.store = &afterTimersAreRead{p.store, func() {
		p.candidate.Facts.Kind = judge.Fine
		expect.Quiet(t, p.sweep())
		p.candidate.Facts.Kind = judge.Remove
	}}
	expect.Find(t, p.sweep(), engine.Waiting, "the grace")
	expect.Find(t, p.sweep(), engine.Waiting, "the grace")
	expect.Equal(t, "writes", p.writes, 0)
}

func TestARunThatPostponesAFindingResetsNoGrace(t *testing.T) {
	p := newFakePlace(t)
	p.startGrace()
	p.postpones = true
	expect.Find(t, p.sweep(), engine.Waiting, "no time left")
	p.postpones = false
	expect.Find(t, p.sweep(), engine.Removed)
}
