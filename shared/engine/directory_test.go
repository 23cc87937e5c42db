package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

const second, third = "444455556666", "777788889999"

// fleet is an organization in which two further accounts each have instances behind a group.
type fleet struct {
	*stage.Stage
	regions []*sim.Region
}

func newFleet() fleet {
	f := fleet{Stage: stage.New("dead-targets").OnAWS()}
	f.Config.AWS = &config.AWS{Regions: []string{"all"}, Organization: &config.Organization{Role: "cloud-janitor"}}
	f.Organization.Parents = map[string]string{"ou-ab12-prod": "", "ou-ab12-below": "ou-ab12-prod"}
	f.regions = []*sim.Region{f.AddMember(second, "ou-ab12-below", sim.RegionName), f.AddMember(third, "", "eu-west-1", sim.RegionName)}
	for _, r := range f.regions {
		r.AddGroup("web", 443, r.Launch("web-0", "10.0.1.5").Address(), r.Launch("web-1", "10.0.1.6").Address())
	}
	f.PageSize = 1
	f.Wait(time.Hour)
	return f
}

// kill ends the first n instances of one of the regions, and returns the events.
func (f fleet) kill(region, n int) (events [][]byte) {
	r := f.regions[region]
	for _, i := range r.Instances[:n] {
		r.Terminate(i)
		events = append(events, r.StateChange(i, "terminated"))
	}
	return events
}

func scanned(r engine.Report) (places []string) {
	for _, s := range r.Scanned {
		places = append(places, strings.TrimPrefix(s.Place, "aws/"))
	}
	return places
}

func TestASweepFindsEveryActiveAccountWithItsOwnRegions(t *testing.T) {
	f := newFleet()
	f.AddMember("999900001111", "", sim.RegionName)
	f.Organization.Members["999900001111"].State = "SUSPENDED"
	all := []string{sim.Account + "/us-east-2", second + "/us-east-2", third + "/eu-west-1", third + "/us-east-2"}
	r := f.Scan()
	expect.Quiet(t, r)
	expect.Equal(t, "places", scanned(r), all)
	f.Organization.Members["999900001111"].State, f.Config.AWS.Organization.Exclude = "ACTIVE", []string{third}
	expect.Equal(t, "places afterwards", scanned(f.Scan()), append(all[:2], "999900001111/us-east-2"))
}

func TestAnEventGoesByTheLastListingAndOneFromOutsideCostsNoCall(t *testing.T) {
	f := newFleet()
	f.Config.AWS.Organization.Units = []string{"ou-ab12-prod"}
	expect.Equal(t, "places", scanned(f.Scan()), []string{second + "/us-east-2"})
	f.Calls = nil
	r := f.ReplaySettled(f.kill(1, 1)...)
	expect.Equal(t, "ignored events", r.Ignored, 1)
	expect.Equal(t, "calls beside the janitor's own identity", len(f.Calls)-f.Count("GetCallerIdentity"), 0)
	expect.Find(t, f.ReplaySettled(f.kill(0, 1)...), engine.Removed, second)
	expect.Equal(t, "listings", f.Count("ListAccountsForParent")+f.Count("DescribeRegions"), 0)
}

func TestAListingThatFailsIsAnErrorAndForgetsNothing(t *testing.T) {
	// An account that the listing has not confirmed may have left the scope, so it is only read.
	for action, want := range map[string]engine.Outcome{"ListAccounts": engine.Unknown, "DescribeRegions": engine.Removed} {
		for _, fault := range []sim.Fault{sim.Denied(), sim.Garbled(200, "")} {
			f := newFleet()
			known := scanned(f.Scan())
			f.Fail(t, action, 0, fault)
			r := f.Scan()
			expect.Mentions(t, strings.Join(r.Errors, " "), action)
			expect.Equal(t, "places", scanned(r), known)
			r = f.ReplaySettled(f.kill(1, 1)...)
			expect.Find(t, r, want, third)
		}
	}
}

func TestWhileTheListingFailsAnEventFromAnUnknownAccountIsKeptForLater(t *testing.T) {
	f := newFleet()
	f.Fail(t, "ListAccounts", 0, sim.Denied())
	death := f.kill(0, 1)[0]
	if r := f.Replay(death); r.Ignored > 0 || !r.Unfinished(event.DecodeBytes(death).Work) {
		t.Errorf("the report is %+v", r)
	}
}

func TestAnAccountWithoutTheRoleSpoilsNoOther(t *testing.T) {
	for _, regions := range []string{"all", sim.RegionName} {
		f := newFleet()
		f.Config.AWS.Regions, f.Organization.Members[third].Roleless = []string{regions}, true
		f.Scan()
		f.kill(0, 1)
		r := f.SweepPastGrace()
		expect.Find(t, r, engine.Removed, second)
		expect.Mentions(t, strings.Join(r.Errors, " "), third, "role/cloud-janitor")
		e := f.Engine()
		e.Accounts = []string{second}
		expect.Quiet(t, e.Run(t.Context(), engine.Request{Signals: e.Everything()}))
	}
}

func TestAScopeWithNoAccountInItIsNoAllClear(t *testing.T) {
	for _, unit := range []string{"ou-ab12-empty", "ou-ab12-mistyped"} {
		f := newFleet()
		f.Organization.Parents["ou-ab12-empty"], f.Config.AWS.Organization.Units = "", []string{unit}
		expect.Equal(t, "the exit status with "+unit, f.Scan().ExitStatus(), engine.ExitTrouble)
	}
}

func TestStatusDropsAnAccountThatHasLeft(t *testing.T) {
	f := newFleet()
	f.Scan()
	delete(f.Organization.Members, third)
	f.Wait(3 * time.Hour)
	f.Scan()
	status, err := f.Engine().Status(t.Context(), engine.StatusQuery{Wanted: everywhere})
	expect.Equal(t, "places", len(status.Places), 2)
	expect.Equal(t, "errors", len(status.Errors), 0)
	expect.Equal(t, "the error", err, nil)
}

func TestAManagementGroupGivesItsEnabledSubscriptionsAndAFailedListingKeepsThem(t *testing.T) {
	s := stage.New().OnAzure()
	s.Config.Azure.Subscriptions, s.Config.Azure.ManagementGroups, s.PageSize = nil, []string{sim.ManagementGroup}, 1
	s.Azure.OtherSubscriptions = map[string]string{"11111111-0000-0000-0000-000000000000": "Disabled"}
	r := s.Scan()
	expect.Quiet(t, r)
	expect.Equal(t, "places", scanned(r), []string{"azure/" + sim.Subscription})
	s.Fail(t, "descendants/read", 0, sim.Denied())
	r = s.Scan()
	expect.Mentions(t, strings.Join(r.Errors, " "), "descendants/read")
	expect.Equal(t, "places afterwards", scanned(r), []string{"azure/" + sim.Subscription})
}

func TestABusyPlaceUsesUpOnlyItsOwnBudget(t *testing.T) {
	f := newFleet()
	f.Config.Limits.RemovalsPerHour, f.Config.Limits.PerPlace.RemovalsPerHour = 2, new(1)
	f.Scan()
	busy := f.kill(0, 2)
	r := f.ReplaySettled(slices.Concat(busy, f.kill(1, 1))...)
	expect.Find(t, r, engine.Removed, third)
	expect.Find(t, r, engine.Blocked, second, "limits.perPlace.removalsPerHour")
	expect.Find(t, f.Replay(busy[0]), engine.Blocked, "backlog")
	expect.Find(t, f.ReplaySettled(f.kill(1, 2)...), engine.Blocked, third, "0 of 1 left")
	expect.Equal(t, "writes", len(f.Changes), 1)
}

func TestAPauseOfOneAccountStopsNoOtherAndOnlyItsOwnResumeLiftsIt(t *testing.T) {
	f := newFleet()
	f.Scan()
	operator := f.Engine()
	operator.Accounts = []string{second}
	_, err := operator.Pause(t.Context(), "looking")
	expect.Equal(t, "the error", err, nil)
	r := f.ReplaySettled(slices.Concat(f.kill(0, 1), f.kill(1, 1))...)
	expect.Find(t, r, engine.Removed, third)
	expect.Find(t, r, engine.Blocked, "looking", "janitor resume --account "+second)
	lifted, err := f.Engine().Resume(t.Context())
	expect.Equal(t, "pauses lifted", len(lifted), 0)
	expect.Equal(t, "the error", err, nil)
	lifted, err = operator.Resume(t.Context())
	expect.Equal(t, "pauses lifted", len(lifted), 1)
	expect.Equal(t, "the error", err, nil)
	expect.Find(t, f.Sweep(), engine.Removed, second)
}

func TestADeletedUnitLeavesOnlyTheAccountsOfTheOthersWritable(t *testing.T) {
	f := newFleet()
	f.Organization.Parents["ou-ab12-test"], f.Organization.Members[third].Unit = "", "ou-ab12-test"
	f.Config.AWS.Organization.Units = []string{"ou-ab12-test", "ou-ab12-prod"}
	f.Scan()
	delete(f.Organization.Parents, "ou-ab12-test")
	f.Organization.Members[third].Unit = ""
	f.kill(0, 1)
	f.kill(1, 1)
	r := f.SweepPastGrace()
	expect.Find(t, r, engine.Removed, second)
	expect.Find(t, r, engine.Unknown, third, "did not confirm")
	expect.Equal(t, "writes", len(f.Changes), 1)
}

func TestASubscriptionThatTheListingHasNotConfirmedIsOnlyRead(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAzure()
	s.Config.Azure.Subscriptions, s.Config.Azure.ManagementGroups = nil, []string{sim.ManagementGroup}
	s.Azure.AddNIC("failed-nic", "10.240.0.1")
	s.Scan()
	s.Fail(t, "descendants/read", 0, sim.Denied())
	expect.Find(t, s.SweepPastGrace(), engine.Unknown, "failed-nic", "did not confirm")
	simtest.Untouched(t, s)
	s.Mend()
	expect.Find(t, s.Sweep(), engine.Removed, "failed-nic")
}
