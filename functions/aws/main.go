// The janitor as an AWS Lambda function.
package main

import (
	"context"
	"os"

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
		lambda.Start(func() error { return err })
	}
	lambda.Start(h)
}
