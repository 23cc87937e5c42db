package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state/statetest"
)

const (
	workerDir   = "LOCAL_TEST_WORKER_DIR"
	workerCount = "LOCAL_TEST_WORKER_COUNT"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(workerDir); dir != "" {
		if err := work(dir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// work waits for its input to close, so that workers start together. It prints a line for each increment that it has made.
func work(dir string) error {
	count, err := strconv.Atoi(os.Getenv(workerCount))
	if err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = io.ReadAll(os.Stdin)
	s, err := Open(dir, clock.System{})
	if err != nil {
		return err
	}
	for range count {
		if err := statetest.Increment(context.Background(), s, key("counter")); err != nil {
			return err
		}
		fmt.Println("done")
	}
	return nil
}

type worker struct {
	*exec.Cmd
	gate  io.Closer
	lines *bufio.Scanner
}

func startWorker(t *testing.T, dir string, count int) worker {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(cmd.Environ(), workerDir+"="+dir, workerCount+"="+strconv.Itoa(count))
	cmd.Stderr = os.Stderr
	gate, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	w := worker{cmd, gate, bufio.NewScanner(out)}
	if !w.lines.Scan() {
		t.Fatal("the worker did not start")
	}
	return w
}

func (w worker) finish() (increments int, err error) {
	for w.lines.Scan() {
		increments++
	}
	return increments, w.Wait()
}

func counter(t *testing.T, dir string) int {
	found, err := open(t, dir).Get(t.Context(), key("counter"))
	must(t, err)
	return len(found[key("counter")].Value)
}

func TestProcessesThatCreateAndCountTogetherLoseNothing(t *testing.T) {
	const processes, each = 6, 25
	dir := filepath.Join(t.TempDir(), "state")
	var workers []worker
	for range processes {
		workers = append(workers, startWorker(t, dir, each))
	}
	for _, w := range workers {
		must(t, w.gate.Close())
	}
	for _, w := range workers {
		_, err := w.finish()
		must(t, err)
	}
	if got := counter(t, dir); got != processes*each {
		t.Errorf("counted %d, want %d", got, processes*each)
	}
}

// The delays only spread the kills over creation and the first writes. The promise holds wherever one lands.
func TestAKillLosesNoFinishedWriteAndLeavesNoLock(t *testing.T) {
	for round := range 40 {
		dir := filepath.Join(t.TempDir(), "state")
		w := startWorker(t, dir, 100_000)
		must(t, w.gate.Close())
		time.Sleep(time.Duration(round*round) * 20 * time.Microsecond)
		must(t, w.Process.Kill())
		finished, _ := w.finish()
		must(t, statetest.Increment(t.Context(), open(t, dir), key("counter")))
		if got := counter(t, dir) - 1; got != finished && got != finished+1 {
			t.Errorf("round %d: counted %d after %d finished increments", round, got, finished)
		}
	}
}
