package ledger_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/state"
)

const vpc = "vpc-1"

// shelf is a stored ledger, of which each run opens a copy.
type shelf struct {
	t     *testing.T
	time  *clock.Fake
	store state.Store
}

func newShelf(t *testing.T) shelf {
	c := clock.NewFake(time.Date(2026, time.March, 2, 3, 0, 0, 0, time.UTC))
	return shelf{t, c, state.NewMemory(c)}
}

func (s shelf) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// open starts a run a minute after the last. It loads the named machines or, with none named, all.
func (s shelf) open(ids ...string) *ledger.Ledger { return s.openIn(nil, ids...) }

func (s shelf) openIn(scope ledger.Scope, ids ...string) *ledger.Ledger {
	s.t.Helper()
	s.time.Advance(time.Minute)
	l := ledger.Open(s.store, "aws/1/r", scope, s.time)
	if len(ids) == 0 {
		s.must(l.LoadAll(context.Background()))
	}
	s.must(l.Load(context.Background(), ids...))
	return l
}

func (s shelf) save(runs ...*ledger.Ledger) {
	s.t.Helper()
	for _, l := range runs {
		s.must(l.Save(context.Background()))
	}
}

func (s shelf) run(change func(*ledger.Ledger)) {
	s.t.Helper()
	l := s.open()
	change(l)
	s.save(l)
}

func address(ip string) ledger.Address {
	return ledger.Address{Network: vpc, IP: netip.MustParseAddr(ip)}
}

func seen(id string, ips ...string) ledger.Seen {
	s := ledger.Seen{ID: id}
	for _, ip := range ips {
		s.Holdings = append(s.Holdings, ledger.Holding{Network: vpc, Prefix: ledger.Single(netip.MustParseAddr(ip))})
	}
	return s
}

func group(name string) ledger.Container { return ledger.Container{ID: name, Part: vpc} }

func targets(ips ...string) (entries []ledger.Entry) {
	for _, ip := range ips {
		entries = append(entries, ledger.Entry{Item: ip, Address: address(ip)})
	}
	return entries
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func idOf(m *ledger.Machine) string {
	if m == nil {
		return ""
	}
	return m.ID
}

func TestNoCountOfListingsChecksOrInterfacesIsCapped(t *testing.T) {
	const many = 3000
	s, machine := newShelf(t), seen("a", "10.0.0.1")
	for n := range many {
		machine.Interfaces = append(machine.Interfaces, fmt.Sprint("nic-", n))
	}
	s.run(func(l *ledger.Ledger) { l.Alive(machine) })
	s.run(func(l *ledger.Ledger) {
		m := l.Dead("a", time.Time{})
		for n := range many {
			g := group(fmt.Sprintf("arn:aws:elasticloadbalancing:us-east-2:111122223333:targetgroup/service-%d/%016x", n,
				uint64(n)*0x9e3779b97f4a7c15))
			observes(g, "10.0.0.1")(l)
			l.Checked(m, g)
		}
	})
	m := s.open().Machine("a")
	equal(t, "listed", len(m.Listed), many)
	equal(t, "checked", len(m.Checked), many)
	equal(t, "interfaces", len(m.Interfaces), many)
}

// ownerOf is what a run that reads the group, and finds the address there, takes for its owner.
func (s shelf) ownerOf(name, ip string) string {
	l := s.open()
	observes(group(name), ip)(l)
	return idOf(l.Whose(name, targets(ip)[0]).Owner)
}
