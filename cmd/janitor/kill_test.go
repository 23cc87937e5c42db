//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/local"
)

// deadTargets is a world in which one sweep has a write to make in each group.
type deadTargets struct {
	*sim.World
	t   *testing.T
	dir string
	env []string
}

func newDeadTargets(t *testing.T, groups int) *deadTargets {
	d := &deadTargets{World: sim.New(clock.System{}), t: t, dir: t.TempDir()}
	node := d.AWS.Launch("web-0", simtest.Dead)
	for n := range groups {
		d.AWS.AddGroup(fmt.Sprint("web-", n), 443, simtest.Dead)
	}
	loopback, err := d.Listen(d.dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loopback.Close)
	d.env = append(loopback.Env(), "HOME="+d.dir, "JANITOR_STATE="+filepath.Join(d.dir, "state"),
		"JANITOR_CONFIG={settle: 0s, enforce: [dead-targets], aws: {}, limits: {callsPerSecond: 10000}}")
	if out, err := d.command("scan").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	d.Do(func() { d.AWS.Terminate(node) })
	return d
}

// command runs this test binary as the janitor, which testscript has put on the path.
func (d *deadTargets) command(args ...string) *exec.Cmd {
	cmd := exec.Command("janitor", args...)
	cmd.Env = d.env
	return cmd
}

// signalled runs scan --apply, and sends a signal a little after the nth such call has arrived.
func (d *deadTargets) signalled(signal os.Signal, action string, nth int, after time.Duration) []byte {
	var out bytes.Buffer
	cmd, started, sent := d.command("scan", "--apply", "-o", "json"), make(chan struct{}), make(chan struct{})
	cmd.Stdout = &out
	d.Before(d.t, action, nth, func() {
		<-started
		time.AfterFunc(after, func() { _ = cmd.Process.Signal(signal); close(sent) }) // it may have ended already
		if signal == os.Interrupt {
			<-sent
			time.Sleep(200 * time.Millisecond) // the write stays in flight while the signal arrives
		}
	})
	if err := cmd.Start(); err != nil {
		d.t.Fatal(err)
	}
	close(started)
	_ = cmd.Wait() // its status is that of the signal or of its findings
	d.Mend()
	return out.Bytes()
}

func (d *deadTargets) store() state.Store {
	store, err := local.Open(filepath.Join(d.dir, "state"), clock.System{})
	if err != nil {
		d.t.Fatal(err)
	}
	return store
}

// expireLeases stands for the minute in which those of a killed run expire. The engine's own tests have the clock for that.
func (d *deadTargets) expireLeases() {
	store := d.store()
	leases, err := store.List(d.t.Context(), state.Range{Partition: "lease/aws/" + sim.Account + "/" + sim.RegionName})
	for _, lease := range leases {
		err = errors.Join(err, store.Delete(d.t.Context(), lease.Key))
	}
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *deadTargets) journal() []journal.Entry {
	entries, err := (&engine.Engine{Store: d.store()}).Journal(d.t.Context(), time.Time{})
	if err != nil {
		d.t.Fatal(err)
	}
	return entries
}

func TestSIGKILLNeverLeavesAStateThatDoesNotOpenOrAWriteThatTheJournalLacks(t *testing.T) {
	t.Parallel()
	const groups, kills = 40, 40
	d, random := newDeadTargets(t, groups), rand.New(rand.NewPCG(1, 1))
	unrecorded := 0
	for range kills {
		// The delay lands kills inside the store's transactions as well as between calls.
		action := []string{"", "DescribeNetworkInterfaces", "DeregisterTargets", "DeregisterTargets"}[random.IntN(4)]
		d.signalled(os.Kill, action, 1+random.IntN(map[bool]int{true: 50, false: 2}[action == ""]),
			time.Duration(random.IntN(2)*random.IntN(8000))*time.Microsecond)
		d.expireLeases()
		entries := d.journal()
		d.Do(func() {
			for _, c := range d.Changes {
				if !slices.ContainsFunc(entries, func(e journal.Entry) bool {
					return e.Resource == c.Resource && e.Result != journal.NotMade
				}) {
					t.Errorf("the journal lacks the write to %s", c.Resource)
				}
			}
		})
		if slices.ContainsFunc(entries, func(e journal.Entry) bool { return e.Result == journal.Unrecorded }) {
			unrecorded++
		}
	}
	if unrecorded == 0 {
		t.Error("no kill fell between a write and its result, so nothing was shown")
	}
	if out, err := d.command("scan", "--apply").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	results := map[journal.Result]int{}
	for _, e := range d.journal() {
		results[e.Result]++
	}
	expect.Equal(t, "writes done", results[journal.Done], groups)
	expect.Equal(t, "unrecorded", results[journal.Unrecorded], 0)
}

func TestCtrlCRecordsTheWriteInFlightAndPrintsTheReport(t *testing.T) {
	t.Parallel()
	const groups = 30
	d := newDeadTargets(t, groups)
	var r engine.Report
	if out := d.signalled(os.Interrupt, "DeregisterTargets", 1, 0); json.Unmarshal(out, &r) != nil {
		t.Fatalf("no report: %s", out)
	}
	expect.Find(t, r, engine.Waiting, "interrupted")
	removed := r.Count(engine.Removed)
	expect.Equal(t, "writes sent", d.Count("DeregisterTargets"), removed)
	expect.Equal(t, "findings", len(r.Findings), groups)
	expect.Equal(t, "the first write's result", d.journal()[0].Result, journal.Done)
}
