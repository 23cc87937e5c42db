package state

import (
	"fmt"
	"time"
	"unicode/utf8"

	"cloudjanitor/shared/internal/lists"
)

const maxKeyPart = 900

// PrepareKeys is how every store begins Get and Delete. It rejects bad keys, and drops repeats, which fail a cloud's whole batch.
func PrepareKeys(keys []Key) ([]Key, error) {
	for _, key := range keys {
		if err := key.check(); err != nil {
			return nil, err
		}
	}
	return lists.Distinct(keys), nil
}

// PrepareRecords is how every store begins Put. It prepares each record, and keeps the last of a repeated key.
func PrepareRecords(records []Record) ([]Record, error) {
	distinct := make([]Record, 0, len(records))
	position := make(map[Key]int, len(records))
	for _, record := range records {
		record, err := PrepareRecord(record)
		if err != nil {
			return nil, err
		}
		if i, seen := position[record.Key]; seen {
			distinct[i] = record
			continue
		}
		position[record.Key] = len(distinct)
		distinct = append(distinct, record)
	}
	return distinct, nil
}

// PrepareRecord rejects what some store could not hold, and gives the record the form in which it will be read back.
func PrepareRecord(record Record) (Record, error) {
	if err := record.check(); err != nil {
		return Record{}, err
	}
	if len(record.Value) > MaxValue {
		return Record{}, fmt.Errorf("state record %.60q in %.60q has %d bytes, and the limit is %d",
			record.Name, record.Partition, len(record.Value), MaxValue)
	}
	if len(record.Value) == 0 {
		record.Value = nil
	}
	if !record.Expires.IsZero() {
		// Second 0 is left free, for stores to mean "never".
		record.Expires = time.Unix(max(record.Expires.Add(time.Second-1).Unix(), 1), 0).UTC()
	}
	return record, nil
}

// Expired tells whether the record reads as absent.
func (r Record) Expired(now time.Time) bool { return !r.Expires.IsZero() && !now.Before(r.Expires) }

// Check rejects a range that some store could not serve.
func (r Range) Check() error {
	if err := checkPart("partition", r.Partition, maxKeyPart); err != nil {
		return err
	}
	for _, bound := range [...]string{r.From, r.To} {
		if bound == "" {
			continue
		}
		// Prefixed adds one character to a prefix that may be a whole name.
		if err := checkPart("range bound", bound, maxKeyPart+utf8.UTFMax); err != nil {
			return err
		}
	}
	return nil
}

// Empty tells whether the bounds leave room for no name.
func (r Range) Empty() bool { return r.To != "" && r.From >= r.To }

// Contains tells whether name lies within the bounds.
func (r Range) Contains(name string) bool { return name >= r.From && (r.To == "" || name < r.To) }

func (k Key) check() error {
	if err := checkPart("partition", k.Partition, maxKeyPart); err != nil {
		return err
	}
	return checkPart("name", k.Name, maxKeyPart)
}

func checkPart(what, part string, limit int) error {
	switch {
	case part == "":
		return fmt.Errorf("state key has an empty %s", what)
	case len(part) > limit:
		return fmt.Errorf("state key's %s %.60q... has %d bytes, and the limit is %d", what, part, len(part), limit)
	case !utf8.ValidString(part):
		return fmt.Errorf("state key's %s %.60q is not UTF-8", what, part)
	}
	return nil
}
