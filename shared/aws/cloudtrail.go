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

type trailReader = func(ctx context.Context, from, to time.Time, page func([]event.Signal, time.Time) bool) error

// callsNamed reads the records of one kind of call, and filedUnder those that name a resource. CloudTrail takes one attribute at a time.
func (v *view) callsNamed(call string) trailReader {
	return v.trail(types.LookupAttributeKeyEventName, call)
}

func (v *view) filedUnder(resource string) trailReader {
	return v.trail(types.LookupAttributeKeyResourceName, resource)
}

// trail is an engine.Search's Read. It notes each record that it cannot use.
func (v *view) trail(key types.LookupAttributeKey, value string) trailReader {
	return func(ctx context.Context, from, to time.Time, take func([]event.Signal, time.Time) bool) error {
		pages := cloudtrail.NewLookupEventsPaginator(v.cloudTrail(), &cloudtrail.LookupEventsInput{
			LookupAttributes: []types.LookupAttribute{{AttributeKey: key, AttributeValue: &value}},
			// Its times are in whole seconds.
			StartTime: new(from.Truncate(time.Second)), EndTime: &to, MaxResults: sdk.Int32(50),
		})
		for oldest, wanted := to, true; wanted && pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return Explain(err)
			}
			var signals []event.Signal
			for _, e := range page.Events {
				signals = append(signals, lists.Where(signalsIn(e, v.pass.Note), v.Covers)...)
				if e.EventTime != nil && e.EventTime.Before(oldest) && !e.EventTime.Before(from) {
					oldest = e.EventTime.UTC()
				}
			}
			if !pages.HasMorePages() {
				oldest = from
			}
			wanted = take(signals, oldest)
		}
		return nil
	}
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
