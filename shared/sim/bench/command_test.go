//go:build linux

package bench

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"cloudjanitor/shared/sim"
)

// BenchmarkScan runs the command with its state on disk.
func BenchmarkScan(b *testing.B) {
	for b.Loop() {
		e := newEstate(b, 6000, 900, unpaced)
		e.Env = map[string]string{"JANITOR_STATE": b.TempDir(), "JANITOR_CONFIG": unpaced}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { forward(w, r, e) }))
		for _, what := range []string{"first-scan", "next-scan"} {
			b.ReportMetric(peakOfCommand(b, e.environment(server), "scan", "--region", sim.RegionName), what+"-MB")
		}
		server.Close()
	}
}

// peakOfCommand runs janitor, and returns its peak resident memory in MB.
func peakOfCommand(b *testing.B, env []string, words ...string) (highest float64) {
	command := exec.Command(program(b, "BENCH_COMMAND"), words...)
	command.Env, command.Stderr = env, os.Stderr
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	// The peak can be read until the process ends.
	for peak, err := peakMB(command.Process); err == nil; peak, err = peakMB(command.Process) {
		highest = peak
		time.Sleep(5 * time.Millisecond)
	}
	if err := command.Wait(); err != nil {
		b.Fatal(err)
	}
	return highest
}
