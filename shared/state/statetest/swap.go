package statetest

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/state"
)

func (s subject) conflicts(r state.Record) {
	s.Helper()
	if err := s.store.Swap(s.Context(), r); !errors.Is(err, state.ErrConflict) {
		s.Fatalf("Swap at revision %q gave %v, want a conflict", r.Revision, err)
	}
}

func swapNeedsTheCurrentRevision(s subject) {
	s.must(s.store.Swap(s.Context(), record("a", "1")))
	s.conflicts(record("a", "created twice"))
	s.conflicts(state.Record{Key: key("a"), Revision: "*"})
	update := s.one("a")
	update.Value = []byte("2")
	s.must(s.store.Swap(s.Context(), update))
	s.conflicts(update)
	s.holds(record("a", "2"))

	last := s.one("a")
	s.must(s.store.Delete(s.Context(), last.Key))
	s.conflicts(last)
	s.holds()
}

func aRevisionNeverComesBack(s subject) {
	r := record("a", "always the same")
	s.put(r)
	first := s.one("a")
	s.put(first)
	s.conflicts(first)
	s.must(s.store.Delete(s.Context(), r.Key))
	s.put(r)
	s.conflicts(first)
}

func oneOfManyCreatorsWins(s subject) {
	lapsed := record("lapsed", "")
	lapsed.Expires = s.clock.Now()
	s.put(lapsed)
	for _, name := range []string{"new", lapsed.Name} {
		const rivals = 8
		winners := make(chan string, rivals)
		var group errgroup.Group
		for i := range rivals {
			group.Go(func() error {
				err := s.store.Swap(s.Context(), record(name, fmt.Sprint(i)))
				if err == nil {
					winners <- fmt.Sprint(i)
				} else if !errors.Is(err, state.ErrConflict) {
					return err
				}
				return nil
			})
		}
		s.must(group.Wait())
		if n := len(winners); n != 1 || <-winners != string(s.one(name).Value) {
			s.Errorf("%s: %d winners, and the value is %q", name, n, s.one(name).Value)
		}
	}
}

func aContendedCounterLosesNothing(s subject) {
	const writers, increments = 6, 48
	var group errgroup.Group
	group.SetLimit(writers)
	for range increments {
		group.Go(func() error { return Increment(s.Context(), s.store, key("counter")) })
	}
	s.must(group.Wait())
	if got := len(s.one("counter").Value); got != increments {
		s.Errorf("counted %d, want %d", got, increments)
	}
}
