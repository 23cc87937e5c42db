package worker

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/event"
)

// fanOut turns a sweep of everything into one message for each place. It returns the sweeps to run here: those that could not be queued.
func (w *Worker) fanOut(ctx context.Context, sweep event.Signal, depth int) (here []event.Signal) {
	if w.Queue == nil || sweep.Account != "" {
		return []event.Signal{sweep}
	}
	places, problems, err := w.Engine.FindPlaces(ctx, sweep.Cloud)
	if err != nil {
		return []event.Signal{sweep} // whose run reports the error
	}
	// The message is not delivered again for these: that would sweep every known place twice, and the next schedule lists anew.
	if len(problems) > 0 {
		w.publish(ctx, engine.Report{Errors: problems})
	}
	unqueued := make([]error, len(places))
	var group errgroup.Group
	group.SetLimit(1 + min(len(places)/100, 15))
	// An account's regions share the reads of its DNS zones if they come in one batch.
	round := w.Engine.Clock.Now()
	together, turn := w.Engine.Config.Runs(dns.Rule), 0
	for i, place := range places {
		if !together || i > 0 && place.Home().Account != places[i-1].Home().Account {
			turn = i
		}
		// Spread out, the sweeps do not fill every invocation at once while events wait.
		const apart, over = 10 * time.Second, 10 * time.Minute
		delay := time.Duration(turn) * min(apart, over/time.Duration(len(places)))
		group.Go(func() error {
			// The time lets the sweeps of one round share reads, and none take an earlier round's.
			signal := place.Home()
			signal.Time = round
			unqueued[i] = w.Enqueue(ctx, event.Work{Signals: []event.Signal{signal}, Depth: depth + 1}, delay)
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range unqueued {
		if err != nil {
			w.Log.Error("a sweep could not be queued, and runs here", "place", engine.PlaceName(places[i]), "error", err.Error())
			here = append(here, places[i].Home())
		}
	}
	return here
}
