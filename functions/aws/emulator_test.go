//go:build integration

package main

import (
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/rig"
)

// account is moto, with the function's table, queue and topic, and the simulator for EC2 and ELB.
type account struct {
	t     *testing.T
	world *sim.World
	moto  aws.Config
	sqs   *sqs.Client
	// mailbox is subscribed to the topic.
	queue, mailbox string
	bootstrap      string
	env            []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAccount(t *testing.T) *account {
	// The function takes its account from moto's STS, and its resources from the simulator.
	t.Setenv("MOTO_ACCOUNT_ID", sim.Account)
	a := &account{
		t: t, world: sim.New(clock.System{}), moto: rig.AWSConfig(rig.Moto(t)), bootstrap: rig.Build(t, "functions/aws"),
	}
	simulator := httptest.NewServer(a.world)
	t.Cleanup(simulator.Close)
	rig.CreateTable(t, a.moto, "state")
	a.sqs = sqs.NewFromConfig(a.moto)
	a.queue, a.mailbox = a.createQueue("work"), a.createQueue("mailbox")
	topics := sns.NewFromConfig(a.moto)
	topic, err := topics.CreateTopic(t.Context(), &sns.CreateTopicInput{Name: new("news")})
	check(t, err)
	_, err = topics.Subscribe(t.Context(), &sns.SubscribeInput{
		TopicArn: topic.TopicArn, Protocol: new("sqs"), Endpoint: new("arn:aws:sqs:" + sim.RegionName + ":" + sim.Account + ":mailbox"),
	})
	check(t, err)
	a.env = append(rig.AWSEnv(*a.moto.BaseEndpoint),
		"AWS_ENDPOINT_URL_EC2="+simulator.URL,
		"AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2="+simulator.URL,
		"AWS_LAMBDA_FUNCTION_TIMEOUT=300", "JANITOR_STATE=dynamodb://state", "JANITOR_QUEUE_URL="+a.queue,
		"JANITOR_TOPIC_ARN="+*topic.TopicArn,
		"JANITOR_STACK=janitor", "JANITOR_CONCURRENCY=2",
	)
	return a
}

func (a *account) createQueue(name string) string {
	out, err := a.sqs.CreateQueue(a.t.Context(), &sqs.CreateQueueInput{QueueName: &name})
	check(a.t, err)
	return *out.QueueUrl
}

// receive takes what a queue has, waiting up to so many seconds for the first.
func (a *account) receive(queue string, seconds int32) []types.Message {
	out, err := a.sqs.ReceiveMessage(a.t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: &queue, MaxNumberOfMessages: 10, WaitTimeSeconds: seconds, VisibilityTimeout: 3600,
	})
	check(a.t, err)
	return out.Messages
}

func (a *account) start(t *testing.T, env ...string) (invoke func(payload []byte) string) {
	return rig.Lambda(t, a.bootstrap, slices.Concat(env, a.env))
}
