//go:build linux

package bench

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state/local"
)

// work prepares an estate of some size, and returns what to time on it.
type work struct {
	name    string
	size    int
	prepare func(s *stage.Stage, n int) func(*engine.Engine) engine.Report
}

// BenchmarkGrowth times each rule and each way in at one size and at ten times that, with the state on disk.
// The time is the process's CPU time, less what the simulator took.
func BenchmarkGrowth(b *testing.B) {
	for _, w := range slices.Concat(awsWork(), azureWork()) {
		b.Run(w.name, func(b *testing.B) {
			for b.Loop() {
				small, _ := timeWork(b, w, w.size)
				large, calls := timeWork(b, w, 10*w.size)
				b.ReportMetric(float64(10*w.size), "size")
				b.ReportMetric(large.Seconds(), "CPU-s")
				b.ReportMetric(float64(calls), "calls")
				b.ReportMetric(float64(large)/float64(small), "times")
			}
		})
	}
}

func timeWork(b *testing.B, w work, n int) (cpu time.Duration, calls int) {
	s := stage.New(catalog.Names()...)
	s.Config.Limits.RemovalsPerHour, s.Config.Limits.TerminationsPerHour = 1e6, 1e6
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10")}
	var err error
	if s.Store, err = local.Open(b.TempDir(), s.Time); err != nil {
		b.Fatal(err)
	}
	run := w.prepare(s, n)
	simulator := &timed{World: s.World}
	e := s.EngineOn(simulator, s.Store)
	s.Calls = nil
	runtime.GC()
	before := cpuTime()
	report := run(e)
	cpu = cpuTime() - before - time.Duration(simulator.took.Load())
	if len(report.Errors) > 0 || len(report.Findings) < n/2 {
		b.Fatalf("%d findings at size %d, and the errors %v", len(report.Findings), n, report.Errors)
	}
	return cpu, len(s.Calls)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timed adds up the simulator's time.
type timed struct {
	*sim.World
	took atomic.Int64
}

func (t *timed) RoundTrip(r *http.Request) (*http.Response, error) {
	began := time.Now()
	defer func() { t.took.Add(int64(time.Since(began))) }()
	return t.World.RoundTrip(r)
}

func sweeping(apply bool) func(*engine.Engine) engine.Report {
	return func(e *engine.Engine) engine.Report {
		return e.Run(context.Background(), engine.Request{Signals: e.Everything(), Apply: apply})
	}
}

func replaying(payloads ...[]byte) func(*engine.Engine) engine.Report {
	signals := lists.FlatMap(payloads, func(p []byte) []event.Signal { return event.DecodeBytes(p).Signals })
	return func(e *engine.Engine) engine.Report {
		return e.Run(context.Background(), engine.Request{Signals: signals, Apply: true})
	}
}

func applying(s *stage.Stage) func(*engine.Engine) engine.Report {
	reviewed := engine.NewPlan(s.Scan(), s.Time.Now())
	return func(e *engine.Engine) engine.Report { return e.Apply(context.Background(), reviewed, nil) }
}

// undoing gives a finding for each thing that is back.
func undoing(s *stage.Stage) func(*engine.Engine) engine.Report {
	s.Sweep()
	return func(e *engine.Engine) (r engine.Report) {
		results, _ := e.UndoAll(context.Background(), engine.Removals{}, engine.UndoOptions{}) // with an error there are no results
		r.Findings = lists.Pick(results, func(u engine.Undone) (engine.Finding, bool) { return engine.Finding{}, u.Restored })
		return r
	}
}

func cleaning(e *engine.Engine) engine.Report {
	ctx := context.Background()
	return e.Accept(ctx, e.Review(ctx, e.Clock.Now().Add(-engine.AuditRetention), engine.Request{}, nil))
}

// pastGrace starts the waits and sits them out.
func pastGrace(s *stage.Stage) {
	s.Wait(time.Second)
	s.Scan()
	s.Wait(s.Config.Grace + time.Second)
}

func podRange(n int) string { return fmt.Sprintf("100.%d.%d.0/24", 64+n/256, n%256) }
