package aztable

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"cloudjanitor/shared/state"
)

const (
	format   = 1
	partSize = 64 << 10
)

type address struct {
	PartitionKey, RowKey string
}

func addressOf(key state.Key) address {
	return address{PartitionKey: tableKey(key.Partition), RowKey: tableKey(key.Name)}
}

// header is the part of an entity that every format keeps.
type header struct {
	address
	ETag   azcore.ETag `json:"odata.etag,omitempty"`
	Format int
	// Expires is in epoch seconds.
	Expires int64 `json:",string,omitempty"`
}

// entity is a record as the service holds it. Without its annotation, a property would be stored as a string of half the capacity.
type entity struct {
	header
	ExpiresType string `json:"Expires@odata.type,omitempty"`
	Trail       string
	Name        []byte
	NameType    string `json:"Name@odata.type"`
	Size        int
	Value0      []byte `json:",omitempty"`
	Value0Type  string `json:"Value0@odata.type,omitempty"`
	Value1      []byte `json:",omitempty"`
	Value1Type  string `json:"Value1@odata.type,omitempty"`
	Value2      []byte `json:",omitempty"`
	Value2Type  string `json:"Value2@odata.type,omitempty"`
	Value3      []byte `json:",omitempty"`
	Value3Type  string `json:"Value3@odata.type,omitempty"`
}

func encode(record state.Record, trail string) ([]byte, error) {
	const binary = "Edm.Binary"
	e := entity{
		header: header{address: addressOf(record.Key), Format: format},
		Trail:  trail, Name: []byte(record.Name), NameType: binary, Size: len(record.Value),
	}
	if !record.Expires.IsZero() {
		e.Expires, e.ExpiresType = record.Expires.Unix(), "Edm.Int64"
	}
	parts := [state.MaxValue / partSize]struct {
		value *[]byte
		kind  *string
	}{{&e.Value0, &e.Value0Type}, {&e.Value1, &e.Value1Type}, {&e.Value2, &e.Value2Type}, {&e.Value3, &e.Value3Type}}
	for i, part := range slices.Collect(slices.Chunk(record.Value, partSize)) {
		*parts[i].value, *parts[i].kind = part, binary
	}
	return json.Marshal(e)
}

func decode(data []byte) (entity, error) {
	var e entity
	// A property of an unexpected type is an error, but the others are still filled in, so the format can be judged first.
	err := json.Unmarshal(data, &e)
	if e.Format > format {
		return entity{}, fmt.Errorf("state entity %q in %q has format %d, and this janitor reads format %d: upgrade the janitor",
			e.RowKey, e.PartitionKey, e.Format, format)
	}
	if err != nil || e.Format != format || tableKey(string(e.Name)) != e.RowKey ||
		len(e.Value0)+len(e.Value1)+len(e.Value2)+len(e.Value3) != e.Size {
		return entity{}, fmt.Errorf("state entity %q in %q is damaged or is not the janitor's", e.RowKey, e.PartitionKey)
	}
	return e, nil
}

// live tells whether the entity exists and has not expired.
func (h header) live(now time.Time) bool {
	return h.Format != 0 && (h.Expires == 0 || now.Unix() < h.Expires)
}

func (e entity) record(partition string) state.Record {
	record := state.Record{
		Key:      state.Key{Partition: partition, Name: string(e.Name)},
		Value:    slices.Concat(e.Value0, e.Value1, e.Value2, e.Value3),
		Revision: string(e.ETag),
	}
	if e.Expires != 0 {
		record.Expires = time.Unix(e.Expires, 0).UTC()
	}
	return record
}
