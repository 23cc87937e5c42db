package local

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/state/statetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir, clock.System{})
	must(t, err)
	return s
}

func key(name string) state.Key { return state.Key{Partition: "ledger", Name: name} }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestKeepsTheContract(t *testing.T) {
	statetest.Run(t, func(t *testing.T, c clock.Clock) state.Store {
		s, err := Open(t.TempDir(), c)
		must(t, err)
		return s
	})
}

func TestOnlyTheOwnerCanReadTheState(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "new", "state")
	for path, want := range map[string]os.FileMode{dir: 0o700, open(t, dir).path: 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func TestAnUnusablePathIsNamed(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, nil, 0o600))
	must(t, os.Mkdir(filepath.Join(dir, fileName), 0o700))
	for _, path := range []string{file, filepath.Join(file, "below"), dir, ""} {
		_, err := Open(path, clock.System{})
		wantError(t, err, path)
	}
}

func TestALockWaitEndsWithTheContextOrTheBound(t *testing.T) {
	s := open(t, t.TempDir())
	reader, err := bolt.Open(s.path, 0, &bolt.Options{ReadOnly: true})
	must(t, err)
	defer reader.Close()
	if _, err := s.Get(t.Context(), key("a")); err != nil {
		t.Errorf("a reader kept out another: %v", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.Delete(ctx, key("a")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	s.lockWait = 20 * time.Millisecond
	wantError(t, s.Delete(t.Context(), key("a")), s.path, "stayed locked")
}

func TestPruneFreesExpiredRecordsAndAbandonedDrafts(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, draftPrefix+"1"), []byte("half"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o600))
	s := open(t, dir)
	records := shuffled(500)
	for i := range records[1:] {
		records[i].Expires = time.Unix(1, 0)
	}
	must(t, s.Put(t.Context(), records...))
	must(t, s.Prune(t.Context()))
	must(t, s.transact(t.Context(), reading, func(b *bolt.Bucket) error {
		if left := b.Stats().KeyN; left != 1 {
			t.Errorf("%d records are left, want 1", left)
		}
		return nil
	}))
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || entries[0].Name() != "notes" {
		t.Errorf("the directory holds %v", entries)
	}
}

func shuffled(n int) []state.Record {
	records := make([]state.Record, n)
	for i, j := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		records[i] = state.Record{Key: key(fmt.Sprint("machine/", j)), Value: []byte(strings.Repeat("value ", 30))}
	}
	return records
}

func BenchmarkPut20000(b *testing.B) {
	records := shuffled(20_000)
	for b.Loop() {
		must(b, open(b, b.TempDir()).Put(b.Context(), records...))
	}
}
