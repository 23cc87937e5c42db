package event

import (
	"cmp"
	"errors"
	"fmt"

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
	switch e.Source + ": " + e.DetailType {
	case "aws.events: Scheduled Event", "aws.scheduler: Scheduled Event":
		// The rule's own account and region say nothing of what is in scope.
		return d.signal(Signal{Cloud: AWS, Kind: Sweep, Time: e.Time.time})
	case "aws.ec2: AWS API Call via CloudTrail":
		return d.call(e.Detail, e)
	case "aws.config: Config Configuration Item Change":
		return d.configNotice(e.Detail, e)
	case "aws.ec2: EC2 Instance State-change Notification":
		// The state gives the kind.
	case "aws.ec2: EC2 Spot Instance Interruption Warning", "aws.autoscaling: EC2 Instance-terminate Lifecycle Action":
		kind = Leaving
	case "aws.autoscaling: EC2 Instance Terminate Successful":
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
		switch detail.State {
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
