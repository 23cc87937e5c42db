package record

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/state"
)

// batchSwapper is a store that makes many conditional writes for the price of one.
type batchSwapper interface {
	SwapAll(ctx context.Context, records []state.Record) (conflicts []state.Key, err error)
}

// SwapAll writes each record that still has its revision, and returns the keys of the others. It is not atomic.
func SwapAll(ctx context.Context, s state.Store, records []state.Record) (conflicts []state.Key, err error) {
	if len(records) == 0 {
		return nil, nil
	}
	if batcher, can := s.(batchSwapper); can {
		return batcher.SwapAll(ctx, records)
	}
	const atOnce = 16
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, r := range records {
		group.Go(func() error {
			err := s.Swap(ctx, r)
			if !errors.Is(err, state.ErrConflict) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			conflicts = append(conflicts, r.Key)
			return nil
		})
	}
	return conflicts, group.Wait()
}

// Update changes the named values, so that no other writer's change is lost.
// change gets a zero value if none is stored. It may decline to write, and is called again after a conflict.
func (t Table[T]) Update(ctx context.Context, names []string, change func(name string, value *T) (expires time.Time, write bool)) error {
	const attempts = 30
	pending, err := state.PrepareKeys(t.Keys(names...))
	for attempt := 0; err == nil && len(pending) > 0; attempt++ {
		if attempt == attempts {
			return t.cannot("write", errors.New("too many runs are changing "+t.Partition+" at once"))
		}
		if err = t.Clock.Sleep(ctx, time.Duration(attempt)*10*time.Millisecond); err == nil {
			pending, err = tryUpdate(ctx, t.Store, pending, change)
		}
	}
	return t.cannot("write", err)
}

// UpdateOne is Update for one value.
func (t Table[T]) UpdateOne(ctx context.Context, name string, change func(value *T) (expires time.Time, write bool)) error {
	return t.Update(ctx, []string{name}, func(_ string, value *T) (time.Time, bool) { return change(value) })
}

func tryUpdate[T any](
	ctx context.Context, s state.Store, keys []state.Key, change func(string, *T) (time.Time, bool),
) (conflicts []state.Key, err error) {
	stored, err := s.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	var changed []state.Record
	for _, key := range keys {
		var value T
		if r, exists := stored[key]; exists {
			if value, err = Read[T](r); err != nil {
				return nil, err
			}
		}
		expires, write := change(key.Name, &value)
		if !write {
			continue
		}
		r, err := Make(key, value, expires)
		if err != nil {
			return nil, err
		}
		r.Revision = stored[key].Revision
		changed = append(changed, r)
	}
	return SwapAll(ctx, s, changed)
}
