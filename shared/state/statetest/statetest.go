// Package statetest holds the contract that every state.Store keeps.
package statetest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
)

// Run checks the contract. Each call of open must return an empty store.
func Run(t *testing.T, open func(t *testing.T, c clock.Clock) state.Store) {
	promises := []struct {
		name  string
		check func(subject)
	}{
		{"ReadsReturnWhatWasWritten", readsReturnWhatWasWritten},
		{"TheLastOfARepeatedKeyWins", theLastOfARepeatedKeyWins},
		{"DeleteIgnoresAbsentRecords", deleteIgnoresAbsentRecords},
		{"ValuesAreNotSharedWithTheCaller", valuesAreNotShared},
		{"ValuesOfEverySizeSurvive", valuesOfEverySizeSurvive},
		{"BadInputIsRejectedBeforeAnyWrite", badInputIsRejected},
		{"AnEndedContextStopsOnlyCallsWithWork", anEndedContextStopsWork},
		{"RangesIncludeFromAndExcludeTo", rangesIncludeFromAndExcludeTo},
		{"ARangeCanBeReadInParts", aRangeCanBeReadInParts},
		{"OddKeysKeepTheirIdentityAndOrder", oddKeysKeepIdentityAndOrder},
		{"LongKeysKeepTheirIdentityAndOrder", longKeysKeepIdentityAndOrder},
		{"ThousandsOfRecordsAreReadWhole", thousandsOfRecordsAreReadWhole},
		{"MegabytesOfRecordsAreReadWhole", megabytesOfRecordsAreReadWhole},
		{"SwapNeedsTheCurrentRevision", swapNeedsTheCurrentRevision},
		{"ARevisionNeverComesBack", aRevisionNeverComesBack},
		{"OneOfManyCreatorsWins", oneOfManyCreatorsWins},
		{"AContendedCounterLosesNothing", aContendedCounterLosesNothing},
		{"ExpiryIsRoundedUpToTheSecond", expiryIsRoundedUp},
		{"AnExpiredRecordIsAbsentToSwap", anExpiredRecordIsAbsentToSwap},
		{"PruneKeepsWhatIsAlive", pruneKeepsWhatIsAlive},
	}
	for _, promise := range promises {
		t.Run(promise.name, func(t *testing.T) {
			c := clock.NewFake(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
			promise.check(subject{T: t, store: open(t, c), clock: c})
		})
	}
}

// Increment adds one to a counter, which is the length of a record's value, and tries again after each conflict.
func Increment(ctx context.Context, store state.Store, key state.Key) error {
	for {
		found, err := store.Get(ctx, key)
		if err != nil {
			return err
		}
		err = store.Swap(ctx, state.Record{Key: key, Value: append(found[key].Value, '+'), Revision: found[key].Revision})
		if !errors.Is(err, state.ErrConflict) {
			return err
		}
	}
}

const partition = "ledger"

func key(name string) state.Key { return state.Key{Partition: partition, Name: name} }

func record(name, value string) state.Record {
	return state.Record{Key: key(name), Value: []byte(value)}
}

func keysOf(records []state.Record) []state.Key {
	keys := make([]state.Key, len(records))
	for i, r := range records {
		keys[i] = r.Key
	}
	return keys
}

// subject is a store under test, whose errors end the test.
type subject struct {
	*testing.T
	store state.Store
	clock *clock.Fake
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) put(records ...state.Record) {
	s.Helper()
	s.must(s.store.Put(s.Context(), records...))
}

func (s subject) get(keys ...state.Key) map[state.Key]state.Record {
	s.Helper()
	found, err := s.store.Get(s.Context(), keys...)
	s.must(err)
	return found
}

func (s subject) one(name string) state.Record {
	s.Helper()
	return s.get(key(name))[key(name)]
}

func (s subject) lists(r state.Range, want ...state.Record) []state.Record {
	s.Helper()
	got, err := s.store.List(s.Context(), r)
	s.must(err)
	if !slices.EqualFunc(got, want, same) {
		s.Fatalf("List(%.80v) gave %d records, want %d, or their contents differ:\n got %.20q\nwant %.20q",
			r, len(got), len(want), keysOf(got[:min(len(got), 50)]), keysOf(want[:min(len(want), 50)]))
	}
	return got
}

// holds checks that the partition has just these records, in this order, and that List and Get agree on them.
func (s subject) holds(want ...state.Record) {
	s.Helper()
	listed, found := s.lists(state.Range{Partition: partition}, want...), s.get(keysOf(want)...)
	for _, r := range listed {
		if got := found[r.Key]; !same(got, r) || got.Revision != r.Revision || r.Revision == "" {
			s.Fatalf("Get and List disagree on %.80q: revisions %q and %q", r.Name, got.Revision, r.Revision)
		}
	}
}

func same(a, b state.Record) bool {
	return a.Key == b.Key && bytes.Equal(a.Value, b.Value) && a.Expires.Equal(b.Expires)
}
