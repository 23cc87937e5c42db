package engine

import (
	"sync"
	"time"

	"cloudjanitor/shared/internal/lists"
)

// sharedReads are those of a service that has no regions, which each of an account's places would otherwise make again.
type sharedReads struct{ byKey sync.Map }

type sharedRead[T any] struct {
	mu    sync.Mutex
	value T
	began time.Time
}

func shareReads(places []*placeRun) {
	sweeping := lists.Where(places, func(p *placeRun) bool { return p.work.Sweep })
	for _, regions := range lists.GroupBy(sweeping, func(p *placeRun) string { return p.place.Home().Account }) {
		shared := &sharedReads{}
		for _, p := range regions {
			if len(regions) > 1 {
				p.ofAccount = shared
			}
		}
	}
}

// ReadForAccount makes a sweep's read once for all regions of the account, and says when it began. Nobody may change the value.
// A failure is not shared, and a recheck shares nothing.
func ReadForAccount[T any](p *Pass, key string, read func() (T, error)) (value T, began time.Time, err error) {
	r := &sharedRead[T]{}
	if shared := p.run.ofAccount; shared != nil {
		stored, _ := shared.byKey.LoadOrStore(key, r)
		r, _ = stored.(*sharedRead[T]) // a key has one type
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began.IsZero() {
		began = p.run.Clock.Now()
		if value, err = read(); err != nil {
			return value, began, err
		}
		r.value, r.began = value, began
	}
	return r.value, r.began, nil
}
