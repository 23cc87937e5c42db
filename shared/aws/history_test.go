package aws_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const day = 24 * time.Hour

func backfill(ctx context.Context, w simtest.Web) (engine.Report, bool) {
	return w.Engine().Backfill(ctx, w.Time.Now().Add(-7*day), engine.Request{Apply: true})
}

func clean(t *testing.T, w simtest.Web) engine.Review {
	w.Calls = nil
	return w.Engine().Review(t.Context(), w.Time.Now().Add(-engine.AuditRetention), engine.Request{}, nil)
}

// churn has short-lived instances come and go in a VPC, one an hour.
func churn(w simtest.Web, vpc *sim.VPC, address string, n int) {
	for range n {
		w.Wait(time.Hour)
		w.AWS.Terminate(w.AWS.LaunchIn(vpc, "spot", address))
	}
	w.Wait(2 * time.Hour)
}

func lookUpsAtMost(t *testing.T, w simtest.Web, most int) {
	t.Helper()
	if n := w.Count("LookupEvents"); n > most {
		t.Errorf("%d look-ups, and at most %d were wanted", n, most)
	}
}

func TestBackfillLooksBeyondItsWindowForTheLaunchOfWhatDiedInIt(t *testing.T) {
	for age, outcome := range map[time.Duration]engine.Outcome{60 * day: engine.Removed, 100 * day: engine.Reported} {
		w := simtest.NewWeb()
		w.Wait(age)
		w.AWS.Terminate(w.Doomed)
		w.Wait(day)
		w.Scan()
		r, _ := backfill(t.Context(), w)
		if expect.Find(t, r, outcome, dead); outcome == engine.Reported {
			expect.Mentions(t, strings.Join(r.Notes, "\n"), "(7 days)", "1 item could not be attributed", "janitor remove")
		}
	}
}

func TestBackfillKeepsToItsWindowIfNothingEndedInIt(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.Terminate(w.Doomed)
	w.Wait(30 * day)
	r, _ := backfill(t.Context(), w)
	expect.Find(t, r, engine.Reported, dead)
	expect.Mentions(t, strings.Join(r.Notes, "\n"), "a longer --since")
	expect.Find(t, clean(t, w).Report, engine.WouldRemove, w.Doomed.ID)
}

func TestNoHistoryIsReadWhenNothingIsUnexplained(t *testing.T) {
	w, _ := simtest.DeadTarget()
	w.AWS.AddGroup("pods", 8080, "10.0.9.9").Tags = sim.Tags{"elbv2.k8s.aws/cluster": "prod", "ingress.k8s.aws/stack": "shop/web"}
	review := clean(t, w)
	expect.Equal(t, "offered", len(review.Offer.Items), 1)
	expect.Mentions(t, strings.Join(review.Notes, "\n"), "CloudTrail was not read")
	lookUpsAtMost(t, w, 0)
}

func TestHistoryIsReadOnlyForTheSubnetInQuestion(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.Terminate(w.Doomed)
	churn(w, w.AWS.AddVPC("172.16.0.0/16"), "172.16.0.5", 500)
	expect.Find(t, clean(t, w).Report, engine.WouldRemove, w.Doomed.ID)
	lookUpsAtMost(t, w, 3)
}

func TestWhatWasReadOfTheHistoryIsNotReadAgain(t *testing.T) {
	w := simtest.NewWeb()
	w.Group.Register("10.0.50.50", 443)
	churn(w, w.AWS.VPC, "10.0.3.3", 500)
	w.Group.Register("10.0.50.51", 443)
	clean(t, w)
	if w.Count("LookupEvents") < 10 {
		t.Fatal("the first run had little to read")
	}
	w.Wait(20 * day)
	expect.Equal(t, "reported", clean(t, w).Count(engine.Reported), 2)
	lookUpsAtMost(t, w, 2)
}

func TestARecordThatCloudTrailShowsLateIsFoundByTheNextRun(t *testing.T) {
	w := simtest.NewWeb()
	w.Group.Register("10.0.50.50", 443)
	w.Wait(100 * day)
	clean(t, w)
	late := w.AWS.Launch("late", "10.0.50.50")
	w.AWS.Backdate(late, 5*time.Minute)
	w.AWS.Terminate(late)
	w.Wait(day)
	expect.Find(t, clean(t, w).Report, engine.Reported, late.ID)
}

func TestAnInterruptedBackfillGoesOnAndKeepsToCloudTrailsRate(t *testing.T) {
	w := simtest.NewWeb()
	w.Quota, w.PageSize = true, 5
	w.AWS.Terminate(w.Doomed)
	churn(w, w.AWS.VPC, "10.0.3.3", 60)
	ctx, interrupt := context.WithCancel(t.Context())
	w.Before(t, "LookupEvents", 12, interrupt)
	r, unfinished := backfill(ctx, w)
	expect.Equal(t, "unfinished", unfinished, true)
	expect.Equal(t, "with status", r.ExitStatus(), engine.ExitTrouble)

	w.Wait(time.Minute)
	w.Calls = nil
	r, _ = backfill(t.Context(), w)
	expect.Find(t, r, engine.Removed, w.Doomed.ID)
	// Three for what is new, the four pages of launches that were left, and the end. A throttled call would add a retry.
	lookUpsAtMost(t, w, 8)
}

func TestALongReadIsAnnouncedAndItsProgressNeverGoesBack(t *testing.T) {
	w := simtest.NewWeb()
	w.PageSize = 2
	w.AWS.Terminate(w.Doomed)
	churn(w, w.AWS.VPC, "10.0.3.3", 200)
	e, last := w.Engine(), 0
	var notices []string
	e.Notice = func(said string) {
		lookUpsAtMost(t, w, 4)
		notices = append(notices, said)
	}
	e.Progress = func(what string, done, total int) {
		if strings.Contains(what, "history") {
			expect.Equal(t, "it goes on", done > last && total >= done, true)
			last = done
		}
	}
	e.Backfill(t.Context(), w.Time.Now().Add(-engine.AuditRetention), engine.Request{})
	expect.Equal(t, "notices", len(notices), 1)
	expect.Mentions(t, notices[0], "the launches in "+w.AWS.VPC.Subnet, "may take up to", "whose 1 target")
}

func TestAnInstanceWithNoRecordOfItsEndCostsFewPagesOfItsCredentials(t *testing.T) {
	w := simtest.NewWeb()
	w.Wait(80 * day)
	w.AWS.LogCredentials(w.Doomed)
	w.AWS.ShutDown(w.Doomed)
	w.Wait(day)
	expect.Find(t, clean(t, w).Report, engine.Waiting, w.Doomed.ID, "grace")
	lookUpsAtMost(t, w, 7)
}

func TestOnlyTheHistoryOfTheFindingsAskedForIsRead(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.Terminate(w.Doomed)
	other := w.AWS.AddVPC("172.16.0.0/16")
	w.AWS.AddGroup("batch", 80, "172.16.9.9").VPC = other
	churn(w, other, "172.16.0.5", 300)
	w.Config.AWS.Regions = append(w.Config.AWS.Regions, "eu-west-1")
	id := expect.Find(t, w.Scan(), engine.Reported, dead).ID
	w.Calls = nil
	r, _ := w.Engine().Backfill(t.Context(), w.Time.Now().Add(-engine.AuditRetention), engine.Request{Only: []string{id}})
	expect.Find(t, r, engine.WouldRemove, w.Doomed.ID)
	expect.Equal(t, "places", len(r.Scanned), 1)
	lookUpsAtMost(t, w, 3)
}

func TestAFailingTargetOnAStrangersAddressIsFoundInTheHistory(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.Terminate(w.Doomed)
	w.Wait(day)
	stranger := w.AWS.Launch("database-0", dead)
	w.Wait(day)
	expect.Quiet(t, clean(t, w).Report)
	lookUpsAtMost(t, w, 0)
	w.Group.Targets[0].Health = "unhealthy"
	expect.Find(t, clean(t, w).Report, engine.Reported, w.Doomed.ID, stranger.ID)
}

func TestAKnownMachineDoesNotOwnWhatCloudTrailShowsRegisteredAfterItsEnd(t *testing.T) {
	w := simtest.NewWeb()
	w.Scan()
	w.AWS.Terminate(w.Doomed)
	w.Wait(day)
	w.AWS.AddGroup("standby", 443, dead)
	w.Wait(day)
	r, _ := backfill(t.Context(), w)
	expect.Find(t, r, engine.Reported, "standby", "registered after")
	expect.Find(t, r, engine.Removed, dead)
}

func TestWhatAFailedSearchWouldHaveExplainedIsUnknownAndStays(t *testing.T) {
	for nth := 1; nth <= 4; nth++ {
		w := simtest.NewWeb()
		w.AWS.Terminate(w.Doomed)
		w.Wait(day)
		w.Intercept = func(c sim.Call) *sim.Fault {
			return map[bool]*sim.Fault{true: new(sim.Denied())}[c.Action == "cloudtrail:LookupEvents" && w.Count("LookupEvents") >= nth]
		}
		r, _ := backfill(t.Context(), w)
		expect.Find(t, r, engine.Unknown, dead, "cloudtrail:LookupEvents")
		// What was read before the failure gives the target no owner.
		expect.Find(t, w.SweepPastGrace(), engine.Reported, dead)
		simtest.Untouched(t, w.Stage)
	}
}

func TestTheInterfacesOfNodesThatCloudTrailShowsLongDeadNeedNoGrace(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.Enforce = []string{"leaked-interfaces"}
	for n := range 40 {
		node := w.AWS.Launch("node", fmt.Sprint("10.0.3.", 10+n))
		w.AWS.LeakInterface(node, fmt.Sprint("10.0.4.", 10+n))
		map[bool]func(*sim.Instance){true: w.AWS.ShutDown, false: w.AWS.Terminate}[n == 0](node)
	}
	w.Wait(2 * time.Hour)
	r, _ := backfill(t.Context(), w)
	expect.Equal(t, "removed", r.Count(engine.Removed), 39)
	expect.Find(t, r, engine.Waiting, "grace")
	lookUpsAtMost(t, w, 3)
}

func TestAControllersGroupNeedsNoOwnerButItsGraceAndAFailingCheck(t *testing.T) {
	const cluster = "elbv2.k8s.aws/cluster"
	for _, c := range []struct {
		name    string
		tags    sim.Tags
		health  string
		outcome engine.Outcome
	}{
		{"an Ingress's", sim.Tags{cluster: "prod", "ingress.k8s.aws/stack": "shop/web"}, "", engine.Removed},
		{"a Service's", sim.Tags{cluster: "prod", "service.k8s.aws/stack": "shop/web"}, "", engine.Removed},
		{"a new pod's", sim.Tags{cluster: "prod", "service.k8s.aws/stack": "shop/web"}, "initial", engine.Waiting},
		{"one that is only bound", sim.Tags{cluster: "prod"}, "", engine.Reported},
		{"one with no cluster", sim.Tags{"service.k8s.aws/stack": "shop/web"}, "", engine.Reported},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := simtest.NewWeb()
			pods := w.AWS.AddGroup("pods", 8080, "10.0.9.9")
			pods.Tags, pods.Targets[0].Health = c.tags, c.health
			w.Sweep()
			simtest.Untouched(t, w.Stage)
			expect.Find(t, w.SweepPastGrace(), c.outcome, "10.0.9.9")
		})
	}
}

func TestAControllersGroupKeepsWhatWasAddedAfterADeath(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Group.Tags = sim.Tags{"elbv2.k8s.aws/cluster": "prod", "service.k8s.aws/stack": "shop/web"}
	w.Replay(payload)
	w.Sweep()
	w.Wait(time.Minute)
	w.Group.Register(dead, 8443)
	expect.Find(t, w.SweepPastGrace(), engine.Reported, "after that machine's end")
}

func TestAFunctionsBackfillOfManyInstancesGetsFurtherWithEachPart(t *testing.T) {
	const nodes = 700
	w := simtest.NewWeb()
	for n := range nodes {
		node := w.AWS.Launch("node", fmt.Sprintf("10.0.%d.%d", 3+n/200, 10+n%200))
		w.Group.Register(node.Address(), 443)
		w.AWS.ShutDown(node)
	}
	w.Wait(2 * time.Hour)
	for part := range 8 {
		request := engine.Request{Deadline: w.Time.Now().Add(5 * time.Minute), Continues: part > 0}
		if r, unfinished := w.Engine().Backfill(t.Context(), w.Time.Now().Add(-engine.AuditRetention), request); !unfinished {
			expect.Equal(t, "it took several parts", part > 0, true)
			expect.Equal(t, "attributed", r.Count(engine.Waiting), nodes)
			return
		}
	}
	t.Error("it never finished")
}
