package aztable

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/state"
)

func now() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }

func key(name string) state.Key { return state.Key{Partition: "ledger", Name: name} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type request struct {
	*http.Request
	body string
}

type reply func(w http.ResponseWriter, r request)

// serve returns a store whose real SDK client talks to answer, one request at a time.
func serve(t *testing.T, answer reply) *Store {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		answer(w, request{r, string(body)})
	}))
	t.Cleanup(server.Close)
	options := &aztables.ClientOptions{}
	options.Retry.RetryDelay = time.Nanosecond
	client, err := aztables.NewClientWithNoCredential(server.URL+"/janitor", options)
	must(t, err)
	return New(client, clock.NewFake(now()))
}

// script answers with each reply in turn, and expects all of them to be used.
func script(t *testing.T, replies ...reply) *Store {
	t.Cleanup(func() {
		if len(replies) > 0 {
			t.Errorf("%d expected requests were not made", len(replies))
		}
	})
	return serve(t, func(w http.ResponseWriter, r request) {
		if len(replies) == 0 {
			t.Errorf("unexpected %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next := replies[0]
		replies = replies[1:]
		next(w, r)
	})
}

func errorBody(code string) string {
	return fmt.Sprintf(`{"odata.error":{"code":%q,"message":{"lang":"en-US","value":"refused"}}}`, code)
}

func refuse(status int, code string) reply {
	return func(w http.ResponseWriter, _ request) {
		w.WriteHeader(status)
		fmt.Fprint(w, errorBody(code))
	}
}

// transaction answers as the service does: 202, whatever became of the actions.
func transaction(status int, code string) reply {
	return func(w http.ResponseWriter, _ request) {
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, "--b\r\nContent-Type: multipart/mixed; boundary=c\r\n\r\n--c\r\nContent-Type: application/http\r\n\r\n"+
			"HTTP/1.1 %d %s\r\n\r\n", status, http.StatusText(status))
		if code != "" {
			fmt.Fprint(w, errorBody(code))
		}
		fmt.Fprint(w, "\r\n--c--\r\n--b--\r\n")
	}
}

func done(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusNoContent) }

// stored gives a record as it is listed, with its name as its ETag.
func stored(t *testing.T, record state.Record) string {
	data, err := encode(record, "")
	must(t, err)
	return fmt.Sprintf(`{"odata.etag":%q,%s`, record.Name, data[1:])
}

func found(etag, entity string) reply {
	return func(w http.ResponseWriter, _ request) {
		w.Header().Set("ETag", etag)
		fmt.Fprint(w, entity)
	}
}

func page(next string, entities ...string) reply {
	return func(w http.ResponseWriter, _ request) {
		if next != "" {
			w.Header().Set("x-ms-continuation-NextPartitionKey", "ledger")
			w.Header().Set("x-ms-continuation-NextRowKey", next)
		}
		fmt.Fprintf(w, `{"value":[%s]}`, strings.Join(entities, ","))
	}
}

func everyCall(t *testing.T, s *Store) map[string]error {
	ctx := t.Context()
	_, getErr := s.Get(ctx, key("a"))
	_, listErr := s.List(ctx, state.Range{Partition: "ledger"})
	return map[string]error{
		"Get": getErr, "List": listErr, "Prune": s.Prune(ctx),
		"Put": s.Put(ctx, state.Record{Key: key("a")}), "Swap": s.Swap(ctx, state.Record{Key: key("a")}),
		"Delete one": s.Delete(ctx, key("a")), "Delete two": s.Delete(ctx, key("a"), key("b")),
	}
}
