package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// parser reads the objects of one shape. An error from it is a problem of that record alone.
type parser struct {
	// members must all be present, in this letter case: SQS, SNS and CloudTrail differ in little else.
	members []string
	parse   func(*decoder, object) error
}

// parsers lists every shape; the first that fits is used. Lists of records are opened before this: see isList.
func parsers() []parser {
	shape := func(parse func(*decoder, object) error, members ...string) parser { return parser{members, parse} }
	other := func(d *decoder, _ object) error { return d.ignore() }
	return []parser{
		shape(parseMessage, "janitor"),

		shape(parseEventBridge, "detail-type"),
		shape(parseSQSRecord, "body", "eventSource"),
		shape(parseSQSMessage, "Body", "MessageId"),
		shape(parseSNSRecord, "Sns"),
		shape(parseSNS, "Type", "TopicArn"),
		shape(parseLookupEntry, "CloudTrailEvent"),
		shape(parseConfig, "messageType", "recordVersion"),
		shape(parseConfig, "messageType", "configurationItem"),

		shape(parseCloudEvent, "specversion"),
		shape(parseCloudEvent, "specVersion"),
		shape(parseAlert, "schemaId", "data"),
		shape(parseActivityRow, "OperationNameValue"),
		shape(parseQueryResult, "tables"),
		// An activity-log entry can have an eventSource and an eventName too, so it comes before CloudTrail,
		shape(parseActivity, "operationName", "eventTimestamp"),
		shape(parseActivity, "operationName", "resourceId"),
		shape(parseActivity, "operationName", "time"),
		// and a CloudTrail record has an eventType, so it comes before Event Grid.
		shape(parseCloudTrail, "eventSource", "eventName"),
		shape(parseEventGrid, "eventType", "data"),
		shape(parseEventGrid, "eventType", "subject"),
		shape(parseInvocation, "Data", "Metadata"),
		shape(parseTimer, "IsPastDue"),

		// What shares a bucket or a topic with the events that matter.
		shape(other, "eventVersion", "eventTime"),      // CloudTrail Insights
		shape(other, "digestStartTime", "logFiles"),    // a CloudTrail digest
		shape(other, "s3Bucket", "s3ObjectKey"),        // CloudTrail's notice of a new log file
		shape(other, "Service", "Event"),               // notices and test messages of Auto Scaling and S3
		shape(other, "Service", "LifecycleTransition"), // a lifecycle hook that bypasses EventBridge
		shape(other, "AlarmName", "NewStateValue"),     // a CloudWatch alarm
	}
}

// object is a record whose shape is being found. Parsers read raw into a type of their own.
type object struct {
	raw     []byte
	members map[string]json.RawMessage
}

func (d *decoder) object(raw []byte) error {
	o := object{raw: raw}
	if err := unmarshal(raw, &o.members); err != nil {
		return err
	}
	for _, p := range d.parsers {
		if !slices.ContainsFunc(p.members, o.lacks) {
			return p.parse(d, o)
		}
	}
	return o.unknown()
}

func (o object) lacks(name string) bool { return o.members[name] == nil }

// word gives one member without the cost of reading the whole record again.
func (o object) word(name string) string { return string(bestEffort[word](o.members[name])) }

func (o object) unknown() error {
	if len(o.members) == 0 {
		return errors.New("not an event: the object is empty")
	}
	names := slices.Sorted(maps.Keys(o.members))
	if len(names) > 5 {
		names = append(names[:5], "...")
	}
	return fmt.Errorf("not an event of any known shape: its members are %s", quote(strings.Join(names, ", ")))
}
