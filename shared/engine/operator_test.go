package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func review(t *testing.T, w simtest.Web) engine.Review {
	return w.Engine().Review(t.Context(), w.Time.Now().Add(-24*time.Hour), engine.Request{}, nil)
}

func TestOnlyAnEndThatTheJanitorReadInCloudTrailOverAnHourAgoNeedsNoWait(t *testing.T) {
	w := simtest.NewWeb()
	registered := w.AWS.Registration(w.Group, dead)
	w.AWS.Terminate(w.Doomed)
	w.Wait(2 * time.Hour)
	// A file can say anything.
	ended := strings.Replace(string(w.AWS.LaunchRecord(w.Doomed)), "RunInstances", "TerminateInstances", 1)
	w.Replay(w.AWS.LaunchRecord(w.Doomed), registered, []byte(ended))
	expect.Find(t, w.Sweep(), engine.Waiting, "grace")
	expect.Find(t, review(t, w).Report, engine.WouldRemove, "as CloudTrail shows")

	w.Group.Targets[0].Health = "healthy"
	expect.Find(t, w.Sweep(), engine.Waiting, "may answer there")
	simtest.Untouched(t, w.Stage)
}

func TestACleanUpWaitsOutSettleAndSparesAReplacementThatComesMeanwhile(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		w := simtest.NewWeb()
		w.Scan()
		w.AWS.Terminate(w.Doomed)
		e, died := w.Engine(), w.Time.Now()
		e.Notice = func(string) {
			if replaced {
				w.AWS.Launch("web-0", dead)
			}
		}
		offer := review(t, w)
		expect.Equal(t, "offered", offer.Offered()[0].Outcome, engine.WouldRemove)
		e.Accept(t.Context(), offer)
		expect.Equal(t, "removed", len(w.Changes) == 1, !replaced)
		expect.Equal(t, "it waited", w.Time.Now().Sub(died) >= w.Config.Settle, true)
	}
}

func TestACleanUpOffersNothingThatALongSettleOrATagHoldsBack(t *testing.T) {
	for _, hold := range []func(simtest.Web){
		func(w simtest.Web) { w.Config.Settle = time.Hour },
		func(w simtest.Web) { w.Group.Tags[engine.ProtectTag] = "true" },
	} {
		w := simtest.NewWeb()
		w.Scan()
		w.AWS.Terminate(w.Doomed)
		hold(w)
		expect.Equal(t, "offered", len(review(t, w).Offer.Items), 0)
	}
}

func TestACleanUpsSecondQuestionIsOnlyAboutWhatNothingIsKnownOf(t *testing.T) {
	const ancient = "10.0.50.50"
	w := simtest.NewWeb()
	w.Group.Register(ancient, 443)
	zone := w.AWS.AddZone("internal.example", w.AWS.VPC)
	zone.Add("old", "10.0.50.60", simtest.Live)
	w.Config.DNS.Zones, w.Config.Include = []string{zone.ID}, []string{"stale-dns-records"}
	w.Wait(100 * 24 * time.Hour)
	w.Group.Register("10.0.50.51", 443)
	w.Scan()
	w.Kill(w.Doomed)
	offer := review(t, w)
	expect.Equal(t, "reported", offer.Count(engine.Reported), 3)
	expect.Equal(t, "asked about", lists.Map(offer.Unexplained, func(f engine.Finding) string { return f.Item }),
		[]string{ancient + ":443"})

	offer.OnRequest = true
	r := w.Engine().Accept(t.Context(), offer)
	expect.Equal(t, "written", simtest.Written(w.Stage), []string{dead + ":443", ancient + ":443"})
	expect.Mentions(t, r.Undo, expect.Find(t, r, engine.Removed, dead).ID, expect.Find(t, r, engine.Removed, ancient).ID)
}

func TestOneCommandUndoesAllOfARunAndNothingOfAnother(t *testing.T) {
	w, events := deaths(8)
	w.Replay(events[0])
	r := w.Replay(events[1:]...)
	run, named := strings.CutPrefix(r.Undo, "janitor undo --run ")
	results, err := w.Engine().UndoAll(t.Context(), engine.Removals{Run: run}, engine.UndoOptions{})
	expect.Equal(t, "named by its run", named, true)
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "undone", len(results), 7)
	expect.Equal(t, "members", len(w.Group.Members()), 9)
}

func TestATeamsOwnTagsProtect(t *testing.T) {
	for tag, outcome := range map[[2]string]engine.Outcome{
		{"Do-Not-Touch", "no"}: engine.Blocked, {"ENV", " PCI"}: engine.Blocked, {"a=b", "c"}: engine.Blocked,
		{"env", "dev"}: engine.Removed, {"do-not-touch-yet", ""}: engine.Removed,
	} {
		w, payload := simtest.DeadTarget()
		w.Config.ProtectTags, w.AWS.BalancerTags[tag[0]] = []string{"do-not-touch", "env=pci", "a=b"}, tag[1]
		expect.Find(t, w.Replay(payload), outcome)
	}
}

func TestAFindingNamesTheControllerOfItsGroup(t *testing.T) {
	w, payload := simtest.DeadTarget()
	w.Group.Tags["elbv2.k8s.aws/cluster"], w.Group.Tags["service.k8s.aws/stack"] = "prod", "shop/web"
	expect.Equal(t, "removed", expect.Find(t, w.Replay(payload), engine.Removed).ManagedBy, "cluster prod, service shop/web")
	w.Group.Register("10.0.50.50", 443)
	expect.Equal(t, "waiting", expect.Find(t, w.Scan(), engine.Waiting).ManagedBy, "cluster prod, service shop/web")
}

func TestAScopeThatIsFoundNowhereIsAnErrorOnlyOnceEveryPlaceHasBeenRead(t *testing.T) {
	const missing = "vpc-0123456789abcdef0"
	w := simtest.NewWeb()
	w.Config.AWS.Regions = append(w.Config.AWS.Regions, "eu-west-1")
	w.Config.AWS.VPCs = []string{w.AWS.VPC.ID, w.Region(sim.Account, "eu-west-1").VPC.ID}
	expect.Quiet(t, w.Scan())
	w.Config.AWS.VPCs = append(w.Config.AWS.VPCs, missing)
	expect.Mentions(t, fmt.Sprint(w.Scan().Errors), missing)
	e := w.Engine()
	places, _ := e.Places(t.Context())
	expect.Quiet(t, e.Run(t.Context(), engine.Request{Signals: append(e.Everything()[:0], places[0].Home())}))

	s := stage.New().OnAzure()
	s.Config.Azure.ResourceGroups = []string{strings.ToLower(sim.ResourceGroup), "misspelt"}
	s.Intercept = func(c sim.Call) *sim.Fault {
		if strings.Contains(c.Target, "misspelt") {
			return &sim.Fault{Status: 404, Code: "ResourceGroupNotFound"}
		}
		return nil
	}
	e = s.Engine()
	expect.Mentions(t, fmt.Sprint(e.Run(t.Context(), engine.Request{Signals: e.Everything(), Rules: []string{"orphan-nodes"}}).Errors),
		"the resource group misspelt")
}

func openFindings(t *testing.T, w simtest.Web) (open []string) {
	t.Helper()
	calls := len(w.Calls)
	status, err := w.Engine().Status(t.Context(), engine.StatusQuery{Wanted: func(string) bool { return true }})
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "calls", len(w.Calls), calls)
	for _, f := range status.Findings {
		open = append(open, string(f.Outcome)+" "+f.Item)
	}
	return open
}

func TestStatusFollowsAFindingUntilARunShowsThatItIsOver(t *testing.T) {
	w := simtest.NewWeb()
	byHand := w.Group.Register("10.0.50.50", 443)
	w.Scan()
	w.AWS.Terminate(w.Doomed)
	payload := w.AWS.StateChange(w.Doomed, "terminated")
	w.Replay(payload)
	expect.Equal(t, "after the event", openFindings(t, w), []string{"reported 10.0.50.50:443", "waiting " + dead + ":443"})
	w.ReplaySettled(payload)
	left := []string{"reported 10.0.50.50:443"}
	expect.Equal(t, "after the removal", openFindings(t, w), left)

	byHand.Deregistered = w.Time.Now()
	e := w.Engine()
	e.Run(t.Context(), engine.Request{Signals: e.Everything(), Rules: []string{"stale-routes"}})
	w.Config.AWS.VPCs = []string{w.AWS.AddVPC("10.9.0.0/16").ID}
	w.Scan()
	w.Config.AWS.VPCs = nil
	w.Fail(t, "DescribeTargetHealth", 1, sim.Denied())
	w.Scan()
	expect.Equal(t, "after narrow and failed sweeps", openFindings(t, w), append([]string{"unknown "}, left...))
	w.Scan()
	expect.Equal(t, "after a whole one", openFindings(t, w), nil)
}

func TestARunOfOneRuleResetsNoOthersGrace(t *testing.T) {
	w := unattributed()
	w.Scan()
	e := w.Engine()
	expect.Quiet(t, e.Run(t.Context(), engine.Request{Signals: e.Everything(), Rules: []string{"leaked-interfaces"}}))
	w.Wait(w.Config.Grace)
	expect.Find(t, w.Sweep(), engine.Removed)
}

func TestAnInterruptionIsOneErrorWhereverItComes(t *testing.T) {
	scene := func() simtest.Web {
		w, _ := simtest.DeadTarget()
		w.OnAzure().WithCluster().Scan()
		w.Wait(time.Minute)
		return w
	}
	reference := scene()
	before := len(reference.Calls)
	reference.Sweep()
	for nth := range len(reference.Calls) - before {
		w := scene()
		ctx, interrupt := context.WithCancel(t.Context())
		w.Before(t, "", nth+1, interrupt)
		e := w.Engine()
		r := e.Run(ctx, engine.Request{Signals: e.Everything(), Apply: true})
		if len(r.Errors) != 1 || r.Count(engine.Unknown)+r.Count(engine.Failed) > 0 {
			t.Errorf("at call %d: %q, %+v", nth+1, r.Errors, r.Findings)
		}
	}
}

func TestExplainReadsOnlyThePlacesThatKnowTheAddressAndLittleThere(t *testing.T) {
	w := simtest.NewWeb()
	w.Config.AWS.Regions = append(w.Config.AWS.Regions, "eu-west-1")
	for n := range 100 {
		w.AWS.AddGroup(fmt.Sprint("service-", n), 443, live)
		w.Region(sim.Account, "eu-west-1").AddGroup(fmt.Sprint("service-", n), 443)
	}
	w.Group.Register("10.0.50.50", 443)
	w.Scan()
	w.Kill(w.Doomed)
	for _, address := range []string{dead, "10.0.50.50"} {
		before := len(w.Calls)
		x, err := explain.Subject(t.Context(), w.Engine(), address, false)
		if calls := len(w.Calls) - before; err != nil || len(x.Findings) != 1 || calls >= 30 {
			t.Errorf("%s: %v, %d findings in %d calls", address, err, len(x.Findings), calls)
		}
	}
}

func TestExplainNeverOffersTheUndoOfAnotherAccountsAddress(t *testing.T) {
	const member = "444455556666"
	w := simtest.NewWeb()
	w.Config.AWS.Roles = []string{"arn:aws:iam::" + member + ":role/janitor"}
	theirs := w.Region(member, sim.RegionName)
	node := theirs.Launch("theirs", dead)
	theirs.AddGroup("theirs", 443, dead)
	w.Scan()
	theirs.Terminate(node)
	id := expect.Find(t, w.SweepPastGrace(), engine.Removed).ID
	for account, undo := range map[string]string{sim.Account: "", member: "janitor undo " + id} {
		e := w.Engine()
		e.Accounts = []string{account}
		x, err := explain.Subject(t.Context(), e, dead, false)
		expect.Equal(t, account+": the error", err, nil)
		expect.Equal(t, account+": undo", x.Undo, undo)
		expect.Equal(t, account+": it has a write", len(x.Journal) > 0, undo != "")
	}
}

func TestStatusIsNoAllClearForAPlaceThatIsOverdueOrWasNeverSwept(t *testing.T) {
	w := simtest.NewWeb()
	w.Scan()
	w.Wait(3 * time.Hour)
	for said, query := range map[string]engine.StatusQuery{
		"the function itself has not swept it":      {Overdue: 2 * time.Hour},
		"eu-west-1 is in scope, and no sweep of it": {Expected: []string{sim.RegionName, "eu-west-1"}},
	} {
		query.Wanted = func(string) bool { return true }
		status, err := w.Engine().Status(t.Context(), query)
		expect.Equal(t, "error", err, nil)
		expect.Equal(t, "errors", len(status.Errors), 1)
		expect.Equal(t, "exit status", status.ExitStatus(), engine.ExitTrouble)
		expect.Mentions(t, strings.Join(status.Errors, ""), said)
	}
}
