package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/text"
)

// A refusal is forgotten at the first write that works, or when no run has met or needed it for this long.
const refusalLife = 14 * 24 * time.Hour

// lastRefusal is the cloud's standing no to a resource's writes: a lock, a deny assignment or a missing permission.
type lastRefusal struct {
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
	Why     string    `json:"why"`
}

// setAsideRefused takes out of a run that is over its budget the findings whose resource refused its last write.
// They would use up nothing, and a single locked pool could otherwise hold up every other for good.
func (p *placeRun) setAsideRefused(ctx context.Context, findings []*Finding) error {
	stored := p.storedRefusals(p.name)
	refusals, err := stored.Get(ctx, lists.Map(findings, (*Finding).resourceID)...)
	if err != nil {
		return err
	}
	for _, f := range findings {
		if r, refused := refusals[f.resourceID()]; refused {
			f.conclude(r.Outcome, "a write there was refused at "+text.Time(r.At)+" ("+r.Why+
				"), and the budget has no room to try again in this run",
				"Once that is fixed, a run with room tries again. To try now, run "+p.removeCommand(f)+".")
		}
	}
	var renewed record.Batch
	for name, r := range refusals {
		stored.Add(&renewed, name, r, p.Clock.Now().Add(refusalLife))
	}
	return renewed.Put(ctx)
}
