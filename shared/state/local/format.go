package local

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"cloudjanitor/shared/state"
)

// In format 1 a key is the partition's length (2 bytes), the partition and the name. A value is a checksum (4 bytes),
// the revision (8), the expiry in epoch seconds or 0 (8) and the caller's bytes. Numbers are big-endian.
const (
	format        = 1
	metaBucket    = "cloud-janitor"
	formatKey     = "format"
	recordsBucket = "records"

	revisionAt = 4
	expiresAt  = 12
	valueAt    = 20
)

func initialize(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket([]byte(recordsBucket)); err != nil {
		return err
	}
	return meta.Put([]byte(formatKey), []byte(strconv.Itoa(format)))
}

// recordsOf is the only way to the records, so a file that an upgrade or a stranger has replaced is never written to.
func recordsOf(tx *bolt.Tx) (*bolt.Bucket, error) {
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return nil, damaged("it is another program's database")
	}
	version, err := strconv.Atoi(string(meta.Get([]byte(formatKey))))
	if err != nil || version < 1 {
		return nil, damaged("it has no format version")
	}
	if version > format {
		return nil, fmt.Errorf("it has format %d, and this janitor reads format %d: upgrade the janitor", version, format)
	}
	records := tx.Bucket([]byte(recordsBucket))
	if records == nil {
		return nil, damaged("its records are missing")
	}
	return records, nil
}

var errDamaged = errors.New("it is damaged or is not the janitor's")

func damaged(reason any) error {
	return fmt.Errorf("%w (%v); it was left as it is: restore it, or move it away to start with an empty state", errDamaged, reason)
}

// live returns the zero record for one that is absent or expired.
func live(b *bolt.Bucket, key state.Key, now time.Time) (state.Record, error) {
	k := encodeKey(key)
	v := b.Get(k)
	if v == nil {
		return state.Record{}, nil
	}
	record, err := decode(k, v)
	if err != nil || record.Expired(now) {
		return state.Record{}, err
	}
	return record, nil
}

func write(b *bolt.Bucket, record state.Record) error {
	// One sequence serves the whole file, so a record that is deleted and written again never repeats a revision.
	revision, err := b.NextSequence()
	if err != nil {
		return err
	}
	k, v := encodeKey(record.Key), make([]byte, valueAt+len(record.Value))
	binary.BigEndian.PutUint64(v[revisionAt:], revision)
	if !record.Expires.IsZero() {
		binary.BigEndian.PutUint64(v[expiresAt:], uint64(record.Expires.Unix()))
	}
	copy(v[valueAt:], record.Value)
	binary.BigEndian.PutUint32(v, checksum(k, v))
	return b.Put(k, v)
}

func decode(k, v []byte) (state.Record, error) {
	if len(k) < 2 || len(v) < valueAt || binary.BigEndian.Uint32(v) != checksum(k, v) {
		return state.Record{}, damaged("a record fails its checksum")
	}
	nameAt := 2 + int(binary.BigEndian.Uint16(k))
	record := state.Record{
		Key:      state.Key{Partition: string(k[2:nameAt]), Name: string(k[nameAt:])},
		Value:    append([]byte(nil), v[valueAt:]...), // v is unmapped when the call ends.
		Revision: strconv.FormatUint(binary.BigEndian.Uint64(v[revisionAt:]), 10),
	}
	if seconds := binary.BigEndian.Uint64(v[expiresAt:]); seconds != 0 {
		record.Expires = time.Unix(int64(seconds), 0).UTC()
	}
	return record, nil
}

// checksum is needed because bbolt checks only its two header pages.
func checksum(k, v []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(k), crc32.IEEETable, v[revisionAt:])
}

func encodeKey(key state.Key) []byte {
	k := make([]byte, 0, 2+len(key.Partition)+len(key.Name))
	k = binary.BigEndian.AppendUint16(k, uint16(len(key.Partition)))
	return append(append(k, key.Partition...), key.Name...)
}

// compareKeys gives the order of the encoded keys.
func compareKeys(a, b state.Key) int {
	return cmp.Or(
		cmp.Compare(len(a.Partition), len(b.Partition)),
		strings.Compare(a.Partition, b.Partition),
		strings.Compare(a.Name, b.Name),
	)
}
