//go:build integration

package aztable

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim/rig"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/statetest"
)

func TestOnAzurite(t *testing.T) {
	service, err := aztables.NewServiceClientFromConnectionString(rig.Azurite(t), nil)
	must(t, err)
	open := func(t *testing.T, c clock.Clock) *Store {
		client := service.NewClient("t" + rand.Text())
		_, err := client.CreateTable(t.Context(), nil)
		must(t, err)
		return New(client, c)
	}

	t.Run("KeepsTheContract", func(t *testing.T) {
		statetest.Run(t, func(t *testing.T, c clock.Clock) state.Store { return open(t, c) })
	})

	t.Run("PruneFreesExpiredEntities", func(t *testing.T) {
		c := clock.NewFake(now())
		s := open(t, c)
		records := []state.Record{{Key: key("kept")}}
		for i := range 1100 {
			records = append(records, state.Record{
				Key: state.Key{Partition: fmt.Sprint(i % 2), Name: fmt.Sprint(i)}, Expires: now().Add(time.Hour),
			})
		}
		must(t, s.Put(t.Context(), records...))
		c.Advance(time.Hour)
		must(t, s.Prune(t.Context()))
		left := 0
		must(t, s.pages(t.Context(), nil, func(page [][]byte) error {
			left += len(page)
			return nil
		}))
		if left != 1 {
			t.Errorf("%d entities are left, want 1", left)
		}
	})

	t.Run("AMissingTableIsAnError", func(t *testing.T) {
		for call, err := range everyCall(t, New(service.NewClient("missing"), clock.System{})) {
			if err == nil || !strings.Contains(err.Error(), "does not exist") {
				t.Errorf("%s gave %v", call, err)
			}
		}
	})
}
