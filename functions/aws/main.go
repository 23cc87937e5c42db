// The janitor as an AWS Lambda function.
package main

import (
	"context"
	"os"
	"runtime/debug"
	"sync"

	"github.com/aws/aws-lambda-go/lambda"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/clock"
)

func main() {
	var h *handler.Handler
	cfg, err := aws.Load(context.Background(), "")
	if err == nil {
		h, err = handler.New(handler.Options{Env: os.LookupEnv, SDK: cfg, Clock: clock.System{}, Log: os.Stdout})
	}
	if err != nil {
		// Answering each invocation with the cause puts it where the operator looks first, and leaves the messages in the queue.
		lambda.Start(func() error { return handler.Loggable(err) })
	}
	lambda.Start(thrifty{h, sync.OnceFunc(limitMemory)})
}

// thrifty changes the collector's settings at the first invocation. Done earlier, that would add a collection to the cold start.
type thrifty struct {
	*handler.Handler
	limitMemory func()
}

func (t thrifty) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	t.limitMemory()
	return t.Handler.Invoke(ctx, payload)
}

func limitMemory() {
	// Lambda bills for memory, and a run spends its time waiting for the rate limit, so collecting more often costs nothing.
	debug.SetGCPercent(50)
	if limit, ok := memoryLimit(os.Getenv); ok {
		debug.SetMemoryLimit(limit)
	}
}
