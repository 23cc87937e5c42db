package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// ErrFinal marks a removal that cannot be undone.
var ErrFinal = errors.New("this cannot be undone")

// Undone is the answer to one undo.
type Undone struct {
	ID string `json:"id"`
	// Removal is the journal's entry, when there is one.
	Removal *journal.Entry `json:"removal,omitempty"`
	// Restored is false when the thing was there already, or Error says why it is not back.
	Restored bool `json:"restored"`
	// WouldRestore takes its place in a dry run.
	WouldRestore bool   `json:"wouldRestore,omitempty"`
	Error        string `json:"error,omitempty"`

	Err error `json:"-"`
}

// Removals picks what to undo: the findings with these IDs or, if there are none, the removals in scope that match all that is set.
type Removals struct {
	IDs   []string
	Since time.Time
	Run   string
	Rules []string
}

// UndoOptions say how to undo.
type UndoOptions struct {
	// Force overrides a stranger on the address, and a protect tag. DryRun makes every check and no write.
	Force, DryRun bool
}

// Undo puts back what the janitor removed for a finding. It works while paused, and the once guard keeps the thing from going again.
func (e *Engine) Undo(ctx context.Context, id string, force bool) (Undone, error) {
	results, err := e.UndoAll(ctx, Removals{IDs: []string{id}}, UndoOptions{Force: force})
	if err != nil {
		return Undone{}, err
	}
	return results[0], results[0].Err
}

// ToUndo returns the removals that which picks by time, run and rule, the newest first.
func (e *Engine) ToUndo(ctx context.Context, which Removals) ([]journal.Entry, error) {
	places, err := e.placesReconciled(endpoint.Watch(ctx))
	if err != nil {
		return nil, err
	}
	return e.matching(ctx, which, places)
}

// placesReconciled first settles the open writes: the process that removed something may have died before it could say so.
func (e *Engine) placesReconciled(ctx context.Context) ([]Place, error) {
	places, err := e.everyPlace(ctx)
	for _, place := range e.wanted(places) {
		if err == nil {
			err = newPlaceRun(e, &Request{}, place).reconcileOpenWrites(ctx)
		}
	}
	return places, err
}

// UndoAll goes on past one that fails. Its own error means that it tried none.
func (e *Engine) UndoAll(ctx context.Context, which Removals, options UndoOptions) ([]Undone, error) {
	ctx = endpoint.Watch(ctx)
	places, err := e.placesReconciled(ctx)
	if err == nil && len(which.IDs) == 0 {
		var removals []journal.Entry
		removals, err = e.matching(ctx, which, places)
		which.IDs = lists.Map(removals, entryID)
	}
	if err != nil {
		return nil, err
	}
	last, err := e.journal().LastRemovals(ctx, which.IDs)
	if err != nil {
		return nil, err
	}
	u := &undoing{Engine: e, UndoOptions: options, places: places}
	if u.deleted, err = e.deletedRecords(ctx, slices.Collect(maps.Values(last))); err != nil {
		return nil, err
	}
	results := lists.Map(lists.Distinct(which.IDs), func(id string) Undone { return Undone{ID: id} })
	var admitted []*restoring
	for i := range results {
		if r := (&restoring{Entry: last[results[i].ID], result: &results[i]}); u.admit(r) {
			admitted = append(admitted, r)
		}
	}
	u.undo(ctx, admitted)
	for i, result := range results {
		if result.Err != nil {
			results[i].Error = message(result.Err)
		}
	}
	return results, nil
}

// undoing is one command's undos.
type undoing struct {
	*Engine
	UndoOptions
	places []Place
	// deleted has the DNS records that are gone because the janitor took their last value, by their resource ID.
	deleted map[string]bool
}

// deletedRecords finds, among the records of these removals, those in which the janitor's latest write left no value.
// Any other that is missing was deleted by its owner.
func (e *Engine) deletedRecords(ctx context.Context, removals []journal.Entry) (map[string]bool, error) {
	deleted := map[string]bool{}
	if removals = lists.Where(removals, func(r journal.Entry) bool { return r.Left != nil }); len(removals) == 0 {
		return deleted, nil
	}
	since, err := e.Journal(ctx, slices.MinFunc(removals, func(a, b journal.Entry) int { return a.Time.Compare(b.Time) }).Time)
	for _, entry := range lists.Where(since, journal.Entry.Made) {
		deleted[entryResource(entry)] = !entry.Undo && entry.Left != nil && *entry.Left == 0
	}
	return deleted, err
}

// matching returns the newest first. It leaves out what has been undone, since whoever has removed that again meant to.
func (e *Engine) matching(ctx context.Context, which Removals, places []Place) (removals []journal.Entry, err error) {
	entries, err := e.Journal(ctx, which.Since)
	decided := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if !entry.Made() || decided[entry.ID] {
			continue
		}
		decided[entry.ID] = true
		asked := (which.Run == "" || entry.Run == which.Run) && (len(which.Rules) == 0 || slices.Contains(which.Rules, entry.Rule))
		if !entry.Undo && asked && slices.ContainsFunc(places, func(p Place) bool { return HasEntry(p, entry) }) {
			removals = append(removals, entry)
		}
	}
	return removals, err
}

func (u *undoing) placeOf(removal journal.Entry) Place {
	if i := slices.IndexFunc(u.places, func(p Place) bool { return HasEntry(p, removal) }); i >= 0 {
		return u.places[i]
	}
	return nil
}

// admit reports whether there is a removal that can be put back here, and otherwise says why not.
func (u *undoing) admit(r *restoring) bool {
	if !r.Made() {
		r.result.Err = fmt.Errorf("the journal has no removal with the ID %s; %s lists them", r.result.ID, u.Command("log"))
		return false
	}
	r.result.Removal = new(r.Entry)
	switch place := u.placeOf(r.Entry); {
	case place == nil:
		r.result.Err = fmt.Errorf("%s in %s is not in scope", r.Name, text.Place(Finding{Place: r.Place, Account: r.Account}.homePlace()))
	case !CanUndo(place, r.Entry):
		r.result.Err = fmt.Errorf("%s: %w", r.Action, ErrFinal)
	}
	// A removal that did not record what it left may or may not have deleted its record, and only a person can say which.
	r.MayRecreate = u.deleted[entryResource(r.Entry)] || r.Left == nil && u.Force
	return r.result.Err == nil
}

// undo goes a resource at a time, and keeps the order within each.
func (u *undoing) undo(ctx context.Context, all []*restoring) {
	done := 0
	for _, ofResource := range lists.GroupBy(all, func(r *restoring) string { return r.Place + entryResource(r.Entry) }) {
		remedy, _ := u.placeOf(ofResource[0].Entry).Remedy(ofResource[0].Rule)
		for batch := range slices.Chunk(ofResource, max(remedy.MaxChangesPerRestore, 1)) {
			u.progress("removals undone", done, len(all))
			u.restore(ctx, remedy, batch)
			done += len(batch)
		}
	}
}

// undoAllCommand names a few findings by their IDs, and many by their run.
func (e *Engine) undoAllCommand(run string, findings []Finding) string {
	const few = 5
	findings = lists.Where(findings, func(f Finding) bool {
		return f.Written && f.Proof != nil && (f.Proof.reversible || f.Proof.isFirstStep())
	})
	words := lists.Map(findings, func(f Finding) string { return f.ID })
	if len(words) == 0 {
		return ""
	}
	if len(words) > few {
		words = []string{"--run", run}
	}
	return strings.Trim(e.Command(append([]string{"undo"}, words...)...), "`")
}

// HasEntry reports whether a journal entry is of this place, and in its scope.
func HasEntry(place Place, entry journal.Entry) bool {
	return PlaceName(place) == entry.Place && place.InScope(entry.Change)
}

// CanUndo reports whether a removal lies in the place's scope, and is of a kind that can be put back.
func CanUndo(place Place, removal journal.Entry) bool {
	remedy, _ := place.Remedy(removal.Rule)
	return HasEntry(place, removal) && remedy.restores(removal.Change)
}
