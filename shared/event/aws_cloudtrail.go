package event

import (
	"cmp"
	"errors"
)

const (
	runInstances       = "runinstances"
	terminateInstances = "terminateinstances"
	spotReclaimed      = "bidevictedevent"
	registerTargets    = "registertargets"
)

type trailRecord struct {
	EventTime          moment
	AWSRegion          string
	RecipientAccountID string
	UserIdentity       struct{ AccountID string }
	RequestParameters  embedded[trailRequest]
	ResponseElements   embedded[struct {
		OwnerID      string
		InstancesSet set[trailInstance]
	}]
	ServiceEventDetails embedded[struct{ InstanceIDSet set[string] }]
}

// set is CloudTrail's list. It is spelt items in some places and item in others, and is a string when withheld.
type set[T any] []T

func (s *set[T]) UnmarshalJSON(raw []byte) error {
	if raw[0] == '[' {
		*s = bestEffort[[]T](raw)
		return nil
	}
	both := bestEffort[struct{ Items, Item []T }](raw)
	*s = both.Items
	*s = append(*s, both.Item...)
	return nil
}

func parseCloudTrail(d *decoder, o object) error { return d.trail(o, bridgeEvent{}) }

// call reads the CloudTrail record in an EventBridge event.
func (d *decoder) call(detail []byte, envelope bridgeEvent) error {
	o := object{raw: detail}
	if unmarshal(detail, &o.members) != nil || o.lacks("eventName") {
		return errors.New("the event's detail is not a CloudTrail record")
	}
	return d.trail(o, envelope)
}

func (d *decoder) trail(o object, envelope bridgeEvent) error {
	// Nearly every record of a log ends here, without being read in full.
	name := folded(o.word("eventName"))
	if name == registerTargets && folded(o.word("eventSource")) == "elasticloadbalancing.amazonaws.com" && o.word("errorCode") == "" {
		return d.registration(o, envelope)
	}
	if name != runInstances && name != terminateInstances && name != spotReclaimed ||
		folded(o.word("eventSource")) != "ec2.amazonaws.com" || o.word("errorCode") != "" {
		return d.ignore()
	}
	var r trailRecord
	if err := unmarshal(o.raw, &r); err != nil {
		return err
	}
	request, response := r.RequestParameters.v, r.ResponseElements.v
	instances := response.InstancesSet
	if len(instances) == 0 && name == terminateInstances {
		// CloudTrail leaves out a response that is too large.
		instances = request.InstancesSet
	}
	for _, id := range r.ServiceEventDetails.v.InstanceIDSet {
		instances = append(instances, trailInstance{InstanceID: id})
	}
	if len(instances) == 0 {
		// Past 100 KB the request goes too. The instances' own state changes say as much, and no retry would say more.
		return d.ignore()
	}
	requestedTags, requestedAddresses := request.tags(), request.addresses()
	for _, instance := range instances {
		s := Signal{
			Cloud: AWS, Kind: Leaving, Resource: instance.InstanceID,
			// The caller's account comes last: it need not be the one that holds the instance.
			Account: cmp.Or(r.RecipientAccountID, response.OwnerID, envelope.AccountID, r.UserIdentity.AccountID),
			Region:  cmp.Or(r.AWSRegion, envelope.Region),
			Time:    r.EventTime.or(envelope.Time).time,
		}
		switch name {
		case spotReclaimed:
			s.Kind = Gone
		case runInstances:
			var err error
			s.Kind, s.Time = Appeared, instance.LaunchTime.or(moment{s.Time}).time
			s.Launch, err = instance.launch(requestedTags, requestedAddresses)
			d.problem(err)
		}
		d.problem(d.signal(s))
	}
	return nil
}
