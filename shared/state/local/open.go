package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/semaphore"

	"cloudjanitor/shared/clock"
)

const (
	fileName    = "state.db"
	draftPrefix = fileName + ".new-"
	lockWait    = 30 * time.Second
)

// Open returns the store in dir, creating the directory and the file if need be. It fails if the file cannot be read.
func Open(dir string, c clock.Clock) (*Store, error) {
	if dir == "" {
		return nil, errors.New("the path of the state directory is empty")
	}
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil && missing(path) {
		// Whatever went wrong, it does not matter if another process has made the file meanwhile.
		err = create(path)
		if !missing(path) {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep state in %s: %w", dir, err)
	}
	s := &Store{path: path, clock: c, turns: semaphore.NewWeighted(maxReaders), lockWait: lockWait}
	if err := s.transact(context.Background(), reading, func(*bolt.Bucket) error { return nil }); err != nil {
		return nil, err
	}
	return s, nil
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// create finishes a draft before giving it the real name, so that a kill never leaves half a file there.
func create(path string) error {
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := bolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialize), db.Close()); err != nil {
		return err
	}
	// A rename would replace a file that a faster process has already written to. A link fails.
	if err := os.Link(draft.Name(), path); err != nil {
		return fmt.Errorf("the file system must support hard links: %w", err)
	}
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync() // Windows cannot sync a directory.
		_ = d.Close()
	}
	return nil
}

// removeDrafts clears up after processes that were killed in create. Once the file exists, no draft is of use to anyone.
func (s *Store) removeDrafts() {
	dir := filepath.Dir(s.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
