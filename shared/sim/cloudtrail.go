package sim

import (
	"encoding/json"
	"slices"
	"time"
)

// trailEvent is one record of CloudTrail. For a registration, instance is whichever held the target's address.
type trailEvent struct {
	name     string
	instance *Instance
	group    *Group
	target   Target
	at       time.Time
	// subnets are those of a launch.
	subnets []string
}

func (r *Region) isFiledUnder(e trailEvent, wanted string) bool {
	if e.group != nil {
		return e.name == wanted || e.group.ARN == wanted && !r.UnfiledRegistrations
	}
	inSubnet := e.name == "RunInstances" && slices.Contains(e.subnets, wanted)
	return e.name == wanted || e.instance.ID == wanted || inSubnet
}

func lookUpEvents(q *query) *Fault {
	var in struct {
		LookupAttributes   []struct{ AttributeValue string }
		StartTime, EndTime float64
		NextToken          string
	}
	if err := json.Unmarshal(q.body, &in); err != nil || len(in.LookupAttributes) != 1 {
		return refused("InvalidLookupAttributesException", "Give one attribute")
	}
	found := where(q.trail, func(e trailEvent) bool {
		at, wanted := float64(e.at.Unix()), in.LookupAttributes[0].AttributeValue
		return q.isFiledUnder(e, wanted) && at >= in.StartTime && at <= in.EndTime && q.now().Sub(e.at) < 90*24*time.Hour
	})
	slices.Reverse(found)
	found, next := page(q.world, found, in.NextToken, 50)
	type row struct {
		EventTime       int64
		EventName       string
		CloudTrailEvent string
	}
	out := struct {
		Events    []row
		NextToken string `json:",omitempty"`
	}{NextToken: next}
	for _, e := range found {
		out.Events = append(out.Events, row{e.at.Unix(), e.name, string(q.trailRecord(e))})
	}
	q.json(out)
	return nil
}

// LogCredentials adds the records of an instance's life so far that EC2's hourly renewal of its credentials files under its ID.
func (r *Region) LogCredentials(i *Instance) {
	for at := i.Launched; at.Before(r.now()); at = at.Add(30 * time.Minute) {
		r.trail = append(r.trail, trailEvent{name: "AssumeRole", instance: i, at: at})
	}
	slices.SortStableFunc(r.trail, func(a, b trailEvent) int { return a.at.Compare(b.at) })
}
