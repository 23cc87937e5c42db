package event

import (
	"cmp"
	"errors"
)

type configItem struct {
	Status   string `json:"configurationItemStatus"`
	Type     string `json:"resourceType"`
	ID       string `json:"resourceId"`
	Account  string `json:"awsAccountId"`
	Region   string `json:"awsRegion"`
	Captured moment `json:"configurationItemCaptureTime"`
}

func parseConfig(d *decoder, o object) error { return d.configNotice(o.raw, bridgeEvent{}) }

// configNotice reads a notice of AWS Config, which is the same through SNS and as an EventBridge event's detail.
func (d *decoder) configNotice(raw []byte, envelope bridgeEvent) error {
	if len(raw) == 0 {
		return errors.New("the event has no detail")
	}
	var notice struct {
		Item configItem `json:"configurationItem"`
		// Summary stands in for an item that is too large for the message.
		Summary configItem `json:"configurationItemSummary"`
	}
	if err := unmarshal(raw, &notice); err != nil {
		return err
	}
	item := cmp.Or(notice.Item, notice.Summary)
	deleted := item.Status == "ResourceDeleted" || item.Status == "ResourceDeletedNotRecorded"
	if !deleted || item.Type != "AWS::EC2::Instance" {
		return d.ignore()
	}
	return d.signal(Signal{
		Cloud: AWS, Kind: Gone, Resource: item.ID, Time: item.Captured.or(envelope.Time).time,
		Account: cmp.Or(item.Account, envelope.AccountID), Region: cmp.Or(item.Region, envelope.Region),
	})
}
