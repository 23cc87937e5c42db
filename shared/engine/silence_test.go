package engine_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

// goesSilent lets so many calls through, and answers none after them.
type goesSilent struct {
	http.RoundTripper
	calls int
}

func (s *goesSilent) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.calls--; s.calls >= 0 {
		return s.RoundTripper.RoundTrip(r)
	}
	<-r.Context().Done()
	return nil, r.Context().Err()
}

// The waits here are synctest's, and take no real time.
func TestARunGivesUpOnADeadEndpointWithinAMinuteAndNamesIt(t *testing.T) {
	for name, c := range map[string]struct {
		cloud func(*stage.Stage) *stage.Stage
		calls int
	}{
		"AWS from the start": {(*stage.Stage).OnAWS, 0}, "AWS after the sign-in": {(*stage.Stage).OnAWS, 1},
		"Azure from the start": {(*stage.Stage).OnAzure, 0}, "Azure midway": {(*stage.Stage).OnAzure, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := c.cloud(stage.New())
			e, began := s.EngineOn(&goesSilent{s.World, c.calls}, s.Store), time.Now()
			report := e.Run(t.Context(), engine.Request{Signals: e.Everything()})
			if took := time.Since(began); took > time.Minute || report.ExitStatus() != engine.ExitTrouble {
				t.Errorf("%s: it took %s, with the status %d", name, took, report.ExitStatus())
			}
			expect.Mentions(t, strings.Join(report.Errors, "\n"), "no answer from simulator.invalid")
		})
	}
}
