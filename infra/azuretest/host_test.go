//go:build integration

package azuretest

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
)

// host stands for the Functions host of one instance. It knows only what the staged files say.
type host struct {
	*site
	url    string
	base64 bool
}

type binding struct {
	Type, Direction, Name, QueueName string
	Methods                          []string
}

func (s *site) bindings(function string) []binding {
	declared := decode[struct {
		Disabled bool
		Bindings []binding
	}](s.t, read(s.t, s.app, function, "function.json"))
	if declared.Disabled {
		s.t.Fatalf("%s is disabled", function)
	}
	return declared.Bindings
}

func (s *site) trigger(function string) binding { return s.bindings(function)[0] }

// httpReply is what the caller of an HTTP function gets.
type httpReply struct {
	StatusCode int
	Body       string
}

// send may be called from any goroutine. A failure to connect is status 0.
func (h *host) send(function, binding, value string) (status int, kind, body string) {
	envelope := fmt.Sprintf(`{"Data": {%q: %s}, "Metadata": {"sys": {"MethodName": %q}}}`, binding, value, function)
	resp, err := http.Post(h.url+"/"+function, "application/json", strings.NewReader(envelope))
	if err != nil {
		return 0, "", err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // a cut body does not decode
	return resp.StatusCode, resp.Header.Get("Content-Type"), string(text)
}

// invoke reports whether the host would count a success, and returns the outputs.
func (h *host) invoke(function, triggerType, value string) (bool, map[string]httpReply) {
	h.t.Helper()
	trigger := h.trigger(function)
	if trigger.Type != triggerType {
		h.t.Fatalf("%s has a %s", function, trigger.Type)
	}
	status, kind, body := h.send(function, trigger.Name, value)
	if status >= http.StatusMultipleChoices {
		return false, nil
	}
	if status == 0 || kind != "application/json" || !strings.HasPrefix(body, "{") {
		h.t.Fatalf("%s answered %d, %s: %s", function, status, kind, body)
	}
	return true, decode[struct{ Outputs map[string]httpReply }](h.t, body).Outputs
}

func (h *host) post(function, body string) httpReply {
	h.t.Helper()
	if !slices.Contains(h.trigger(function).Methods, "post") {
		h.t.Fatalf("%s takes no POST", function)
	}
	_, outputs := h.invoke(function, "httpTrigger",
		`{"Url": "`+h.url+`/api/`+function+`", "Method": "POST", "Headers": {}, "Body": `+encode(body)+`}`)
	return outputs[h.bindings(function)[1].Name]
}

// enqueue writes as Event Grid does.
func (h *host) enqueue(message string) {
	_, err := h.queue.EnqueueMessage(h.t.Context(), base64.StdEncoding.EncodeToString([]byte(message)), nil)
	must(h.t, err)
}

// queued counts hidden messages too.
func (h *host) queued() int {
	properties, err := h.queue.GetProperties(h.t.Context(), nil)
	must(h.t, err)
	return int(*properties.ApproximateMessagesCount)
}

// deliver waits for a message, gives it to Events, and deletes it on success. A refused one stays hidden.
func (h *host) deliver() (handled bool) {
	h.t.Helper()
	const hidden, poll, patience = int32(600), 100 * time.Millisecond, 2 * time.Minute
	for start := time.Now(); time.Since(start) < patience; time.Sleep(poll) {
		got, err := h.queue.DequeueMessage(h.t.Context(), &azqueue.DequeueMessageOptions{VisibilityTimeout: new(hidden)})
		must(h.t, err)
		if len(got.Messages) == 0 {
			continue
		}
		m := got.Messages[0]
		text := []byte(*m.MessageText)
		if h.base64 {
			text, err = base64.StdEncoding.DecodeString(*m.MessageText)
			must(h.t, err)
		}
		if handled, _ = h.invoke("Events", "queueTrigger", quotedTwice(string(text))); handled {
			_, err = h.queue.DeleteMessage(h.t.Context(), *m.MessageID, *m.PopReceipt, nil)
			must(h.t, err)
		}
		return handled
	}
	h.t.Fatal("no message came")
	return false
}

func quotedTwice(message string) string { return encode(encode(message)) }
