package aztable

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/state"
)

func TestASwapWhoseReplyWasLostIsNoConflict(t *testing.T) {
	for name, c := range map[string]struct {
		revision     string
		read, repeat reply
	}{
		"creating": {"", refuse(http.StatusNotFound, "ResourceNotFound"), refuse(http.StatusConflict, "EntityAlreadyExists")},
		"updating": {
			"1", found("1", stored(t, state.Record{Key: key("a")})), refuse(http.StatusPreconditionFailed, "UpdateConditionNotSatisfied"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			var written string
			s := script(t, c.read,
				func(w http.ResponseWriter, r request) {
					written = r.body
					refuse(http.StatusInternalServerError, "OperationTimedOut")(w, r)
				},
				c.repeat,
				func(w http.ResponseWriter, r request) {
					found("3", strings.Replace(written, `"Trail":"`, `"Trail":"ALATERWRITERSOWN`, 1))(w, r)
				})
			if err := s.Swap(t.Context(), state.Record{Key: key("a"), Revision: c.revision}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestASwapOvertakenAfterItsReadIsAConflict(t *testing.T) {
	entity := stored(t, state.Record{Key: key("a")})
	s := script(t, found("1", entity), refuse(http.StatusPreconditionFailed, "UpdateConditionNotSatisfied"), found("2", entity))
	if err := s.Swap(t.Context(), state.Record{Key: key("a"), Revision: "1"}); !errors.Is(err, state.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestSwapCreatesARecordThatWasPrunedUnderIt(t *testing.T) {
	gone := refuse(http.StatusNotFound, "ResourceNotFound")
	s := script(t, found("1", stored(t, state.Record{Key: key("a"), Expires: now()})), gone, gone, done)
	if err := s.Swap(t.Context(), state.Record{Key: key("a")}); err != nil {
		t.Error(err)
	}
}

func TestPruneRemovesOnlyTheExpiredVersionThatItSaw(t *testing.T) {
	expired := func(name string) string { return stored(t, state.Record{Key: key(name), Expires: now()}) }
	deleting := func(etag string, then reply) reply {
		return func(w http.ResponseWriter, r request) {
			if got := r.Header.Get("If-Match"); got != etag {
				t.Errorf("If-Match is %q, want %q", got, etag)
			}
			then(w, r)
		}
	}
	s := script(t,
		page("", expired("renewed"), expired("old"), strings.Replace(expired("newer"), `"Format":1`, `"Format":2`, 1)),
		func(w http.ResponseWriter, r request) {
			if !strings.Contains(r.body, "If-Match: renewed") || !strings.Contains(r.body, "If-Match: old") ||
				strings.Contains(r.body, "newer") {
				t.Errorf("the transaction is %s", r.body)
			}
			transaction(http.StatusPreconditionFailed, "UpdateConditionNotSatisfied")(w, r)
		},
		deleting("renewed", refuse(http.StatusPreconditionFailed, "UpdateConditionNotSatisfied")),
		deleting("old", done))
	must(t, s.Prune(t.Context()))
}

func TestPruneRemovesNothingWithoutAnETag(t *testing.T) {
	s := script(t, page("", `{"PartitionKey":"ledger","RowKey":"a","Format":1,"Expires":"1"}`))
	if err := s.Prune(t.Context()); err == nil {
		t.Error("got no error")
	}
}
