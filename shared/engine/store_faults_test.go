package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/state"
)

// refusing is a store in which one partition cannot be read, or cannot be written.
type refusing struct {
	state.Store
	prefix string
	reads  bool
}

var errStore = errors.New("the table is unavailable")

func (s refusing) refuses(partition string, read bool) bool {
	return strings.HasPrefix(partition, s.prefix) && read == s.reads
}

func (s refusing) Get(ctx context.Context, keys ...state.Key) (map[state.Key]state.Record, error) {
	if len(keys) > 0 && s.refuses(keys[0].Partition, true) {
		return nil, errStore
	}
	return s.Store.Get(ctx, keys...)
}

func (s refusing) List(ctx context.Context, r state.Range) ([]state.Record, error) {
	if s.refuses(r.Partition, true) {
		return nil, errStore
	}
	return s.Store.List(ctx, r)
}

func (s refusing) Put(ctx context.Context, records ...state.Record) error {
	if len(records) > 0 && s.refuses(records[0].Partition, false) {
		return errStore
	}
	return s.Store.Put(ctx, records...)
}

func TestNoWriteWhileAnyRecordThatAGuardNeedsIsOutOfReach(t *testing.T) {
	for _, s := range []refusing{
		{prefix: "journal"}, {prefix: "open/"}, {prefix: "open/", reads: true}, {prefix: "machine/", reads: true},
		{prefix: "claim/", reads: true},
		{prefix: "seen/", reads: true}, {prefix: "last", reads: true}, {prefix: "control", reads: true},
		{prefix: "control"}, {prefix: "lease/"}, {prefix: "lease/", reads: true}, {prefix: "backlog", reads: true},
	} {
		w, payload := simtest.DeadTarget()
		s.Store = w.Store
		r := w.EngineOn(w.World, s).Run(t.Context(), request(payload))
		expect.Mentions(t, strings.Join(r.Errors, "\n"), errStore.Error())
		expect.Equal(t, "to be delivered again", r.Unfinished(event.DecodeBytes(payload).Work), true)
		simtest.Untouched(t, w.Stage)
	}
}

func TestASweepWhoseFindingsWereNotStoredLetsTheNextSkipNoneOfThem(t *testing.T) {
	w := simtest.NewWeb()
	w.AWS.AddGroup("reserved", 443).Register("10.0.50.50", 443)
	e := w.EngineOn(w.World, refusing{Store: w.Store, prefix: "finding/"})
	e.Run(t.Context(), engine.Request{Signals: e.Everything(), ReuseEarlierReads: true})
	w.Wait(30 * time.Minute)
	expect.Find(t, w.SweepOnSchedule(), engine.Reported, "10.0.50.50")
}

func (s refusing) Swap(ctx context.Context, record state.Record) error {
	if s.refuses(record.Partition, false) {
		return errStore
	}
	return s.Store.Swap(ctx, record)
}

func TestADamagedRecordIsAnErrorAndNeverAnAbsentOne(t *testing.T) {
	for _, value := range []string{"", "null", `{"d":{}}`, `{"v":1,"d":"paused"}`, "\x1f\x8b"} {
		w, payload := simtest.DeadTarget()
		expect.Equal(t, "storing it", w.Store.Put(t.Context(), state.Record{
			Key: state.Key{Partition: "control", Name: "pause"}, Value: []byte(value),
		}), nil)
		expect.Find(t, w.Replay(payload), engine.Unknown, "cannot read whether the janitor is paused", "control/pause is damaged")
		simtest.Untouched(t, w.Stage)
	}
}

func TestAPauseThatCannotBeStoredSaysThatTheJanitorIsNotPaused(t *testing.T) {
	w := simtest.NewWeb()
	_, err := w.EngineOn(w.World, refusing{Store: w.Store, prefix: "control"}).Pause(t.Context(), "")
	expect.Equal(t, "the error", fmt.Sprint(err), "the janitor is not paused: "+errStore.Error())
}
