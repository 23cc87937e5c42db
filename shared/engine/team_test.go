package engine_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func everywhere(string) bool { return true }

func TestAFindingHasItsOwnTeamOrElseItsDeadMachinesLongAfterEC2HasForgottenThat(t *testing.T) {
	f := newFleet()
	f.Organization.Members[second].Name = "prod-eu"
	r := f.regions[0]
	r.Instances[0].Tags["Owner"] = "search"
	r.AddGroup("tagged", 443, "10.0.1.5").Tags = sim.Tags{"Team": "edge"}
	f.Scan()
	f.kill(0, 1)
	f.Scan()
	found := f.Time.Now()
	f.Wait(48 * time.Hour)
	report := f.Sweep()
	for group, team := range map[string]string{"targetgroup/web/": "search", "targetgroup/tagged/": "edge"} {
		got := expect.Find(t, report, engine.Removed, group)
		expect.Equal(t, group, []string{got.Team, got.AccountName}, []string{team, "prod-eu"})
		if age := found.Sub(got.Since); age < 0 || age > time.Minute {
			t.Errorf("%s was first found at %v, not %v", group, found, got.Since)
		}
	}
	removals, err := f.Engine().RecentRemovals(t.Context(), everywhere, config.Filter{Teams: []string{"Search"}})
	expect.Equal(t, "error", err, nil)
	expect.Equal(t, "the team's removals", removals.Total, 1)
}

func TestABackfillTakesTheTeamFromTheLaunchRecord(t *testing.T) {
	w := simtest.NewWeb()
	w.Doomed.Tags["team"] = "search"
	w.Kill(w.Doomed)
	w.Wait(48 * time.Hour)
	e := w.Engine()
	report, _ := e.Backfill(t.Context(), w.Time.Now().Add(-72*time.Hour), engine.Request{Signals: e.Everything()})
	expect.Equal(t, "the team", expect.Find(t, report, engine.WouldRemove, simtest.Dead).Team, "search")
}

func TestOnAzureTheTeamIsTheThingsOrElseItsScaleSetsOrVMs(t *testing.T) {
	s := stage.New().OnAzure()
	s.Config.Azure.Subscriptions, s.Config.Azure.ManagementGroups = nil, []string{sim.ManagementGroup}
	s.Config.Include = []string{"orphan-disks"}
	set, vm := s.Azure.AddScaleSet("aks-web-1-vmss", "10.240.0.4"), s.Azure.AddVM("db", "10.240.0.9")
	set.Tags, vm.Tags = sim.Tags{"team": "search"}, sim.Tags{"team": "payments"}
	s.Azure.AddBalancer("plain").AddPool("nodes", s.Azure.Members(set)...)
	tagged := s.Azure.AddBalancer("tagged")
	tagged.AddPool("nodes", s.Azure.Members(set)...)
	tagged.Tags["Owner"] = "edge"
	s.Azure.AddDisk("db-data", 128, vm)
	s.Azure.AddDisk("spare", 64, nil).Tags["team"] = "data"
	s.Replay(s.Azure.Log(vm.ID, "write", "", "").Event())
	s.Scan()
	s.Wait(time.Hour)
	s.Azure.DeleteScaleSet(set)
	s.Azure.DeleteVM(vm)
	s.Scan()
	s.Wait(time.Hour)
	report := s.Scan()
	for word, want := range map[string]string{"loadBalancers/plain": "search", "loadBalancers/tagged": "edge"} {
		expect.Equal(t, word, expect.Find(t, report, engine.WouldRemove, word).Team, want)
	}
	for word, want := range map[string]string{"db-data": "payments", "disks/spare": "data"} {
		got := expect.Find(t, report, engine.Reported, word)
		expect.Equal(t, word, []string{got.Team, got.AccountName}, []string{want, "subscription-0000"})
	}
}

func TestTeamsCostNoCall(t *testing.T) {
	calls := func(teamTags ...string) int {
		w, _ := simtest.DeadTarget()
		w.Config.TeamTags, w.Doomed.Tags["team"] = teamTags, "search"
		w.Sweep()
		return len(w.Calls)
	}
	expect.Equal(t, "calls", calls("team"), calls())
}
