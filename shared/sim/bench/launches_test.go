package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"golang.org/x/time/rate"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
)

// BenchmarkLaunches has two invocations hear of 500 launches each, on the wall clock, with a table that takes 5 ms for a request
// and throttles a partition at DynamoDB's 1,000 writes a second.
func BenchmarkLaunches(b *testing.B) {
	const invocations, each = 2, 500
	for b.Loop() {
		e := newEstate(b, 3, 4, "{}")
		table := &throttling{next: e.Lambda, partitions: map[string]*rate.Limiter{}}
		lookUp := func(name string) (string, bool) { value, set := e.Env[name]; return value, set }
		var runs []func()
		var failed atomic.Int64
		for n := range invocations {
			var launches [][]byte
			for k := range each {
				launches = append(launches, e.AWS.StateChange(e.launch(3+n*each+k), "running"))
			}
			h, err := handler.New(handler.Options{Env: lookUp, SDK: sim.AWSConfig(table), Clock: clock.System{}, Log: io.Discard})
			if err != nil {
				b.Fatal(err)
			}
			runs = append(runs, func() {
				var reply events.SQSEventResponse
				raw, err := h.Invoke(b.Context(), lambdatest.Batch(launches...))
				if err != nil || json.Unmarshal(raw, &reply) != nil {
					b.Errorf("%v: %s", err, raw)
				}
				failed.Add(int64(len(reply.BatchItemFailures)))
			})
		}
		var running sync.WaitGroup
		began := time.Now()
		for _, run := range runs {
			running.Go(run)
		}
		running.Wait()
		b.ReportMetric(time.Since(began).Seconds(), "seconds")
		b.ReportMetric(e.count("dynamodb:Put")[0], "writes")
		b.ReportMetric(float64(table.refused.Load()), "throttled")
		b.ReportMetric(float64(failed.Load()), "failed-messages")
	}
}

// throttling refuses the conditional writes that pass a partition's rate.
type throttling struct {
	next       http.RoundTripper
	refused    atomic.Int64
	mu         sync.Mutex
	partitions map[string]*rate.Limiter
}

func (t *throttling) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(5 * time.Millisecond)
	if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".PutItem") {
		return t.next.RoundTrip(r)
	}
	body, err := io.ReadAll(r.Body)
	var put struct {
		Item struct{ PK struct{ S string } }
	}
	if err = cmp.Or(err, json.Unmarshal(body, &put)); err != nil {
		return nil, err
	}
	if r.Body = io.NopCloser(bytes.NewReader(body)); t.allows(put.Item.PK.S) {
		return t.next.RoundTrip(r)
	}
	t.refused.Add(1)
	out := httptest.NewRecorder()
	out.WriteHeader(http.StatusBadRequest)
	_, err = out.WriteString(`{"__type": "ThrottlingException", "message": "Throughput exceeds the current capacity for a partition."}`)
	return out.Result(), err
}

func (t *throttling) allows(partition string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.partitions[partition] == nil {
		t.partitions[partition] = rate.NewLimiter(1000, 1000)
	}
	return t.partitions[partition].Allow()
}
