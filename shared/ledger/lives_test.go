package ledger_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

const ip = "10.0.0.1"

type step = func(*ledger.Ledger)

func lives(id string) step { return func(l *ledger.Ledger) { l.Alive(seen(id, ip)) } }
func dies(id string) step  { return func(l *ledger.Ledger) { l.Dead(id, time.Time{}) } }

func observes(c ledger.Container, ips ...string) step {
	return func(l *ledger.Ledger) {
		if err := l.Observe(context.Background(), ledger.Contents{Container: c, Entries: targets(ips...)}); err != nil {
			panic(err) // the store is in memory
		}
	}
}

func sweeps(kind ledger.Kind, unread ...string) step {
	return func(l *ledger.Ledger) {
		point := l.BeginSweep(kind, false)
		point.Unread = unread
		l.FinishSweep(point, 1, func(string) bool { return false })
	}
}

func TestAnEntryBelongsToTheMachineThatHadItsAddressWhenItWasMade(t *testing.T) {
	web := group("web")
	listed, absent := observes(web, ip), observes(web)
	checked := func(l *ledger.Ledger) { l.Checked(l.Machine("a"), web) }
	entry := targets(ip)[0]
	free := func(l *ledger.Ledger) { listed(l); l.SawFree("web", entry, l.Whose("web", entry)) }
	putBack := func(l *ledger.Ledger) {
		err := l.NotePutBack(t.Context(), ledger.PutBack{
			Container: "WEB", Item: ip, MadeFor: judge.Slot{Name: "web", Primary: entry.Address.IP},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	named := func(id, name string) step {
		return func(l *ledger.Ledger) {
			l.Alive(ledger.Seen{ID: id, Name: name, Primary: entry.Address.IP, Holdings: seen(id, ip).Holdings})
		}
	}
	static := func(id string) step {
		return func(l *ledger.Ledger) {
			machine := seen(id, ip)
			machine.Name, machine.Holdings[0].Static = "web", true
			l.Alive(machine)
		}
	}
	for name, c := range map[string]struct {
		runs  []step
		owner string
	}{
		"seen while it lived":                 {[]step{lives("a"), listed, dies("a")}, "a"},
		"first seen after its death":          {[]step{lives("a"), dies("a"), listed}, "a"},
		"made after an event saw the group":   {[]step{lives("a"), dies("a"), checked, listed}, ""},
		"made after a sweep saw the group":    {[]step{lives("a"), dies("a"), sweeps(ledger.Backends), listed}, ""},
		"that sweep could not read the group": {[]step{lives("a"), dies("a"), sweeps(ledger.Backends, "web"), listed}, "a"},
		"that sweep read another kind":        {[]step{lives("a"), dies("a"), sweeps(ledger.RouteTables), listed}, "a"},
		"removed, and made again":             {[]step{lives("a"), listed, dies("a"), absent, checked, listed}, ""},
		"its address has passed on": {
			[]step{lives("a"), listed, dies("a"), func(l *ledger.Ledger) { l.PassOn(address(ip), "eni") }}, "a",
		},
		"made after the address had passed on": {
			[]step{lives("a"), dies("a"), func(l *ledger.Ledger) { l.PassOn(address(ip), "eni") }, listed}, "",
		},
		"two have held the address, and are dead": {[]step{lives("a"), listed, dies("a"), lives("b"), listed, dies("b")}, "b"},
		"seen free before the machine came":       {[]step{listed, free, lives("a"), listed, dies("a")}, ""},
		"gone since, and made for the machine":    {[]step{listed, free, absent, lives("a"), listed, dies("a")}, "a"},
		"put back, and a stranger came":           {[]step{putBack, named("b", "other"), listed, dies("b")}, ""},
		"put back, and a replacement came":        {[]step{putBack, named("b", "web"), listed, dies("b")}, "b"},
		"on a static address":                     {[]step{static("a"), listed, dies("a")}, ""},
		"which a stranger then had":               {[]step{static("a"), listed, dies("a"), lives("b"), listed, dies("b")}, ""},
		"which a namesake then had":               {[]step{static("a"), listed, dies("a"), named("b", "web"), listed, dies("b")}, ""},
	} {
		s := newShelf(t)
		for _, run := range c.runs {
			s.run(run)
		}
		equal(t, name, s.ownerOf("web", ip), c.owner)
	}
}

func TestADeathIsDatedByItsEventOnlyIfThatCanBeRight(t *testing.T) {
	for name, c := range map[string]struct{ event, want time.Duration }{
		"after the launch": {-10 * time.Minute, -10 * time.Minute}, "before it": {-2 * time.Hour, 0}, "in the future": {time.Hour, 0},
	} {
		s := newShelf(t)
		l, machine := s.open(), seen("a", ip)
		machine.Born = s.time.Now().Add(-time.Hour)
		l.Alive(machine)
		equal(t, name, l.Dead("a", s.time.Now().Add(c.event)).DiedAt, s.time.Now().Add(c.want))
	}
}

func TestAnAddressThatOutlivedItsMachineIsFreeFromTheFirstReadThatSaysSo(t *testing.T) {
	for _, ownerWasKnown := range []bool{true, false} {
		s, entry := newShelf(t), targets(ip)[0]
		free := func(l *ledger.Ledger) time.Time {
			observes(group("web"), ip)(l)
			return l.SawFree("web", entry, l.Whose("web", entry))
		}
		s.run(lives("a"))
		s.run(func(l *ledger.Ledger) {
			observes(group("web"), ip)(l)
			l.SawHeld("web", entry, map[bool]*ledger.Machine{true: l.Dead("a", time.Time{})}[ownerWasKnown])
		})
		var first time.Time
		s.run(func(l *ledger.Ledger) { first = free(l) })
		equal(t, "at the first read", first, s.time.Now())
		equal(t, "at a later one", free(s.open()), first)
	}
}

func TestAMachineMadeAgainUnderItsIDStartsANewLife(t *testing.T) {
	s := newShelf(t)
	for _, run := range []step{lives("a"), dies("a"), lives("a")} {
		s.run(run)
	}
	again := s.time.Now()
	m := s.open().Machine("a")
	equal(t, "died", m.DiedAt, time.Time{})
	equal(t, "ended", m.MissingSince, time.Time{})
	equal(t, "held", m.LastAliveAt(address(ip)), again)
}

func TestAnAddressInADelegatedPrefixHasThatPrefixsHolder(t *testing.T) {
	l := newShelf(t).open()
	l.Alive(ledger.Seen{ID: "a", Holdings: []ledger.Holding{{Network: vpc, Prefix: netip.MustParsePrefix("10.0.0.16/28")}}})
	elsewhere := ledger.Address{Network: "vpc-2", IP: address("10.0.0.20").IP}
	got := []string{idOf(l.LastToHave(address("10.0.0.20"))), idOf(l.LastToHave(address("10.0.0.32"))), idOf(l.LastToHave(elsewhere))}
	equal(t, "inside, outside, and in another network", got, []string{"a", "", ""})
}

func TestADeadMachineIsKeptForAWeekAndForAsLongAsAnythingPointsAtIt(t *testing.T) {
	for name, c := range map[string]struct {
		last step
		kept bool
	}{
		"nothing points at it": {observes(group("web")), false}, "a target does": {observes(group("web"), ip), true},
		"a rule has pinned it": {func(l *ledger.Ledger) { l.Machine("a").Pin() }, true},
	} {
		s := newShelf(t)
		for _, run := range []step{lives("a"), dies("a"), c.last} {
			s.run(run)
		}
		s.time.Advance(6 * 24 * time.Hour)
		equal(t, name+", after six days", s.open().Machine("a") != nil, true)
		s.time.Advance(2 * 24 * time.Hour)
		equal(t, name+", after eight", s.open().Machine("a") != nil, c.kept)
	}
}

func TestADeadVMIsKeptUntilASweepFindsNoneOfItsNICsLeft(t *testing.T) {
	finds := func(loose string) step {
		return func(l *ledger.Ledger) { l.Machine("a").NoteInterfacesLeft(map[string]bool{loose: true}) }
	}
	for name, c := range map[string]struct {
		sweeps []step
		kept   bool
	}{
		"no sweep has looked":    {nil, true},
		"its NIC is left":        {[]step{finds("a-nic")}, true},
		"only another's is":      {[]step{finds("b-nic")}, false},
		"a role hid it for once": {[]step{finds("b-nic"), finds("a-nic")}, true},
	} {
		s := newShelf(t)
		s.run(func(l *ledger.Ledger) { l.Alive(ledger.Seen{ID: "a", Interfaces: []string{"a-nic"}}) })
		for _, run := range append([]step{dies("a")}, c.sweeps...) {
			s.run(run)
		}
		s.time.Advance(8 * 24 * time.Hour)
		equal(t, name, s.open().Machine("a") != nil, c.kept)
	}
}

func TestASweepSpeaksOnlyForItsOwnKindAndScope(t *testing.T) {
	s := newShelf(t)
	s.run(lives("a"))
	narrow := s.openIn(ledger.Scope{vpc})
	sweeps(ledger.Backends)(narrow)
	s.save(narrow)
	s.run(sweeps(ledger.RouteTables))
	indexed := func(l *ledger.Ledger) []bool {
		return []bool{l.SweptFor(l.Machine("a"), ledger.Backends), l.SweptFor(l.Machine("a"), ledger.RouteTables)}
	}
	equal(t, "in the whole place", indexed(s.open()), []bool{false, true})
	equal(t, "in the narrow scope", indexed(s.openIn(ledger.Scope{vpc})), []bool{true, true})
}

func TestOnlyASweepOfTheSameKindGoesOnFromARecentResumePoint(t *testing.T) {
	s := newShelf(t)
	s.run(func(l *ledger.Ledger) {
		point := l.BeginSweep(ledger.Backends, false)
		point.After = "web"
		l.SuspendSweep(point)
	})
	l := s.open()
	got := []string{
		l.BeginSweep(ledger.Backends, true).After, l.BeginSweep(ledger.Backends, false).After, l.BeginSweep(ledger.RouteTables, true).After,
	}
	s.time.Advance(3 * time.Hour)
	equal(t, "resumed, afresh, another kind, too late", append(got, s.open().BeginSweep(ledger.Backends, true).After),
		[]string{"web", "", "", ""})
}

func TestASweepThatWasNotCarriedOnStartsAfreshUnlessItHadComeFar(t *testing.T) {
	for worked, want := range map[time.Duration]string{time.Second: "", 4 * time.Minute: "web"} {
		s := newShelf(t)
		s.run(func(l *ledger.Ledger) {
			point := l.BeginSweep(ledger.Backends, false)
			point.After = "web"
			s.time.Advance(worked)
			l.SuspendSweep(point)
		})
		s.time.Advance(15 * time.Minute)
		equal(t, "after work of "+worked.String(), s.open().BeginSweep(ledger.Backends, true).After, want)
	}
}

func TestAnAddressThatComesBackToAMachineIsItsOwnAgain(t *testing.T) {
	s := newShelf(t)
	for _, run := range []step{lives("a"), dies("a"), lives("b"), dies("b"), lives("a"), dies("a")} {
		s.run(run)
	}
	equal(t, "the last holder", idOf(s.open().LastToHave(address(ip))), "a")
}

func TestOfTwoLaunchesInOneSecondTheOneNotKnownToBeDeadHoldsTheAddress(t *testing.T) {
	for dead, holder := range map[string]string{"a": "b", "b": "a"} {
		l := newShelf(t).open()
		l.Launched(seen("a", ip))
		l.Launched(seen("b", ip))
		dies(dead)(l)
		equal(t, "with "+dead+" dead", idOf(l.LastToHave(address(ip))), holder)
	}
}

func TestALaunchRecordThatComesAfterTheDeathGivesTheMachineItsTargetsOnlyIfItIsRecent(t *testing.T) {
	for age, owner := range map[time.Duration]string{10 * time.Minute: "a", 2 * time.Hour: ""} {
		s := newShelf(t)
		launch := seen("a", ip)
		launch.Born = s.time.Now().Add(-age)
		for _, run := range []step{dies("a"), sweeps(ledger.Backends), func(l *ledger.Ledger) { l.Launched(launch) },
			observes(group("web"), ip)} {
			s.run(run)
		}
		equal(t, "the owner after "+age.String(), s.ownerOf("web", ip), owner)
	}
}

func TestAContainerThatASweepDoesNotListIsForgottenOnlyAWeekAfterTheDeath(t *testing.T) {
	s := newShelf(t)
	for _, run := range []step{lives("a"), observes(group("web"), ip), dies("a")} {
		s.run(run)
	}
	for _, c := range []struct {
		wait   time.Duration
		listed []string
	}{{6 * 24 * time.Hour, []string{"web"}}, {24 * time.Hour, nil}} {
		s.time.Advance(c.wait)
		s.run(func(l *ledger.Ledger) {
			l.FinishSweep(l.BeginSweep(ledger.Backends, false), 0, func(string) bool { return true })
		})
		containers, err := s.open().Containers(t.Context())
		s.must(err)
		equal(t, "the containers", containers, c.listed)
	}
}

func TestARecordKeepsTheLatestOfVeryManyDisks(t *testing.T) {
	s := newShelf(t)
	for n := range 201 {
		s.run(func(l *ledger.Ledger) { l.Attach(l.Alive(seen("a", ip)), fmt.Sprint("vol-", n)) })
	}
	l := s.open()
	equal(t, "who had the first", idOf(l.LastWith("vol-0")), "")
	equal(t, "the second", idOf(l.LastWith("vol-1")), "a")
	equal(t, "the last", idOf(l.LastWith("vol-200")), "a")
}
