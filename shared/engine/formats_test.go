package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/local"
)

// The files in testdata/v1 are never made again: every later version must open them as they are.

// worldOfV1 is the cloud as it was when that state was saved, a little later.
func worldOfV1(t *testing.T) *stage.Stage {
	s := stage.New("dead-targets", "stale-pool-members", "duplicate-instances").OnAWS().OnAzure()
	removed, planned := s.AWS.Launch("removed", "10.0.1.5"), s.AWS.Launch("planned", "10.0.1.6")
	s.AWS.AddGroup("web", 443, "10.0.1.6")
	s.AWS.Launch("worker", "10.0.2.1")
	s.AWS.Launch("worker", "10.0.2.2").Tags["janitor:claimed"] = ""
	s.Azure.AddBalancer("kubernetes").AddPool("nodes").Join("", "10.240.0.4")
	s.AWS.Terminate(removed)
	s.AWS.Terminate(planned)
	s.Wait(45 * time.Minute)

	dir := t.TempDir()
	data, err := os.ReadFile("testdata/v1/state.db")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "state.db"), data, 0o600)
	}
	if err == nil {
		s.Store, err = local.Open(dir, s.Time)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAStateOfVersion1StillDrivesEveryGuard(t *testing.T) {
	s := worldOfV1(t)
	e := s.Engine()
	entries, err := e.Journal(t.Context(), time.Time{})
	if err != nil || len(entries) != 1 {
		t.Fatalf("%v: %+v", err, entries)
	}
	s.Sweep()
	s.Wait(time.Minute)
	// Held by the pause alone: so the ledger names both owners, and the twin's grace has gone on from its sighting.
	r := s.Sweep()
	for _, what := range []string{"10.0.1.6:443", "10.240.0.4", "second launch"} {
		expect.Find(t, r, engine.Blocked, what, "paused by janitor", "saved as test data")
	}
	if _, err := e.Undo(t.Context(), entries[0].ID, false); err != nil {
		t.Fatal(err)
	}
	if _, err := e.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Config.Limits.RemovalsPerHour = 2
	r = s.Sweep()
	expect.Find(t, r, engine.Reported, "10.0.1.5:443", "put back")
	expect.Find(t, r, engine.Blocked, "1 of 2 left")
}

func TestAPlanOfVersion1IsStillApplied(t *testing.T) {
	s := worldOfV1(t)
	file, err := os.Open("testdata/v1/plan.json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reviewed, err := plan.Read(file)
	if err == nil {
		_, err = s.Engine().Resume(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Engine().Apply(t.Context(), reviewed, nil)
	expect.Equal(t, "written", simtest.Written(s), []string{"10.0.1.6:443"})
}

func TestARecordFromALaterVersionStopsTheRunAndSaysToUpgrade(t *testing.T) {
	w, payload := simtest.DeadTarget()
	key := state.Key{Partition: "machine/aws/" + sim.Account + "/" + sim.RegionName, Name: w.Doomed.ID}
	if err := w.Store.Put(t.Context(), state.Record{Key: key, Value: []byte(`{"v": 2, "d": []}`)}); err != nil {
		t.Fatal(err)
	}
	expect.Mentions(t, strings.Join(w.Replay(payload).Errors, "\n"), "format 2", "upgrade")
	simtest.Untouched(t, w.Stage)
}
