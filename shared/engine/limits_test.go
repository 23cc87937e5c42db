package engine_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// refusedBacklog has three dead targets that a budget of two has refused.
func refusedBacklog(t *testing.T) (simtest.Web, [][]byte, engine.Report) {
	w, events := deaths(3)
	w.Config.Limits.RemovalsPerHour = 2
	r := w.Replay(events...)
	expect.Equal(t, "blocked", r.Count(engine.Blocked), 3)
	return w, events, r
}

func TestABacklogThatWasRefusedIsNotLetThroughEventByEvent(t *testing.T) {
	w, events, refused := refusedBacklog(t)
	w.Scan()
	e := w.Engine()
	e.Run(t.Context(), engine.Request{Signals: e.Everything(), Only: []string{refused.Findings[0].ID}})
	for _, payload := range events {
		f := expect.Find(t, w.Replay(payload), engine.Blocked, "backlog that needs 3 removals", "--only")
		expect.Equal(t, "over budget", f.OverBudget(), true)
	}
	simtest.Untouched(t, w.Stage)
}

func TestABacklogDoesNotHoldUpANewDeath(t *testing.T) {
	w, _, _ := refusedBacklog(t)
	expect.Find(t, w.Replay(w.Kill(w.Doomed)), engine.Removed, dead)
}

func TestABacklogGoesOnceItFits(t *testing.T) {
	for name, makeRoom := range map[string]func(simtest.Web, engine.Finding){
		"the limit is raised": func(w simtest.Web, _ engine.Finding) { w.Config.Limits.RemovalsPerHour = 3 },
		"one is ignored":      func(w simtest.Web, f engine.Finding) { w.Config.Ignore = []string{f.ID} },
		"one is mended, and a sweep sees that": func(w simtest.Web, _ engine.Finding) {
			w.Group.Targets[2].Deregistered = w.Time.Now()
			w.Scan()
		},
		"one is removed with --only, an hour ago": func(w simtest.Web, f engine.Finding) {
			e := w.Engine()
			expect.Find(t, e.Run(t.Context(), engine.Request{Signals: e.Everything(), Apply: true, Only: []string{f.ID}}), engine.Removed)
			w.Wait(63 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, events, refused := refusedBacklog(t)
			makeRoom(w, expect.Find(t, refused, engine.Blocked, "10.0.2.10"))
			expect.Find(t, w.Replay(events[2]), engine.Removed)
		})
	}
}

func TestWhatTheCloudIsKnownToRefuseDoesNotStarveTheRest(t *testing.T) {
	w, _ := deaths(2)
	w.Config.Limits.RemovalsPerHour = 3
	w.Intercept = func(c sim.Call) *sim.Fault {
		if c.Write && c.Target == w.Group.ARN {
			return &sim.Fault{Status: http.StatusBadRequest, Code: "ValidationError", Message: "no"}
		}
		return nil
	}
	expect.Equal(t, "failed", w.SweepPastGrace().Count(engine.Failed), 2)

	other := w.AWS.AddGroup("other", 443)
	for n := range 2 {
		other.Register(w.AWS.Launch("other", fmt.Sprint("10.0.3.", 10+n)).Address(), 443)
	}
	w.Scan()
	for _, i := range w.AWS.Instances[4:] {
		w.AWS.Terminate(i)
	}
	r := w.SweepPastGrace()
	expect.Find(t, r, engine.Failed, "was refused at", "ValidationError")
	expect.Equal(t, "the other group", other.Members(), nil)

	w.Intercept = nil
	w.Wait(63 * time.Minute)
	expect.Equal(t, "removed once it is mended", w.Sweep().Count(engine.Removed), 2)
}

func TestABudgetThatAnotherRunUsesUpMeanwhileBlocksTheWriteAndCostsThePlaceNothing(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Limits.RemovalsPerHour, w.Config.Limits.PerPlace.RemovalsPerHour = 1, new(10)
	second := w.AWS.Launch("api-0", "10.0.2.11")
	other := w.AWS.AddGroup("api", 443, second.Address())
	w.Scan()
	events := [][]byte{w.Kill(w.Doomed), w.Kill(second)}
	// Tags are first read in the recheck, after the budget was found to have room.
	w.Before(t, "DescribeTags", 1, func() { expect.Find(t, w.Replay(events[1]), engine.Removed, other.ARN) })
	expect.Find(t, w.Replay(events[0]), engine.Blocked, "0 of 1 left")
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{"10.0.2.11:443"})
	status, err := w.Engine().Status(t.Context(), engine.StatusQuery{Configured: true, Wanted: func(string) bool { return true }})
	expect.Equal(t, "the error", err, nil)
	expect.Equal(t, "the place's own budget", status.Places[0].Budgets, []engine.BudgetLeft{{Name: "removals", Left: 9, Limit: 10}})
}
