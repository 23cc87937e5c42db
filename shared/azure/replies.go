package azure

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"cloudjanitor/shared/internal/endpoint"
)

// replyCheck says why a reply cannot be the service's own answer to its request, or returns "".
// The SDK's clients read an empty body as an empty list, or as a write that was made.
type replyCheck func(request *http.Request, reply *http.Response, body []byte) (flaw string)

// guarded makes a client take only its service's own answers, and give up on an endpoint that is silent.
func guarded(options policy.ClientOptions, service string, check replyCheck) policy.ClientOptions {
	options.PerCallPolicies = append(slices.Clone(options.PerCallPolicies), check)
	options.PerRetryPolicies = append(slices.Clone(options.PerRetryPolicies), limitWait(service))
	return options
}

// Do implements policy.Policy.
func (check replyCheck) Do(req *policy.Request) (*http.Response, error) {
	reply, err := req.Next()
	if err != nil {
		return reply, err
	}
	body, err := runtime.Payload(reply)
	if err != nil {
		return nil, err
	}
	raw := req.Raw()
	if flaw := check(raw, reply, body); flaw != "" {
		return nil, fmt.Errorf("the reply from %s to %s is not Azure's answer (HTTP %d, %s)", raw.URL.Host,
			Action(raw.Method, raw.URL.Path), reply.StatusCode, flaw)
	}
	return reply, nil
}

// limitWait is a policy for the service that it names.
type limitWait string

// Do implements policy.Policy. The SDK has downloaded the body when the next policy returns.
func (service limitWait) Do(req *policy.Request) (reply *http.Response, err error) {
	called := endpoint.Service{Name: string(service), Host: req.Raw().URL.Host}
	if parsePath(req.Raw().URL.Path).isActivityLog() {
		// Azure allows this API 75 seconds, if the client asks for them. That it is slow says nothing of the other APIs at its host.
		req.Raw().Header.Set("Prefer", "wait=75")
		called.Name, called.Wait, called.Behind = "the activity log", 80*time.Second, called.Name
	}
	err = endpoint.Call(req.Raw().Context(), called, func(ctx context.Context) (err error) {
		reply, err = req.WithContext(ctx).Next() //nolint:bodyclose // the caller's
		return err
	})
	if reply != nil {
		// Pollers go on from the reply's request, whose context has just ended.
		reply.Request = req.Raw()
	}
	return reply, err
}

// firstByte is as much of a JSON value as tells its type. It is zero for a member that is absent.
type firstByte byte

func (b *firstByte) UnmarshalJSON(text []byte) error {
	*b = firstByte(text[0])
	return nil
}

// replyShape has the members by which one kind of answer is told from another.
type replyShape struct {
	Value, ID, Status, Available, Properties, RowKey firstByte
	Error                                            struct{ Code string }
	// Both kinds of DNS put these at the top of an error.
	Code, Message firstByte
}

func shapeOf(body []byte) (o replyShape) {
	_ = json.Unmarshal(body, &o) // what is not a whole JSON object has none of the members
	return o
}

func unless(present bool, member string) string {
	if present {
		return ""
	}
	return "with no " + member + " in it"
}

// checkManagerReply knows Resource Manager's shapes.
func checkManagerReply(request *http.Request, reply *http.Response, body []byte) string {
	switch at, o := parsePath(request.URL.Path), shapeOf(body); {
	case reply.StatusCode == http.StatusNotFound:
		return unless(o.Error.Code != "" || at.isDNS() && o.Code == '"' && o.Message == '"', "error code")
	case reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated:
		return ""
	case request.Method == http.MethodDelete || at.lastType() == "operationresults":
		return unless(len(body) == 0 || json.Valid(body), "JSON")
	case request.Method != http.MethodGet:
		return unless(o.Properties == '{', "resource")
	case at.lastType() == "operations":
		return unless(o.Status == '"', "status")
	case at.lastType() == "checkipaddressavailability":
		return unless(o.Available == 't' || o.Available == 'f', "availability")
	case at.isList():
		return unless(o.Value == '[', "list")
	default:
		return unless(o.ID == '"', "resource")
	}
}

func checkTableReply(request *http.Request, reply *http.Response, body []byte) string {
	switch {
	case reply.StatusCode >= http.StatusMultipleChoices || request.Method == http.MethodDelete:
		return ""
	case strings.HasSuffix(request.URL.Path, "/$batch"):
		return unless(bytes.Contains(body, []byte("--changesetresponse")), "result of the transaction")
	case request.Method != http.MethodGet:
		return unless(reply.Header.Get("ETag") != "", "ETag")
	case strings.Contains(request.URL.Path, "RowKey="):
		return unless(shapeOf(body).RowKey == '"', "entity")
	}
	return unless(shapeOf(body).Value == '[', "list")
}

func checkQueueReply(request *http.Request, reply *http.Response, body []byte) string {
	if request.Method == http.MethodGet {
		return unless(reply.StatusCode >= http.StatusMultipleChoices || reply.Header.Get("X-Ms-Approximate-Messages-Count") != "", "count")
	}
	return unless(reply.StatusCode >= http.StatusMultipleChoices || bytes.Contains(body, []byte("</MessageId>")), "message ID")
}

func checkVaultReply(_ *http.Request, reply *http.Response, body []byte) string {
	return unless(reply.StatusCode >= http.StatusMultipleChoices || shapeOf(body).Value == '"', "secret")
}
