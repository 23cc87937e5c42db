package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/ledger"
)

// An open finding, and a place's record of its last sweep, lapse when no run has renewed them for this long.
const statusLife = 14 * 24 * time.Hour

// OpenFinding is a finding as the last run that looked at it left it.
type OpenFinding struct {
	Finding
	OwnerID string    `json:"ownerId,omitempty"`
	Seen    time.Time `json:"seen"`
	// Scope is that run's. Only a sweep of at least as much can tell that the finding has gone.
	Scope ledger.Scope `json:"scope,omitempty"`
	// Unattributed marks an entry on a free address that has no owner.
	Unattributed bool `json:"unattributed,omitempty"`
	// UnknownSweeps counts, up to two, the sweeps in a row that have found it unknown.
	UnknownSweeps int `json:"unknownSweeps,omitempty"`
}

// sweepRecord is what a place's last sweep was set to do, and how it went.
type sweepRecord struct {
	Scanned
	At        time.Time     `json:"at"`
	Enforce   []string      `json:"enforce,omitempty"`
	EnforceIn []string      `json:"enforceIn,omitempty"`
	Exclude   []string      `json:"exclude,omitempty"`
	Limits    config.Limits `json:"limits"`
	Only      []string      `json:"only,omitempty"`
	Errors    []string      `json:"errors,omitempty"`
	Finished  bool          `json:"finished"`
	// NotJudged has a note for each kind of thing that the rules passed over.
	NotJudged []string `json:"notJudged,omitempty"`
	// Missing are the errors that hold if every place has them: each is about something configured that is not here.
	Missing []string `json:"missing,omitempty"`
	// Denied says that a policy keeps everyone out of the place.
	Denied bool `json:"denied,omitempty"`
	// A record with neither of these may be a function's or a command's.
	InFunction bool `json:"inFunction,omitempty"`
	ByCommand  bool `json:"byCommand,omitempty"`
}

// OpenFindings returns what the runs so far have left open in a place. It reads only the state.
func (e *Engine) OpenFindings(ctx context.Context, place string) ([]OpenFinding, error) {
	open, err := e.storedFindings(place).All(ctx)
	for i := range open {
		open[i].Owner, open[i].Since = open[i].OwnerID, open[i].firstFound()
	}
	return open, err
}

// firstFound is, for a record that has no Since, the earliest time that it shows.
func (f OpenFinding) firstFound() time.Time {
	return cmp.Or(f.Since, f.Seen.UTC().Truncate(time.Second))
}

// tellsAs reports whether a reader would learn nothing new from another record of the finding.
func (f OpenFinding) tellsAs(other OpenFinding) bool {
	return f.Outcome == other.Outcome && f.Reason == other.Reason && f.OwnerID == other.OwnerID && f.Unattributed == other.Unattributed &&
		f.Team == other.Team && f.AccountName == other.AccountName && f.MonthlyCost == other.MonthlyCost &&
		f.UnknownSweeps == other.UnknownSweeps && len(f.Evidence) == len(other.Evidence)
}

// addHistory gives a finding what only earlier runs know of it.
func (p *placeRun) addHistory(f *Finding, old OpenFinding) {
	f.Since = cmp.Or(old.firstFound(), f.Since)
	// A run that has not read the tags, as while it waits for settle, says nothing of the team.
	if f.Outcome == Unknown || f.Outcome == Waiting {
		f.Team = cmp.Or(f.Team, old.Team)
	}
	if f.Outcome == Unknown {
		if f.unknownSweeps = old.UnknownSweeps; p.work.Sweep && !p.firstPass.resumed {
			f.unknownSweeps = min(f.unknownSweeps+1, 2)
		}
	}
}

// recordStatus keeps what status shows. A failure here spoils none of the run's work, so it is only noted.
func (p *placeRun) recordStatus(ctx context.Context) {
	if p.firstPass == nil || ctx.Err() != nil {
		return
	}
	err := p.recordFindings(ctx)
	if err == nil && p.work.Sweep && p.work.MaxGroups == 0 && !p.isGuest() {
		var batch record.Batch
		sweep := p.asSweepRecord()
		p.storedSweeps().Add(&batch, p.name, sweep, sweep.At.Add(statusLife))
		if sweep.InFunction && sweep.Finished {
			p.storedFunctionSweeps().Add(&batch, p.name, functionSweep{p.name, sweep.At}, sweep.At.Add(statusLife))
		}
		err = batch.Put(ctx)
	}
	if err != nil {
		p.notes = append(p.notes, "janitor status will not show this run: "+message(err))
	}
}

func (p *placeRun) asSweepRecord() sweepRecord {
	return sweepRecord{
		Scanned: p.scanned(), At: p.Clock.Now(), Finished: p.swept || p.denied,
		Enforce: p.Config.Enforce, EnforceIn: p.Config.EnforceIn, Exclude: p.Config.Exclude, Limits: p.Config.Limits,
		Only: slices.Concat(p.place.Limit(), p.request.Rules, p.request.Only), Errors: p.firstErrors(),
		NotJudged: notesOn(p.notJudged), Missing: p.missing(), Denied: p.denied, InFunction: p.request.InFunction,
		ByCommand: !p.request.InFunction,
	}
}

// firstErrors is enough to say that a sweep went wrong, and why. Its report has them all.
func (p *placeRun) firstErrors() []string {
	const most = 5
	all := lists.Distinct(lists.Map(p.failures, func(f failure) string { return f.message }))
	if len(all) > most {
		all = append(all[:most], fmt.Sprintf("and %d more errors", len(all)-most))
	}
	return all
}

func (p *placeRun) recordFindings(ctx context.Context) error {
	stored, err := p.readOpenFindings(ctx)
	if err != nil {
		return err
	}
	closed := lists.Where(slices.Sorted(maps.Keys(stored)), func(id string) bool { return p.closes(stored[id]) })
	now := p.Clock.Now()
	for _, f := range p.all() {
		p.addHistory(f, stored[f.ID])
	}
	var batch record.Batch
	// What became of a person's request says nothing of how the finding stands without it.
	for _, f := range p.where(func(f *Finding) bool { return f.Outcome != Removed && !f.postponed && !p.request.onRequest }) {
		old := stored[f.ID]
		next := OpenFinding{*f, f.Owner, now, p.place.Limit(), f.unattributed && f.Outcome == Reported, f.unknownSweeps}
		if !old.tellsAs(next) || now.Sub(old.Seen) > statusLife/2 {
			p.storedFindings(p.name).Add(&batch, f.ID, next, now.Add(statusLife))
			p.noteExplained(&batch, f, now.Add(statusLife))
		}
	}
	if err := batch.Put(ctx); err != nil {
		return err
	}
	return p.storedFindings(p.name).Delete(ctx, closed...)
}

// readOpenFindings reads all of the place's in a sweep, and otherwise those of the findings that the run has judged.
func (p *placeRun) readOpenFindings(ctx context.Context) (map[string]OpenFinding, error) {
	if !p.work.Sweep {
		met := slices.Concat(p.order, p.firstPass.idsJudged())
		return p.storedFindings(p.name).Get(ctx, lists.Distinct(met)...)
	}
	all, err := p.OpenFindings(ctx, p.name)
	return lists.ToMap(all, func(f OpenFinding) (string, OpenFinding) { return f.ID, f }), err
}

// closes reports whether the run shows that an open finding is over.
func (p *placeRun) closes(old OpenFinding) bool {
	if f := p.findings[old.ID]; f != nil {
		return f.Outcome == Removed
	}
	if coverage := p.firstPass.coverage(old.ID, old.Rule, old.Resource, p.place.Limit().Covers(old.Scope)); coverage != Found {
		return coverage != NotLookedAt
	}
	// The first pass found it and the run has dropped it. That closes it if the recheck found it fine or it is ignored,
	// but not if it was only left out by the request or for the budget's sake.
	f, _ := p.firstPass.finding(old.ID)
	return p.request.asksFor(old.ID) && !f.incidental
}

// findingsOnRecord looks among the open findings of these places, and then among the removals, which may have been put back since.
func (e *Engine) findingsOnRecord(ctx context.Context, places, ids []string) (map[string]Finding, error) {
	removals, err := e.journal().LastRemovals(ctx, ids)
	if err != nil {
		return nil, err
	}
	known := map[string]Finding{}
	for id, r := range removals {
		known[id] = Finding{
			ID: id, Rule: r.Rule, Place: r.Place, Account: r.Account, Resource: r.Resource,
			Item: r.Item, Name: r.Name, Owner: r.Owner, Team: r.Team,
		}
	}
	for _, place := range places {
		open, err := e.storedFindings(place).Get(ctx, ids...)
		if err != nil {
			return nil, err
		}
		for id, f := range open {
			f.Owner = f.OwnerID
			known[id] = f.Finding
		}
	}
	return known, nil
}
