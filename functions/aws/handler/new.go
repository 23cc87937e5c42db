package handler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/notify"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/dynamo"
	"cloudjanitor/shared/state/local"
	"cloudjanitor/shared/textio"
	"cloudjanitor/shared/worker"
)

// Options are what the process gives a handler.
type Options struct {
	Env   config.Env
	SDK   sdk.Config
	Clock clock.Clock
	// Log gets the findings and the metrics.
	Log io.Writer
	// Transport, if set, carries the requests to Kubernetes and to the receivers of notifications in place of the network.
	Transport http.RoundTripper
}

// New makes no call, so that a cold start costs nothing but the process.
func New(options Options) (*Handler, error) {
	env, cfg, c, log := options.Env, options.SDK, options.Clock, options.Log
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
	var cloud *aws.Cloud
	sources := kube.Sources{
		SecretsManager: func(ctx context.Context, ref string) ([]byte, error) { return aws.ReadSecret(ctx, cfg, ref) },
		EKS:            func(ctx context.Context, ref string) (kube.Access, error) { return cloud.EKS(ctx, ref) },
		OneCloud:       true,
		Transport:      options.Transport,
	}
	cloud, err = aws.New(aws.Options{
		SDK: cfg, Scope: *settings.AWS, CallsPerSecond: settings.Limits.CallsPerSecond / float64(sharers), Invocations: sharers,
		Clock: c, Clusters: kube.New(settings.Clusters, sources, nil, c),
	})
	if err != nil {
		return nil, err
	}
	function := env.Get("AWS_LAMBDA_FUNCTION_NAME")
	stack := env.Get("JANITOR_STACK")
	w := &worker.Worker{
		Engine:  &engine.Engine{Config: settings, Store: store, Clock: c, Clouds: []engine.Cloud{cloud}, Actor: "lambda " + function},
		Log:     textio.Log(log),
		Measure: func(t worker.Totals) { writeMetrics(log, cmp.Or(stack, function), c.Now(), t) },
	}
	if stack != "" {
		w.Engine.Flags = []string{"--stack", stack, "--region", cfg.Region}
	} else if function != "" {
		w.Engine.Flags = []string{"--function", function, "--region", cfg.Region}
	}
	if url := env.Get("JANITOR_QUEUE_URL"); url != "" {
		w.Queue = aws.NewQueue(cfg, url)
	}
	name := cmp.Or(stack, function)
	if topic, forChat := env.Get("JANITOR_TOPIC_ARN"), env.Get("JANITOR_TOPIC_FORMAT") == "chat"; topic != "" {
		w.Tell = func(ctx context.Context, news []engine.Finding) error {
			subject, body, err := letter(w.Engine, name, forChat, news)
			if err != nil {
				return err
			}
			return aws.Publish(ctx, cfg, topic, subject, body, attributes(name, news))
		}
	}
	notifier := &notify.Notifier{
		Engine: w.Engine, Name: name, Transport: options.Transport, Secrets: notify.Secrets{"aws": sources.SecretsManager},
	}
	w.Notify = notifier.Send
	return &Handler{worker: w}, nil
}

func openState(location string, cfg sdk.Config, c clock.Clock) (state.Store, error) {
	switch where, err := state.ParseWhere(location); {
	case location == "":
		// A directory would be lost with the execution environment, and the ledger and the journal with it.
		return nil, errors.New("JANITOR_STATE is not set; give dynamodb://TABLE")
	case err != nil:
		return nil, fmt.Errorf("JANITOR_STATE: %w", err)
	case where.Scheme == state.DynamoDB:
		cfg.Region = cmp.Or(where.Region, cfg.Region)
		return dynamo.New(cfg, where.Table, c), nil
	case where.Scheme != "":
		return nil, fmt.Errorf("JANITOR_STATE: the Lambda cannot use %s; give dynamodb://TABLE", location)
	default:
		return local.Open(where.Dir, c)
	}
}
