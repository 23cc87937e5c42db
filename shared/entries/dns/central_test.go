package dns_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/worker"
)

// central is a zone in the janitor's own account, which names two machines of a member. A second member's network has the same ranges.
type central struct {
	*stage.Stage
	zone               *sim.Zone
	home, member       string
	doomed, survivor   string
	kill               func() []byte
	holdNextDoor, hide func()
	// publicName gives the doomed machine a public address, and names that in a public zone of the janitor's own account.
	publicName func()
}

func centralOnAWS() central {
	s := stage.New("stale-dns-records").OnAWS()
	s.Config.AWS.Organization = &config.Organization{Role: "cloud-janitor"}
	member, other := s.AddMember("444455556666", "", sim.RegionName), s.AddMember("777788889999", "", sim.RegionName)
	i := member.Launch("web-0", simtest.Dead)
	member.Launch("web-1", simtest.Live)
	c := central{
		Stage: s, zone: s.AWS.AddZone("internal.example", member.VPC, other.VPC), home: sim.Account, member: member.Account,
		doomed: simtest.Dead, survivor: simtest.Live,
		kill: func() []byte {
			member.Terminate(i)
			return member.StateChange(i, "terminated")
		},
		holdNextDoor: func() { other.Launch("database", simtest.Dead) },
		hide:         func() { s.Organization.Members[other.Account].Roleless = true },
		publicName: func() {
			i.Interfaces[0].PublicIP = "203.0.113.7"
			s.AWS.AddZone("example.com").Add("login", "203.0.113.7")
		},
	}
	c.zone.Add("web", c.doomed, c.survivor)
	s.Config.DNS.Zones = []string{c.zone.ID}
	return c
}

func centralOnAzure() central {
	s := stage.New("stale-dns-records").OnAzure()
	member, other := s.AddSubscription("00000000-0000-0000-0000-000000000001"), s.AddSubscription("00000000-0000-0000-0000-000000000002")
	s.Config.Azure.Subscriptions = append(s.Config.Azure.Subscriptions, member.Subscription, other.Subscription)
	vm := member.AddVM("web-0", "10.240.0.4")
	member.AddVM("web-1", "10.240.0.5")
	c := central{
		Stage: s, zone: s.Azure.AddZone("internal.example", member.Network, other.Network), home: sim.Subscription,
		member: member.Subscription, doomed: "10.240.0.4", survivor: "10.240.0.5",
		kill: func() []byte {
			defer member.DeleteNIC(vm.NIC)
			member.PublicIPs = nil
			return member.DeleteVM(vm).Event()
		},
		holdNextDoor: func() { other.AddVM("database", "10.240.0.4") },
		hide:         func() { other.Hidden[other.Network] = true },
		publicName: func() {
			member.AddPublicIP("login", "203.0.113.7", vm.NIC)
			s.Azure.AddZone("example.com").Add("login", "203.0.113.7")
		},
	}
	c.zone.Add("web", c.doomed, c.survivor)
	s.Config.DNS.Zones = []string{strings.ToLower(c.zone.ID)}
	return c
}

func inEachOrganization(t *testing.T, test func(*testing.T, central)) {
	t.Helper()
	for name, setUp := range map[string]func() central{"AWS": centralOnAWS, "Azure": centralOnAzure} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := setUp()
			c.Wait(time.Hour)
			test(t, c)
		})
	}
}

func (c central) in(account string) *engine.Engine {
	e := c.Engine()
	e.Accounts, e.Narrowed = []string{account}, true
	return e
}

func (c central) sweepOnly(account string) engine.Report {
	e := c.in(account)
	return e.Run(context.Background(), engine.Request{Signals: e.Everything(), Apply: true})
}

// messages is a function's queue.
type messages struct {
	sync.Mutex
	bodies [][]byte
}

func (*messages) MaxBytes() int { return 63 << 10 }

func (m *messages) Send(_ context.Context, body []byte, _ time.Duration) error {
	m.Lock()
	defer m.Unlock()
	m.bodies = append(m.bodies, body)
	return nil
}

// round returns the messages of a scheduled sweep, one for each place. The zone's own comes first.
func (c central) round() [][]byte {
	queue := &messages{}
	bodies, _ := event.Encode(event.Work{Signals: c.Engine().Everything()}, queue.MaxBytes())
	c.invoke(queue, bodies[0])
	return queue.bodies
}

func (c central) invoke(queue *messages, bodies ...[]byte) engine.Report {
	all := engine.NewReport()
	for _, body := range bodies {
		w := worker.Worker{Engine: c.Engine(), Log: slog.New(slog.DiscardHandler), Queue: queue}
		r, _ := w.Handle(context.Background(), c.Time.Now().Add(5*time.Minute), body)
		all.Add(r)
	}
	return all
}

func TestAMembersDeathReachesTheCentralZoneAndSoDoExplainAndUndo(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		expect.Quiet(t, c.Scan())
		death := c.kill()
		c.Replay(death)
		x, err := explain.Subject(context.Background(), c.Engine(), c.doomed, false)
		if err != nil || len(x.Findings) != 1 || x.Findings[0].Outcome != engine.Waiting {
			t.Fatalf("explain gave %+v, %v", x.Findings, err)
		}
		f := expect.Find(t, c.ReplaySettled(death), engine.Removed, c.doomed)
		expect.Equal(t, "account", f.Account, c.home)
		expect.Equal(t, "values", c.zone.Values("web"), []string{c.survivor})

		if _, err := c.in(c.member).Undo(context.Background(), f.ID, false); err == nil {
			t.Error("an undo that is limited to the member wrote the zone")
		}
		if _, err := c.in(c.home).Undo(context.Background(), f.ID, false); err != nil {
			t.Fatal(err)
		}
		c.Wait(5 * time.Minute)
		r := c.Sweep()
		expect.Find(t, r, engine.Reported, "put back")
		expect.Equal(t, "findings", len(r.Findings), 1)
		expect.Equal(t, "values", c.zone.Values("web"), []string{c.doomed, c.survivor})
	})
}

func TestACentralValueStaysUnlessEveryLinkedNetworkShowsItFree(t *testing.T) {
	t.Parallel()
	for word, obstacle := range map[string]func(central){
		"reused": func(c central) { c.holdNextDoor() }, "cannot": func(c central) { c.hide() },
	} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			inEachOrganization(t, func(t *testing.T, c central) {
				c.Scan()
				obstacle(c)
				expect.Find(t, c.ReplaySettled(c.kill()), engine.Reported, c.doomed, word)
				simtest.Untouched(t, c.Stage)
			})
		})
	}
}

func TestTheZonesAccountDecidesOnPauseBudgetAndScope(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		ctx := context.Background()
		c.Config.Limits.PerPlace.RemovalsPerHour = new(0)
		c.Scan()
		death := c.kill()
		expect.Mentions(t, expect.Find(t, c.ReplaySettled(death), engine.Blocked, "budget").Reason, c.home)
		c.Config.Limits.PerPlace.RemovalsPerHour = nil
		for _, account := range []string{c.home, c.member} {
			if _, err := c.in(account).Pause(ctx, ""); err != nil {
				t.Fatal(err)
			}
		}
		expect.Find(t, c.Replay(death), engine.Blocked, "paused in "+c.home)
		if _, err := c.in(c.home).Resume(ctx); err != nil {
			t.Fatal(err)
		}
		expect.Find(t, c.sweepOnly(c.member), engine.Reported, "--account leaves out")
		simtest.Untouched(t, c.Stage)
		expect.Find(t, c.sweepOnly(c.home), engine.Removed, c.doomed)
	})
}

func TestARoundOfSweepsListsACentralZoneOnceAndShowsEachValueOnce(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		c.Config.Enforce, c.Config.Include = nil, []string{"stale-dns-records"}
		expect.Quiet(t, c.invoke(&messages{}, c.round()...))
		c.Replay(c.kill())
		c.Wait(30 * time.Minute)
		c.Calls = nil
		r := c.invoke(&messages{}, c.round()...)
		expect.Find(t, r, engine.WouldRemove, c.doomed)
		expect.Equal(t, "findings", len(r.Findings), 1)
		expect.Equal(t, "lists", c.Count("ListResourceRecordSets")+c.Count("/ALL/read"), 1)
	})
}

func TestAValueThatIsRemovedAfterTheRoundsReadIsNotCalledPutBack(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		c.Scan()
		sweeps := c.round()
		c.invoke(&messages{}, sweeps[0], sweeps[2])
		expect.Find(t, c.ReplaySettled(c.kill()), engine.Removed, c.doomed)
		c.Wait(3 * time.Minute)
		expect.Quiet(t, c.invoke(&messages{}, sweeps[1]))
	})
}

func TestAValueThatIsAddedAfterTheRoundsReadIsNotTakenForNewerThanTheDeath(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		c.Scan()
		sweeps := c.round()
		c.invoke(&messages{}, sweeps[0], sweeps[2])
		c.Wait(time.Minute)
		c.zone.Add("late", c.doomed, c.survivor)
		c.kill()
		c.invoke(&messages{}, sweeps[1])
		c.Wait(30 * time.Minute)
		c.invoke(&messages{}, c.round()...)
		expect.Equal(t, "values", c.zone.Values("late"), []string{c.survivor})
	})
}

func TestTakeoverIsFoundInAnotherAccountsPublicZone(t *testing.T) {
	t.Parallel()
	inEachOrganization(t, func(t *testing.T, c central) {
		c.publicName()
		expect.Quiet(t, c.Scan())
		c.kill()
		expect.Find(t, c.Scan(), engine.Reported, "takeover", "login.example.com")
		expect.Find(t, c.invoke(&messages{}, c.round()...), engine.Reported, "takeover", "login.example.com")
	})
}

func TestAPrivateAddressInAPublicZoneIsNotReportedWhileAnotherAccountsMachineHasIt(t *testing.T) {
	t.Parallel()
	c := centralOnAWS()
	c.zone.Records = nil
	c.AWS.AddZone("example.com").Add("intranet", c.doomed)
	c.Scan()
	c.kill()
	expect.Find(t, c.Scan(), engine.Reported, "intranet.example.com")
	c.holdNextDoor()
	expect.Quiet(t, c.Scan())
}

func TestAVPCThatAProfileLinksCountsAsLinked(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		name    string
		then    func(*testing.T, central)
		outcome engine.Outcome
		word    string
	}{
		{"its machine's value goes", func(*testing.T, central) {}, engine.Removed, "terminated"},
		{"its holder keeps the value", func(_ *testing.T, c central) { c.holdNextDoor() }, engine.Reported, "reused"},
		{"in a region out of scope", func(_ *testing.T, c central) {
			far := c.Region(sim.Account, "eu-west-1")
			c.Organization.Members[sim.Account] = &sim.Member{State: "ACTIVE", Regions: []string{sim.RegionName, far.Name}}
			far.AddProfile(c.zone, far.VPC)
			far.Launch("far", c.doomed)
		}, engine.Reported, "reused"},
		{"an account cannot be asked", func(_ *testing.T, c central) { c.hide() }, engine.Reported, "777788889999"},
		{"it is shared beyond the scope", func(_ *testing.T, c central) {
			c.Config.AWS.Organization.Exclude = []string{"777788889999"}
		}, engine.Reported, "outside the scope"},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			c := centralOnAWS()
			c.AWS.AddProfile(c.zone, c.zone.VPCs...)
			c.zone.VPCs = []*sim.VPC{c.AWS.AddVPC("172.16.0.0/16")}
			c.Scan()
			row.then(t, c)
			expect.Find(t, c.ReplaySettled(c.kill()), row.outcome, c.doomed, row.word)
		})
	}
}

func TestAValueIsOnlyReportedWhileProfilesCannotBeListed(t *testing.T) {
	t.Parallel()
	c := centralOnAWS()
	c.Scan()
	c.Fail(t, "route53profiles:ListProfiles", 0, sim.Denied())
	expect.Find(t, c.ReplaySettled(c.kill()), engine.Reported, "route53profiles:ListProfiles")
	simtest.Untouched(t, c.Stage)
}
