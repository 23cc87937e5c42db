package deployment_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/deployment"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

// wantFault wants every check to pass if words are empty, and otherwise a failure that has them.
func wantFault(t *testing.T, d deployment.Deployment, words string) {
	t.Helper()
	var faults string
	for _, c := range d.Wiring(t.Context()) {
		if c.Status != report.OK {
			faults += string(c.Status) + " " + c.Name + ": " + c.Detail + " " + c.Fix + "\n"
		}
	}
	if words == "" {
		expect.Equal(t, "the faults", faults, "")
	} else {
		expect.Mentions(t, faults, string(report.Failing), words)
	}
}

func TestEachBrokenLinkToALambdaIsNamed(t *testing.T) {
	for words, damage := range map[string]func(*sim.Function){
		"":                            func(*sim.Function) {},
		"has none for its queue":      func(f *sim.Function) { f.Mapping = "" },
		"--uuid a-mapping --enabled":  func(f *sim.Function) { f.Mapping = "Disabled" },
		"default --name signals":      func(f *sim.Function) { f.Rules["default/signals"] = "DISABLED" },
		"inbox --name forwarded":      func(f *sim.Function) { f.Rules["inbox/forwarded"] = "DISABLED" },
		"none sends the schedule":     func(f *sim.Function) { delete(f.Rules, "default/sweep") },
		"none sends this region's":    func(f *sim.Function) { delete(f.Rules, "default/signals") },
		"none sends forwarded events": func(f *sim.Function) { delete(f.Rules, "inbox/forwarded") },
		"QueuePolicyRevision":         func(f *sim.Function) { f.QueuePolicy = "" },
		"start-message-move-task":     func(f *sim.Function) { f.DeadLetters = 3 },
	} {
		s := stage.New()
		damage(s.AWS.Deploy("dynamodb://state"))
		s.AWS.Stacks["janitor"] = sim.Stack{
			Outputs: map[string]string{"State": "state", "FunctionName": "janitor", "QueueUrl": sim.QueueURL},
		}
		function, err := deployment.Function(t.Context(), sim.AWSConfig(s.World), "janitor")
		expect.Equal(t, "error", err, nil)
		wantFault(t, function, words)
		stack, err := deployment.Stack(t.Context(), sim.AWSConfig(s.World), "janitor")
		expect.Equal(t, "error", err, nil)
		wantFault(t, stack, words)
	}
}

// app answers for a function app, its system topic and its poison queue.
type app struct{ state, sweepDisabled, delivery, poisoned string }

func (a app) RoundTrip(r *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	out.Header().Set("Content-Type", "application/json")
	body := `{"id": "/janitor", "properties": {"state": "` + a.state + `", "lastModifiedTimeUtc": "2026-03-02T03:00:00.1233333"}}`
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/list"):
		body = `{"id": "/settings", "properties": {"JANITOR_STATE": "state", "JANITOR_QUEUE_URL": "` + sim.Endpoint + `/events", ` +
			`"AzureWebJobs.Sweep.Disabled": "` + a.sweepDisabled + `"}}`
	case strings.HasSuffix(path, "/systemTopics"):
		body = `{"value": [{"id": "` + path + `/own", "properties": {"topicType": "microsoft.resources.subscriptions"}}]}`
	case strings.HasSuffix(path, "/systemTopics/own/eventSubscriptions"):
		body = `{"value": [{"id": "/delivery", "name": "` + a.delivery + `"}]}`
	case path == "/events-poison":
		out.Header().Set("X-Ms-Approximate-Messages-Count", a.poisoned)
	}
	_, err := out.WriteString(body)
	reply := out.Result()
	reply.Request = r
	return reply, err
}

func TestEachBrokenLinkToAFunctionAppIsNamed(t *testing.T) {
	s := stage.New()
	for words, served := range map[string]app{
		"":                           {"Running", "false", "janitor-changes", "0"},
		"az functionapp start":       {"Stopped", "", "janitor-changes", "0"},
		"disabled: Sweep":            {"Running", "true", "janitor-changes", "0"},
		"janitor-changes is missing": {"Running", "", "another-teams", "0"},
		"about 2 messages":           {"Running", "", "janitor-changes", "2"},
	} {
		sdk := sim.AzureOptions(served)
		options := azure.Options{
			Credential: sim.Credential{}, SDK: sdk, Scope: config.Azure{Endpoint: sim.Endpoint}, CallsPerSecond: 5, Clock: s.Time,
		}
		d, err := deployment.App(t.Context(), options, azure.Storage{Credential: sim.Credential{}, SDK: sdk},
			s.Azure.ID("Microsoft.Web/sites", "janitor"))
		expect.Equal(t, "error", err, nil)
		expect.Equal(t, "when it was changed", d.Since.Unix(), s.Time.Now().Unix())
		wantFault(t, d, words)
	}
}
