package event

import (
	"encoding/json"
	"strconv"
	"strings"
)

type registeredTarget struct {
	ID   string
	Port json.Number
}

type registrationRecord struct {
	EventTime         moment
	RequestParameters embedded[struct {
		TargetGroupARN string
		Targets        set[registeredTarget]
	}]
}

// registration reads a RegisterTargets record. The group's ARN says where it lies, whoever made the call.
func (d *decoder) registration(o object, envelope bridgeEvent) error {
	var r registrationRecord
	if err := unmarshal(o.raw, &r); err != nil {
		return err
	}
	request := r.RequestParameters.v
	s := Signal{Cloud: AWS, Kind: Registered, Resource: request.TargetGroupARN, Time: r.EventTime.or(envelope.Time).time}
	if arn := groupPattern().FindStringSubmatch(s.Resource); arn != nil {
		s.Region, s.Account = arn[1], arn[2]
	}
	seen := map[registeredTarget]bool{}
	for _, target := range request.Targets {
		// A Lambda function or a load balancer is registered by its ARN.
		if !strings.HasPrefix(target.ID, "arn:") && !seen[target] {
			seen[target] = true
			port, _ := strconv.ParseUint(target.Port.String(), 10, 16) // without one, the group's own is meant
			s.Target, s.Port = target.ID, int32(port)
			d.problem(d.signal(s))
		}
	}
	if len(seen) == 0 {
		return d.ignore()
	}
	return nil
}
