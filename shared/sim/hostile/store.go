package hostile

import (
	"context"
	"slices"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
)

// gatedStore puts the store's operations under the same mishaps.
type gatedStore struct{ *janitor }

func (s gatedStore) through(name string, do func() error) error {
	if s.yield(); !s.dead {
		s.strike("store:"+name, false)
	}
	if s.armed[death] > 0 {
		s.die()
	}
	if s.dead || s.denied == "store:"+name {
		s.storeFailed = true
		return errInjected
	}
	if s.spend(storeFails) {
		s.storeFailed = true
		if s.armed[storeFails]%2 == 0 {
			_ = do() // made, and reported as failed
		}
		return errInjected
	}
	s.trail = append(s.trail, operation{Call: sim.Call{Action: "store:" + name}, stamp: s.tick(), sees: s.now()})
	return do()
}

func (s gatedStore) Get(ctx context.Context, keys ...state.Key) (found map[state.Key]state.Record, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	name := map[bool]string{true: "pause", false: "get"}[keys[0].Name == "pause"]
	if err := s.through(name, func() error { found, err = s.Store.Get(ctx, keys...); return err }); err != nil {
		return nil, err
	}
	return found, nil
}

func (s gatedStore) List(ctx context.Context, r state.Range) (found []state.Record, err error) {
	if err := s.through("list", func() error { found, err = s.Store.List(ctx, r); return err }); err != nil {
		return nil, err
	}
	return found, nil
}

// Put is not atomic in the cloud stores, so each half can fail alone.
func (s gatedStore) Put(ctx context.Context, records ...state.Record) error {
	for half := range slices.Chunk(records, len(records)/2+1) {
		if err := s.through("put", func() error { return s.Store.Put(ctx, half...) }); err != nil {
			return err
		}
	}
	return nil
}

func (s gatedStore) Swap(ctx context.Context, r state.Record) error {
	return s.through("swap", func() error { return s.Store.Swap(ctx, r) })
}

func (s gatedStore) Delete(ctx context.Context, keys ...state.Key) error {
	if len(keys) == 0 {
		return nil
	}
	return s.through("delete", func() error { return s.Store.Delete(ctx, keys...) })
}

func (s gatedStore) Prune(ctx context.Context) error { return s.Store.Prune(ctx) }
