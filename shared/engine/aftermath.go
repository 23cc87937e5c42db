package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/record"
	"cloudjanitor/shared/state"
)

// No provider can make a write depend on an address being free. So each freed address is watched for a day,
// for a holder that came between the last read and the write, and for a replacement that came too late.
const watchLife = 24 * time.Hour

// watched is a freed address with the removals that pointed at it.
type watched struct {
	Address  ledger.Address `json:"address"`
	Removals []Entry        `json:"removals"`
	// Looked says that a read followed the last write, and Cleared that one came late enough to be believed.
	Looked  bool `json:"looked,omitempty"`
	Cleared bool `json:"cleared,omitempty"`
	// Taken is who may have held the address when it was written.
	Taken *Holder `json:"taken,omitempty"`
}

func (w *watched) last() Entry { return w.Removals[len(w.Removals)-1] }

// writtenBy is the latest that the last write can have been made.
func (w *watched) writtenBy() time.Time {
	if e := w.last(); !e.Answered.IsZero() {
		return e.Answered
	}
	return w.last().Time.Add(quietBeforeDeadline)
}

func (w *watched) add(batch *record.Batch) {
	record.Add(batch, "freed/"+w.last().Place, w.Address.Key(), w, w.last().Time.Add(watchLife))
}

func (e *Engine) readWatched(ctx context.Context, entries []Entry) (map[string]*watched, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Address.Key()
	}
	return record.Get[*watched](ctx, e.Store, "freed/"+entries[0].Place, names...)
}

// watch adds removals to their addresses' records.
func (e *Engine) watch(ctx context.Context, batch *record.Batch, removals []Entry) error {
	const most = 50
	all, err := e.readWatched(ctx, removals)
	if err != nil {
		return err
	}
	for _, entry := range removals {
		w := &watched{Address: entry.Address}
		if old := all[entry.Address.Key()]; old != nil {
			w.Taken = old.Taken
			w.Removals = slices.DeleteFunc(old.Removals[max(0, len(old.Removals)-most):], func(r Entry) bool { return r.ID == entry.ID })
		}
		entry.Evidence, entry.Reason = nil, ""
		w.Removals, all[entry.Address.Key()] = append(w.Removals, entry), w
		w.add(batch)
	}
	return nil
}

// lookAfter reads, straight after the writes, who holds the addresses now.
func (v *visit) lookAfter(ctx context.Context, remedy Remedy, written []Entry) {
	written = slices.DeleteFunc(written, func(e Entry) bool { return !e.Address.IP.IsValid() })
	if len(written) == 0 || remedy.LastLook == nil {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	all, err := v.readWatched(ctx, written)
	if err == nil {
		err = v.lookAt(ctx, remedy, sortedWatches(all))
	}
	if err != nil {
		v.notes = append(v.notes, "whether a freed address was taken during its write is left to the next run: "+message(err))
	}
	for _, e := range written {
		if w := all[e.Address.Key()]; w != nil && w.Taken != nil {
			*v.findings[e.ID] = v.regret(e, *w.Taken, true)
		}
	}
}

func sortedWatches(all map[string]*watched) []*watched {
	return slices.SortedFunc(maps.Values(all), func(a, b *watched) int { return strings.Compare(a.Address.Key(), b.Address.Key()) })
}

func (v *visit) lookAt(ctx context.Context, remedy Remedy, list []*watched) error {
	asked := make([]Change, len(list))
	for i, w := range list {
		asked[i] = w.last().Change
	}
	now := v.Clock.Now()
	holders, err := remedy.LastLook(ctx, asked)
	if err != nil {
		return err
	}
	var batch record.Batch
	for _, w := range list {
		// A holder that bears no date is suspect only at the first look; after that it is ordinary reuse.
		if h, held := holders[w.last().ID]; held && !h.Since.After(w.writtenBy()) && (!w.Looked || !h.Since.IsZero()) {
			w.Taken = &h
		}
		w.Looked, w.Cleared = true, remedy.Lag == 0 || now.Sub(w.writtenBy()) >= remedy.Lag
		w.add(&batch)
	}
	return batch.Put(ctx, v.Store)
}

// aftermath reports recent removals that turned out to hit a live machine, or its replacement.
func (v *visit) aftermath(ctx context.Context, book *ledger.Ledger) {
	list, err := v.watchedHere(ctx, book)
	if err != nil {
		v.fail(fmt.Errorf("cannot read the journal: %w", err))
		return
	}
	for _, ofRule := range groupBy(list, func(w *watched) string { return w.last().Rule }) {
		remedy, known := v.place.Remedy(ofRule[0].last().Rule)
		if !known || remedy.LastLook == nil {
			continue
		}
		var open []*watched
		for _, w := range ofRule {
			switch holder := book.LastHolder(w.Address); {
			case w.Cleared || w.Taken != nil:
			case !w.Looked || v.Clock.Now().Sub(w.writtenBy()) >= remedy.Lag:
				open = append(open, w)
			case holder != nil && holder.Alive():
				again := v.place.Home()
				again.Kind, again.Resource = event.Appeared, holder.ID
				v.again = append(v.again, again)
			}
		}
		if len(open) > 0 {
			if err := v.lookAt(ctx, remedy, open); err != nil {
				v.fail(err)
			}
		}
	}
	v.reportRegrets(ctx, book, list)
}

// watchedHere reads all of the place's watched addresses in a sweep, and otherwise those of the machines in focus.
func (v *visit) watchedHere(ctx context.Context, book *ledger.Ledger) ([]*watched, error) {
	partition := "freed/" + v.name
	if v.focus.Sweep {
		return record.List[*watched](ctx, v.Store, state.Range{Partition: partition})
	}
	var names []string
	for _, m := range book.Machines() {
		for _, h := range m.Holdings {
			if m.Alive() && h.Prefix.IsSingleIP() {
				names = append(names, ledger.Address{Network: h.Network, IP: h.Prefix.Addr()}.Key())
			}
		}
	}
	all, err := record.Get[*watched](ctx, v.Store, partition, names...)
	return sortedWatches(all), err
}
