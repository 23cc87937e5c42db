package aws

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

// lookupsPerSecond is a little under CloudTrail's two, which the whole account shares, so that jitter cannot put three in one second.
const lookupsPerSecond = 1.9

// trailQuery asks CloudTrail's event history for the records with one attribute, between two times.
type trailQuery struct {
	key      types.LookupAttributeKey
	value    string
	from, to time.Time
}

// lookUp hands over each page's signals, newest first, with the oldest time so far, for as long as take wants more.
// It reports whether pages were left, and tells note of each record that it cannot use.
func (p *place) lookUp(
	ctx context.Context, q trailQuery, note func(string), take func([]event.Signal, time.Time) (bool, error),
) (more bool, err error) {
	pages := cloudtrail.NewLookupEventsPaginator(p.cloudTrail(), &cloudtrail.LookupEventsInput{
		LookupAttributes: []types.LookupAttribute{{AttributeKey: q.key, AttributeValue: &q.value}}, StartTime: &q.from, EndTime: &q.to,
		MaxResults: sdk.Int32(50),
	})
	for oldest, wanted := q.to, true; wanted && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, Explain(err)
		}
		var signals []event.Signal
		for _, e := range page.Events {
			signals = append(signals, lists.Where(signalsIn(e, note), p.Covers)...)
			if e.EventTime != nil && e.EventTime.Before(oldest) && !e.EventTime.Before(q.from) {
				oldest = e.EventTime.UTC()
			}
		}
		if wanted, err = take(signals, oldest); err != nil {
			return false, err
		}
	}
	return pages.HasMorePages(), nil
}

func signalsIn(e types.Event, note func(string)) []event.Signal {
	record := sdk.ToString(e.CloudTrailEvent)
	decoded := event.DecodeBytes([]byte(record))
	if err := decoded.Err(); err != nil {
		note(fmt.Sprintf("CloudTrail's event %s was passed over: %v", sdk.ToString(e.EventId), err))
	}
	if sdk.ToString(e.EventName) == "RunInstances" && decoded.Ignored > 0 && !strings.Contains(record, `"errorCode"`) {
		note("CloudTrail's record " + sdk.ToString(e.EventId) +
			" of a launch is too large to name its instances, so their addresses are not known")
	}
	return decoded.Signals
}
