// The janitor as an AWS Lambda function.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"

	"github.com/aws/aws-lambda-go/lambda"
	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/dynamo"
	"cloudjanitor/shared/state/local"
	"cloudjanitor/shared/worker"
)

func main() {
	var h *handler
	cfg, err := aws.Load(context.Background(), "")
	if err == nil {
		h, err = newHandler(os.LookupEnv, cfg, clock.System{}, os.Stdout)
	}
	if err != nil {
		// Answering each invocation with the cause puts it where the operator looks first, and leaves the messages in the queue.
		lambda.Start(func() error { return err })
	}
	lambda.Start(h)
}

// newHandler makes no call, so that a cold start costs nothing but the process.
func newHandler(env config.Env, cfg sdk.Config, c clock.Clock, log io.Writer) (*handler, error) {
	settings, err := config.Load("", env)
	if err != nil {
		return nil, err
	}
	settings.AWS, settings.Azure = cmp.Or(settings.AWS, &config.AWS{}), nil
	if err := settings.Check(); err != nil {
		return nil, err
	}
	// Invocations cannot share a rate limiter, so each keeps to its share of the rate.
	sharers, err := strconv.Atoi(cmp.Or(env.Get("JANITOR_CONCURRENCY"), "1"))
	if err != nil || sharers < 1 {
		return nil, fmt.Errorf("JANITOR_CONCURRENCY: %q is not a number of invocations", env.Get("JANITOR_CONCURRENCY"))
	}
	store, err := openState(env.Get("JANITOR_STATE"), cfg, c)
	if err != nil {
		return nil, err
	}
	sources := kube.Sources{
		SecretsManager: func(ctx context.Context, ref string) (kube.Access, error) { return aws.Secret(ctx, cfg, ref) },
		EKS:            func(ctx context.Context, ref string) (kube.Access, error) { return aws.EKS(ctx, cfg, ref) },
	}
	cloud, err := aws.New(aws.Options{
		SDK: cfg, Scope: *settings.AWS, CallsPerSecond: settings.Limits.CallsPerSecond / float64(sharers),
		Clock: c, Clusters: kube.New(settings.Clusters, sources, nil, c),
	})
	if err != nil {
		return nil, err
	}
	function := env.Get("AWS_LAMBDA_FUNCTION_NAME")
	stack := env.Get("JANITOR_STACK")
	w := &worker.Worker{
		Engine:  &engine.Engine{Config: settings, Store: store, Clock: c, Clouds: []engine.Cloud{cloud}, Actor: "lambda " + function},
		Log:     slog.New(slog.NewJSONHandler(log, nil)),
		Measure: func(t worker.Totals) { writeMetrics(log, cmp.Or(stack, function), c.Now(), t) },
	}
	if stack != "" {
		w.Engine.Flags = []string{"--stack", stack}
	}
	if url := env.Get("JANITOR_QUEUE_URL"); url != "" {
		w.Queue = aws.NewQueue(cfg, url)
	}
	if topic := env.Get("JANITOR_TOPIC_ARN"); topic != "" {
		w.Tell = func(ctx context.Context, news []engine.Finding) error {
			subject, body := letter(cmp.Or(stack, function), news)
			return aws.Publish(ctx, cfg, topic, subject, body)
		}
	}
	return &handler{worker: w}, nil
}

func openState(location string, cfg sdk.Config, c clock.Clock) (state.Store, error) {
	switch where, err := state.ParseWhere(location); {
	case err != nil:
		return nil, err
	case where.Scheme == state.DynamoDB:
		cfg.Region = cmp.Or(where.Region, cfg.Region)
		return dynamo.New(cfg, where.Table, c), nil
	case where.Scheme != "":
		return nil, fmt.Errorf("JANITOR_STATE: the Lambda cannot use %s; give dynamodb://TABLE", location)
	default:
		return local.Open(where.Dir, c)
	}
}
