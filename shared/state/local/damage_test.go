package local

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
)

func contents(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// edited returns the file at path after a change made behind the store's back.
func edited(t *testing.T, path string, edit func(*bolt.Tx) error) []byte {
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(edit), db.Close()))
	return contents(t, path)
}

func flipped(file []byte, at int) []byte {
	file = slices.Clone(file)
	file[at] ^= 1
	return file
}

func TestAFileThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.Put(t.Context(), shuffled(500)...))
	good, headers := contents(t, s.path), 2*os.Getpagesize()
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":        {nil, "damaged"},
		"short text":   {[]byte("notes"), "damaged"},
		"long text":    {bytes.Repeat([]byte("notes\n"), 20_000), "damaged"},
		"cut short":    {good[:2*headers], "damaged"},
		"overwritten":  {slices.Concat(good[:headers], bytes.Repeat([]byte{0xa5}, len(good)-headers)), "damaged"},
		"one header":   {flipped(good, fieldsAt+48), "header page"},
		"other header": {flipped(good, headers/2+fieldsAt+48), "header page"},
		"another program's": {edited(t, filepath.Join(t.TempDir(), "other"), func(tx *bolt.Tx) error {
			_, err := tx.CreateBucket([]byte("other"))
			return err
		}), "another program's"},
		"newer": {edited(t, s.path, func(tx *bolt.Tx) error {
			return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte("2"))
		}), "upgrade the janitor"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			running := open(t, dir)
			must(t, os.WriteFile(running.path, c.file, 0o600))
			// The write comes first: a lock that its failure leaked would show in the calls after it.
			wantError(t, running.Put(t.Context(), state.Record{Key: key("a")}), running.path, c.want)
			_, err := running.Get(t.Context(), key("a"))
			wantError(t, err, running.path, c.want)
			_, err = Open(dir, clock.System{})
			wantError(t, err, running.path, c.want)
			if !bytes.Equal(contents(t, running.path), c.file) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestADamagedRecordIsNeverReturned(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.Put(t.Context(), state.Record{Key: key("a"), Value: []byte("10.0.0.1")}))
	must(t, os.WriteFile(s.path, bytes.ReplaceAll(contents(t, s.path), []byte("10.0.0.1"), []byte("10.0.0.3")), 0o600))
	_, err := s.Get(t.Context(), key("a"))
	wantError(t, err, "checksum")
	_, err = s.List(t.Context(), state.Range{Partition: "ledger"})
	wantError(t, err, "checksum")
}

func TestAFileThatVanishesIsNotAnEmptyState(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, os.Remove(s.path))
	_, getErr := s.Get(t.Context(), key("a"))
	for _, err := range []error{getErr, s.Swap(t.Context(), state.Record{Key: key("a")})} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
}
