package aws

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/pace"
)

// lookupsPerSecond is a little under CloudTrail's two, which the whole account shares, so that jitter cannot put three in one second.
const lookupsPerSecond = 1.9

// trail is one backfill's reading of CloudTrail.
type trail struct {
	*place
	client  *cloudtrail.Client
	history *engine.History
	sought  map[string]bool
}

// History learns the launches in the window, and then looks further back for the launch of whatever was terminated or reclaimed in it.
func (p *place) History(ctx context.Context, h *engine.History) error {
	client := cloudtrail.NewFromConfig(paced(p.config, pace.Even(p.Clock, min(lookupsPerSecond, p.CallsPerSecond))))
	t := &trail{place: p, client: client, history: h, sought: map[string]bool{}}
	for stages := []string{"RunInstances", "TerminateInstances", "BidEvictedEvent"}; h.Stage < len(stages); {
		err := t.lookUp(ctx, types.LookupAttributeKeyEventName, stages[h.Stage], h.Since, h.Before, func(signals []event.Signal, oldest time.Time) (bool, error) {
			if err := t.learn(ctx, signals); err != nil {
				return false, err
			}
			return true, h.Reached(ctx, oldest)
		})
		if err == nil {
			err = h.NextStage(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	err := t.lookUp(ctx, types.LookupAttributeKeyResourceName, id, now.Add(-engine.AuditRetention), now, func(found []event.Signal, _ time.Time) (bool, error) {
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

// lookUp hands over each page's signals, newest first, for as long as take wants more.
func (t *trail) lookUp(ctx context.Context, key types.LookupAttributeKey, value string, from, to time.Time, take func([]event.Signal, time.Time) (bool, error)) error {
	pages := cloudtrail.NewLookupEventsPaginator(t.client, &cloudtrail.LookupEventsInput{
		LookupAttributes: []types.LookupAttribute{{AttributeKey: key, AttributeValue: &value}}, StartTime: &from, EndTime: &to, MaxResults: sdk.Int32(50),
	})
	for oldest := to; pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return Explain(err)
		}
		var signals []event.Signal
		for _, e := range page.Events {
			decoded := event.DecodeBytes([]byte(sdk.ToString(e.CloudTrailEvent)))
			if err := decoded.Err(); err != nil {
				t.history.Note(fmt.Sprintf("CloudTrail's event %s was passed over: %v", sdk.ToString(e.EventId), err))
			}
			if sdk.ToString(e.EventName) == "RunInstances" && decoded.Ignored > 0 && !strings.Contains(sdk.ToString(e.CloudTrailEvent), `"errorCode"`) {
				t.history.Note("CloudTrail's record " + sdk.ToString(e.EventId) + " of a launch is too large to name its instances, so their addresses are not known")
			}
			signals = append(signals, lists.Where(decoded.Signals, t.Covers)...)
			if e.EventTime != nil && e.EventTime.Before(oldest) && !e.EventTime.Before(from) {
				oldest = e.EventTime.UTC()
			}
		}
		if more, err := take(signals, oldest); err != nil || !more {
			return err
		}
	}
	return nil
}
