// The janitor as an AWS Lambda function.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambda"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/clock"
)

func main() {
	// Lambda bills for memory, and a run spends its time waiting for the rate limit, so collecting more often costs nothing.
	debug.SetGCPercent(50)
	if limit, ok := memoryLimit(os.Getenv); ok {
		debug.SetMemoryLimit(limit)
	}
	var h *handler.Handler
	cfg, err := aws.Load(context.Background(), "")
	if err == nil {
		h, err = handler.New(handler.Options{Env: os.LookupEnv, SDK: cfg, Clock: clock.System{}, Log: os.Stdout})
	}
	if err != nil {
		// Answering each invocation with the cause puts it where the operator looks first, and leaves the messages in the queue.
		lambda.Start(func() error { return handler.Loggable(err) })
	}
	lambda.Start(h)
}
