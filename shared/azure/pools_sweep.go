package azure

import (
	"context"
	"math"
	"slices"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// firstEntries are judged before a sweep checks its deadline, so that each run gets further than the last.
const firstEntries = 25

// poolSweep is how far a sweep of the pools has come, and what earlier runs have found. Outside a sweep it is empty.
//
// Asking about an entry costs a call or two, and thousands can stand for weeks where the rule only reports. So a scheduled sweep
// reuses an earlier run's answer for an entry of which its lists show nothing new. The recheck before a write always asks again.
type poolSweep struct {
	point ledger.ResumePoint
	// proven are the findings that a run has made every read for, by ID, and provenDead their owners.
	proven     map[string]engine.OpenFinding
	provenDead map[string]bool
}

func (v *view) beginPoolSweep(ctx context.Context) *poolSweep {
	s := &poolSweep{proven: map[string]engine.OpenFinding{}, provenDead: map[string]bool{}}
	if !v.pass.Sweep {
		return s
	}
	s.point = v.ledger.BeginSweep(ledger.Backends, v.pass.Resume)
	if !v.pass.Routine || v.wholeInventory.err != nil {
		return s
	}
	open, err := v.pass.OpenFindings(ctx)
	if err != nil {
		v.pass.Note("every stale entry is asked about again: " + err.Error())
	}
	for _, f := range open {
		if f.Outcome == engine.WouldRemove || f.Outcome == engine.Blocked || f.Unattributed {
			s.proven[f.ID], s.provenDead[f.Owner] = f, true
		}
	}
	return s
}

func (e poolEntry) position() string { return e.pool.id.Key() + " " + e.IP.String() }

// judgeEntries reports whether it came to the end. A sweep goes in order, and stops when it is out of time.
func (r poolReads) judgeEntries(ctx context.Context, entries []poolEntry, add func(poolCandidate)) (finished bool) {
	if !r.pass.Sweep {
		for _, e := range entries {
			add(r.judgeEntry(ctx, e))
		}
		return true
	}
	slices.SortStableFunc(entries, func(a, b poolEntry) int { return strings.Compare(a.position(), b.position()) })
	point, judged := &r.sweep.point, 0
	for _, e := range entries {
		switch {
		case e.position() < point.After:
			r.pass.Cover(engine.TheRest(), engine.NotLookedAt)
		case ctx.Err() != nil || judged >= firstEntries && r.pass.OutOfTime(math.MaxInt):
			return false
		default:
			add(r.judgeEntry(ctx, e))
			judged, point.After = judged+1, e.position()
		}
	}
	return true
}

// unchanged reports whether an earlier run found the entry's address free, with the same owner or, as now, with none.
func (r poolReads) unchanged(c *poolCandidate, who owner) bool {
	f, proven := r.sweep.proven[r.pass.ID(c.Thing)]
	// Without an owner, every sweep's read counts towards the grace of a removal.
	mayGo := r.pass.Config.Unattributed == config.Remove
	return proven && f.Owner == c.Owner && (who.death != nil || who.label == "" && !mayGo)
}

// gone skips the GET of a scale set's instance if an earlier run's gave 404, and none of this sweep's lists has the instance.
func (r poolReads) gone(ctx context.Context, id armid.ID) (*death, error) {
	m := r.ledger.Machine(id.Key())
	if id.Type() != armid.Instance || !r.sweep.provenDead[id.Key()] || m == nil || m.Died.IsZero() {
		return r.view.gone(ctx, id)
	}
	if set, err := r.set(ctx, id.Top()); err != nil || set == nil || set.flexible || set.created.After(m.Died) {
		return r.view.gone(ctx, id)
	}
	m.Pin()
	return &death{m, "Azure said that the instance " + armid.ShortName(id.String()) + " does not exist (404), and has not listed it since " + text.Time(m.Ended)}, nil
}
