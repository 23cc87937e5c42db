package ledger_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/ledger"
)

func TestTwoRunsLoseNoneOfEachOthersNewsInEitherOrder(t *testing.T) {
	alive, dies := lives("a"), dies("a")
	lists := func(name string, ips ...string) func(*ledger.Ledger) {
		return func(l *ledger.Ledger) { alive(l); observes(group(name), ips...)(l) }
	}
	listedIn := func(m *ledger.Machine) []string { return slices.Sorted(maps.Keys(m.Listed)) }
	for name, c := range map[string]struct {
		before, one, other func(*ledger.Ledger)
		holds              func(*ledger.Machine) bool
	}{
		"two listings": {
			alive, lists("x", ip), lists("y", ip), func(m *ledger.Machine) bool { return slices.Equal(listedIn(m), []string{"x", "y"}) },
		},
		"of a new machine": {
			func(*ledger.Ledger) {}, lists("x", ip), lists("y", ip), func(m *ledger.Machine) bool {
				return len(m.Listed) == 2 && len(m.Holdings) == 1
			},
		},
		"one gone and one new": {
			lists("x", ip), lists("x"), lists("y", ip), func(m *ledger.Machine) bool { return slices.Equal(listedIn(m), []string{"y"}) },
		},
		"a listing and a death": {
			alive, lists("x", ip), dies, func(m *ledger.Machine) bool { return len(m.Listed) == 1 && !m.DiedAt.IsZero() },
		},
		"an address and a death": {alive, func(l *ledger.Ledger) { l.Alive(seen("a", ip, "10.0.0.2")) }, dies,
			func(m *ledger.Machine) bool { return len(m.Holdings) == 2 && !m.DiedAt.IsZero() }},
		"a sighting beats absence from a list": {func(l *ledger.Ledger) { l.Launched(seen("a", ip)) }, alive,
			func(l *ledger.Ledger) { l.Unlisted("a") },
			func(m *ledger.Machine) bool { return m.MissingSince.IsZero() && !m.ConfirmedAt.IsZero() }},
		"an address that passed on, and a check": {func(l *ledger.Ledger) { alive(l); dies(l) },
			func(l *ledger.Ledger) { l.PassOn(address(ip), "b") }, func(l *ledger.Ledger) { l.Checked(l.Machine("a"), group("x")) },
			func(m *ledger.Machine) bool { return m.PassedTo(address(ip).IP) == "b" && len(m.Checked) == 1 }},
		"absence from a list, and members": {alive, func(l *ledger.Ledger) { l.Unlisted("a") }, func(l *ledger.Ledger) {
			l.Machine("a").SetMembers([]string{"vm"})
		},
			func(m *ledger.Machine) bool {
				return !m.MissingSince.IsZero() && m.DiedAt.IsZero() && len(m.Members) == 1
			}},
		"an address still held, and a pin": {func(l *ledger.Ledger) { alive(l); dies(l) },
			func(l *ledger.Ledger) { l.SawHeld("x", targets(ip)[0], l.Machine("a")) }, func(l *ledger.Ledger) { l.Machine("a").Pin() },
			func(m *ledger.Machine) bool { return len(m.Freed) == 1 && m.Pinned }},
	} {
		for _, reversed := range []bool{false, true} {
			s := newShelf(t)
			s.run(c.before)
			runs := []*ledger.Ledger{s.open(), s.open()}
			c.one(runs[0])
			c.other(runs[1])
			if reversed {
				slices.Reverse(runs)
			}
			s.save(runs...)
			if m := s.open().Machine("a"); !c.holds(m) {
				t.Errorf("%s, reversed %t: %+v", name, reversed, m)
			}
		}
	}
}

func TestASlowRunDoesNotGiveADeadMachineWhatAnotherRunSawWasNotItsOwn(t *testing.T) {
	s := newShelf(t)
	s.run(func(l *ledger.Ledger) { l.Alive(seen("a", "10.0.0.1")) })
	slow := s.open()
	slow.Alive(seen("a", "10.0.0.1"))
	s.run(func(l *ledger.Ledger) {
		m := l.Dead("a", time.Time{})
		observes(group("x"))(l)
		l.Checked(m, group("x"))
	})
	observes(group("x"), "10.0.0.1")(slow)
	s.save(slow)
	equal(t, "the owner", s.ownerOf("x", "10.0.0.1"), "")
}

func TestAnAddressPointsAtItsLaterHolderWhicheverRunSavesLast(t *testing.T) {
	for _, reversed := range []bool{false, true} {
		s := newShelf(t)
		runs := []*ledger.Ledger{s.open("early"), s.open("late")}
		for n, id := range []string{"early", "late"} {
			launch := seen(id, "10.0.0.1")
			launch.Born = s.time.Now().Add(time.Duration(n-10) * time.Minute)
			runs[n].Launched(launch)
		}
		if reversed {
			slices.Reverse(runs)
		}
		s.save(runs...)
		l := s.open("early")
		s.must(l.LoadLatestToHave(context.Background(), []ledger.Address{address("10.0.0.1")}))
		equal(t, "the last holder", idOf(l.LastToHave(address("10.0.0.1"))), "late")
	}
}

func TestASlowSweepDoesNotSetTheMarkBack(t *testing.T) {
	s := newShelf(t)
	slow, quick := s.open(), s.open()
	for _, l := range []*ledger.Ledger{quick, slow} {
		l.FinishSweep(l.BeginSweep(ledger.Backends, false), 1, func(string) bool { return false })
		s.save(l)
	}
	mark, err := s.open().LastSweep(context.Background())
	s.must(err)
	equal(t, "the mark", mark.Began, quick.BeginSweep(ledger.Backends, false).Began)
}

func TestASlowRunsDeathDoesNotEndAMachineThatWasMadeAgainMeanwhile(t *testing.T) {
	s := newShelf(t)
	s.run(lives("a"))
	slow := s.open()
	dies("a")(slow)
	s.run(dies("a"))
	s.run(lives("a"))
	s.save(slow)
	m := s.open().Machine("a")
	equal(t, "ended", !m.MissingSince.IsZero(), false)
	equal(t, "died", !m.DiedAt.IsZero(), false)
}
