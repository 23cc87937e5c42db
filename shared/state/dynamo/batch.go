package dynamo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/internal/trail"
)

const (
	readBatch  = 100
	writeBatch = 25
	parallel   = 4

	maxStalls  = 8
	firstDelay = 50 * time.Millisecond
	maxDelay   = time.Second
)

// Get implements state.Store.
func (s *Store) Get(ctx context.Context, keys ...state.Key) (map[state.Key]state.Record, error) {
	keys, err := state.PrepareKeys(keys)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	found := map[state.Key]state.Record{}
	err = inBatches(ctx, s, lists.Map(keys, encodeKey), readBatch, func(ctx context.Context, batch []item) ([]item, error) {
		out, err := s.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{s.table: {Keys: batch, ConsistentRead: aws.Bool(true)}},
		})
		if err != nil {
			return nil, s.explain("BatchGetItem", err)
		}
		records, err := s.live(sole(out.Responses))
		mu.Lock()
		defer mu.Unlock()
		for _, record := range records {
			found[record.Key] = record
		}
		return sole(out.UnprocessedKeys).Keys, err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Put implements state.Store.
func (s *Store) Put(ctx context.Context, records ...state.Record) error {
	records, err := state.PrepareRecords(records)
	if err != nil {
		return err
	}
	requests := make([]types.WriteRequest, len(records))
	for i, record := range records {
		requests[i].PutRequest = &types.PutRequest{Item: encode(record, trail.Extend(""))}
	}
	return inBatches(ctx, s, requests, writeBatch, s.write)
}

// Delete implements state.Store.
func (s *Store) Delete(ctx context.Context, keys ...state.Key) error {
	keys, err := state.PrepareKeys(keys)
	if err != nil {
		return err
	}
	requests := make([]types.WriteRequest, len(keys))
	for i, key := range keys {
		requests[i].DeleteRequest = &types.DeleteRequest{Key: encodeKey(key)}
	}
	return inBatches(ctx, s, requests, writeBatch, s.write)
}

func (s *Store) write(ctx context.Context, batch []types.WriteRequest) ([]types.WriteRequest, error) {
	out, err := s.client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
		RequestItems: map[string][]types.WriteRequest{s.table: batch},
	})
	if err != nil {
		return nil, s.explain("BatchWriteItem", err)
	}
	return sole(out.UnprocessedItems), nil
}

// sole takes a reply's one table without looking it up: a table may be given by name or by ARN, and a miss would read as "nothing".
func sole[T any](byTable map[string]T) (entry T) {
	for _, entry = range byTable {
		break
	}
	return entry
}

// sender makes one request, and returns what the service left unprocessed.
type sender[T any] func(context.Context, []T) ([]T, error)

func inBatches[T any](ctx context.Context, s *Store, all []T, size int, send sender[T]) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for batch := range slices.Chunk(all, size) {
		group.Go(func() error { return drain(ctx, s, batch, send) })
	}
	return group.Wait()
}

// drain counts only the rounds without progress. Large items come back a few at a time, however healthy the table.
func drain[T any](ctx context.Context, s *Store, batch []T, send sender[T]) error {
	stalls := 0
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		left, err := send(ctx, batch)
		if err != nil || len(left) == 0 {
			return err
		}
		if len(left) >= len(batch) {
			stalls++
		}
		if stalls == maxStalls {
			return fmt.Errorf("state table %s is throttled: %d of a batch's items stayed unprocessed after %d tries",
				s.table, len(left), stalls)
		}
		if err := s.clock.Sleep(ctx, delay/2+rand.N(delay/2)); err != nil {
			return err
		}
		batch = left
	}
}
