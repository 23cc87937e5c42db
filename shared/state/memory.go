package state

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cloudjanitor/shared/clock"
)

// Memory is a Store that lasts as long as its process. It shares no bytes with its callers.
type Memory struct {
	clock clock.Clock

	mu         sync.RWMutex
	partitions map[string]map[string]Record
	writes     uint64
}

// NewMemory returns an empty store.
func NewMemory(c clock.Clock) *Memory {
	return &Memory{clock: c, partitions: map[string]map[string]Record{}}
}

// Get implements Store.
func (m *Memory) Get(ctx context.Context, keys ...Key) (map[Key]Record, error) {
	if err := begin(ctx, keys); err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	now := m.clock.Now()
	found := map[Key]Record{}
	for _, key := range keys {
		if record, ok := m.partitions[key.Partition][key.Name]; ok && !record.Expired(now) {
			record.Value = bytes.Clone(record.Value)
			found[key] = record
		}
	}
	return found, nil
}

// List implements Store.
func (m *Memory) List(ctx context.Context, r Range) ([]Record, error) {
	if err := r.Check(); err != nil || r.Empty() {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	now := m.clock.Now()
	var records []Record
	for name, record := range m.partitions[r.Partition] {
		if r.Contains(name) && !record.Expired(now) {
			record.Value = bytes.Clone(record.Value)
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	return records, nil
}

// Put implements Store.
func (m *Memory) Put(ctx context.Context, records ...Record) error {
	records, err := PrepareRecords(records)
	if err != nil || len(records) == 0 {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, record := range records {
		m.write(record)
	}
	return nil
}

// Swap implements Store.
func (m *Memory) Swap(ctx context.Context, record Record) error {
	record, err := PrepareRecord(record)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	stored := m.partitions[record.Partition][record.Name]
	if stored.Expired(m.clock.Now()) {
		stored = Record{}
	}
	if stored.Revision != record.Revision {
		return ErrConflict
	}
	m.write(record)
	return nil
}

// Delete implements Store.
func (m *Memory) Delete(ctx context.Context, keys ...Key) error {
	if err := begin(ctx, keys); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		delete(m.partitions[key.Partition], key.Name)
	}
	return nil
}

// Prune implements Store.
func (m *Memory) Prune(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.clock.Now()
	for name, partition := range m.partitions {
		maps.DeleteFunc(partition, func(_ string, record Record) bool { return record.Expired(now) })
		if len(partition) == 0 {
			delete(m.partitions, name)
		}
	}
	return nil
}

func (m *Memory) write(record Record) {
	m.writes++
	record.Revision = strconv.FormatUint(m.writes, 10)
	record.Value = bytes.Clone(record.Value)
	if m.partitions[record.Partition] == nil {
		m.partitions[record.Partition] = map[string]Record{}
	}
	m.partitions[record.Partition][record.Name] = record
}

// begin fails where the other stores would, without PrepareKeys' allocations: repeats do no harm here.
func begin(ctx context.Context, keys []Key) error {
	if len(keys) == 0 {
		return nil
	}
	for _, key := range keys {
		if err := key.check(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
