package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// A grace timer lapses when no run has renewed it for this long.
const graceTimerLife = 14 * 24 * time.Hour

// graceTimer records since when a finding has been proven without a break.
type graceTimer struct {
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Resource string `json:"resource"`
	// Network tells a run with a narrow scope whether the finding lies in it.
	Network string    `json:"network,omitempty"`
	Owner   string    `json:"owner,omitempty"`
	First   time.Time `json:"first"`
	Renewed time.Time `json:"renewed"`
	// OfReport marks the timer of a report that is shown after the grace. It never counts towards a removal.
	OfReport bool `json:"ofReport,omitempty"`
}

func newGraceTimer(f Finding, now time.Time) graceTimer {
	t := graceTimer{ID: f.ID, Rule: f.Rule, Resource: f.Resource, Owner: f.Owner, First: now, Renewed: now, OfReport: f.shownAfterGrace}
	if f.Proof != nil {
		t.Network = f.Proof.Change.Address.Network
	}
	return t
}

// startsGrace wants a whole proof. A direct one in a recheck waits on the death's date, and needs no record.
func (f Finding) startsGrace(inRecheck bool) bool {
	return f.shownAfterGrace || f.Proof != nil && !f.Proof.NeedsRecheck && (!f.Proof.direct || !inRecheck)
}

// hidesTermination holds back the grace of an ignored termination. When the ignore ends, people must still have the time to object.
func (p *placeRun) hidesTermination(f Finding) bool { return f.Terminates() && p.ignores(f.ID) }

// dropEarlyReports takes out the reports that have not yet stood for the grace.
func (p *placeRun) dropEarlyReports(findings []*Finding) {
	for _, f := range findings {
		if timer, started := p.graceTimers[f.ID]; f.shownAfterGrace && (!started || p.Clock.Now().Sub(timer.First) < p.Config.Grace) {
			p.drop(f)
		}
	}
}

// refutes reports whether the pass shows that an earlier finding has not stood without a break.
func (p *placeRun) refutes(pass *Pass, old graceTimer) bool {
	inScope := p.place.InScope(journal.Change{Resource: old.Resource, Address: ledger.Address{Network: old.Network}})
	if coverage := pass.coverage(old.ID, old.Rule, old.Resource, inScope); coverage != Found {
		return coverage != NotLookedAt
	}
	switch f, _ := pass.finding(old.ID); {
	case f.Owner != old.Owner, p.hidesTermination(f):
		return true
	case f.lacksSetting:
		return false
	case f.shownAfterGrace || old.OfReport:
		return f.shownAfterGrace != old.OfReport
	default:
		// The owner may have been seen alive by a run that had no reason to look at this finding.
		return f.Proof == nil || f.Proof.OwnerLastAliveAt.After(old.First)
	}
}

// updateGraceTimers starts the grace of what the pass proved, and resets that of what it found fine or could no longer prove.
func (p *placeRun) updateGraceTimers(ctx context.Context, pass *Pass) error {
	if p.request.onRequest {
		return nil // a person's word is no proof that a later run could count on
	}
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	stored, err := p.readGraceTimers(ctx, pass)
	if err != nil {
		return err
	}
	var lapsed []string
	for id, old := range stored {
		if p.refutes(pass, old) {
			lapsed = append(lapsed, id)
			delete(stored, id)
		} else if _, counted := p.graceTimers[id]; counted || !pass.Recheck {
			p.graceTimers[id] = old
		}
	}

	now := p.Clock.Now()
	var started record.Batch
	renewed := map[string]graceTimer{}
	for _, f := range pass.findings {
		old, known := stored[f.ID]
		if !known {
			// Its grace has been reset since this run's first pass, by this run or another.
			delete(p.graceTimers, f.ID)
		}
		if !f.startsGrace(pass.Recheck) || p.hidesTermination(f) {
			continue
		}
		switch next := newGraceTimer(f, now); {
		case !known:
			p.storedGraceTimers(p.name).Add(&started, f.ID, next, now.Add(graceTimerLife))
		case now.Sub(old.Renewed) > graceTimerLife/2 || old.Network != next.Network:
			next.First = old.First
			renewed[f.ID] = next
		}
	}
	if p.request.LeavesWaits {
		return nil
	}
	if err := p.storedGraceTimers(p.name).Delete(ctx, lapsed...); err != nil {
		return err
	}
	if err := started.Put(ctx); err != nil {
		return err
	}
	if err := p.renewGraceTimers(ctx, renewed); err != nil || !pass.Sweep {
		return err
	}
	return p.pruneBacklogs(ctx, pass)
}

// renewGraceTimers writes only the timers that are still as they were read. Another run may have just reset one.
func (p *placeRun) renewGraceTimers(ctx context.Context, renewed map[string]graceTimer) error {
	return p.storedGraceTimers(p.name).Update(ctx, slices.Sorted(maps.Keys(renewed)),
		func(id string, stored *graceTimer) (time.Time, bool) {
			if !stored.First.Equal(renewed[id].First) {
				delete(p.graceTimers, id)
				return time.Time{}, false
			}
			*stored = renewed[id]
			return stored.Renewed.Add(graceTimerLife), true
		})
}

// readGraceTimers reads all of the place's in a sweep, and otherwise those of the findings that the pass has judged.
func (p *placeRun) readGraceTimers(ctx context.Context, pass *Pass) (map[string]graceTimer, error) {
	if !pass.Sweep {
		return p.storedGraceTimers(p.name).Get(ctx, pass.idsJudged()...)
	}
	all, err := p.storedGraceTimers(p.name).All(ctx)
	return lists.ToMap(all, func(t graceTimer) (string, graceTimer) { return t.ID, t }), err
}
