// Package aztable keeps the state in an Azure Storage table. It needs the role Storage Table Data Contributor.
package aztable

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
)

const parallel = 8

// Store is a state.Store. Tables have no expiry of their own, so expired entities stay until Prune.
type Store struct {
	client *aztables.Client
	clock  clock.Clock
}

// New makes no request. The table must exist by the first call.
func New(client *aztables.Client, c clock.Clock) *Store { return &Store{client: client, clock: c} }

// Get implements state.Store.
func (s *Store) Get(ctx context.Context, keys ...state.Key) (map[state.Key]state.Record, error) {
	keys, err := state.PrepareKeys(keys)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	found := map[state.Key]state.Record{}
	err = each(ctx, keys, func(ctx context.Context, key state.Key) error {
		e, err := s.read(ctx, key)
		if err == nil && e.live(s.clock.Now()) {
			mu.Lock()
			defer mu.Unlock()
			found[key] = e.record(key.Partition)
		}
		return err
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
	filled := errors.New("it has enough")
	err := s.pages(ctx, &aztables.ListEntitiesOptions{Filter: new(filter(r))}, func(page [][]byte) error {
		for _, data := range page {
			e, err := decode(data)
			if err != nil {
				return err
			}
			if e.live(s.clock.Now()) && r.Contains(string(e.Name)) {
				records = append(records, e.record(r.Partition))
			}
		}
		// Long names do not come in their order.
		if r.Filled(records) && len(escape(records[len(records)-1].Name)) < cutAt {
			return filled
		}
		return nil
	})
	if err != nil && !errors.Is(err, filled) {
		return nil, err
	}
	slices.SortFunc(records, func(a, b state.Record) int { return strings.Compare(a.Name, b.Name) })
	return records, nil
}

// read returns the zero entity for an absent one. An expired one is returned, since replacing it takes its ETag.
func (s *Store) read(ctx context.Context, key state.Key) (entity, error) {
	at := addressOf(key)
	reply, err := s.client.GetEntity(ctx, at.PartitionKey, at.RowKey, nil)
	if absent(err) {
		return entity{}, nil
	}
	if err != nil {
		return entity{}, explain(err)
	}
	e, err := decode(reply.Value)
	e.ETag = reply.ETag
	return e, err
}

// pages goes on past an empty page, which the service sends when a query runs out of time or crosses servers.
func (s *Store) pages(ctx context.Context, options *aztables.ListEntitiesOptions, visit func([][]byte) error) error {
	for pager := s.client.NewListEntitiesPager(options); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return explain(err)
		}
		if err := visit(page.Entities); err != nil {
			return err
		}
	}
	return nil
}

func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
