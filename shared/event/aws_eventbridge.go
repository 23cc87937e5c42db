package event

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-lambda-go/events"
)

type bridgeEvent struct {
	events.EventBridgeEvent
	// This hides the library's field, which refuses a placeholder.
	Time moment `json:"time"`
}

// bridgeDetail is the only trustworthy place for the ID: resources can name the group, or a zone in place of the region.
type bridgeDetail struct {
	Instance      string `json:"instance-id"`
	GroupInstance string `json:"EC2InstanceId"`
	State         string `json:"state"`
}

func parseEventBridge(d *decoder, o object) error {
	var e bridgeEvent
	if err := unmarshal(o.raw, &e); err != nil {
		return err
	}
	var kind Kind
	switch folded(e.Source) + ": " + folded(e.DetailType) {
	case "aws.events: scheduled event", "aws.scheduler: scheduled event":
		// The rule's own account and region say nothing of what is in scope.
		return d.signal(Signal{Cloud: AWS, Kind: Sweep, Time: e.Time.time})
	case "aws.ec2: aws api call via cloudtrail", "aws.ec2: aws service event via cloudtrail",
		"aws.elasticloadbalancing: aws api call via cloudtrail":
		return d.call(e.Detail, e)
	case "aws.config: config configuration item change":
		return d.configNotice(e.Detail, e)
	case "aws.ec2: ec2 instance state-change notification":
		// The state gives the kind.
	case "aws.ec2: ec2 spot instance interruption warning", "aws.autoscaling: ec2 instance-terminate lifecycle action":
		kind = Leaving
	case "aws.autoscaling: ec2 instance terminate successful":
		// Its StatusCode can still say InProgress, so it is not consulted.
		kind = Gone
	default:
		return d.ignore()
	}

	var detail bridgeDetail
	if len(e.Detail) == 0 {
		return errors.New("the event has no detail")
	}
	if err := unmarshal(e.Detail, &detail); err != nil {
		return fmt.Errorf("detail: %w", err)
	}
	if kind == "" {
		switch folded(detail.State) {
		case "pending", "running":
			kind = Appeared
		case "shutting-down":
			kind = Leaving
		case "terminated":
			kind = Gone
		case "":
			return errors.New("the state change names no state")
		default:
			return d.ignore()
		}
	}
	return d.signal(Signal{
		Cloud: AWS, Kind: kind, Resource: cmp.Or(detail.Instance, detail.GroupInstance),
		Account: e.AccountID, Region: e.Region, Time: e.Time.time,
	})
}

// folded keeps an event that someone has retyped from being passed over as one about other things.
func folded(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
