// Package lambdatest runs the Lambda's handler on the stage, with a table, a queue and a topic that speak the wire protocols.
package lambdatest

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

// The template's settings. A test holds it to them.
const (
	Timeout = 300 * time.Second
	Window  = 5 * time.Second
)

// Lambda is a deployed function. Its process starts at the first invocation.
type Lambda struct {
	*stage.Stage
	Env map[string]string
	// Asked holds the variables that the code has looked up.
	Asked map[string]bool
	Log   bytes.Buffer
	// Silent is the start of the actions that never get an answer. Blank is one that is not served, and gets a 200 with no body.
	Silent, Blank string
	// TimeLimit is how long an invocation may take.
	TimeLimit time.Duration

	Requests []Request
	Queue    []Message
	Letters  []Letter
	Usage    Usage

	t       testing.TB
	handler *handler.Handler
	mu      sync.Mutex
	// table is by partition and then by name, so that a query does not read the items of a thousand other accounts.
	table map[string]map[string]item
}

// Message is one in the queue.
type Message struct {
	Body []byte
	Due  time.Time
}

// Letter is one notification.
type Letter struct {
	Subject, Body string
	Attributes    map[string]string
}

// Usage is what AWS would bill for, beyond the requests.
type Usage struct {
	Invocations, Messages, ReadUnits, WriteUnits int
	// Running is time on the stage's clock: the simulator's latency for each request, and the waits of the rate limit.
	Running time.Duration
}

// New deploys the function with these variables, on an empty world.
func New(t testing.TB, env map[string]string) *Lambda {
	return &Lambda{Stage: stage.New(), Env: env, TimeLimit: Timeout, Asked: map[string]bool{}, t: t, table: map[string]map[string]item{}}
}

// Invoke runs one invocation. A process that cannot start gives its error, as the function does.
func (l *Lambda) Invoke(payload []byte) (reply []byte, err error) {
	if l.handler == nil {
		env := func(name string) (string, bool) {
			value, set := l.Env[name]
			l.Asked[name] = true
			return value, set
		}
		if l.handler, err = handler.New(handler.Options{Env: env, SDK: sim.AWSConfig(l), Clock: l.Time, Log: &l.Log,
			Transport: l.World}); err != nil {
			return nil, err
		}
	}
	start := l.Time.Now()
	reply, err = l.handler.Handle(context.Background(), start.Add(l.TimeLimit), payload)
	l.Usage.Invocations++
	l.Usage.Running += l.Time.Now().Sub(start)
	return reply, err
}

// Batch is what Lambda makes of queue messages. Their IDs count from 0.
func Batch(bodies ...[]byte) []byte {
	var batch events.SQSEvent
	for i, body := range bodies {
		batch.Records = append(batch.Records, events.SQSMessage{MessageId: strconv.Itoa(i), EventSource: "aws:sqs", Body: string(body)})
	}
	payload, _ := json.Marshal(batch) // it holds only strings
	return payload
}

// Send puts events in the queue, as EventBridge does.
func (l *Lambda) Send(bodies ...[]byte) {
	for _, body := range bodies {
		l.Queue = append(l.Queue, Message{body, l.Time.Now()})
	}
}

// Drain delivers each message when it is due, until none is left. One that fails ends the test.
func (l *Lambda) Drain() {
	l.t.Helper()
	for len(l.Queue) > 0 {
		slices.SortStableFunc(l.Queue, func(a, b Message) int { return a.Due.Compare(b.Due) })
		l.Wait(l.Queue[0].Due.Add(Window).Sub(l.Time.Now()))
		var bodies [][]byte
		for ; len(l.Queue) > 0 && !l.Queue[0].Due.After(l.Time.Now()); l.Queue = l.Queue[1:] {
			bodies = append(bodies, l.Queue[0].Body)
		}
		l.Usage.Messages += len(bodies)
		if reply, err := l.Invoke(Batch(bodies...)); err != nil || string(reply) != `{"batchItemFailures":[]}` {
			l.t.Fatalf("a batch failed: %s, %v\n%s", reply, err, &l.Log)
		}
	}
}

// Restart ends the process, so that the next invocation reads Env again.
func (l *Lambda) Restart() { l.handler = nil }
