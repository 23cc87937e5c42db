package aws

import (
	"context"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
)

// trail is one backfill's reading of CloudTrail.
type trail struct {
	*place
	history *engine.History
	sought  map[string]bool
}

// History learns the launches in the window, and then looks further back for the launch of whatever was terminated or reclaimed in it.
func (p *place) History(ctx context.Context, h *engine.History) error {
	t := &trail{place: p, history: h, sought: map[string]bool{}}
	for stages := []string{"RunInstances", "TerminateInstances", "BidEvictedEvent"}; h.Stage < len(stages); {
		q := trailQuery{types.LookupAttributeKeyEventName, stages[h.Stage], h.Since, h.Before}
		_, err := t.lookUp(ctx, q, h.Note, func(signals []event.Signal, oldest time.Time) (bool, error) {
			if err := t.learn(ctx, signals); err != nil {
				return false, err
			}
			return true, h.Reached(ctx, oldest)
		})
		if err == nil {
			err = h.NextStage(ctx)
		}
		if deniedByPolicy(err) && p.deniesEC2(ctx) {
			return nil // the sweep names the region
		} else if err != nil {
			return err
		}
	}
	return nil
}

// deniesEC2 tells a region that is out of scope from one in which a policy denies only CloudTrail.
func (p *place) deniesEC2(ctx context.Context) bool {
	_, err := p.ec2().DescribeInstances(ctx, &ec2.DescribeInstancesInput{MaxResults: sdk.Int32(5)})
	return p.leftOutByPolicy(err)
}

func (t *trail) learn(ctx context.Context, signals []event.Signal) error {
	for _, s := range signals {
		learnLaunch(t.place, t.history.Ledger, s)
		if s.Kind != event.Leaving && s.Kind != event.Gone {
			continue
		}
		if err := t.seekLaunch(ctx, s.Resource); err != nil {
			return err
		}
		t.history.Ledger.LoggedEnd(s.Resource, s.Time)
	}
	return nil
}

func (t *trail) seekLaunch(ctx context.Context, id string) error {
	if t.knows(id) || t.sought[id] {
		return nil
	}
	t.sought[id] = true
	now := t.Clock.Now()
	q := trailQuery{types.LookupAttributeKeyResourceName, id, now.Add(-engine.AuditRetention), now}
	_, err := t.lookUp(ctx, q, t.history.Note, func(found []event.Signal, _ time.Time) (bool, error) {
		for _, s := range found {
			learnLaunch(t.place, t.history.Ledger, s)
		}
		return !t.knows(id), nil
	})
	if err != nil {
		return err
	}
	if !t.knows(id) {
		t.history.Note("CloudTrail has no launch in scope for " + id + " in its 90 days, so its addresses are not known")
	}
	// Each look-up takes half a second, so each is worth saving.
	return t.history.Reached(ctx, t.history.Before)
}

func (t *trail) knows(id string) bool {
	m := t.history.Ledger.Machine(id)
	return m != nil && len(m.Holdings) > 0
}
