// Package record stores typed values, each with the version of its format.
package record

import (
	"encoding/json"
	"fmt"
	"time"

	"cloudjanitor/shared/state"
)

// version is the format of every stored value. Adding a field keeps it; changing what one means needs a new one and a migration in Read.
const version = 1

type envelope[T any] struct {
	Version int `json:"v"`
	Data    T   `json:"d"`
}

// Make encodes a value. A zero expires keeps it for good.
func Make[T any](key state.Key, value T, expires time.Time) (state.Record, error) {
	data, err := json.Marshal(envelope[T]{version, value})
	if err != nil {
		return state.Record{}, fmt.Errorf("encode %s/%s: %w", key.Partition, key.Name, err)
	}
	return state.Record{Key: key, Value: pack(data), Expires: expires}, nil
}

// Read decodes a record. One that cannot be read is an error, never an absent value.
func Read[T any](r state.Record) (T, error) {
	var e envelope[T]
	text, err := unpack(r.Value)
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	switch {
	case e.Version > version:
		return e.Data, fmt.Errorf("the state's record %s/%s has format %d and this janitor reads %d: upgrade it", r.Partition,
			r.Name, e.Version, version)
	case err != nil:
		return e.Data, fmt.Errorf("the state's record %s/%s is damaged: %w", r.Partition, r.Name, err)
	case e.Version != version:
		return e.Data, fmt.Errorf("the state's record %s/%s is damaged: it has no format version", r.Partition, r.Name)
	}
	return e.Data, nil
}
