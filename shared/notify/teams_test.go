package notify_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func disk(n int, team string, cost float64) engine.Finding {
	return engine.Finding{
		ID: fmt.Sprintf("%012x", n), Rule: "orphan-disks", Place: "aws/" + sim.Account + "/us-east-2", AccountName: "prod-eu",
		Name: fmt.Sprint("vol-", n, "x"), Outcome: engine.Reported, Team: team, MonthlyCost: cost,
	}
}

func TestAMessageShowsTerminationsRemovalsAndFailuresFirstAndThenTheDearest(t *testing.T) {
	o := newOffice(t, "slack")
	var r engine.Report
	for n := range 195 {
		r.Findings = append(r.Findings, disk(n, "search", float64(n)))
	}
	removal, failure, stop := disk(200, "", 0), disk(201, "", 0), disk(202, "", 0)
	removal.Outcome, removal.Written, failure.Outcome = engine.Removed, true, engine.Failed
	stop.Rule, stop.Action, stop.Outcome, stop.Written = "duplicate-instances", "stop", engine.Waiting, true
	r.Findings = append(r.Findings, removal, failure, stop)
	o.send(r)
	rest := o.posts("slack")[0]
	for _, next := range []string{"vol-202x", "vol-201x", "vol-200x", "vol-194x", "prod-eu", "team search, $194.00 a month", "vol-193x"} {
		var found bool
		if _, rest, found = strings.Cut(rest, next); !found {
			t.Fatalf("%s is missing or out of order in %s", next, o.posts("slack")[0])
		}
	}
}

func TestAReceiverGetsOnlyWhatFitsEachOfItsLists(t *testing.T) {
	for _, c := range []struct {
		only config.Filter
		want bool
	}{
		{config.Filter{Teams: []string{"search"}}, true},
		{config.Filter{Teams: []string{"payments"}}, false},
		{config.Filter{Teams: []string{"search"}, Accounts: []string{sim.Account}, Rules: []string{"orphan-disks"}}, true},
		{config.Filter{Teams: []string{"search"}, Accounts: []string{"444455556666"}}, false},
		{config.Filter{Rules: []string{"dead-targets"}}, false},
	} {
		o := newOffice(t, "slack")
		o.Config.Notify[0].Only = c.only
		o.send(engine.Report{Findings: []engine.Finding{disk(1, "Search", 8)}})
		expect.Equal(t, fmt.Sprintf("a message with %+v", c.only), len(o.Posts) > 0, c.want)
	}
}

func TestPagerDutyPagesForAReadThatFailsInTwoSweepsInARowAndNotInOne(t *testing.T) {
	o := newOffice(t, "pagerduty")
	for range 3 {
		o.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
		o.send(o.Sweep())
		o.Mend()
		o.send(o.Sweep())
	}
	expect.Equal(t, "pages after single failures", len(o.Posts), 0)
	o.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
	o.send(o.Sweep())
	o.send(o.Sweep())
	expect.Equal(t, "pages after two in a row", len(o.Posts), 1)
}

func TestTheCommandsRemovalsAndPausesReachTheReceiversOnceWithAFunctionsNextRun(t *testing.T) {
	o := newOffice(t, "slack", "cloudevents", "pagerduty", "teams")
	o.Config.Notify[3].Only.Accounts = []string{"444455556666"}
	o.Kill(o.Doomed)
	o.Scan()
	o.Wait(time.Hour)
	command := o.Engine()
	command.LeavesNews, command.Actor, command.Accounts = true, "arn:aws:iam::111122223333:user/on-call", []string{sim.Account}
	command.Run(t.Context(), engine.Request{Signals: command.Everything(), Apply: true})
	_, err := command.Pause(t.Context(), "<!channel> missing targets")
	expect.Equal(t, "error", err, nil)
	for range 2 {
		expect.Equal(t, "errors", o.send(engine.NewReport()), "")
		o.Wait(time.Minute)
	}
	expect.Equal(t, "messages", len(o.Posts), 2)
	expect.Mentions(t, o.posts("slack")[0], "REMOVED", simtest.Dead, "on a command of arn:aws:sts::", "janitor undo",
		"user/on-call paused the janitor in "+sim.Account)
	expect.Mentions(t, o.posts("cloudevents")[0], `"kind":"pause"`, "cloudjanitor.findings.v1")
	if strings.Contains(strings.ReplaceAll(o.posts("slack")[0], `\u003c`, "<"), "<!channel") {
		t.Errorf("the reason would alert the channel: %s", o.posts("slack")[0])
	}
	_, err = command.Resume(t.Context())
	expect.Equal(t, "error", err, nil)
	o.send(engine.NewReport())
	expect.Mentions(t, o.posts("slack")[1], "A person lifted the pause in "+sim.Account)
}
