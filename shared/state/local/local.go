// Package local keeps the state in one file, which any number of processes may share.
package local

import (
	"bytes"
	"context"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/semaphore"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
)

// Store is a state.Store. It opens the file for each call, so it holds nothing while idle and needs no closing.
type Store struct {
	path     string
	clock    clock.Clock
	turns    *semaphore.Weighted
	lockWait time.Duration
}

// Get implements state.Store.
func (s *Store) Get(ctx context.Context, keys ...state.Key) (map[state.Key]state.Record, error) {
	keys, err := state.PrepareKeys(keys)
	if err != nil {
		return nil, err
	}
	found := map[state.Key]state.Record{}
	if len(keys) == 0 {
		return found, nil
	}
	err = s.transact(ctx, reading, func(b *bolt.Bucket) error {
		now := s.clock.Now()
		for _, key := range keys {
			record, err := live(b, key, now)
			if err != nil {
				return err
			}
			if record.Revision != "" {
				found[key] = record
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// List implements state.Store.
func (s *Store) List(ctx context.Context, r state.Range) ([]state.Record, error) {
	if err := r.Check(); err != nil || r.Empty() {
		return nil, err
	}
	var records []state.Record
	err := s.transact(ctx, reading, func(b *bolt.Bucket) error {
		now, cursor := s.clock.Now(), b.Cursor()
		for k, v := cursor.Seek(encodeKey(state.Key{Partition: r.Partition, Name: r.From})); k != nil; k, v = cursor.Next() {
			// Decoding comes first, so that a damaged key cannot pass for the end of the range.
			record, err := decode(k, v)
			if err != nil {
				return err
			}
			if record.Partition != r.Partition || !r.Contains(record.Name) || r.Filled(records) {
				break
			}
			if !record.Expired(now) {
				records = append(records, record)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Put implements state.Store.
func (s *Store) Put(ctx context.Context, records ...state.Record) error {
	records, err := state.PrepareRecords(records)
	if err != nil || len(records) == 0 {
		return err
	}
	sortForInsertion(records)
	return s.transact(ctx, writing, func(b *bolt.Bucket) error {
		for _, record := range records {
			if err := write(b, record); err != nil {
				return err
			}
		}
		return nil
	})
}

// Swap implements state.Store.
func (s *Store) Swap(ctx context.Context, record state.Record) error {
	conflicts, err := s.SwapAll(ctx, []state.Record{record})
	if len(conflicts) > 0 {
		return state.ErrConflict
	}
	return err
}

// SwapAll is Swap for many records, in one transaction. It returns the keys of those that lost.
func (s *Store) SwapAll(ctx context.Context, records []state.Record) (conflicts []state.Key, err error) {
	if records, err = state.PrepareRecords(records); err != nil || len(records) == 0 {
		return nil, err
	}
	sortForInsertion(records)
	err = s.transact(ctx, writing, func(b *bolt.Bucket) error {
		for _, record := range records {
			stored, err := live(b, record.Key, s.clock.Now())
			switch {
			case err != nil:
				return err
			case stored.Revision != record.Revision:
				conflicts = append(conflicts, record.Key)
			default:
				if err := write(b, record); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return conflicts, nil
}

// sortForInsertion matters because bbolt splits a page only on commit, so inserting out of order takes quadratic time.
func sortForInsertion(records []state.Record) {
	slices.SortFunc(records, func(a, b state.Record) int { return compareKeys(a.Key, b.Key) })
}

// Delete implements state.Store.
func (s *Store) Delete(ctx context.Context, keys ...state.Key) error {
	keys, err := state.PrepareKeys(keys)
	if err != nil || len(keys) == 0 {
		return err
	}
	return s.transact(ctx, writing, func(b *bolt.Bucket) error {
		for _, key := range keys {
			if err := b.Delete(encodeKey(key)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Prune implements state.Store. The file reuses the freed space, and does not shrink.
func (s *Store) Prune(ctx context.Context) error {
	return s.transact(ctx, writing, func(b *bolt.Bucket) error {
		s.removeDrafts()
		now := s.clock.Now()
		// Deleting under a cursor makes it skip records.
		var expired [][]byte
		err := b.ForEach(func(k, v []byte) error {
			record, err := decode(k, v)
			if err == nil && record.Expired(now) {
				expired = append(expired, bytes.Clone(k))
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, k := range expired {
			if err := b.Delete(k); err != nil {
				return err
			}
		}
		return nil
	})
}
