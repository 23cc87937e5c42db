package worker_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

func TestOnlyTheMessagesThatDidNotParseOrFinishComeAgain(t *testing.T) {
	r := newRig(t, "dead-targets")
	nodes := r.known(4)
	unread, unwritable := r.AWS.Groups[1].ARN, r.AWS.Groups[2].ARN
	r.Intercept = func(c sim.Call) *sim.Fault {
		if c.Target == unread || c.Target == unwritable && c.Write {
			return new(sim.Denied())
		}
		return nil
	}
	batch := [][]byte{
		r.kill(nodes[0]), r.kill(nodes[1]), r.kill(nodes[2]), []byte("not JSON"),
		r.AWS.StateChange(nodes[3], "running"), r.AWS.StateChange(nodes[3], "stopped"),
		r.Region("999999999999", sim.RegionName).StateChange(nodes[3], "terminated"),
		[]byte(`{"command": "destroy"}`),
	}
	r.Wait(61 * time.Second)
	report, again := r.handle(batch...)
	if want := []int{1, 2, 3, 7}; !slices.Equal(again, want) {
		t.Errorf("again: %v, want %v", again, want)
	}
	if report.Count(engine.Removed) != 1 || report.Count(engine.Unknown) != 1 || report.Count(engine.Failed) != 1 || report.Ignored != 2 {
		t.Errorf("report: %+v", report)
	}
}

func TestABurstSharesItsReadsAndItsFollowUp(t *testing.T) {
	r := newRig(t, "dead-targets")
	var batch [][]byte
	for _, node := range r.known(10) {
		batch = append(batch, r.kill(node), r.kill(node))
	}
	r.Calls = nil
	r.handle(batch...)
	if n := r.Count("DescribeInstances"); n != 1 || len(r.waiting) != 1 || len(r.waiting[0].work().Refs) != 10 {
		t.Errorf("%d reads of instances, and %d follow-ups", n, len(r.waiting))
	}
}

func TestASweepIsOneMessageForEachPlaceAndOneThatFailsHoldsUpNoOther(t *testing.T) {
	r := newRig(t, "dead-targets")
	const locked, open = "222222222222", "333333333333"
	r.Config.AWS.Regions = []string{sim.RegionName, "eu-west-1"}
	r.Config.AWS.Roles = []string{"arn:aws:iam::" + locked + ":role/janitor", "arn:aws:iam::" + open + ":role/janitor"}
	var doomed []func()
	for _, account := range []string{sim.Account, locked, open} {
		for _, name := range r.Config.AWS.Regions {
			region := r.Region(account, name)
			node := serve(region, 1)[0]
			doomed = append(doomed, func() { region.Terminate(node) })
		}
	}
	r.Scan()
	for _, kill := range doomed {
		kill()
	}
	r.Intercept = func(c sim.Call) *sim.Fault {
		if strings.Contains(c.Target, locked) {
			return new(sim.Denied())
		}
		return nil
	}
	r.Calls = nil
	if _, again := r.handle(r.AWS.Schedule()); again != nil || len(r.waiting) != 6 || r.Count("DescribeInstances") > 0 {
		t.Fatalf("the schedule gave %d messages after %d reads; again: %v", len(r.waiting), r.Count("DescribeInstances"), again)
	}

	// They may all arrive in one batch.
	var batch [][]byte
	var want []int
	for i, m := range r.waiting {
		if batch = append(batch, m.body); m.work().Signals[0].Account == locked {
			want = append(want, i)
		}
	}
	r.waiting = nil
	if _, again := r.handle(batch...); len(want) != 2 || !slices.Equal(again, want) {
		t.Errorf("again: %v, want %v", again, want)
	}
	if failed := r.drain(); len(failed) > 0 || len(r.Changes) != 4 {
		t.Errorf("%d follow-ups failed; changes: %v", len(failed), r.Changes)
	}
}

func TestASweepThatCannotBeQueuedRunsAtOnce(t *testing.T) {
	r := newRig(t)
	r.queueDown = true
	if _, again := r.handle(r.AWS.Schedule()); again != nil || len(r.totals) != 1 || r.totals[0].Sweeps != 1 {
		t.Errorf("again %v, totals %v", again, r.totals)
	}
}

func TestADeathIsNotKeptWaitingByASweepInItsBatch(t *testing.T) {
	r := newRig(t, "dead-targets")
	nodes := r.known(200)
	r.handle(r.AWS.Schedule())
	gone := r.kill(nodes[199])
	r.Wait(61 * time.Second)
	sweep, start := r.next(), r.Time.Now()
	r.handle(sweep.body, gone)
	if len(r.Changes) != 1 || r.Changes[0].Time.Sub(start) > 5*time.Second {
		t.Errorf("changes: %v, in a batch that began at %s", r.Changes, start)
	}
}

func TestASweepThatOutlastsItsDeadlineGoesOnAndReadsEachGroupOnce(t *testing.T) {
	r := newRig(t)
	r.Config.Limits.CallsPerSecond = 0.5
	serve(r.AWS, 300)
	r.handle(r.AWS.Schedule())
	for len(r.waiting) > 0 {
		m, start := r.next(), r.Time.Now()
		if _, again := r.handle(m.body); again != nil || r.Time.Now().Sub(start) > r.timeout {
			t.Fatalf("an invocation took %s; again: %v", r.Time.Now().Sub(start), again)
		}
	}
	reads := map[string]int{}
	for _, c := range r.Calls {
		if strings.HasSuffix(c.Action, "DescribeTargetHealth") {
			reads[c.Target]++
		}
	}
	if calls := r.Count("DescribeTargetHealth"); len(reads) != 300 || calls != 300 {
		t.Errorf("%d reads of %d groups", calls, len(reads))
	}
	if len(r.totals) < 3 {
		t.Fatalf("it took only %d invocations", len(r.totals))
	}
	for i, totals := range r.totals {
		if last := i == len(r.totals)-1; (totals.Sweeps == 1) != last {
			t.Errorf("invocation %d of %d counted %d sweeps", i+1, len(r.totals), totals.Sweeps)
		}
	}
}
