package bench

import (
	"context"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"cloudjanitor/functions/aws/handler"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/sim"
)

// BenchmarkQuota runs two sweeps of one region at once, the most that the template allows, on the wall clock.
// A controller takes 40% of ELB's bucket at the start, and then 40% of its refill. The second case shows that it can be throttled.
func BenchmarkQuota(b *testing.B) {
	const invocations, groups = 2, 75
	for _, sharers := range []int{invocations, 1} {
		b.Run(fmt.Sprint("JANITOR_CONCURRENCY=", sharers), func(b *testing.B) {
			for b.Loop() {
				w := sim.New(clock.System{})
				w.Quota = true
				for n := range groups {
					w.AWS.AddGroup(fmt.Sprint("service-", n), 443)
				}
				var sweeps sync.WaitGroup
				for range invocations {
					env := map[string]string{"JANITOR_STATE": b.TempDir(), "JANITOR_CONCURRENCY": fmt.Sprint(sharers)}
					lookUp := func(name string) (string, bool) { value, set := env[name]; return value, set }
					h, err := handler.New(handler.Options{Env: lookUp, SDK: sim.AWSConfig(w), Clock: clock.System{}, Log: io.Discard})
					if err != nil {
						b.Fatal(err)
					}
					sweeps.Go(func() {
						if _, err := h.Handle(context.Background(), time.Now().Add(5*time.Minute), w.AWS.Schedule()); err != nil &&
							sharers == invocations {
							b.Error(err)
						}
					})
				}
				done := make(chan struct{})
				go func() { sweeps.Wait(); close(done) }()
				calls, throttled := control(w, done)
				b.ReportMetric(calls, "controller-calls")
				b.ReportMetric(throttled, "controller-throttled")
				b.ReportMetric(float64(len(w.Calls)), "janitor-calls")
			}
		})
	}
}

func control(w *sim.World, done <-chan struct{}) (calls, throttled float64) {
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for burst := 16; ; burst = 1 {
		w.Do(func() {
			for range burst {
				if calls++; !w.AWS.Take("elasticloadbalancing:DescribeTargetHealth") {
					throttled++
				}
			}
		})
		select {
		case <-done:
			return calls, throttled
		case <-ticker.C:
		}
	}
}
