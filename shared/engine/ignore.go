package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/text"
)

const ignorePrefix = "ignore "

// Ignore keeps a finding hidden and unwritten for a while, as the configuration's ignore does for good.
type Ignore struct {
	ID     string    `json:"id"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	// What, Rule and Account describe the finding, if it was on record.
	What    string `json:"what,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Account string `json:"account,omitempty"`
	Team    string `json:"team,omitempty"`
}

func ignoreRecord(id string) string { return ignorePrefix + id }

func (e *Engine) inForce(ignore Ignore) bool { return ignore.Until.After(e.Clock.Now()) }

// Ignores returns those in force.
func (e *Engine) Ignores(ctx context.Context) ([]Ignore, error) {
	all, err := e.storedIgnores().Under(ctx, ignorePrefix)
	return lists.Where(all, e.inForce), err
}

// ignoredIDs returns a function that reads the state at its first call, and then remembers the answer or the error.
func (e *Engine) ignoredIDs(ctx context.Context) func() (map[string]bool, error) {
	lock, once := newCallLock(), sync.OnceValues(func() (map[string]bool, error) {
		all, err := e.Ignores(ctx)
		return lists.Set(all, func(i Ignore) string { return i.ID }), err
	})
	return func() (map[string]bool, error) {
		defer lock.hold()()
		return once()
	}
}

// ignores shows every finding if the state's list cannot be read. The guards then let none through.
func (p *placeRun) ignores(id string) bool {
	inState, _ := p.request.ignored()
	return inState[id] || slices.Contains(p.Config.Ignore, id)
}

// dropNewlyIgnored comes just before a write, since a person may have asked while a long run was under way.
func (p *placeRun) dropNewlyIgnored(ctx context.Context, findings []*Finding) ([]*Finding, error) {
	stored, err := p.storedIgnores().Get(ctx, lists.Map(findings, func(f *Finding) string { return ignoreRecord(f.ID) })...)
	return lists.Where(findings, func(f *Finding) bool {
		ignored := p.inForce(stored[ignoreRecord(f.ID)])
		if ignored {
			p.drop(f)
		}
		return !ignored
	}), err
}

// Ignore hides findings from everything that shares the state. For one that is ignored already it sets a new reason and end.
func (e *Engine) Ignore(ctx context.Context, ids []string, reason string, length time.Duration) ([]Ignore, error) {
	known, err := e.describeForIgnore(ctx, ids)
	if err != nil {
		return nil, err
	}
	var batch record.Batch
	ignores := lists.Map(ids, func(id string) Ignore {
		ignore, now := known[id], e.Clock.Now()
		ignore.ID, ignore.By, ignore.At, ignore.Until, ignore.Reason = id, e.Actor, now, now.Add(length), text.Clip(reason, longestReason)
		// A store's own expiry is coarser than Until.
		e.storedIgnores().Add(&batch, ignoreRecord(id), ignore, ignore.Until.Add(time.Hour))
		e.addAction(&batch, ignore.as(Ignored))
		return ignore
	})
	return ignores, batch.Put(ctx)
}

func (i Ignore) as(kind ActionKind) Action {
	return Action{Kind: kind, ID: i.ID, What: i.What, Rule: i.Rule, Account: i.Account, Reason: i.Reason, Until: i.Until}
}

// describeForIgnore looks among the earlier ignores, the removals and every place's open findings.
func (e *Engine) describeForIgnore(ctx context.Context, ids []string) (map[string]Ignore, error) {
	earlier, err := e.Ignores(ctx)
	if err != nil {
		return nil, err
	}
	known := lists.ToMap(earlier, func(i Ignore) (string, Ignore) { return i.ID, i })
	sweeps, err := e.lastSweeps(ctx)
	if err != nil {
		return nil, err
	}
	onRecord, err := e.findingsOnRecord(ctx, lists.Map(sweeps, func(r sweepRecord) string { return r.Place }), ids)
	for id, f := range onRecord {
		known[id] = Ignore{What: text.Title(f.Name, f.Item), Rule: f.Rule, Account: f.HomeAccount(), Team: f.Team}
	}
	return known, err
}

// Unignore ends ignores early, and returns those that were in force.
func (e *Engine) Unignore(ctx context.Context, ids []string) ([]Ignore, error) {
	all, err := e.Ignores(ctx)
	if err != nil {
		return nil, err
	}
	ended := lists.Where(all, func(i Ignore) bool { return slices.Contains(ids, i.ID) })
	var batch record.Batch
	for _, ignore := range ended {
		ignore.Reason, ignore.Until = "", time.Time{}
		e.addAction(&batch, ignore.as(Unignored))
	}
	// On record first: nothing is to become writable without a trace of who let it.
	if err := batch.Put(ctx); err != nil {
		return nil, err
	}
	return ended, e.storedIgnores().Delete(ctx, lists.Map(ended, func(i Ignore) string { return ignoreRecord(i.ID) })...)
}
