// Package handler is the Lambda without its process, so that tests of the templates can run it too.
package handler

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/worker"
)

// maxReply keeps a report within Lambda's 6 MB.
const maxReply = 6_000_000

// Handler answers invocations.
type Handler struct{ worker *worker.Worker }

// Invoke implements lambda.Handler.
func (h *Handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	deadline, _ := ctx.Deadline()
	reply, err := h.Handle(ctx, deadline, payload)
	return reply, Loggable(err)
}

// Loggable is for an error that is given to the runtime, which logs it as it is.
func Loggable(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(text.Safe(err.Error()))
}

// Handle takes an SQS batch, a manual request or a bare event. The deadline is on the handler's clock.
func (h *Handler) Handle(ctx context.Context, deadline time.Time, payload []byte) ([]byte, error) {
	var batch events.SQSEvent
	if json.Unmarshal(payload, &batch) == nil && len(batch.Records) > 0 && batch.Records[0].EventSource == "aws:sqs" {
		bodies := make([][]byte, len(batch.Records))
		for i, record := range batch.Records {
			bodies[i] = []byte(record.Body)
		}
		_, retry := h.worker.Handle(ctx, deadline, bodies...)
		reply := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
		for i, record := range batch.Records {
			if retry[i] {
				reply.BatchItemFailures = append(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: record.MessageId})
			}
		}
		return json.Marshal(reply)
	}
	if manual, is, err := worker.ParseManual(payload); is {
		var r engine.Report
		if err == nil {
			r, err = h.worker.Manual(ctx, deadline, manual)
		}
		if err != nil {
			return nil, err
		}
		return reply(r)
	}
	r, retry := h.worker.Handle(ctx, deadline, payload)
	if retry[0] {
		// An error is what makes Lambda deliver a bare event again.
		return nil, errors.New(text.Clip(strings.Join(slices.Insert(r.Errors, 0, report.Total(r)), " "), 2000))
	}
	return reply(r)
}

// reply drops findings from the end, where those that least need a person are, until the report fits.
func reply(r engine.Report) ([]byte, error) {
	body, err := json.Marshal(r)
	r.Notes = append(r.Notes, "the reply has room for only some of the findings, and the log has them all. "+report.Total(r))
	for err == nil && len(body) > maxReply && len(r.Findings) > 0 {
		r.Findings = r.Findings[:len(r.Findings)/2]
		body, err = json.Marshal(r)
	}
	return body, err
}
