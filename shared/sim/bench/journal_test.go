//go:build linux

package bench

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/state/local"
)

// BenchmarkLargeFiles runs the commands that read a long journal, or a plan near its limit, as processes of their own.
func BenchmarkLargeFiles(b *testing.B) {
	const writes = 20_000
	e := newEstate(b, 3, 4, unpaced)
	dir := b.TempDir()
	e.Env = map[string]string{"JANITOR_STATE": dir, "JANITOR_CONFIG": unpaced}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { forward(w, r, e) }))
	defer server.Close()

	w, event := simtest.DeadTarget()
	w.Scan()
	w.Wait(time.Hour)
	item := engine.NewPlan(w.Scan(), time.Now())
	w.Replay(event)
	made, err := w.Engine().Journal(b.Context(), time.Time{})
	store, openErr := local.Open(dir, clock.System{})
	if err = cmp.Or(err, openErr); err != nil {
		b.Fatal(err)
	}
	j := journal.Journal{Store: store, Clock: clock.System{}}
	entries := lists.Map(make([]int, writes), func(int) journal.Entry {
		entry := made[0]
		entry.ID = strings.ToLower(rand.Text()[:12])
		entry = j.Stamp(entry)
		entry.Result = journal.Done
		return entry
	})
	item.Items = slices.Repeat(item.Items, 70_000)
	text, err := json.MarshalIndent(item, "", "  ")
	file := filepath.Join(b.TempDir(), "plan.json")
	if err = cmp.Or(err, os.WriteFile(file, text, 0o600), j.Finish(b.Context(), entries, nil)); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		b.ReportMetric(float64(len(text))/1e6, "plan-file-MB")
		for name, words := range map[string][]string{
			"log": {"log"}, "log-json": {"log", "-o", "json"}, "explain": {"explain", address(1), "--region", sim.RegionName},
			"apply": {"apply", file, "--dry-run", "--region", sim.RegionName},
		} {
			b.ReportMetric(peakOfCommand(b, e.environment(server), words...), name+"-MB")
		}
	}
}
