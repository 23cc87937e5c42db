package statetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"cloudjanitor/shared/state"
)

func readsReturnWhatWasWritten(s subject) {
	a, b := record("a", "1"), record("b", "2")
	b.Expires, b.Revision = s.clock.Now().Add(time.Hour), "ignored by Put"
	elsewhere := state.Record{Key: state.Key{Partition: "journal", Name: "a"}, Value: []byte("3")}
	s.put(b, elsewhere, a)
	s.holds(a, b)
	found := s.get(a.Key, key("absent"), elsewhere.Key, a.Key)
	if len(found) != 2 || !same(found[a.Key], a) || !same(found[elsewhere.Key], elsewhere) {
		s.Errorf("Get gave %v", found)
	}
}

func theLastOfARepeatedKeyWins(s subject) {
	var records []state.Record
	for i := range 250 {
		records = append(records, record(fmt.Sprint(i%2), fmt.Sprint(i)))
	}
	s.put(records...)
	s.holds(record("0", "248"), record("1", "249"))
}

func deleteIgnoresAbsentRecords(s subject) {
	s.put(record("a", "1"), record("b", "2"), record("c", "3"))
	s.must(s.store.Delete(s.Context(), key("a"), key("absent"), key("c"), key("a"), state.Key{Partition: "unused", Name: "b"}))
	s.holds(record("b", "2"))
}

func valuesAreNotShared(s subject) {
	put, swapped := record("a", "1"), record("b", "2")
	s.put(put)
	s.must(s.store.Swap(s.Context(), swapped))
	clear(put.Value)
	clear(swapped.Value)
	clear(s.one("a").Value)
	clear(s.lists(state.Prefixed(partition, "b"), record("b", "2"))[0].Value)
	s.holds(record("a", "1"), record("b", "2"))
}

func noise(name string, size int) state.Record {
	var seed [32]byte
	copy(seed[:], name)
	value := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(value)
	return state.Record{Key: key(name), Value: value}
}

func valuesOfEverySizeSurvive(s subject) {
	// Going down as well as up shows that nothing of a longer value is left behind.
	for _, size := range []int{0, 1, 64 << 10, state.MaxValue, 64<<10 + 1, 0} {
		put, swapped := noise("put", size), noise("swapped", size)
		s.put(put)
		swapped.Revision = s.one("swapped").Revision
		s.must(s.store.Swap(s.Context(), swapped))
		s.holds(put, swapped)
	}
}

func badInputIsRejected(s subject) {
	rejects := func(want string, errs ...error) {
		s.Helper()
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				s.Errorf("call %d gave %v, want an error with %q", i, err, want)
			}
		}
	}
	ctx := s.Context()
	good := record("good", "1")
	long := strings.Repeat("x", 901)
	for bad, want := range map[state.Key]string{
		{Name: "a"}:                  "empty partition",
		{Partition: long, Name: "a"}: "the limit is 900",
		key(""):                      "empty name",
		key(long):                    "the limit is 900",
		key("\xff"):                  "not UTF-8",
	} {
		_, err := s.store.Get(ctx, good.Key, bad)
		rejects(want, err, s.store.Put(ctx, good, state.Record{Key: bad}), s.store.Swap(ctx, state.Record{Key: bad}),
			s.store.Delete(ctx, bad))
	}
	large := noise("large", state.MaxValue+1)
	rejects("the limit is 262144", s.store.Put(ctx, good, large), s.store.Swap(ctx, large))
	for _, bad := range []state.Range{{}, {Partition: partition, From: "\xff"}, {Partition: partition, To: long + long}} {
		_, err := s.store.List(ctx, bad)
		rejects("state key", err)
	}
	s.holds()
}

func anEndedContextStopsWork(s subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, getErr := s.store.Get(ctx, key("a"))
	_, listErr := s.store.List(ctx, state.Range{Partition: partition})
	for i, err := range []error{getErr, listErr, s.store.Put(ctx, record("a", "1")), s.store.Swap(ctx, record("a", "1")),
		s.store.Delete(ctx, key("a"))} {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("call %d gave %v", i, err)
		}
	}
	s.holds()

	// Any request would fail, so success shows that none was made.
	_, getErr = s.store.Get(ctx)
	_, listErr = s.store.List(ctx, state.Range{Partition: partition, From: "a", To: "a"})
	s.must(errors.Join(getErr, listErr, s.store.Put(ctx), s.store.Delete(ctx)))
}
