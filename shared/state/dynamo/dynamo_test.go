package dynamo_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/state"
)

func TestUnprocessedKeysAreReadLater(t *testing.T) {
	s, c := serve(t, func(r request) reply {
		return reply{
			Responses:       map[string][]item{table: {stored(r.reads.Keys[0]["sk"].S)}},
			UnprocessedKeys: map[string]reads{table: {Keys: r.reads.Keys[1:]}},
		}
	})
	keys, _ := many(120)
	found, err := s.Get(t.Context(), append(keys, keys...)...)
	if err != nil || len(found) != len(keys) || !c.Now().After(start()) {
		t.Errorf("got %d records and %v, after waiting %s", len(found), err, c.Now().Sub(start()))
	}
}

func TestUnprocessedItemsAreWrittenLaterAndOnce(t *testing.T) {
	var writes []string
	s, _ := serve(t, func(r request) reply {
		writes = append(writes, string(r.writes[0]))
		return reply{UnprocessedItems: map[string][]json.RawMessage{table: r.writes[1:]}}
	})
	keys, records := many(60)
	if err := errors.Join(s.Put(t.Context(), append(records, records...)...), s.Delete(t.Context(), keys...)); err != nil {
		t.Fatal(err)
	}
	all := strings.Join(writes, "\n")
	for _, k := range keys {
		if n := strings.Count(all, `{"S":"`+k.Name+`"}`); n != 2 {
			t.Errorf("%s was written %d times, want one put and one delete", k.Name, n)
		}
	}
}

func TestABatchThatIsNeverProcessedIsAnError(t *testing.T) {
	s, _ := serve(t, func(r request) reply {
		return reply{UnprocessedKeys: map[string]reads{table: r.reads}, UnprocessedItems: map[string][]json.RawMessage{table: r.writes}}
	})
	found, getErr := s.Get(t.Context(), key("a"))
	for _, err := range []error{getErr, s.Delete(t.Context(), key("a"))} {
		if found != nil || err == nil || !strings.Contains(err.Error(), "throttled") {
			t.Errorf("got %v, %v", found, err)
		}
	}
}

func TestAThrottledSwapIsTriedAgainForAWhile(t *testing.T) {
	for refusals, wantErr := range map[int]bool{7: false, 1000: true} {
		s, _ := serve(t, func(request) reply {
			if refusals--; refusals >= 0 {
				return refusal(http.StatusBadRequest, "ThrottlingException")
			}
			return reply{}
		})
		err := s.Swap(t.Context(), state.Record{Key: key("a")})
		if (err != nil) != wantErr || wantErr && !strings.Contains(err.Error(), "throttled") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailureBetweenPagesGivesNoRecords(t *testing.T) {
	s, _ := serve(t, func(r request) reply {
		if r.ExclusiveStartKey == nil {
			return reply{Items: []item{stored("a")}, LastEvaluatedKey: stored("a")}
		}
		return refusal(http.StatusInternalServerError, "InternalServerError")
	})
	if records, err := s.List(t.Context(), state.Range{Partition: "ledger"}); records != nil || err == nil {
		t.Errorf("got %v, %v", records, err)
	}
}

func TestRefusalsSayWhatToFix(t *testing.T) {
	for code, want := range map[string]string{
		"AccessDeniedException":     "dynamodb:OPERATION on the state table " + table,
		"ResourceNotFoundException": table + " does not exist in us-east-2",
	} {
		s, _ := serve(t, func(request) reply { return refusal(http.StatusBadRequest, code) })
		ctx, record := t.Context(), state.Record{Key: key("a")}
		_, getErr := s.Get(ctx, record.Key)
		_, listErr := s.List(ctx, state.Range{Partition: "ledger"})
		for operation, err := range map[string]error{"BatchGetItem": getErr, "Query": listErr, "BatchWriteItem": s.Put(ctx, record),
			"PutItem": s.Swap(ctx, record)} {
			if want := strings.ReplaceAll(want, "OPERATION", operation); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestARepeatedSwapConflictsOnlyIfItsFirstAttemptLost(t *testing.T) {
	for name, c := range map[string]struct {
		stored string
		want   error
	}{
		"won":                   {"MINE", nil},
		"won, and was followed": {"ALATERWRITERSOWNMINE", nil},
		"lost":                  {"ANOTHERWRITERSOWN", state.ErrConflict},
	} {
		first := ""
		s, _ := serve(t, func(r request) reply {
			if first == "" {
				first = r.Item["revision"].S
				return refusal(http.StatusInternalServerError, "InternalServerError")
			}
			out := refusal(http.StatusBadRequest, "ConditionalCheckFailedException")
			if r.ReturnValuesOnConditionCheckFailure == "ALL_OLD" {
				out.Item = item{"revision": {S: strings.Replace(c.stored, "MINE", first, 1)}}
			}
			return out
		})
		if err := s.Swap(t.Context(), state.Record{Key: key("a"), Revision: "r"}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAnItemThatCannotBeReadIsAnError(t *testing.T) {
	for _, c := range []struct {
		name  string
		value attribute
		want  string
	}{
		{"format", attribute{N: "2"}, "upgrade the janitor"},
		{"format", attribute{S: "json"}, "not the janitor's"},
		{"value", attribute{S: "text"}, "damaged"},
		{"expires", attribute{S: "soon"}, "damaged"},
	} {
		odd := stored("a")
		odd[c.name] = c.value
		s, _ := serve(t, func(request) reply { return reply{Items: []item{odd}, Responses: map[string][]item{table: {odd}}} })
		_, getErr := s.Get(t.Context(), key("a"))
		_, listErr := s.List(t.Context(), state.Range{Partition: "ledger"})
		for _, err := range []error{getErr, listErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", c.name, err, c.want)
			}
		}
	}
}
