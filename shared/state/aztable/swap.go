package aztable

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/internal/trail"
)

const maxSwapWrites = 3

// Swap implements state.Store. It reads first, because an ETag does not change when its entity expires.
func (s *Store) Swap(ctx context.Context, record state.Record) error {
	record, err := state.PrepareRecord(record)
	if err != nil {
		return err
	}
	stored, err := s.read(ctx, record.Key)
	if err != nil {
		return err
	}
	mine := trail.Extend(stored.Trail)
	data, err := encode(record, mine)
	if err != nil {
		return err
	}
	// A refused write is not yet a conflict. The SDK may have sent it twice, or Prune may have removed the expired entity under it.
	for range maxSwapWrites {
		revision := ""
		if stored.live(s.clock.Now()) {
			revision = string(stored.ETag)
		}
		if revision != record.Revision {
			break
		}
		if err := s.replace(ctx, data, stored.ETag); !overtaken(err) {
			return explain(err)
		}
		if stored, err = s.read(ctx, record.Key); err != nil {
			return err
		}
		if trail.Includes(stored.Trail, mine) {
			return nil
		}
	}
	return state.ErrConflict
}

func (s *Store) replace(ctx context.Context, data []byte, etag azcore.ETag) error {
	if etag == "" {
		_, err := s.client.AddEntity(ctx, data, nil)
		return err
	}
	_, err := s.client.UpdateEntity(ctx, data, &aztables.UpdateEntityOptions{IfMatch: &etag, UpdateMode: aztables.UpdateModeReplace})
	return err
}
