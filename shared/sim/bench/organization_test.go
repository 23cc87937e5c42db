package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloudjanitor/shared/sim"
)

// The variables by which the benchmark gives the test its size, and gets its results.
const (
	accountsVariable = "BENCH_ACCOUNTS"
	resultsVariable  = "BENCH_RESULTS"
)

// sweepResult is what is reported of one sweep.
type sweepResult struct {
	Name, FirstLimit string
	Metrics          map[string]float64
}

// BenchmarkOrganization sweeps 1,000 accounts in three regions with the template's defaults, and again at the next schedule.
// Its times are simulated: they hold each request's latency and every wait, but no CPU time.
// Only a test can use synctest, so it runs TestOrganizationIsSweptWithinItsSchedule in a process of its own.
func BenchmarkOrganization(b *testing.B) {
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		path := filepath.Join(b.TempDir(), "results.json")
		test := exec.CommandContext(b.Context(), self, "-test.run=^TestOrganizationIsSweptWithinItsSchedule$", "-test.timeout=25m")
		test.Env = append(os.Environ(), accountsVariable+"="+cmp.Or(os.Getenv(accountsVariable), "1000"), resultsVariable+"="+path)
		if out, err := test.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		var results []sweepResult
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &results)
		}
		if err != nil {
			b.Fatal(err)
		}
		for _, r := range results {
			b.Logf("the %s sweep's first limit: %s", r.Name, r.FirstLimit)
			for unit, n := range r.Metrics {
				b.ReportMetric(n, r.Name+"-"+unit)
			}
		}
	}
}

// TestOrganizationIsSweptWithinItsSchedule has few accounts unless the benchmark runs it.
func TestOrganizationIsSweptWithinItsSchedule(t *testing.T) {
	accounts, err := strconv.Atoi(cmp.Or(os.Getenv(accountsVariable), "4"))
	if err != nil || accounts < 1 {
		t.Fatalf("%s is not a number of accounts", accountsVariable)
	}
	var results []sweepResult
	synctest.Test(t, func(t *testing.T) {
		regions := []string{sim.RegionName, "us-west-2", "eu-west-1"}
		s := newStack(t, map[string]string{
			"JANITOR_ORGANIZATION_ROLE": "cloud-janitor", "JANITOR_REGIONS": strings.Join(regions, ","), "JANITOR_ENFORCE": "dead-targets",
		})
		places := addAccounts(s.services.World, accounts, regions)
		time.Sleep(time.Hour)
		// No event tells of these deaths. The first sweep can know only a target that names its instance.
		// The next has seen who held each address.
		start := time.Now().Add(5 * time.Minute)
		for n, sweep := range []struct {
			name   string
			victim int
		}{{"first", 0}, {"next", 1}} {
			dead := plantDeadTargets(places, sweep.victim)
			time.Sleep(time.Until(start.Add(time.Duration(n) * s.schedule)))
			s.services.Changes = nil
			tally := s.sweep()
			result := sweepResult{sweep.name, cmp.Or(tally.firstLimit, "none"), tally.metrics()}
			result.Metrics["removed"] = float64(len(s.services.Changes))
			results = append(results, result)
			t.Logf("%+v", result)
			checkSwept(t, tally, places)
			checkRemoved(t, dead, s.services.Changes)
			if took := time.Since(tally.began); took > s.schedule {
				t.Fatalf("the %s sweep and its follow-ups took %v, and the schedule is %v", sweep.name, took, s.schedule)
			}
		}
		results[len(results)-1].Metrics["kept-heap-MB"] = s.stop()
	})
	synctest.Test(t, func(t *testing.T) { results = append(results, sweepCentralZone(t, accounts)) })
	if path := os.Getenv(resultsVariable); path != "" {
		text, err := json.Marshal(results)
		if err == nil {
			err = os.WriteFile(path, text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// sweepCentralZone links one zone to a VPC of each account, with three names for each. It returns the third sweep, after ten deaths.
func sweepCentralZone(t *testing.T, accounts int) sweepResult {
	s := newStack(t, map[string]string{
		"JANITOR_ORGANIZATION_ROLE": "cloud-janitor", "JANITOR_REGIONS": sim.RegionName, "JANITOR_ENFORCE": "stale-dns-records",
		"JANITOR_CONFIG": "dns: {zones: [" + sim.ZoneID(sim.Account, 0) + "], lastValue: remove}",
	})
	world := s.services.World
	zone := world.AWS.AddZone("internal.example", world.AWS.VPC)
	var members []*sim.Region
	for a := range accounts {
		member, network := world.AddMember(strconv.Itoa(200000000000+a), "", sim.RegionName), fmt.Sprint("10.", 1+a/256, ".", a%256, ".")
		member.VPC.Ranges, zone.VPCs, members = []string{network + "0/24"}, append(zone.VPCs, member.VPC), append(members, member)
		for n := range 3 {
			name := fmt.Sprint("node-", a, "-", n)
			zone.Add(name, member.Launch(name, fmt.Sprint(network, 10+n)).Address())
		}
	}
	var last *tally
	deaths, lists := min(10, accounts), 0
	for n := range 3 {
		for _, member := range members[:deaths*(n/2)] {
			member.Terminate(member.Instances[0])
		}
		time.Sleep(s.schedule)
		world.Intercept = func(c sim.Call) *sim.Fault {
			if n == 2 && c.Action == "route53:ListResourceRecordSets" && !c.Form.Has("name") {
				world.Do(func() { lists++ })
			}
			return nil
		}
		last = s.sweep()
	}
	s.stop()
	if len(world.Changes) != deaths || lists > s.concurrency {
		t.Errorf("%d values were removed for %d deaths, and the zone was listed %d times", len(world.Changes), deaths, lists)
	}
	if peak := last.peak["sts"]; peak > stsPerSecond/2 {
		t.Errorf("%d roles were assumed in a second, which is over half of what STS allows", peak)
	}
	result := sweepResult{"zone", cmp.Or(last.firstLimit, "none"), last.metrics()}
	result.Metrics["lists"] = float64(lists)
	t.Logf("%+v", result)
	return result
}

// addAccounts counts the janitor's own as one. Each place has 20 instances and 20 groups of three targets.
// The first group lists instances where the others list addresses.
func addAccounts(w *sim.World, accounts int, regions []string) (places []*sim.Region) {
	const size, targets = 20, 3
	address := func(n int) string { return fmt.Sprint("10.0.1.", 10+n) }
	for a := range accounts {
		account := sim.Account
		if a > 0 {
			account = strconv.Itoa(200000000000 + a)
			w.AddMember(account, "", regions...)
		}
		for _, region := range regions {
			place := w.Region(account, region)
			for n := range size {
				place.Launch(fmt.Sprint("node-", n), address(n))
			}
			place.AddGroup("ingress", 443, place.Instances[0].ID, place.Instances[1].ID, place.Instances[2].ID)
			// The first instance is in no group by address, since a first sweep could not tell whose that had been.
			for n := 1; n < size; n++ {
				group := place.AddGroup(fmt.Sprint("service-", n), 443)
				for k := range targets {
					group.Register(address(1+(n-1+k)%(size-1)), 443)
				}
			}
			places = append(places, place)
		}
	}
	return places
}

// deadTarget is a registration that a sweep must remove.
type deadTarget struct {
	group *sim.Group
	id    string
}

// plantDeadTargets kills one instance in each of ten places, spread from the first to the last.
func plantDeadTargets(places []*sim.Region, victim int) (dead []deadTarget) {
	planted := min(10, len(places))
	for n := range planted {
		place := places[n*(len(places)-1)/(planted-1)]
		instance := place.Instances[victim]
		place.Terminate(instance)
		for _, group := range place.Groups {
			for _, id := range group.Members() {
				if id == instance.ID || id == instance.Address() {
					dead = append(dead, deadTarget{group, id})
				}
			}
		}
	}
	return dead
}

func checkSwept(t *testing.T, tally *tally, places []*sim.Region) {
	t.Helper()
	var unswept []string
	for _, place := range places {
		name := "aws/" + place.Account + "/" + place.Name
		if _, swept := tally.swept[name]; !swept {
			unswept = append(unswept, name)
		}
	}
	if len(unswept) > 0 {
		t.Errorf("%d of %d places were not swept, such as %s", len(unswept), len(places), unswept[0])
	}
}

func checkRemoved(t *testing.T, dead []deadTarget, changes []sim.Change) {
	t.Helper()
	for _, d := range dead {
		if slices.Contains(d.group.Members(), d.id) {
			t.Errorf("%s is still in %s", d.id, d.group.ARN)
		}
	}
	if len(changes) != len(dead) {
		t.Errorf("%d changes were made for %d dead targets", len(changes), len(dead))
	}
}
