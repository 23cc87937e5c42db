package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/text"
)

const (
	outboxLife = 30 * 24 * time.Hour
	// A finding that has been away this long is news again.
	sentLife = 7 * 24 * time.Hour
	// A finding that was refused for good, and is still open this much later, is news again: the secret may by then name another hook.
	refusedLife = 24 * time.Hour
)

// item is a finding, or a pause or its end, that is still to be sent.
type item struct {
	// Name is that of its record.
	Name    string         `json:"name"`
	Finding engine.Finding `json:"finding,omitzero"`
	Action  *engine.Action `json:"action,omitempty"`
	// Undo, for a write, is the command that undoes its whole run.
	Undo    string `json:"undo,omitempty"`
	Written bool   `json:"written,omitempty"`
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func table[T any](r receiver, partition string) record.Table[T] {
	return record.Table[T]{Store: r.Engine.Store, Clock: r.Engine.Clock, Partition: partition, What: "the state"}
}

func (r receiver) outbox() record.Table[item]        { return table[item](r, "outbox/"+r.id) }
func (r receiver) sent() record.Table[time.Time]     { return table[time.Time](r, "sent/"+r.id) }
func (r receiver) incidents() record.Table[incident] { return table[incident](r, "incident/"+r.id) }

func names(items []item) []string { return lists.Map(items, func(it item) string { return it.Name }) }

// update stores the news before it sends any, so that neither a receiver that is down nor a run that dies loses it.
// It reports whether it has stored it.
func (r receiver) update(ctx context.Context, report engine.Report, news []engine.News) (kept bool, err error) {
	all := r.itemsOf(report)
	if err := r.addToOutbox(ctx, append(r.itemsOfNews(news), all...)); err != nil {
		// No later run would find a removal again, and a removal cannot have been sent before.
		if written := lists.Where(all, func(it item) bool { return it.Written }); len(written) > 0 {
			err = errors.Join(err, r.send(ctx, r.message(written)))
		}
		return false, err
	}
	var resolved error
	if r.Type == pagerDuty {
		resolved = r.resolveFinished(ctx, report)
	}
	return true, errors.Join(r.emptyOutbox(ctx), resolved)
}

// itemsOf names each so that a finding has one record for each outcome and owner, and every write has its own.
func (r receiver) itemsOf(report engine.Report) (items []item) {
	for _, f := range report.Findings {
		it := item{Name: strings.TrimSpace(f.ID + " " + string(f.Outcome) + " " + f.Owner), Finding: f, Written: f.Written}
		if f.Written {
			it.Name, it.Undo = f.ID+" written "+r.Engine.Clock.Now().Format(time.RFC3339), report.Undo
		}
		if r.wants(f) {
			items = append(items, it)
		}
	}
	return items
}

// itemsOfNews keeps their names, so that two runs which both pass them on send them once.
func (r receiver) itemsOfNews(news []engine.News) []item {
	return lists.Pick(news, func(n engine.News) (item, bool) {
		if n.Action != nil {
			return item{Name: n.Name, Action: n.Action}, r.wantsPause(*n.Action)
		}
		n.Finding.Written = true
		return item{Name: n.Name, Finding: n.Finding, Undo: n.Undo, Written: true}, r.wants(n.Finding)
	})
}

// addToOutbox leaves out what has been sent, and keeps those records from lapsing while their findings last.
func (r receiver) addToOutbox(ctx context.Context, items []item) error {
	sent, err := r.sent().Get(ctx, names(items)...)
	if err != nil {
		return err
	}
	var batch record.Batch
	now := r.Engine.Clock.Now()
	for _, it := range items {
		if at, was := sent[it.Name]; !was {
			r.outbox().Add(&batch, it.Name, it, now.Add(outboxLife))
		} else if now.Sub(at) > sentLife/2 {
			r.sent().Add(&batch, it.Name, now, now.Add(sentLife))
		}
	}
	return batch.Put(ctx)
}

func (r receiver) emptyOutbox(ctx context.Context) error {
	items, err := r.outbox().All(ctx)
	if err != nil || len(items) == 0 {
		return err
	}
	return r.inTurn(ctx, func() error {
		// Read only now: the run whose turn it was may have sent some.
		sent, err := r.sent().Get(ctx, names(items)...)
		unsent := lists.Where(items, func(it item) bool { return sent[it.Name].IsZero() })
		if err == nil && len(unsent) > 0 {
			err = r.sendAndRecord(ctx, unsent)
		}
		if err != nil && !isFinal(err) {
			return err
		}
		return cmp.Or(err, r.outbox().Delete(ctx, names(items)...))
	})
}

func (r receiver) sendAndRecord(ctx context.Context, items []item) error {
	m, now, life := r.message(items), r.Engine.Clock.Now(), sentLife
	var batch record.Batch
	err := r.send(ctx, m)
	switch {
	case isFinal(err):
		life, err = refusedLife, fmt.Errorf("%w; only the log has its %s", err, text.Count(len(items), "finding"))
	case err != nil:
		return err
	case r.Type == pagerDuty:
		r.incidents().Add(&batch, m.id, newIncident(m.id, items), time.Time{})
	}
	for _, it := range items {
		r.sent().Add(&batch, it.Name, now, now.Add(life))
	}
	return cmp.Or(batch.Put(ctx), err)
}

// message has an ID that stays the same when the same items are sent again.
func (r receiver) message(items []item) Message {
	m := NewMessage(r.Engine, r.Name, lists.Pick(items, func(it item) (engine.Finding, bool) {
		it.Finding.Written = it.Written
		return it.Finding, it.Action == nil
	}))
	for _, it := range items {
		if it.Action != nil {
			m.actions = append(m.actions, *it.Action)
		}
	}
	m.id = digest(append(names(items), r.id, r.Name)...)
	m.undoRuns = lists.Distinct(lists.Pick(items, func(it item) (string, bool) { return it.Undo, it.Undo != "" }))
	return m
}

const (
	// turnLife is how long a run that dies while it sends keeps the others from the receiver.
	turnLife = 30 * time.Second
	// Slack takes a message a second, and the others no fewer.
	betweenMessages = time.Second
	longestWait     = 3 * time.Second
)

// inTurn lets one run at a time send to the receiver, and none before the time that it has asked for.
// A run that gets no turn leaves the work to a later one.
func (r receiver) inTurn(ctx context.Context, send func() error) error {
	e, turns := r.Engine, table[time.Time](r, "turn")
	for giveUp, mine := e.Clock.Now().Add(longestWait), false; !mine; {
		err := turns.UpdateOne(ctx, r.id, func(until *time.Time) (time.Time, bool) {
			if mine = !e.Clock.Now().Before(*until); mine {
				*until = e.Clock.Now().Add(turnLife)
			}
			return *until, mine
		})
		if err == nil && !mine {
			err = e.Clock.Sleep(ctx, betweenMessages/2)
		}
		if err != nil || !mine && e.Clock.Now().After(giveUp) {
			return err
		}
	}
	err, pause := send(), betweenMessages
	if refusal, refused := errors.AsType[refusal](err); refused {
		pause = max(pause, refusal.retryAfter)
	}
	next := e.Clock.Now().Add(pause)
	return cmp.Or(err, turns.Put(ctx, r.id, next, next))
}
