package awstest

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cloudjanitor/shared/sim"
)

type rule struct {
	Name, EventBusName, ScheduleExpression string
	EventPattern                           json.RawMessage
	Targets                                []struct {
		Arn              string
		DeadLetterConfig struct{ Arn string }
	}
}

// matches follows EventBridge for the operators that the templates use. The value is nil where the event has none.
func matches(t testing.TB, pattern, value json.RawMessage) bool {
	var choices []json.RawMessage
	if json.Unmarshal(pattern, &choices) == nil {
		return slices.ContainsFunc(choices, func(choice json.RawMessage) bool {
			if string(choice) == `{"exists":false}` {
				return value == nil
			}
			var want, got string
			must(t, json.Unmarshal(choice, &want))
			return json.Unmarshal(value, &got) == nil && got == want
		})
	}
	var wanted, members map[string]json.RawMessage
	must(t, json.Unmarshal(pattern, &wanted))
	_ = json.Unmarshal(value, &members) // what is not an object has no members
	for key, inner := range wanted {
		if key == "$or" {
			must(t, json.Unmarshal(inner, &choices))
			if !slices.ContainsFunc(choices, func(choice json.RawMessage) bool { return matches(t, choice, value) }) {
				return false
			}
		} else if !matches(t, inner, members[key]) {
			return false
		}
	}
	return true
}

// route lists where the stack's rules on a bus send an event.
func (s *stack) route(bus string, event []byte) (targets []string) {
	for _, name := range s.named("AWS::Events::Rule") {
		if r := properties[rule](s, name); r.EventBusName == bus && r.EventPattern != nil && matches(s.t, r.EventPattern, event) {
			for _, target := range r.Targets {
				targets = append(targets, target.Arn)
			}
		}
	}
	return targets
}

func TestEachSupportedEventReachesTheQueueOnceFromAnywhereAndNoIgnoredOneDoes(t *testing.T) {
	home := deploy(t, janitorTemplate, nil)
	inbox := home.output("InboxArn")
	for pattern, want := range map[string][]string{"aws-eventbridge-*": {home.attribute("Queue.Arn")}, "ignored/aws-eventbridge-*": nil} {
		files, err := filepath.Glob("../../events/" + pattern)
		if err != nil || len(files) < 5 {
			t.Fatalf("%s gives %v, %v", pattern, files, err)
		}
		// A schedule's event goes to its own rule's targets, and needs no pattern.
		for _, file := range slices.DeleteFunc(files, func(f string) bool { return strings.HasSuffix(f, "-schedule.json") }) {
			event := read(t, file)
			for _, from := range [][2]string{{sim.Account, sim.RegionName}, {sim.Account, "eu-west-1"}, {member, sim.RegionName},
				{member, "eu-west-1"}} {
				var got []string
				if from == [2]string{sim.Account, sim.RegionName} {
					got = home.route("", event)
				}
				forwarder := deploy(t, forwardTemplate, parameters{"InboxArn": inbox, "AWS::AccountId": from[0], "AWS::Region": from[1]})
				for _, bus := range forwarder.route("", event) {
					if bus != inbox || !forwarder.allows(forwarder.policy(), request{action: "events:PutEvents", resource: bus}) {
						t.Fatalf("%v cannot forward to %s", from, bus)
					}
					got = append(got, home.route(home.attribute("Inbox"), event)...)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s from %v reaches %v", filepath.Base(file), from, got)
				}
			}
		}
	}
}

func TestTheForwarderHasTheStacksPattern(t *testing.T) {
	home := deploy(t, janitorTemplate, nil)
	forwarder := deploy(t, forwardTemplate, parameters{"InboxArn": home.output("InboxArn")})
	diff := cmp.Diff(string(properties[rule](home, "Signals").EventPattern), string(properties[rule](forwarder, "Signals").EventPattern))
	if diff != "" {
		t.Error(diff)
	}
}

func TestEveryRuleFeedsTheQueueAndBothQueuesAdmitOnlyTheRules(t *testing.T) {
	s := deploy(t, janitorTemplate, nil)
	admits := func(queue, source string) bool {
		for _, name := range s.named("AWS::SQS::QueuePolicy") {
			p := properties[struct {
				Queues         []string
				PolicyDocument document
			}](s, name)
			send := request{
				"events.amazonaws.com", "sqs:SendMessage", s.attribute(queue + ".Arn"), parameters{
					"aws:SourceArn": "arn:aws:events:us-east-2:" + sim.Account + ":rule/" + source,
				},
			}
			if slices.Contains(p.Queues, s.attribute(queue)) && s.allows(p.PolicyDocument.Statement, send) {
				return true
			}
		}
		return false
	}
	if got := properties[rule](s, "Sweep").ScheduleExpression; got != "rate(30 minutes)" {
		t.Errorf("the schedule is %q", got)
	}
	for _, name := range s.named("AWS::Events::Rule") {
		r := properties[rule](s, name)
		if len(r.Targets) != 1 || r.Targets[0].Arn != s.attribute("Queue.Arn") ||
			r.Targets[0].DeadLetterConfig.Arn != s.attribute("DeadLetters.Arn") {
			t.Errorf("%s targets %v", name, r.Targets)
		}
		for _, queue := range []string{"Queue", "DeadLetters"} {
			if source := strings.TrimPrefix(r.EventBusName+"/"+r.Name, "/"); !admits(queue, source) || admits(queue, source+"-other") {
				t.Errorf("%s does not admit just %s", queue, source)
			}
		}
	}
}

func TestTheInboxAdmitsOnlyTheNamedOrganizationAndAccounts(t *testing.T) {
	for _, c := range []struct {
		given parameters
		want  bool
	}{
		{nil, false},
		{parameters{"OrganizationId": organization}, true},
		{parameters{"Organization": organization}, true},
		{parameters{"ForwardingAccounts": "333333333333," + member}, true},
		{parameters{"OrganizationId": "o-another1234", "ForwardingAccounts": "333333333333"}, false},
	} {
		s := deploy(t, janitorTemplate, c.given)
		var policy []statement
		for _, name := range s.named("AWS::Events::EventBusPolicy") {
			policy = append(policy, properties[struct{ Statement statement }](s, name).Statement)
		}
		got := s.allows(policy, request{member, "events:PutEvents", s.output("InboxArn"), parameters{"aws:PrincipalOrgID": organization}})
		if got != c.want {
			t.Errorf("with %v: allowed is %t", c.given, got)
		}
	}
}
