package engine

import (
	"context"
	"errors"
	"fmt"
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
	Restored bool   `json:"restored"`
	Error    string `json:"error,omitempty"`

	Err error `json:"-"`
}

// Removals picks what to undo: the findings with these IDs or, if there are none, the removals in scope that match all that is set.
type Removals struct {
	IDs   []string
	Since time.Time
	Run   string
	Rules []string
}

// Undo puts back what the janitor removed for a finding. It works while paused, and the once guard keeps the thing from going again.
func (e *Engine) Undo(ctx context.Context, id string, force bool) (Undone, error) {
	results, err := e.UndoAll(ctx, Removals{IDs: []string{id}}, force)
	if err != nil {
		return Undone{}, err
	}
	return results[0], results[0].Err
}

// UndoAll goes on past one that fails. Its own error means that it tried none.
func (e *Engine) UndoAll(ctx context.Context, which Removals, force bool) ([]Undone, error) {
	ctx = endpoint.Watch(ctx)
	places, err := e.Places(ctx)
	if err != nil {
		return nil, err
	}
	// The process that removed one may have died before it could say so.
	for _, place := range places {
		if err := newPlaceRun(e, &Request{}, place).reconcileOpenWrites(ctx); err != nil {
			return nil, err
		}
	}
	if len(which.IDs) == 0 {
		if which.IDs, err = e.matching(ctx, which, places); err != nil {
			return nil, err
		}
	}
	last, err := e.journal().LastRemovals(ctx, which.IDs)
	if err != nil {
		return nil, err
	}
	results := []Undone{}
	for n, id := range which.IDs {
		e.progress("removals undone", n, len(which.IDs))
		result := Undone{ID: id, Err: fmt.Errorf("the journal has no removal with the ID %s; %s lists them", id, e.Command("log"))}
		if removal := last[id]; removal.Result == journal.Done {
			result.Removal = &removal
			result.Restored, result.Err = e.undo(ctx, places, removal, force)
		}
		if result.Err != nil {
			result.Error = message(result.Err)
		}
		results = append(results, result)
	}
	return results, nil
}

// matching returns the newest first. It leaves out what has been undone, since whoever has removed that again meant to.
func (e *Engine) matching(ctx context.Context, which Removals, places []Place) (ids []string, err error) {
	entries, err := e.Journal(ctx, which.Since)
	decided := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if entry.Result != journal.Done || decided[entry.ID] {
			continue
		}
		decided[entry.ID] = true
		asked := (which.Run == "" || entry.Run == which.Run) && (len(which.Rules) == 0 || slices.Contains(which.Rules, entry.Rule))
		if !entry.Undo && asked && slices.ContainsFunc(places, func(p Place) bool { return HasEntry(p, entry) }) {
			ids = append(ids, entry.ID)
		}
	}
	return ids, err
}

func (e *Engine) undo(ctx context.Context, places []Place, removal journal.Entry, force bool) (restored bool, err error) {
	i := slices.IndexFunc(places, func(p Place) bool { return HasEntry(p, removal) })
	switch {
	case ctx.Err() != nil:
		return false, errors.New("not tried: the command was interrupted")
	case i < 0:
		return false, fmt.Errorf("%s in %s is not in scope", removal.Name, text.Place(removal.Place))
	case !CanUndo(places[i], removal):
		return false, fmt.Errorf("%s: %w", removal.Action, ErrFinal)
	}
	remedy, _ := places[i].Remedy(removal.Rule)
	return e.restore(ctx, remedy, removal, force)
}

// undoAllCommand names a few findings by their IDs, and many by their run.
func (e *Engine) undoAllCommand(run string, findings []Finding) string {
	const few = 5
	findings = lists.Where(findings, func(f Finding) bool {
		return f.Written && f.Proof != nil && (f.Proof.reversible || f.Outcome == Waiting)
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
