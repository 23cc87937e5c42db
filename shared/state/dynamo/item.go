package dynamo

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"cloudjanitor/shared/state"
)

const (
	format = 1

	partitionAttr = "pk"
	nameAttr      = "sk"
	formatAttr    = "format"
	revisionAttr  = "revision"
	valueAttr     = "value"
	expiresAttr   = "expires"
)

type item = map[string]types.AttributeValue

func encodeKey(key state.Key) item {
	return item{partitionAttr: str(key.Partition), nameAttr: str(key.Name)}
}

func encode(record state.Record, revision string) item {
	it := encodeKey(record.Key)
	it[formatAttr] = number(format)
	it[revisionAttr] = str(revision)
	if len(record.Value) > 0 {
		it[valueAttr] = &types.AttributeValueMemberB{Value: record.Value}
	}
	if !record.Expires.IsZero() {
		it[expiresAttr] = number(record.Expires.Unix())
	}
	return it
}

// live decodes items and drops the expired ones.
func (s *Store) live(items []item) ([]state.Record, error) {
	now := s.clock.Now()
	records := make([]state.Record, 0, len(items))
	for _, it := range items {
		record, err := decode(it)
		if err != nil {
			return nil, fmt.Errorf("state table %s: item %q in %q: %w", s.table, stringOf(it[nameAttr]), stringOf(it[partitionAttr]), err)
		}
		if !record.Expired(now) {
			records = append(records, record)
		}
	}
	return records, nil
}

var errForeign = errors.New("it is damaged or is not the janitor's")

func decode(it item) (state.Record, error) {
	record := state.Record{
		Key:      state.Key{Partition: stringOf(it[partitionAttr]), Name: stringOf(it[nameAttr])},
		Revision: stringOf(it[revisionAttr]),
	}
	version, _ := numberOf(it[formatAttr])
	if version > format {
		return state.Record{}, fmt.Errorf("it has format %d, and this janitor reads format %d: upgrade the janitor", version, format)
	}
	if version != format || record.Revision == "" {
		return state.Record{}, errForeign
	}
	if attr, present := it[valueAttr]; present {
		value, ok := attr.(*types.AttributeValueMemberB)
		if !ok {
			return state.Record{}, errForeign
		}
		record.Value = value.Value
	}
	if attr, present := it[expiresAttr]; present {
		seconds, ok := numberOf(attr)
		if !ok {
			return state.Record{}, errForeign
		}
		record.Expires = time.Unix(seconds, 0).UTC()
	}
	return record, nil
}

func str(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func stringOf(attr types.AttributeValue) string {
	if s, ok := attr.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func numberOf(attr types.AttributeValue) (int64, bool) {
	member, ok := attr.(*types.AttributeValueMemberN)
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(member.Value, 10, 64)
	return n, err == nil
}
