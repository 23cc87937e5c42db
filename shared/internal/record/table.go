package record

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/state"
)

// Table is the values of one partition. A read gives its whole answer or an error.
type Table[T any] struct {
	Store     state.Store
	Clock     clock.Clock
	Partition string
	// What names the values in an error, as in "cannot read the journal".
	What string
}

func (t Table[T]) cannot(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, t.What, err)
}

// Keys names records of the table.
func (t Table[T]) Keys(names ...string) []state.Key {
	return lists.Map(names, func(name string) state.Key { return state.Key{Partition: t.Partition, Name: name} })
}

// Get reads the named values. Absent ones are left out.
func (t Table[T]) Get(ctx context.Context, names ...string) (map[string]T, error) {
	records, err := t.Store.Get(ctx, t.Keys(names...)...)
	if err != nil {
		return nil, t.cannot("read", err)
	}
	values := make(map[string]T, len(records))
	for key, r := range records {
		if values[key.Name], err = Read[T](r); err != nil {
			return nil, t.cannot("read", err)
		}
	}
	return values, nil
}

// One reads a value, which is zero if there is none.
func (t Table[T]) One(ctx context.Context, name string) (T, error) {
	values, err := t.Get(ctx, name)
	return values[name], err
}

// All reads every value, in the order of their names.
func (t Table[T]) All(ctx context.Context) ([]T, error) { return t.Between(ctx, "", "") }

// Under is All for the names that start with prefix.
func (t Table[T]) Under(ctx context.Context, prefix string) ([]T, error) {
	return t.Between(ctx, prefix, state.Prefixed(t.Partition, prefix).To)
}

// Between is All for the names that are at least from and below to. An empty bound is open.
func (t Table[T]) Between(ctx context.Context, from, to string) ([]T, error) {
	records, err := t.Store.List(ctx, state.Range{Partition: t.Partition, From: from, To: to})
	if err != nil {
		return nil, t.cannot("read", err)
	}
	values := make([]T, len(records))
	for i, r := range records {
		if values[i], err = Read[T](r); err != nil {
			return nil, t.cannot("read", err)
		}
		records[i].Value = nil // so that a long journal is not held twice
	}
	return values, nil
}

// Each hands over the values whose names are at least from, in order, and holds only a few at a time.
func (t Table[T]) Each(ctx context.Context, from string, visit func(T) error) error {
	const atATime = 500
	for r := (state.Range{Partition: t.Partition, From: from, Enough: atATime}); ; {
		records, err := t.Store.List(ctx, r)
		if err != nil {
			return t.cannot("read", err)
		}
		for _, stored := range records {
			value, err := Read[T](stored)
			if err != nil {
				return t.cannot("read", err)
			}
			if err := visit(value); err != nil {
				return err
			}
		}
		if !r.Filled(records) {
			return nil
		}
		r.From = records[len(records)-1].Name + "\x00"
	}
}

// Put writes one value. A zero expires keeps it for good.
func (t Table[T]) Put(ctx context.Context, name string, value T, expires time.Time) error {
	var batch Batch
	t.Add(&batch, name, value, expires)
	return batch.Put(ctx)
}

// Delete removes values. An absent one is no error.
func (t Table[T]) Delete(ctx context.Context, names ...string) error {
	return t.cannot("write", t.Store.Delete(ctx, t.Keys(names...)...))
}

// Batch gathers values for one write, from any tables of one store.
type Batch struct {
	records []state.Record
	put     func(context.Context) error
	err     error
}

// Add encodes a value into the batch. An error is held until Put.
func (t Table[T]) Add(b *Batch, name string, value T, expires time.Time) {
	r, err := Make(state.Key{Partition: t.Partition, Name: name}, value, expires)
	b.err = cmp.Or(b.err, t.cannot("write", err))
	b.records = append(b.records, r)
	b.put = func(ctx context.Context) error { return t.cannot("write", t.Store.Put(ctx, b.records...)) }
}

// Put writes the batch.
func (b *Batch) Put(ctx context.Context) error {
	if b.err != nil || len(b.records) == 0 {
		return b.err
	}
	return b.put(ctx)
}
