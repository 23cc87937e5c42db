package engine

import (
	"context"
	"fmt"
	"time"

	"cloudjanitor/shared/record"
	"cloudjanitor/shared/state"
)

// A sighting lapses when no run has renewed it for this long.
const sightingLife = 14 * 24 * time.Hour

// sighting records since when a finding has been proven without a break.
type sighting struct {
	ID       string    `json:"id"`
	Rule     string    `json:"rule"`
	Resource string    `json:"resource"`
	Owner    string    `json:"owner,omitempty"`
	First    time.Time `json:"first"`
	Renewed  time.Time `json:"renewed"`
}

func (v *visit) sightings() string { return "seen/" + v.name }

// track starts the grace of what the survey proved, and resets that of what it found fine or could no longer prove.
func (v *visit) track(ctx context.Context, s *Survey) error {
	found := make(map[string]Finding, len(s.findings))
	for _, f := range s.findings {
		found[f.ID] = f
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	stored, err := v.readSightings(ctx, s)
	if err != nil {
		return fmt.Errorf("cannot read the state: %w", err)
	}
	fine := map[string]bool{}
	for _, id := range s.fine {
		fine[id] = true
	}

	var lapsed []string
	for id, old := range stored {
		f, seen := found[id]
		whole := FindingID(old.Rule, old.Resource, "")
		unjudged := found[whole].Outcome == Unknown || (s.partial[old.Rule] || s.partial[""]) && !s.covered[whole] && !fine[id]
		switch {
		case seen && f.Proof != nil && f.Owner == old.Owner:
			if _, counted := v.earlier[id]; counted || !s.Recheck {
				v.earlier[id] = old
			}
		case seen && f.Outcome == Unknown, !seen && unjudged:
		default:
			lapsed = append(lapsed, id)
			delete(stored, id)
			delete(v.earlier, id)
		}
	}

	now := v.Clock.Now()
	var batch record.Batch
	for _, f := range s.findings {
		old, known := stored[f.ID]
		if !known {
			// Another run may have reset it since this one's first pass.
			delete(v.earlier, f.ID)
			old = sighting{ID: f.ID, Rule: f.Rule, Resource: f.Resource, Owner: f.Owner, First: now}
		}
		// A direct proof that is about to be rechecked waits on the death's date, and needs no record.
		if f.Proof != nil && (!f.Proof.Direct || !f.Proof.Provisional && !s.Recheck) && now.Sub(old.Renewed) > sightingLife/2 {
			old.Renewed = now
			record.Add(&batch, v.sightings(), f.ID, old, now.Add(sightingLife))
		}
	}
	if err = v.Store.Delete(ctx, record.Keys(v.sightings(), lapsed)...); err == nil {
		err = batch.Put(ctx, v.Store)
	}
	if err != nil {
		return fmt.Errorf("cannot write the state: %w", err)
	}
	return nil
}

// readSightings reads those that the survey can speak for: in a sweep all of the place's, otherwise the ones that it names.
func (v *visit) readSightings(ctx context.Context, s *Survey) (map[string]sighting, error) {
	if s.Sweep {
		list, err := record.List[sighting](ctx, v.Store, state.Range{Partition: v.sightings()})
		stored := make(map[string]sighting, len(list))
		for _, old := range list {
			stored[old.ID] = old
		}
		return stored, err
	}
	ids := append([]string(nil), s.fine...)
	for _, f := range s.findings {
		ids = append(ids, f.ID)
	}
	for _, r := range s.Refs {
		ids = append(ids, RefID(r))
	}
	return record.Get[sighting](ctx, v.Store, v.sightings(), ids...)
}
