package demo

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report/export"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

// Month plays four weeks of a made-up organization, and returns the page that janitor status then gives.
// Dead targets are removed in its dev accounts, and only reported in the others.
func Month(ctx context.Context) (export.Page, error) {
	s := stage.New("dead-targets").OnAWS()
	s.Config.AWS.Organization = &config.Organization{Role: "cloud-janitor"}
	s.Config.Include, s.Config.EnforceIn = []string{"orphan-disks", "idle-addresses"}, []string{devUnit}
	s.Organization.OwnName, s.Organization.Parents = "tooling", map[string]string{devUnit: "", prodUnit: ""}
	var accounts []*sim.Region
	for n, name := range []string{"prod-eu", "prod-us", "analytics", "staging", "dev"} {
		id := fmt.Sprint(int64(n+2) * 111111111111)
		accounts = append(accounts, s.AddMember(id, []string{prodUnit, devUnit}[n/3], sim.RegionName))
		s.Organization.Members[id].Name = name
	}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same page each time
	for week := range 4 {
		var ends []func()
		for n := range 9 {
			ends = append(ends, launchService(accounts[random.IntN(len(accounts))], 10*week+n, random))
		}
		s.Sweep()
		s.Wait(6 * 24 * time.Hour)
		for _, end := range ends {
			end()
		}
		s.SweepPastGrace()
		s.Wait(23 * time.Hour)
	}
	s.Sweep()

	e, everywhere := s.Engine(), func(string) bool { return true }
	status, err := e.Status(ctx, engine.StatusQuery{Wanted: everywhere})
	if err != nil {
		return export.Page{}, err
	}
	removals, err := e.RecentRemovals(ctx, everywhere, config.Filter{})
	status.State = "in memory"
	page := export.OfStatus(status, removals)
	page.Source = "a simulated organization"
	return page, err
}

const devUnit, prodUnit = "ou-demo-dev00000", "ou-demo-prod0000"

// launchService starts two machines behind a target group. It returns the end of one, which leaves what was attached to it.
func launchService(account *sim.Region, number int, random *rand.Rand) (end func()) {
	teams := []string{"search", "search", "payments", "data-platform", "data-platform", "checkout", "identity", ""}
	team := teams[random.IntN(len(teams))]
	name := fmt.Sprint(cmp.Or(team, "batch"), "-", number)
	doomed := account.Launch(name+"a", fmt.Sprint("10.0.1.", 10+number))
	other := account.Launch(name+"b", fmt.Sprint("10.0.1.", 110+number))
	doomed.Tags, other.Tags = sim.Tags{"Name": name + "a", "team": team}, sim.Tags{"Name": name + "b", "team": team}
	account.AddGroup(name, 443, doomed.Address(), other.Address())
	if size := []int{0, 20, 100, 100, 500, 1000, 2750}[random.IntN(7)]; size > 0 {
		account.AddVolume(size, doomed).Tags = sim.Tags{"Name": name + "-data"}
	}
	if random.IntN(4) == 0 {
		account.AddElasticIP(fmt.Sprint("203.0.113.", 10+number), doomed)
	}
	return func() { account.Terminate(doomed) }
}
