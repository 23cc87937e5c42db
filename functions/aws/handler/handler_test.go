package handler_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

// deploy gives a function that has swept an instance and the group that lists it.
func deploy(t *testing.T, enforce string) (*lambdatest.Lambda, *sim.Instance, *sim.Group) {
	l := lambdatest.New(t, environment(enforce))
	master := l.AWS.Launch("master-0", "10.0.145.39")
	group := l.AWS.AddGroup("api", 6443, master.Address())
	l.Send(l.AWS.Schedule())
	l.Drain()
	return l, master, group
}

func environment(enforce string) map[string]string {
	return map[string]string{
		"JANITOR_CONFIG": "{}", "JANITOR_STATE": "dynamodb://state", "JANITOR_ENFORCE": enforce, "JANITOR_STACK": "janitor",
		"JANITOR_CONCURRENCY": "2",
		"JANITOR_QUEUE_URL":   sim.Endpoint + "/work", "JANITOR_TOPIC_ARN": "arn:aws:sns:us-east-2:111122223333:news",
	}
}

func report(t *testing.T, l *lambdatest.Lambda, payload []byte) (r engine.Report) {
	t.Helper()
	reply, err := l.Invoke(payload)
	if err == nil {
		err = json.Unmarshal(reply, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestADeadTargetIsGoneWithin90SecondsAndMailedOnce(t *testing.T) {
	l, master, group := deploy(t, "dead-targets,,,")
	l.AWS.Terminate(master)
	l.Send(l.AWS.StateChange(master, "terminated"))
	l.Drain()
	if len(l.Changes) != 1 || len(group.Members()) != 0 {
		t.Fatalf("changes: %v\n%s", l.Changes, &l.Log)
	}
	if took := l.Changes[0].Time.Sub(master.Died); took < time.Minute || took > 90*time.Second {
		t.Errorf("it went after %s", took)
	}
	l.Send(l.AWS.Schedule())
	l.Drain()
	if len(l.Letters) != 1 {
		t.Fatalf("letters: %v", l.Letters)
	}
	letter := l.Letters[0]
	if letter.Subject != "[janitor] 1 finding: 1 removed in account 111122223333, us-east-2." ||
		!strings.Contains(letter.Body, "10.0.145.39:6443") || !strings.Contains(letter.Body, "--stack janitor") {
		t.Errorf("letter: %s\n%s", letter.Subject, letter.Body)
	}
}

func TestAnEmptyEnforceListOverridesTheConfiguration(t *testing.T) {
	env := environment(",,,")
	env["JANITOR_CONFIG"] = "{enforce: [dead-targets], settle: 0s}"
	l := lambdatest.New(t, env)
	master := l.AWS.Launch("master-0", "10.0.145.39")
	l.AWS.AddGroup("api", 6443, master.Address())
	report(t, l, l.AWS.StateChange(master, "running"))
	l.AWS.Terminate(master)
	if r := report(t, l, []byte(`{"command": "scan", "apply": true}`)); r.Count(engine.WouldRemove) != 1 || len(l.Changes) > 0 {
		t.Errorf("findings %v, changes %v", r.Findings, l.Changes)
	}
}

func TestABatchIsAnsweredWithTheIDsOfItsBadMessages(t *testing.T) {
	l, master, _ := deploy(t, "")
	reply, err := l.Invoke(lambdatest.Batch(l.AWS.StateChange(master, "running"), []byte("{"), l.AWS.StateChange(master, "stopped"), nil))
	if want := `{"batchItemFailures":[{"itemIdentifier":"1"},{"itemIdentifier":"3"}]}`; err != nil || string(reply) != want {
		t.Errorf("got %s, %v", reply, err)
	}
}

func TestABareEventFailsOnlyWhenItMustComeAgain(t *testing.T) {
	l, master, _ := deploy(t, "dead-targets")
	l.AWS.Terminate(master)
	gone := l.AWS.StateChange(master, "terminated")
	l.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
	if _, err := l.Invoke(gone); err == nil || !strings.Contains(err.Error(), "elasticloadbalancing:DescribeTargetHealth") {
		t.Errorf("a denied read gave %v", err)
	}
	l.Mend()
	if r := report(t, l, gone); r.Count(engine.Waiting) != 1 || len(l.Queue) != 1 {
		t.Errorf("findings %v, queue %v", r.Findings, l.Queue)
	}
}

func TestABadRequestIsAnsweredWithItsMistake(t *testing.T) {
	l, _, _ := deploy(t, "")
	for request, want := range map[string]string{
		`{"command": "undo"}`:                      `unknown command "undo"`,
		`{"command": "backfill", "since": "soon"}`: "soon",
	} {
		if _, err := l.Invoke([]byte(request)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", request, err)
		}
	}
}

func TestBadConfigurationIsNamedBeforeAnyCall(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"JANITOR_CONFIG", "{setle: 1m}", "setle"},
		{"JANITOR_CONFIG", "{aws: {regions: [ohio]}}", "ohio"},
		{"JANITOR_ENFORCE", "dead-target", "dead-target"},
		{"JANITOR_CONCURRENCY", "0", `"0"`},
		{"JANITOR_STATE", "aztable://account/table", "dynamodb://"},
		{"JANITOR_STATE", "", "dynamodb://"},
	} {
		env := environment("")
		env[c.name] = c.value
		l := lambdatest.New(t, env)
		_, err := l.Invoke(l.AWS.Schedule())
		if err == nil || !strings.Contains(err.Error(), c.name) || !strings.Contains(err.Error(), c.want) || len(l.Requests) > 0 {
			t.Errorf("%s=%s gave %v after %d requests", c.name, c.value, err, len(l.Requests))
		}
	}
}

func TestEachInvocationKeepsToItsShareOfTheRate(t *testing.T) {
	env := environment("")
	env["JANITOR_CONCURRENCY"] = "5"
	l := lambdatest.New(t, env)
	for range 50 {
		l.AWS.AddGroup("group", 443)
	}
	report(t, l, []byte(`{"command": "scan"}`))
	// A fifth of five calls a second, after a burst of four.
	if calls := l.Count("DescribeTargetHealth"); calls != 50 || l.Usage.Running < 46*time.Second {
		t.Errorf("%d calls in %s of the stage's time", calls, l.Usage.Running)
	}
}

func TestTheErrorThatTheRuntimeLogsHasNoControlCharacters(t *testing.T) {
	said := handler.Loggable(errors.New("the tag \x1b[2J\r\nis wrong")).Error()
	if strings.ContainsAny(said, "\x1b\r\n") || !strings.Contains(said, "is wrong") {
		t.Errorf("it logs %q", said)
	}
}
