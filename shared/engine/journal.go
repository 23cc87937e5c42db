package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/state"
)

func (e *Engine) journal() journal.Journal {
	return journal.Journal{Store: e.Store, Clock: e.Clock, Actor: e.Actor}
}

// Journal returns the entries made at or after since, oldest first.
func (e *Engine) Journal(ctx context.Context, since time.Time) ([]journal.Entry, error) {
	return e.JournalWhere(ctx, since, func(journal.Entry) bool { return true })
}

// JournalWhere is Journal for the wanted entries, and holds no others.
func (e *Engine) JournalWhere(ctx context.Context, since time.Time, wanted func(journal.Entry) bool) ([]journal.Entry, error) {
	entries := []journal.Entry{}
	err := e.EachJournalEntry(ctx, since, func(entry journal.Entry) error {
		if wanted(entry) {
			entries = append(entries, entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// EachJournalEntry is Journal for a reader that keeps none.
func (e *Engine) EachJournalEntry(ctx context.Context, since time.Time, visit func(journal.Entry) error) error {
	return e.journal().Since(ctx, since, visit)
}

// principal names the identity that the janitor has in a place's cloud.
func (e *Engine) principal(ctx context.Context, place string) string {
	at := slices.IndexFunc(e.Clouds, func(c Cloud) bool { return within(place, string(c.Name())) })
	return e.Clouds[at].Principal(ctx)
}

func (p *placeRun) newEntry(f *Finding, principal string) journal.Entry {
	entry := p.journal().Stamp(journal.Entry{
		Run: p.request.id, Rule: f.Rule, Place: f.Place, Name: f.Name, Change: f.Proof.Change,
		Principal: principal, Team: f.Team, AccountName: p.ofCloud.directory.Names[f.HomeAccount()],
		Reason: f.ruleReason, Evidence: f.Evidence, Owner: f.Owner, OwnerName: f.Proof.OwnerSlot.Name,
		OwnerPrimary: f.Proof.OwnerSlot.Primary,
	})
	if f.Proof.isFirstStep() {
		entry.NextStep = entry.Time.Add(f.Proof.Interval)
	}
	return entry
}

// recordResults journals the results, starts to watch the addresses that they freed, and ends the findings' grace.
func (e *Engine) recordResults(ctx context.Context, entries []journal.Entry) error {
	var obsolete []state.Key
	var freed []journal.Entry
	for _, entry := range entries {
		if !entry.IsRemoval() {
			continue
		}
		obsolete = append(obsolete, e.storedRefusals(entry.Place).Keys(entryResource(entry))...)
		// After a first step the finding stands, and so does its grace.
		if entry.NextStep.IsZero() {
			obsolete = append(obsolete, e.storedGraceTimers(entry.Place).Keys(entry.ID)...)
		}
		if entry.Made() && entry.Address.IP.IsValid() {
			freed = append(freed, entry)
		}
	}
	err := e.startWatching(ctx, freed)
	if err == nil {
		err = e.journal().Finish(ctx, entries, obsolete)
	}
	if err == nil {
		err = e.forgetEntries(ctx, freed)
	}
	if err != nil {
		return fmt.Errorf("cannot record a write's result, which the next run will look up: %w", err)
	}
	return nil
}

// loadLastRemovals reads the last removal of each finding. It drops from the run, and from what it returns, those that another run
// has removed meanwhile: they have not come back, this run's reads are merely older than that write.
func (p *placeRun) loadLastRemovals(ctx context.Context, findings []*Finding) ([]*Finding, error) {
	stored, err := p.journal().LastRemovals(ctx, lists.Map(findings, findingID))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f *Finding) bool {
		last := stored[f.ID]
		before, loaded := p.lastRemovals[f.ID]
		p.lastRemovals[f.ID] = last
		changed := loaded && (last.Key != "" && last.Key != before.Key || !last.PutBack.Equal(before.PutBack))
		overtaken := changed || last.WrittenBy().After(p.began)
		if read, older := p.oldestRead[f.Rule]; older && last.WrittenBy().After(read) {
			overtaken = true
		}
		if overtaken {
			p.drop(f)
		}
		return overtaken
	}), nil
}
