package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/worker"
)

// maxReplyFindings keeps a report within Lambda's 6 MB. The log has them all.
const maxReplyFindings = 3000

type handler struct{ worker *worker.Worker }

// Invoke takes an SQS batch, a manual request or a bare event.
func (h *handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	deadline, _ := ctx.Deadline()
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

func reply(r engine.Report) ([]byte, error) {
	if len(r.Findings) > maxReplyFindings {
		r.Notes = append(r.Notes, "the reply has room for only some of the findings, and the log has them all. "+report.Total(r))
		r.Findings = r.Findings[:maxReplyFindings]
	}
	return json.Marshal(r)
}
