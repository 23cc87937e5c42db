package hostile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
)

var errInjected = errors.New("injected failure")

// through puts an operation that is no call to the simulator under the same mishaps.
func (j *janitor) through(name string, do func() error) error {
	j.yield()
	if !j.dead {
		j.strike(name, false)
	}
	if j.armed[death] > 0 {
		j.die()
	}
	inStore := strings.HasPrefix(name, "store:")
	switch {
	case j.dead || j.broken[name] != nil:
	case !inStore || !j.spend(storeFails):
		j.trail = append(j.trail, operation{Call: sim.Call{Action: name}, stamp: j.tick(), sees: j.now()})
		return do()
	case j.armed[storeFails]%2 == 0:
		_ = do() // made, and reported as failed
	}
	j.storeFailed = j.storeFailed || inStore
	return errInjected
}

type gatedStore struct{ *janitor }

func (s gatedStore) Get(ctx context.Context, keys ...state.Key) (found map[state.Key]state.Record, err error) {
	name := "store:get"
	switch {
	case len(keys) == 0:
		return nil, nil
	case keys[0].Name == "pause":
		name = readOfPause
	case strings.HasPrefix(keys[0].Partition, "lease/"):
		name = "store:lease"
	}
	if err := s.through(name, func() error { found, err = s.Store.Get(ctx, keys...); return err }); err != nil {
		return nil, err
	}
	return found, nil
}

func (s gatedStore) List(ctx context.Context, r state.Range) (found []state.Record, err error) {
	if err := s.through("store:list", func() error { found, err = s.Store.List(ctx, r); return err }); err != nil {
		return nil, err
	}
	return found, nil
}

// Put is not atomic in the cloud stores, so each half can fail alone.
func (s gatedStore) Put(ctx context.Context, records ...state.Record) error {
	for half := range slices.Chunk(records, len(records)/2+1) {
		if err := s.through("store:put", func() error { return s.Store.Put(ctx, half...) }); err != nil {
			return err
		}
	}
	return nil
}

func (s gatedStore) Swap(ctx context.Context, r state.Record) error {
	return s.through("store:swap", func() error { return s.Store.Swap(ctx, r) })
}

// SwapAll takes the records in turn, so that a seed decides their order.
func (s gatedStore) SwapAll(ctx context.Context, records []state.Record) (conflicts []state.Key, err error) {
	for _, r := range records {
		if err := s.Swap(ctx, r); errors.Is(err, state.ErrConflict) {
			conflicts = append(conflicts, r.Key)
		} else if err != nil {
			return nil, err
		}
	}
	return conflicts, nil
}

func (s gatedStore) Delete(ctx context.Context, keys ...state.Key) error {
	if len(keys) == 0 {
		return nil
	}
	return s.through("store:delete", func() error { return s.Store.Delete(ctx, keys...) })
}

func (s gatedStore) Prune(ctx context.Context) error { return s.Store.Prune(ctx) }
