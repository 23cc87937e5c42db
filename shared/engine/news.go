package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
)

// A person's machine may have neither the receivers' secrets nor a route to them. So the command leaves its news in the state,
// and a function passes it on. In a state that no function reads, it lapses.
const newsLife = 7 * 24 * time.Hour

// News is a write that the command has made, or else a pause or its end.
type News struct {
	// Name is that of its record.
	Name    string  `json:"name"`
	Finding Finding `json:"finding,omitzero"`
	// Undo is the command that undoes the write's whole run.
	Undo   string  `json:"undo,omitempty"`
	Action *Action `json:"action,omitempty"`
}

func (e *Engine) addNews(batch *record.Batch, news News) {
	e.storedNews().Add(batch, news.Name, news, e.Clock.Now().Add(newsLife))
}

func (e *Engine) leaveRemovals(ctx context.Context, run string, report Report) error {
	if !e.LeavesNews {
		return nil
	}
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	var batch record.Batch
	for _, f := range lists.Where(report.Findings, func(f Finding) bool { return f.Written }) {
		f.Reason = "on a command of " + e.principal(ctx, f.Place) + ": " + f.Reason
		e.addNews(&batch, News{Name: f.ID + " written " + run, Finding: f, Undo: report.Undo})
	}
	return batch.Put(ctx)
}

// PendingNews returns what no function has passed on yet.
func (e *Engine) PendingNews(ctx context.Context) ([]News, error) { return e.storedNews().All(ctx) }

// DropNews follows once every receiver has its own record of it.
func (e *Engine) DropNews(ctx context.Context, news []News) error {
	return e.storedNews().Delete(ctx, lists.Map(news, func(n News) string { return n.Name })...)
}
