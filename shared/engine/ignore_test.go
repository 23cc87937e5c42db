package engine_test

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func ignore(t *testing.T, s *stage.Stage, id string, length time.Duration) {
	t.Helper()
	if _, err := s.Engine().Ignore(t.Context(), []string{id}, "kept for the rebuild", length); err != nil {
		t.Fatal(err)
	}
}

func dueTarget(t *testing.T) (simtest.Web, engine.Report, string) {
	t.Helper()
	w, _ := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Hour)
	report := w.Scan()
	return w, report, expect.Find(t, report, engine.WouldRemove, simtest.Dead).ID
}

func TestNothingWritesAnIgnoredFindingUntilItsTimeIsUp(t *testing.T) {
	w, report, id := dueTarget(t)
	ignore(t, w.Stage, id, 24*time.Hour)
	status, err := w.Engine().Status(t.Context(), engine.StatusQuery{Wanted: everywhere})
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "the status's exit status", status.ExitStatus(), engine.ExitClean)
	expect.Mentions(t, status.Ignores[0].What, simtest.Dead)
	expect.Mentions(t, strings.Join(w.Engine().Remove(t.Context(), []string{id}, true).Errors, ""), "janitor unignore "+id)
	expect.Mentions(t, w.Engine().Apply(t.Context(), engine.NewPlan(report, w.Time.Now()), nil).Skipped[0].Reason, "janitor ignore")
	expect.NotJudged(t, w.Sweep(), "janitor ignore hides 1 finding")
	expect.Equal(t, "writes", len(w.Changes), 0)
	w.Wait(24 * time.Hour)
	expect.Find(t, w.SweepOnSchedule(), engine.Removed, simtest.Dead)
}

func TestAnIgnoreThatComesDuringARunStopsItsWrite(t *testing.T) {
	w, _, id := dueTarget(t)
	// The first read of the group is the first pass's, and the second the recheck's.
	w.Before(t, "DescribeTargetHealth", 2, func() { ignore(t, w.Stage, id, time.Hour) })
	w.Sweep()
	expect.Equal(t, "writes", len(w.Changes), 0)
}

func TestWhenAnIgnoreEndsATerminationWaitsItsGraceAgain(t *testing.T) {
	s := stage.New("duplicate-instances").OnAWS()
	s.AWS.Launch("worker", "10.0.9.1")
	s.AWS.Launch("worker", "10.0.9.2").Tags["janitor:claimed"] = ""
	s.Wait(time.Hour)
	ignore(t, s, expect.Find(t, s.Sweep(), engine.Waiting, "duplicate-instances").ID, 24*time.Hour)
	s.SweepPastGrace()
	s.Wait(24 * time.Hour)
	if f := expect.Find(t, s.Sweep(), engine.Waiting, "duplicate-instances"); !f.AwaitsTermination() || len(s.Changes) > 0 {
		t.Errorf("the finding is %+v, and the writes %v", f, s.Changes)
	}
}
