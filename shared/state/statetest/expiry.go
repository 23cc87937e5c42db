package statetest

import (
	"fmt"
	"time"

	"cloudjanitor/shared/state"
)

func expiring(name string, at time.Time) state.Record {
	return state.Record{Key: key(name), Value: []byte(name), Expires: at}
}

func expiryIsRoundedUp(s subject) {
	start := s.clock.Now()
	s.put(expiring("a", start.Add(time.Second+time.Nanosecond)), expiring("epoch", time.Unix(0, 0)), expiring("older", time.Unix(-5, 0)))
	s.clock.Advance(2*time.Second - time.Nanosecond)
	s.holds(expiring("a", start.Add(2*time.Second)))
	s.clock.Advance(time.Nanosecond)
	s.holds()
	if found := s.get(key("a"), key("epoch"), key("older")); len(found) != 0 {
		s.Errorf("Get gave expired records: %v", found)
	}
}

func anExpiredRecordIsAbsentToSwap(s subject) {
	s.put(expiring("a", s.clock.Now().Add(time.Minute)))
	s.clock.Advance(time.Minute - time.Nanosecond)
	s.conflicts(record("a", "too early"))
	s.must(s.store.Swap(s.Context(), s.one("a")))
	stale := s.one("a")
	s.clock.Advance(time.Nanosecond)
	s.conflicts(stale)
	s.must(s.store.Swap(s.Context(), record("a", "for ever")))
	s.holds(record("a", "for ever"))
}

func pruneKeepsWhatIsAlive(s subject) {
	s.must(s.store.Prune(s.Context()))
	soon := s.clock.Now().Add(time.Hour)
	records := []state.Record{expiring("later", soon.Add(time.Second)), record("never", "1"), expiring("renewed", soon)}
	for i := range 120 {
		records = append(records, expiring(fmt.Sprint("old/", i), soon))
	}
	s.put(records...)
	s.put(record("renewed", "2"))
	s.clock.Advance(time.Hour)
	s.must(s.store.Prune(s.Context()))
	s.holds(records[0], records[1], record("renewed", "2"))
}
