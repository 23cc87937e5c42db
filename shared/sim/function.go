package sim

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Function is a deployed Lambda with its two queues and its rules.
type Function struct {
	Env      map[string]string
	Modified time.Time
	// Mapping is the state of its event source mapping, or empty if it has none.
	Mapping string
	// Rules maps BUS/NAME to its state. The one named sweep is a schedule.
	Rules       map[string]string
	QueuePolicy string
	DeadLetters int
}

// QueueURL is that of a Function's queue.
const QueueURL = Endpoint + "/work"

// Deploy adds a function that works.
func (r *Region) Deploy(state string) *Function {
	r.Function = &Function{
		Env: map[string]string{"JANITOR_STATE": state, "JANITOR_QUEUE_URL": QueueURL}, Modified: r.now(), Mapping: "Enabled",
		Rules:       map[string]string{"default/signals": "ENABLED", "default/sweep": "ENABLED", "inbox/forwarded": "ENABLED"},
		QueuePolicy: `{"Principal": {"Service": "events.amazonaws.com"}, "aws:SourceArn": "arn:aws:events:::rule/inbox/forwarded"}`,
	}
	return r.Function
}

// functionCall is as much of a request about a deployment as the answers need.
type functionCall struct {
	*query
	in struct{ QueueURL, QueueName, EventBusName, Name string }
}

func ofFunction(do func(functionCall, *Function)) operation {
	return func(q *query) *Fault {
		if q.Function == nil {
			return &Fault{Status: http.StatusNotFound, Code: "ResourceNotFoundException", Message: "There is no such function"}
		}
		call := functionCall{query: q}
		_ = json.Unmarshal(q.body, &call.in) // Lambda's requests have no body
		do(call, q.Function)
		return nil
	}
}

func (c functionCall) queueARN(name string) string {
	return "arn:aws:sqs:" + c.Name + ":" + c.Account + ":" + name
}

func functionConfiguration(c functionCall, f *Function) {
	type environment struct{ Variables map[string]string }
	c.json(struct {
		Role, LastModified string
		Environment        environment
	}{"arn:aws:iam::" + c.Account + ":role/deployed", f.Modified.Format("2006-01-02T15:04:05.000-0700"), environment{f.Env}})
}

func listMappings(c functionCall, f *Function) {
	type mapping struct {
		UUID, State           string
		FunctionResponseTypes []string
	}
	all := []mapping{{"a-mapping", f.Mapping, []string{"ReportBatchItemFailures"}}}
	c.json(map[string][]mapping{"EventSourceMappings": where(all, func(m mapping) bool { return m.State != "" })})
}

func queueAttributes(c functionCall, f *Function) {
	name := path.Base(c.in.QueueURL)
	attributes := map[string]string{
		"QueueArn": c.queueARN(name), "Policy": f.QueuePolicy, "ApproximateNumberOfMessages": strconv.Itoa(f.DeadLetters),
	}
	if c.in.QueueURL == QueueURL {
		attributes["ApproximateNumberOfMessages"] = "0"
		attributes["RedrivePolicy"] = `{"deadLetterTargetArn":"` + c.queueARN("dead-letters") + `","maxReceiveCount":5}`
	}
	c.json(map[string]map[string]string{"Attributes": attributes})
}

func queueURL(c functionCall, _ *Function) {
	c.json(map[string]string{"QueueUrl": Endpoint + "/" + c.in.QueueName})
}

func listRules(c functionCall, f *Function) {
	onBus := where(slices.Sorted(maps.Keys(f.Rules)), func(rule string) bool { return strings.HasPrefix(rule, c.in.EventBusName+"/") })
	c.json(map[string][]string{"RuleNames": shown(onBus, path.Base)})
}

func describeRule(c functionCall, f *Function) {
	rule := map[string]string{"Name": c.in.Name, "State": f.Rules[c.in.EventBusName+"/"+c.in.Name]}
	if c.in.Name == "sweep" {
		rule["ScheduleExpression"] = "rate(30 minutes)"
	}
	c.json(rule)
}
