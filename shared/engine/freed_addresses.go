package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// No provider can make a write depend on an address being free. So each freed address is watched for a day,
// for a holder that came between the last read and the write, and for a replacement that came too late.
const watchLife = 24 * time.Hour

// watched is a freed address with the removals that pointed at it.
type watched struct {
	Address ledger.Address `json:"address"`
	// Removals ends in the latest. Earlier has the IDs of the others, whose entries are in the journal: there may be thousands.
	Removals []journal.Entry `json:"removals"`
	Earlier  []string        `json:"earlier,omitempty"`
	// Looked says that a read followed the last write, and Cleared that one came late enough to be believed.
	Looked  bool `json:"looked,omitempty"`
	Cleared bool `json:"cleared,omitempty"`
	// Taken is who may have held the address when it was written.
	Taken *Holder `json:"taken,omitempty"`
}

func (w *watched) last() journal.Entry { return w.Removals[len(w.Removals)-1] }

// writtenBy is the latest that the last write can have been made.
func (w *watched) writtenBy() time.Time {
	if e := w.last(); !e.Answered.IsZero() {
		return e.Answered
	}
	return w.last().Time.Add(quietBeforeDeadline)
}

func (w *watched) expires() time.Time { return w.last().Time.Add(watchLife) }

// startWatching adds removals to their addresses' records.
func (e *Engine) startWatching(ctx context.Context, removals []journal.Entry) error {
	if len(removals) == 0 {
		return nil
	}
	byAddress := map[string][]journal.Entry{}
	for _, entry := range removals {
		entry.Evidence, entry.Reason = nil, ""
		byAddress[entry.Address.Key()] = append(byAddress[entry.Address.Key()], entry)
	}
	return e.storedWatches(removals[0].Place).Update(ctx, slices.Sorted(maps.Keys(byAddress)),
		func(name string, w *watched) (time.Time, bool) {
			all := slices.Concat(w.Removals, byAddress[name])
			last := all[len(all)-1]
			ids := lists.Distinct(slices.Concat(w.Earlier, lists.Map(all, entryID)))
			w.Earlier = lists.Where(ids, func(id string) bool { return id != last.ID })
			w.Address, w.Removals = last.Address, []journal.Entry{last}
			w.Looked, w.Cleared = false, false
			return w.expires(), true
		})
}

// lookAfterWrites reads, straight after the writes, who holds the addresses now.
func (p *placeRun) lookAfterWrites(ctx context.Context, remedy Remedy, written []journal.Entry) {
	written = slices.DeleteFunc(written, func(e journal.Entry) bool { return !e.Made() || !e.Address.IP.IsValid() })
	if len(written) == 0 || remedy.LastLook == nil {
		return
	}
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	all, err := p.storedWatches(p.name).Get(ctx, lists.Map(written, func(e journal.Entry) string { return e.Address.Key() })...)
	list := sortedWatches(all)
	for _, w := range list {
		w.Taken = nil // whoever met an earlier write may have gone since
	}
	if err == nil {
		err = p.lookAt(ctx, remedy, list)
	}
	if err != nil {
		p.notes = append(p.notes, "whether a freed address was taken during its write is left to the next run: "+message(err))
	}
	taken := lists.ToMap(list, func(w *watched) (ledger.Address, *Holder) { return w.Address, w.Taken })
	for _, e := range written {
		if holder := taken[e.Address]; holder != nil {
			raced := p.reuseAfterRemoval(e, *holder, true)
			raced.Written, raced.Proof = true, p.findings[e.ID].Proof
			*p.findings[e.ID] = raced
		}
	}
}

func sortedWatches(all map[string]watched) []*watched {
	return lists.Map(slices.Sorted(maps.Keys(all)), func(name string) *watched { return new(all[name]) })
}

func (p *placeRun) lookAt(ctx context.Context, remedy Remedy, list []*watched) error {
	now := p.Clock.Now()
	look, err := remedy.LastLook(ctx, lists.Map(list, func(w *watched) journal.Change { return w.last().Change }))
	if err != nil {
		return err
	}
	looked := map[string]*watched{}
	for _, w := range list {
		// If the provider does not say when the holder came, it is suspect only at the first look. Later it is ordinary reuse.
		if h, held := look.Held[w.last().ID]; held && !h.Since.After(w.writtenBy()) && (!w.Looked || !h.Since.IsZero()) {
			w.Taken = &h
		}
		w.Looked, w.Cleared = true, remedy.Lag == 0 || now.Sub(w.writtenBy()) >= remedy.Lag
		looked[w.Address.Key()] = w
	}
	return p.storedWatches(p.name).Update(ctx, slices.Sorted(maps.Keys(looked)), func(name string, stored *watched) (time.Time, bool) {
		w := looked[name]
		if len(stored.Removals) == 0 {
			return time.Time{}, false
		}
		stored.Taken = cmp.Or(stored.Taken, w.Taken)
		// This look says nothing of a removal that another run has added since.
		if stored.last().Key == w.last().Key {
			stored.Looked, stored.Cleared = true, stored.Cleared || w.Cleared
		}
		return stored.expires(), true
	})
}

// watchFreedAddresses reports recent removals that turned out to hit a live machine, or its replacement.
func (p *placeRun) watchFreedAddresses(ctx context.Context, records *ledger.Ledger) {
	list, err := p.watchedHere(ctx, records)
	if err != nil {
		p.fail(err)
		return
	}
	list = slices.DeleteFunc(list, func(w *watched) bool { return !p.place.InScope(w.last().Change) })
	for _, ofRule := range lists.GroupBy(list, func(w *watched) string { return w.last().Rule }) {
		remedy, known := p.place.Remedy(ofRule[0].last().Rule)
		if !known || remedy.LastLook == nil {
			continue
		}
		var open []*watched
		for _, w := range ofRule {
			switch holder := records.LastToHave(w.Address); {
			case w.Cleared || w.Taken != nil:
			case !w.Looked || p.Clock.Now().Sub(w.writtenBy()) >= remedy.Lag:
				open = append(open, w)
			case holder != nil && holder.Alive():
				again := p.place.Home()
				again.Kind, again.Resource = event.Appeared, holder.ID
				p.again = append(p.again, again)
			}
		}
		if len(open) > 0 {
			if err := p.lookAt(ctx, remedy, open); err != nil {
				p.fail(err)
			}
		}
	}
	p.reportReuse(ctx, records, list)
}

// watchedHere reads all of the place's watched addresses in a sweep, and otherwise those of the machines in focus.
func (p *placeRun) watchedHere(ctx context.Context, records *ledger.Ledger) ([]*watched, error) {
	if p.work.Sweep {
		all, err := p.storedWatches(p.name).All(ctx)
		return lists.Map(all, func(w watched) *watched { return &w }), err
	}
	var names []string
	for _, m := range records.Machines() {
		for _, h := range m.Holdings {
			if m.Alive() && h.Prefix.IsSingleIP() {
				names = append(names, ledger.Address{Network: h.Network, IP: h.Prefix.Addr()}.Key())
			}
		}
	}
	all, err := p.storedWatches(p.name).Get(ctx, names...)
	return sortedWatches(all), err
}
