package worker

import (
	"context"
	"errors"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// tell passes on the news. With catchUp, which only sweeps ask for since it costs a read, it adds the removals that are still untold.
func (w *Worker) tell(ctx context.Context, news []engine.Finding, catchUp bool) error {
	if w.Tell == nil {
		return nil
	}
	// No later run would find a removal again, so those whose notification failed are kept.
	stored := record.Table[engine.Finding]{Store: w.Engine.Store, Partition: "untold", What: "the untold removals"}
	var late []engine.Finding
	if catchUp {
		var err error
		if late, err = stored.All(ctx); err != nil {
			w.Log.Error("error", "error", err.Error()+"; they wait for the next sweep")
		}
	}
	if len(news)+len(late) == 0 {
		return nil
	}
	err := w.Tell(ctx, append(late, news...))
	if err == nil {
		return stored.Delete(ctx, lists.Map(late, idOf)...)
	}
	var untold record.Batch
	for _, f := range news {
		if f.Written {
			stored.Add(&untold, f.ID, f, w.Engine.Clock.Now().Add(toldLife))
		}
	}
	return errors.Join(err, untold.Put(ctx))
}
