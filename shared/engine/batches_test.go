package engine_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func writesTried(s *stage.Stage) int {
	return len(lists.Where(s.Calls, func(c sim.Call) bool { return c.Write }))
}

// deadBehindAGroupEach has n dead targets that are due, each in a group of its own.
func deadBehindAGroupEach(n int) simtest.Web {
	w := simtest.NewWeb()
	for k := range n {
		w.AWS.AddGroup(fmt.Sprint("service-", k), 443, w.AWS.Launch("node", fmt.Sprint("10.0.3.", 10+k)).Address())
	}
	w.Scan()
	for _, i := range w.AWS.Instances[2:] {
		w.AWS.Terminate(i)
	}
	w.Scan()
	w.Wait(2 * time.Minute)
	return w
}

func TestARunGivesUpOnAServiceWhoseWritesDoNotGetThroughAndKeepsItsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		fault sim.Fault
		tries int
	}{
		"throttled":  {sim.Fault{Status: http.StatusBadRequest, Code: "Throttling"}, 6},
		"failing":    {sim.Fault{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}, 6},
		"unanswered": {sim.Fault{Cut: true}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := deadBehindAGroupEach(60)
			if w.Config.Limits.RemovalsPerHour = 60; c.fault.Cut {
				w.Config.Limits.RemovalsPerHour += c.tries // those may yet show
			}
			w.Fail(t, "DeregisterTargets", 0, c.fault)
			r := w.Sweep()
			expect.Equal(t, "writes tried", writesTried(w.Stage), c.tries)
			expect.Equal(t, "findings", r.Count(engine.Waiting)+r.Count(engine.Failed), 60)
			expect.Mentions(t, strings.Join(r.Notes, "\n"), "gave up on the writes of dead-targets")
			w.Mend()
			expect.Equal(t, "removed afterwards", w.Sweep().Count(engine.Removed), 60)
		})
	}
}

func TestAWriteThatFailsNowAndThenEndsNoRun(t *testing.T) {
	w := deadBehindAGroupEach(30)
	w.Intercept = func(c sim.Call) *sim.Fault {
		return map[bool]*sim.Fault{true: {Status: http.StatusBadRequest, Code: "Throttling"}}[c.Write && writesTried(w.Stage)%3 == 0]
	}
	expect.Equal(t, "removed", w.Sweep().Count(engine.Removed), 30)
}

func undoAll(t *testing.T, s *stage.Stage) (back int, failures []string) {
	s.Calls = nil
	results, err := s.Engine().UndoAll(t.Context(), engine.Removals{}, engine.UndoOptions{})
	expect.Equal(t, "error", err, nil)
	return len(lists.Where(results, func(u engine.Undone) bool { return u.Restored })),
		lists.Pick(results, func(u engine.Undone) (string, bool) { return u.Error, u.Err != nil })
}

func TestUndoPutsAGroupsTargetsBackInOneWriteAndLeavesOutAStrangers(t *testing.T) {
	w, events := deaths(30)
	w.Replay(events...)
	stranger := w.AWS.Launch("database", strings.TrimSuffix(w.Changes[7].Item, ":443"))
	back, failures := undoAll(t, w.Stage)
	expect.Equal(t, "back", back, 29)
	expect.Mentions(t, strings.Join(failures, "\n"), stranger.ID)
	expect.Equal(t, "writes", writesTried(w.Stage), 1)
	expect.Equal(t, "reported as put back", w.SweepPastGrace().Count(engine.Removed), 0)
}

func TestUndoPutsAPoolsEntriesBackInOnePutUnlessOneIsInTheWay(t *testing.T) {
	for _, inTheWay := range []bool{false, true} {
		s := stage.New("stale-pool-members").OnAzure()
		set := s.Azure.AddScaleSet("aks-old-29012786-vmss")
		for n := range 16 {
			s.Azure.ScaleOut(set, fmt.Sprint("10.240.1.", 10+n))
		}
		pool := s.Azure.AddBalancer("kubernetes").AddPool("kubernetes", s.Azure.VMs...)
		name := pool.Entries[5].Name
		s.Scan()
		s.ReplaySettled(s.Azure.DeleteScaleSet(set).Event())
		if inTheWay {
			pool.Join(name, "10.240.9.9")
		}
		back, failures := undoAll(t, s)
		expect.Equal(t, "back or refused", back+len(failures), 16)
		expect.Equal(t, "one refused", len(failures) == 1, inTheWay)
		expect.Equal(t, "one write", writesTried(s) == 1, !inTheWay)
	}
}

// namedInRecords has a dead instance's address in 200 records of one zone.
func namedInRecords() (simtest.Web, *sim.Zone, []byte) {
	w := simtest.NewWeb()
	zone := w.AWS.AddZone("internal.example", w.AWS.VPC)
	for n := range 200 {
		zone.Add(fmt.Sprint("app-", n), dead, simtest.Live)
	}
	w.Config.Enforce, w.Config.DNS.Zones = []string{"stale-dns-records"}, []string{zone.ID}
	w.Scan()
	event := w.Kill(w.Doomed)
	w.Calls = nil
	return w, zone, event
}

func TestADeathInManyRecordsIsAFewBatches(t *testing.T) {
	w, _, event := namedInRecords()
	expect.Equal(t, "removed", w.Replay(event).Count(engine.Removed), 200)
	expect.Equal(t, "writes", writesTried(w.Stage), 2)
	if len(w.Calls) > 50 {
		t.Errorf("%d calls", len(w.Calls))
	}
	entries, _ := w.Engine().Journal(t.Context(), time.Time{})
	expect.Equal(t, "values that the last write left in its record", *entries[199].Left, 1)
}

func TestARecordThatRefusesOrChangesHoldsUpNoOtherOfItsBatch(t *testing.T) {
	w, zone, event := namedInRecords()
	zone.Record("app-1").Protected = true
	w.Before(t, "ChangeResourceRecordSets", 1, func() { zone.Put("app-10", "10.0.7.7") })
	r := w.Replay(event)
	expect.Equal(t, "removed", r.Count(engine.Removed), 199)
	expect.Find(t, r, engine.Blocked, "app-1.internal.example")
	expect.Equal(t, "the record that changed", zone.Values("app-10"), []string{simtest.Live, "10.0.7.7"})
}

func TestAnAccountsRegionsReadEachZoneOnce(t *testing.T) {
	s := stage.New().OnAWS()
	s.Config.Include, s.Config.AWS.Regions = []string{"stale-dns-records"}, nil
	var vpcs []*sim.VPC
	for n := range 10 {
		region := s.Region(sim.Account, fmt.Sprint("us-east-", 1+n))
		s.Config.AWS.Regions, vpcs = append(s.Config.AWS.Regions, region.Name), append(vpcs, region.VPC)
	}
	for n := range 20 {
		s.AWS.AddZone(fmt.Sprintf("team-%d.example", n), vpcs...).Add("app", "192.0.2.1")
	}
	expect.Quiet(t, s.Scan())
	expect.Equal(t, "lists of zones", s.Count("ListHostedZones"), 1)
	expect.Equal(t, "reads of links", s.Count("GetHostedZone"), 20)
	expect.Equal(t, "lists of records", s.Count("ListResourceRecordSets"), 20)
}

func TestACrowdIsCountedInFullThoughEachIsComparedWithASample(t *testing.T) {
	for _, c := range []struct {
		name    string
		claimed int
		says    []string
	}{
		{"worker", 0, []string{"one of 100 running instances", "and 90 more"}},
		{"worker", 1, []string{"one of 99 such instances"}},
		{"worker", 30, []string{"and 89 more", "27 more instances claimed too"}},
		{"", 1, []string{"one of 99 such instances"}},
	} {
		s := stage.New("duplicate-instances").OnAWS()
		for n := range 100 - c.claimed {
			s.AWS.Launch(c.name, fmt.Sprint("10.0.3.", 10+n))
		}
		for n := range c.claimed {
			s.AWS.Launch("worker", fmt.Sprint("10.0.4.", 10+n)).Tags["janitor:claimed"] = "true"
		}
		f := lists.Where(s.SweepPastGrace().Findings, func(f engine.Finding) bool { return f.Item == s.AWS.Instances[60].ID })[0]
		expect.Mentions(t, f.Reason+strings.Join(f.Evidence, "\n"), c.says...)
		simtest.Untouched(t, s)
	}
}
