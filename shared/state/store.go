// Package state defines the small store that holds the ledger and the journal.
// Its forms are in the subpackages, so that each program links only its own.
package state

import (
	"context"
	"errors"
	"time"
)

// MaxValue is the largest value that every store must hold.
const MaxValue = 256 << 10

// ErrConflict means that a conditional write lost to another writer.
var ErrConflict = errors.New("the record was changed by another writer")

// Key names a record. Both parts are any non-empty UTF-8 text of up to 900 bytes.
type Key struct {
	Partition, Name string
}

// Record is a keyed value.
type Record struct {
	Key
	Value []byte
	// Expires, unless zero, is the time from which the record reads as absent. Stores keep it to the second, rounded up.
	Expires time.Time
	// Revision is set by reads, is opaque, and changes with every write.
	Revision string
}

// Range selects the names of a partition that are at least From and below To. An empty bound is open.
type Range struct {
	Partition, From, To string
	// Enough, unless zero, lets List stop once it has the first so many records. It may return more.
	Enough int
}

// Filled reports whether List may stop with these records.
func (r Range) Filled(records []Record) bool { return r.Enough > 0 && len(records) >= r.Enough }

// Prefixed selects the names that start with prefix.
func Prefixed(partition, prefix string) Range {
	return Range{Partition: partition, From: prefix, To: prefix + "\U0010FFFF"}
}

// Store keeps records. Reads are strongly consistent and whole: a read that could not finish returns an error, never a part.
// A call with nothing to do makes no request. Implementations are safe for concurrent use.
type Store interface {
	// Get returns the records that exist. Keys may repeat, and there may be any number.
	Get(ctx context.Context, keys ...Key) (map[Key]Record, error)
	// List returns a range in the byte order of its names.
	List(ctx context.Context, r Range) ([]Record, error)
	// Put writes any number of records, whatever their Revision. The last of a repeated key wins. It is not atomic.
	Put(ctx context.Context, records ...Record) error
	// Swap writes the record if the stored one still has its Revision, or is absent and Revision is empty.
	// Otherwise it returns ErrConflict.
	Swap(ctx context.Context, record Record) error
	// Delete removes records. An absent one is no error.
	Delete(ctx context.Context, keys ...Key) error
	// Prune frees the space of expired records, in stores that do not do so themselves.
	Prune(ctx context.Context) error
}
