//go:build integration

package awstest

import (
	"encoding/json"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
)

// chain is a janitor that is deployed on moto. moto's EC2 and ELB keep a dead instance's address, so the simulator plays those two.
type chain struct {
	t      *testing.T
	world  *sim.World
	bus    *eventbridge.Client
	sqs    *sqs.Client
	queue  string
	invoke func(payload []byte) string
	// env is that of a person's shell.
	env []string
}

func newChain(t *testing.T, moto string) chain {
	cfg := rig.AWSConfig(moto)
	c := chain{t: t, world: sim.New(clock.System{}), bus: eventbridge.NewFromConfig(cfg), sqs: sqs.NewFromConfig(cfg)}
	simulator := httptest.NewServer(c.world)
	t.Cleanup(simulator.Close)
	c.env = append(rig.AWSEnv(moto), "AWS_ENDPOINT_URL_EC2="+simulator.URL, "AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2="+simulator.URL)

	deployed, err := lambda.NewFromConfig(cfg).GetFunctionConfiguration(t.Context(),
		&lambda.GetFunctionConfigurationInput{FunctionName: new(stackName)})
	must(t, err)
	env := append(slices.Clone(c.env), "AWS_LAMBDA_FUNCTION_NAME="+stackName, "AWS_LAMBDA_FUNCTION_TIMEOUT=300")
	for name, value := range deployed.Environment.Variables {
		env = append(env, name+"="+value)
	}
	c.queue, c.invoke = deployed.Environment.Variables["JANITOR_QUEUE_URL"], rig.Lambda(t, rig.Build(t, "functions/aws"), env)
	return c
}

// announce puts an event on the default bus, as EC2 would.
func (c chain) announce(event []byte) {
	var e struct {
		Source     string
		DetailType string `json:"detail-type"`
		Detail     json.RawMessage
	}
	must(c.t, json.Unmarshal(event, &e))
	_, err := c.bus.PutEvents(c.t.Context(), &eventbridge.PutEventsInput{
		Entries: []types.PutEventsRequestEntry{{Source: &e.Source, DetailType: &e.DetailType, Detail: new(string(e.Detail))}},
	})
	must(c.t, err)
}

// deliver plays the event source mapping for the next message, which must have the words.
func (c chain) deliver(words string) {
	c.t.Helper()
	out, err := c.sqs.ReceiveMessage(c.t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &c.queue, WaitTimeSeconds: 20})
	must(c.t, err)
	if len(out.Messages) == 0 {
		c.t.Fatalf("no message came with %q", words)
	}
	body := *out.Messages[0].Body
	expect.Mentions(c.t, body, words)
	if strings.Contains(body, "detail-type") && !strings.Contains(body, `"account"`) {
		body = `{"account": "` + sim.Account + `", ` + body[1:] // moto loses it
	}
	expect.Equal(c.t, "the answer", c.invoke(lambdatest.Batch([]byte(body))), `{"batchItemFailures":[]}`)
	_, err = c.sqs.DeleteMessage(c.t.Context(), &sqs.DeleteMessageInput{QueueUrl: &c.queue, ReceiptHandle: out.Messages[0].ReceiptHandle})
	must(c.t, err)
}

func playTheChain(t *testing.T, moto string) {
	c, janitor := newChain(t, moto), rig.Build(t, "cmd/janitor")
	command := func(status int, args ...string) string {
		return run(t, status, c.env, janitor, append(args, "--function", stackName)...)
	}
	// The mapping is the one part that moto cannot have, and doctor must miss it.
	checks := command(1, "doctor", "--all")
	expect.Mentions(t, checks, "it sends the schedule of sweeps", "it sends this region's events", "it sends forwarded events",
		"the dead letters: there are none", "the function has none for its queue")
	// On moto a schedule matches every event.
	_, err := c.bus.RemoveTargets(t.Context(), &eventbridge.RemoveTargetsInput{Rule: new(stackName + "-sweep"), Ids: []string{"queue"}})
	must(t, err)

	region := c.world.AWS
	var doomed *sim.Instance
	var group *sim.Group
	c.world.Do(func() {
		doomed = region.Launch("web-0", "10.0.1.5")
		group = region.AddGroup("web", 443, doomed.Address(), region.Launch("web-1", "10.0.1.6").Address())
	})
	members := func() (list []string) {
		c.world.Do(func() { list = group.Members() })
		return list
	}
	c.announce(region.StateChange(doomed, "stopping")) // the rule must not pass this one on
	c.announce(region.StateChange(doomed, "running"))
	c.deliver("running")
	c.world.Do(func() { region.Terminate(doomed) })
	c.announce(region.StateChange(doomed, "terminated"))
	c.deliver("terminated")
	expect.Equal(t, "the targets before settle is over", members(), []string{"10.0.1.5", "10.0.1.6"})
	c.deliver("dead-targets")
	expect.Equal(t, "the targets after the follow-up", members(), []string{"10.0.1.6"})
	c.invoke(lambdatest.Batch(region.Schedule()))
	c.deliver("sweep")

	status := command(1, "status")
	expect.Mentions(t, status, "Enforced: dead-targets", "1 removed in the last day", "ERRORS (2)", "none sends the schedule of sweeps")
	log := command(0, "log")
	expect.Mentions(t, log, "deregister 10.0.1.5:443 in web: done", "lambda janitor as arn:aws:")
	command(0, "undo", regexp.MustCompile(`ID: +(\w+)`).FindStringSubmatch(log)[1])
	expect.Equal(t, "the targets after the undo", slices.Sorted(slices.Values(members())), []string{"10.0.1.5", "10.0.1.6"})
}
