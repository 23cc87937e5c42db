package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"cloudjanitor/shared/clock"
)

// access is the share of the store's turns that a call takes.
type access int64

const (
	maxReaders = 64

	reading access = 1
	writing access = maxReaders

	lockPoll = 10 * time.Millisecond
)

// transact runs work in one transaction, under the file's shared or exclusive lock.
func (s *Store) transact(ctx context.Context, mode access, work func(*bolt.Bucket) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.lockWait,
		fmt.Errorf("it stayed locked for %s: look for another janitor that is stuck or suspended", s.lockWait))
	defer cancel()
	err := s.whenUnlocked(ctx, mode, work)
	if err == nil {
		return nil
	}
	return fmt.Errorf("state file %s: %w", s.path, err)
}

func (s *Store) whenUnlocked(ctx context.Context, mode access, work func(*bolt.Bucket) error) error {
	// The file lock alone would be correct. Queueing first spares goroutines the polling, and readers cannot starve a writer.
	if s.turns.Acquire(ctx, int64(mode)) != nil {
		return context.Cause(ctx)
	}
	defer s.turns.Release(int64(mode))
	for {
		if err := s.attempt(mode, work); !errors.Is(err, bolterrors.ErrTimeout) {
			return err
		}
		// The holder of the lock lives in real time, whatever the injected clock says.
		if (clock.System{}).Sleep(ctx, rand.N(lockPoll)) != nil {
			return context.Cause(ctx)
		}
	}
}

func (s *Store) attempt(mode access, work func(*bolt.Bucket) error) (err error) {
	// bbolt trusts its pages: a damaged one is a panic, or a fault in the memory map.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var file *os.File
	var db *bolt.DB
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(cause)
			if db == nil && file != nil {
				abandon(file)
			}
		}
	}()
	db, err = bolt.Open(s.path, 0, &bolt.Options{
		ReadOnly: mode == reading,
		Timeout:  time.Nanosecond, // One try: bbolt's own wait ignores contexts.
		OpenFile: func(path string, flag int, _ os.FileMode) (f *os.File, err error) {
			file, err = openExisting(path, flag)
			return file, err
		},
	})
	if err != nil {
		return explainOpen(err)
	}
	defer func() {
		if closeErr := db.Close(); err == nil {
			err = closeErr
		}
	}()
	if err := checkHeaders(file, db.Info().PageSize); err != nil {
		return err
	}
	return run(db, file, mode, work)
}

// run does without db.Update, which after a panic reads the damaged pages again and leaves Close waiting for ever.
func run(db *bolt.DB, file *os.File, mode access, work func(*bolt.Bucket) error) error {
	tx, err := db.Begin(mode == writing)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damaged("it is cut short")
	}
	records, err := recordsOf(tx)
	if err != nil {
		return err
	}
	if err := work(records); err != nil || mode == reading {
		return err
	}
	return tx.Commit()
}

// openExisting stops bbolt from making a new database of a missing or empty file, which would turn lost records into absent ones.
func openExisting(path string, flag int) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, damaged("it is not a regular file")
	case info.Size() == 0:
		return nil, damaged("it is empty")
	}
	return os.OpenFile(path, flag&^os.O_CREATE, 0)
}

// explainOpen blames the file's contents for whatever did not come from the lock or the operating system.
func explainOpen(err error) error {
	var pathErr *fs.PathError
	var errno syscall.Errno
	if errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, errDamaged) || errors.As(err, &pathErr) || errors.As(err, &errno) {
		return err
	}
	return damaged(err)
}
