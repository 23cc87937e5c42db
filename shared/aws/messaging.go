package aws

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"cloudjanitor/shared/internal/awscall"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// Queue is the SQS queue that feeds the Lambda.
type Queue struct {
	url    string
	client func() *sqs.Client
}

// NewQueue makes no call, and no client until one is needed.
func NewQueue(cfg sdk.Config, url string) *Queue {
	return &Queue{url, sync.OnceValue(func() *sqs.Client { return sqs.NewFromConfig(awscall.Guard(cfg)) })}
}

// MaxBytes keeps a message within one of the 64 KB units that SQS bills by.
func (*Queue) MaxBytes() int { return 63 << 10 }

// Send enqueues a message.
func (q *Queue) Send(ctx context.Context, body []byte, delay time.Duration) error {
	_, err := q.client().SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl: &q.url, MessageBody: sdk.String(string(body)), DelaySeconds: int32(delay / time.Second),
	})
	return Explain(err)
}

// Publish sends a message to an SNS topic. Each attribute is a list, which a subscription's filter policy can match.
func Publish(ctx context.Context, cfg sdk.Config, topic, subject, body string, attributes map[string][]string) error {
	input := &sns.PublishInput{
		TopicArn: &topic, Subject: &subject, Message: &body, MessageAttributes: map[string]types.MessageAttributeValue{},
	}
	for name, values := range attributes {
		list, _ := json.Marshal(values) // strings always encode
		input.MessageAttributes[name] = types.MessageAttributeValue{DataType: new("String.Array"), StringValue: new(string(list))}
	}
	_, err := sns.NewFromConfig(awscall.Guard(cfg)).Publish(ctx, input)
	return Explain(err)
}
