package azure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const day = 24 * time.Hour

// readWindows is an engine.Search's Read for one provider's entries. The log promises no order, so it goes a window at a time,
// and widens the window while the log is quiet. The pass's searches share the windows that they have in common.
func (v *view) readWindows(
	ctx context.Context, provider string, from, to time.Time, take func(*activity, time.Time) bool,
) error {
	for length, wanted := day, true; wanted && to.After(from); {
		start := to.Add(-length)
		if start.Before(from) {
			start = from
		}
		log, err := v.logs.Get(fmt.Sprint(provider, start.Unix(), " ", to.Unix()), func() (*activity, error) {
			log := &activity{place: v.place}
			return log, log.read(ctx, start, to, "resourceProvider", provider, 0)
		})
		if err != nil {
			return err
		}
		if length = max(length/2, day); log.pages == 1 {
			length = 2 * to.Sub(start)
		}
		wanted, to = take(log, start), start
	}
	return nil
}

// history looks for the deletion of the scale sets that these entries are named after. The log has no addresses.
func (r *nodeNames) history(ctx context.Context, unowned []*entries.Found[poolOf, entry]) ([]ledger.Registration, error) {
	names := lists.SortedSet(lists.Pick(unowned, func(f *entries.Found[poolOf, entry]) (string, bool) {
		set, _, isNode := splitNodeName(f.Entry.Name)
		return set, isNode
	}))
	questions := lists.Map(names, func(name string) *engine.Question {
		return &engine.Question{Key: "deletion of " + name, Since: r.pass.HistorySince(), Matches: func(s event.Signal) bool {
			id, _ := r.here(s.Resource)
			return s.Kind == event.Gone && id.Type() == armid.ScaleSet && strings.EqualFold(id.Name(), name)
		}}
	})
	err := r.pass.Search(ctx, engine.Search{
		What: "the activity log", For: "what became of " + text.Count(len(names), "scale set"), Questions: questions,
		Read: func(ctx context.Context, from, to time.Time, take func([]event.Signal, time.Time) bool) error {
			return r.readWindows(ctx, computeProvider, from, to, func(log *activity, start time.Time) bool {
				return take(log.signals, start)
			})
		},
	})
	for key, at := range engine.Deaths(lists.FlatMap(questions, (*engine.Question).Found)) {
		id, _ := r.here(key)
		r.deaths[key] = cmp.Or(r.deaths[key], at)
		_, goneErr := r.gone(ctx, id)
		err = cmp.Or(goneErr, err)
	}
	r.named = memo.Reads[string, []armid.ID]{}
	return nil, err
}

// failuresSince reads a backfill's whole window, as far as its time allows.
func (v *view) failuresSince(ctx context.Context, since time.Time) ([]event.Signal, error) {
	all, now := &activity{succeeded: map[string]time.Time{}}, v.Clock.Now()
	for _, provider := range providers() {
		err := v.readWindows(ctx, provider, since, now, func(log *activity, start time.Time) bool {
			all.signals = append(all.signals, log.signals...)
			for operation, at := range log.succeeded {
				if at.After(all.succeeded[operation]) {
					all.succeeded[operation] = at
				}
			}
			late := start.After(since) && !v.pass.HasTimeFor(time.Minute)
			if late {
				v.pass.NoteUnread("the run had no time to read the failures of " + provider + " before " + text.Time(start) +
					"; the command line has no such limit")
			}
			return !late
		})
		if err != nil {
			return all.unresolved(), err
		}
	}
	return all.unresolved(), nil
}
