package event

import (
	"encoding/json"

	"github.com/aws/aws-lambda-go/events"
)

// parseSQSRecord reads one message of a Lambda batch.
func parseSQSRecord(d *decoder, o object) error {
	var message events.SQSMessage
	if err := unmarshal(o.raw, &message); err != nil {
		return err
	}
	return d.member("body", []byte(message.Body))
}

// parseSQSMessage reads one message as `aws sqs receive-message` prints it.
func parseSQSMessage(d *decoder, o object) error { return d.member("Body", o.members["Body"]) }

// parseSNSRecord reads the notification that SNS gives to a Lambda.
func parseSNSRecord(d *decoder, o object) error {
	d.push(step{name: "Sns"})
	defer d.pop()
	d.problem(d.notification(o.members["Sns"]))
	return nil
}

// parseSNS reads what SNS sends to a queue or a URL.
func parseSNS(d *decoder, o object) error {
	if o.word("Type") != "Notification" {
		return d.ignore()
	}
	return d.notification(o.raw)
}

func (d *decoder) notification(raw []byte) error {
	var notice struct {
		events.SNSEntity
		// This hides the library's field, which refuses a placeholder.
		Timestamp json.RawMessage
	}
	if err := unmarshal(raw, &notice); err != nil {
		return err
	}
	return d.member("Message", []byte(notice.Message))
}

// parseLookupEntry reads one event as `aws cloudtrail lookup-events` prints it.
func parseLookupEntry(d *decoder, o object) error {
	return d.member("CloudTrailEvent", o.members["CloudTrailEvent"])
}
