package aztable

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/state"
)

func TestListGoesOnPastAnEmptyPage(t *testing.T) {
	last := func(w http.ResponseWriter, r request) {
		if got := r.URL.Query().Get("NextRowKey"); got != "third" {
			t.Errorf("continued from %q", got)
		}
		page("", stored(t, state.Record{Key: key("b")}))(w, r)
	}
	s := script(t, page("second", stored(t, state.Record{Key: key("a")})), page("third"), last)
	records, err := s.List(t.Context(), state.Range{Partition: "ledger"})
	if err != nil || len(records) != 2 {
		t.Errorf("got %v, %v", records, err)
	}
}

func TestAFailureBetweenPagesGivesNoRecords(t *testing.T) {
	busy := refuse(http.StatusServiceUnavailable, "ServerBusy")
	s := script(t, page("second", stored(t, state.Record{Key: key("a")})), busy, busy, busy, busy)
	records, err := s.List(t.Context(), state.Range{Partition: "ledger"})
	if records != nil || err == nil || !strings.Contains(err.Error(), "503 ServerBusy") {
		t.Errorf("got %v, %v", records, err)
	}
}

func TestOneFailedReadFailsTheWholeGet(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r request) {
		if strings.Contains(r.URL.Path, "RowKey='a'") {
			found("1", stored(t, state.Record{Key: key("a")}))(w, r)
			return
		}
		refuse(http.StatusInternalServerError, "InternalError")(w, r)
	})
	if records, err := s.Get(t.Context(), key("a"), key("b")); records != nil || err == nil {
		t.Errorf("got %v, %v", records, err)
	}
}

func TestRefusalsSayWhatToFixAndNeverReadAsAbsent(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, want string
	}{
		{http.StatusForbidden, "AuthorizationPermissionMismatch", "Storage Table Data Contributor"},
		{http.StatusNotFound, "TableNotFound", "does not exist"},
		{http.StatusNotFound, "", "answered 404"},
	} {
		s := serve(t, func(w http.ResponseWriter, r request) {
			if strings.HasSuffix(r.URL.Path, "$batch") {
				transaction(c.status, c.code)(w, r)
				return
			}
			refuse(c.status, c.code)(w, r)
		})
		for call, err := range everyCall(t, s) {
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s gave %v, want one line with %q", call, err, c.want)
			}
		}
	}
}

func TestAnEntityThatCannotBeReadIsAnErrorAndIsNotSwapped(t *testing.T) {
	good := stored(t, state.Record{Key: key("a"), Value: []byte("1")})
	for entity, want := range map[string]string{
		strings.Replace(good, `"Format":1`, `"Format":2`, 1): "upgrade the janitor",
		strings.Replace(good, `"Size":1`, `"Size":9`, 1):     "damaged",
		`{"PartitionKey":"ledger","RowKey":"a"}`:             "not the janitor's",
	} {
		s := script(t, found("1", entity), page("", entity), found("1", entity))
		_, getErr := s.Get(t.Context(), key("a"))
		_, listErr := s.List(t.Context(), state.Range{Partition: "ledger"})
		for _, err := range []error{getErr, listErr, s.Swap(t.Context(), state.Record{Key: key("a"), Revision: "1"})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestTransactionsStayWithinTheServicesLimits(t *testing.T) {
	written := 0
	s := serve(t, func(w http.ResponseWriter, r request) {
		actions := strings.Count(r.body, "\nPUT ")
		partitions := []int{strings.Count(r.body, `"PartitionKey":"0"`), strings.Count(r.body, `"PartitionKey":"1"`)}
		if actions > 100 || len(r.body) > 4<<20 || max(partitions[0], partitions[1]) != actions {
			t.Errorf("a transaction has %d actions, %d bytes and these in each partition: %v", actions, len(r.body), partitions)
		}
		written += actions
		transaction(http.StatusNoContent, "")(w, r)
	})
	records := make([]state.Record, 450)
	for i := range records {
		records[i].Key = state.Key{Partition: fmt.Sprint(i % 2), Name: fmt.Sprint(i)}
		if i < 26 {
			records[i].Value = make([]byte, state.MaxValue)
		}
	}
	must(t, s.Put(t.Context(), append(records, records[449])...))
	if written != len(records) {
		t.Errorf("wrote %d entities, want %d", written, len(records))
	}
}
