package aztable

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/internal/trail"
)

const (
	maxActions = 100
	maxPayload = 4_000_000
	// actionOverhead covers an action's headers and its URL, with both keys at full length and percent-encoded.
	actionOverhead = 4 << 10
)

type change struct {
	address
	action aztables.TransactionAction
}

// Put implements state.Store.
func (s *Store) Put(ctx context.Context, records ...state.Record) error {
	records, err := state.PrepareRecords(records)
	if err != nil {
		return err
	}
	changes := make([]change, len(records))
	for i, record := range records {
		data, err := encode(record, trail.Extend(""))
		if err != nil {
			return err
		}
		changes[i] = change{
			addressOf(record.Key), aztables.TransactionAction{ActionType: aztables.TransactionTypeInsertReplace, Entity: data},
		}
	}
	return each(ctx, transactions(changes), func(ctx context.Context, batch []change) error {
		return explain(s.submit(ctx, batch))
	})
}

// Delete implements state.Store.
func (s *Store) Delete(ctx context.Context, keys ...state.Key) error {
	keys, err := state.PrepareKeys(keys)
	if err != nil {
		return err
	}
	return s.remove(ctx, lists.Map(keys, func(key state.Key) header { return header{address: addressOf(key), ETag: azcore.ETagAny} }))
}

// Prune implements state.Store. It scans the whole table, and spares an entity that is written again after the scan.
func (s *Store) Prune(ctx context.Context) error {
	now := s.clock.Now()
	options := &aztables.ListEntitiesOptions{
		Filter: new(fmt.Sprintf("Expires le %dL", now.Unix())),
		Select: new("PartitionKey,RowKey,Timestamp,Format,Expires"),
	}
	return s.pages(ctx, options, func(page [][]byte) error {
		var doomed []header
		for _, data := range page {
			// An entity that this version did not write is not its to remove.
			var h header
			if json.Unmarshal(data, &h) == nil && h.Format == format && !h.live(now) {
				doomed = append(doomed, h)
			}
		}
		return s.remove(ctx, doomed)
	})
}

// remove deletes those of the entities that exist and still have their ETag.
func (s *Store) remove(ctx context.Context, doomed []header) error {
	changes := make([]change, len(doomed))
	for i, h := range doomed {
		if h.ETag == "" {
			return fmt.Errorf("state entity %q in %q was listed without an ETag, so it cannot be removed safely", h.RowKey, h.PartitionKey)
		}
		data, err := json.Marshal(h.address)
		if err != nil {
			return err
		}
		changes[i] = change{
			h.address, aztables.TransactionAction{ActionType: aztables.TransactionTypeDelete, Entity: data, IfMatch: &h.ETag},
		}
	}
	return each(ctx, transactions(changes), func(ctx context.Context, batch []change) error {
		if len(batch) > 1 {
			if err := s.submit(ctx, batch); !overtaken(err) {
				return explain(err)
			}
		}
		// One absent or changed entity undoes the whole transaction.
		for _, c := range batch {
			_, err := s.client.DeleteEntity(ctx, c.PartitionKey, c.RowKey, &aztables.DeleteEntityOptions{IfMatch: c.action.IfMatch})
			if err != nil && !overtaken(err) {
				return explain(err)
			}
		}
		return nil
	})
}

func (s *Store) submit(ctx context.Context, batch []change) error {
	actions := lists.Map(batch, func(c change) aztables.TransactionAction { return c.action })
	_, err := s.client.SubmitTransaction(ctx, actions, nil)
	return err
}

// transactions groups changes within the service's limits, one of which is a single partition.
func transactions(changes []change) [][]change {
	type filling struct{ index, size int }
	var batches [][]change
	open := map[string]filling{}
	for _, c := range changes {
		size := len(c.action.Entity) + actionOverhead
		current, ok := open[c.PartitionKey]
		if !ok || len(batches[current.index]) == maxActions || current.size+size > maxPayload {
			current = filling{index: len(batches)}
			batches = append(batches, nil)
		}
		batches[current.index] = append(batches[current.index], c)
		open[c.PartitionKey] = filling{current.index, current.size + size}
	}
	return batches
}
