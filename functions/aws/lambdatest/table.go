package lambdatest

import (
	"encoding/json"
	"net/http"
	"slices"
)

type attribute struct {
	S, N string `json:",omitempty"`
	B    []byte `json:",omitempty"`
}

type item map[string]attribute

type key struct{ partition, name string }

func (it item) key() key { return key{it["pk"].S, it["sk"].S} }

func (it item) size() (bytes int) {
	for name, a := range it {
		bytes += len(name) + len(a.S) + len(a.N) + len(a.B)
	}
	return bytes
}

// DynamoDB bills consistent reads by 4 KB and writes by 1 KB, and a miss as one unit.
func units(bytes, each int) int { return max(1, (bytes+each-1)/each) }

type tableInput struct {
	TableName                                          string
	RequestItems                                       map[string]json.RawMessage
	Item, ExpressionAttributeValues, ExclusiveStartKey item
}

func (in tableInput) table() string {
	for name := range in.RequestItems {
		return name
	}
	return in.TableName
}

// serveTable is only as true as the store needs: no expiry, and a condition on the revision alone.
// The store's own tests cover the rest.
func (l *Lambda) serveTable(operation string, in tableInput) (status int, reply []byte) {
	var out struct {
		Items            []item            `json:",omitempty"`
		Responses        map[string][]item `json:",omitempty"`
		LastEvaluatedKey item              `json:",omitempty"`
	}
	var err error
	switch values := in.ExpressionAttributeValues; operation {
	case "BatchGetItem":
		var reads struct{ Keys []item }
		err, out.Responses = json.Unmarshal(in.RequestItems[in.table()], &reads), map[string][]item{}
		for _, wanted := range reads.Keys {
			it := l.read(wanted.key())
			l.Usage.ReadUnits += units(it.size(), 4096)
			if it != nil {
				out.Responses[in.table()] = append(out.Responses[in.table()], it)
			}
		}
	case "Query":
		out.Items, out.LastEvaluatedKey = l.query(values, in.ExclusiveStartKey)
	case "BatchWriteItem":
		var writes []struct{ PutRequest, DeleteRequest struct{ Item, Key item } }
		err = json.Unmarshal(in.RequestItems[in.table()], &writes)
		for _, w := range writes {
			if it := w.PutRequest.Item; it != nil {
				l.write(it.key(), it)
			} else {
				l.write(w.DeleteRequest.Key.key(), nil)
			}
		}
	case "PutItem":
		if revision := values[":revision"].S; revision != "" && revision != l.read(in.Item.key())["revision"].S {
			return http.StatusBadRequest, []byte(`{"__type": "ConditionalCheckFailedException"}`)
		}
		l.write(in.Item.key(), in.Item)
	default:
		return http.StatusBadRequest, []byte(`{"__type": "UnknownOperationException"}`)
	}
	if err != nil {
		return http.StatusBadRequest, []byte(`{"__type": "SerializationException"}`)
	}
	reply, _ = json.Marshal(out) // it holds only strings and bytes
	return http.StatusOK, reply
}

// query gives a page of a megabyte, and its last key if there may be more.
func (l *Lambda) query(values, after item) (page []item, last item) {
	var names []string
	partition := l.table[values[":pk"].S]
	for name := range partition {
		inRange := name >= values[":from"].S && (values[":to"].S == "" || name <= values[":to"].S)
		if inRange && (after == nil || name > after.key().name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	bytes := 0
	for _, name := range names {
		it := partition[name]
		page = append(page, it)
		bytes += it.size()
		if bytes >= 1<<20 {
			last = item{"pk": it["pk"], "sk": it["sk"]}
			break
		}
	}
	l.Usage.ReadUnits += units(bytes, 4096)
	return page, last
}

func (l *Lambda) read(k key) item { return l.table[k.partition][k.name] }

func (l *Lambda) write(k key, it item) {
	l.Usage.WriteUnits += units(max(it.size(), l.read(k).size()), 1024)
	if l.table[k.partition] == nil {
		l.table[k.partition] = map[string]item{}
	}
	l.table[k.partition][k.name] = it
	if it == nil {
		delete(l.table[k.partition], k.name)
	}
}

// Stored is the size of the table's items in bytes.
func (l *Lambda) Stored() (bytes int) {
	for _, partition := range l.table {
		for _, it := range partition {
			bytes += it.size()
		}
	}
	return bytes
}
