package azure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// networkAPI is the version of both the raw GET and the PUT, so that a write carries back every field that its read gave.
const networkAPI = "2025-03-01"

// object is a JSON object whose members are kept as they came.
type object map[string]json.RawMessage

func urlOf(client *arm.Client, id, version string) string {
	return runtime.JoinPaths(client.Endpoint(), (&url.URL{Path: id}).EscapedPath()) + "?api-version=" + version
}

// Read makes a call that changes nothing, decodes the answer into model, and returns its text too.
func Read(ctx context.Context, client *arm.Client, method, path, version string, model any) ([]byte, error) {
	return fetch(ctx, client, method, urlOf(client, path, version), model)
}

func fetch(ctx context.Context, client *arm.Client, method, address string, model any) ([]byte, error) {
	req, err := runtime.NewRequest(ctx, method, address)
	if err != nil {
		return nil, err
	}
	req.Raw().Header.Set("Accept", "application/json")
	resp, err := client.Pipeline().Do(req)
	if err != nil {
		return nil, Explain(err)
	}
	defer resp.Body.Close()
	if !runtime.HasStatusCode(resp, http.StatusOK) {
		return nil, Explain(runtime.NewResponseError(resp))
	}
	body, err := runtime.Payload(resp)
	if err == nil {
		err = json.Unmarshal(body, model)
	}
	if err != nil {
		return nil, text.Reword("the answer for "+armid.ShortName(req.Raw().URL.Path)+" cannot be read: "+err.Error(), err)
	}
	return body, nil
}

// get reads a network resource into one of the SDK's models. For one that is gone it returns no text.
func (p *place) get(ctx context.Context, id string, model any) ([]byte, error) {
	text, err := Read(ctx, p.raw, http.MethodGet, id, networkAPI, model)
	if notFound(err) {
		return nil, nil
	}
	return text, err
}

// condition is a write's precondition header. No write goes without one.
type condition struct{ header, value string }

// ifUnchanged also keeps a PUT from making again a resource that was deleted meanwhile.
func ifUnchanged(snapshot []byte) condition {
	var read struct {
		Etag string `json:"etag"`
	}
	_ = json.Unmarshal(snapshot, &read) // send refuses an empty condition
	return condition{"If-Match", read.Etag}
}

func ifAbsent() condition { return condition{"If-None-Match", "*"} }

func versionFor(resource string) string {
	if id, _ := armid.Parse(resource); id.Top().Type() == armid.PrivateZone {
		return privateDNSAPI
	}
	return networkAPI
}

// send makes one attempt at a write, and waits for its operation to end.
func (p *place) send(ctx context.Context, method, id string, when condition, body []byte) error {
	if when.value == "" {
		return engine.NotAttempted(fmt.Errorf("%s came without an ETag, so it cannot be written safely", armid.ShortName(id)))
	}
	// The SDK's retry would repeat the write on the strength of an old read; the engine reads again first.
	req, err := runtime.NewRequest(policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1}), method,
		urlOf(p.raw, id, versionFor(id)))
	if err == nil && body != nil {
		err = req.SetBody(streaming.NopCloser(bytes.NewReader(body)), "application/json")
	}
	if err != nil {
		return engine.NotAttempted(err)
	}
	req.Raw().Header.Set("Accept", "application/json")
	req.Raw().Header.Set(when.header, when.value)
	resp, err := p.raw.Pipeline().Do(req)
	if err != nil {
		return Explain(err)
	}
	defer resp.Body.Close()
	if !runtime.HasStatusCode(resp, http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent) {
		return p.refusal(runtime.NewResponseError(resp), false)
	}
	if err = p.await(ctx, resp); errors.Is(err, engine.ErrUnconfirmed) {
		return err
	}
	return p.refusal(err, true)
}

func unconfirmed(err error) error { return fmt.Errorf("%w: %w", engine.ErrUnconfirmed, Explain(err)) }

// await polls on the injected clock, and sooner than the SDK's 30 seconds.
func (p *place) await(ctx context.Context, accepted *http.Response) error {
	const longest = 10 * time.Second
	poller, err := runtime.NewPoller[struct{}](accepted, p.raw.Pipeline(), nil)
	if err != nil {
		return err
	}
	giveUp := p.Clock.Now().Add(journal.InFlight)
	for pause := time.Duration(0); !poller.Done(); pause = min(2*pause+time.Second, longest) {
		if p.Clock.Now().After(giveUp) {
			return unconfirmed(errors.New("its operation has not finished after " + text.Duration(journal.InFlight)))
		}
		if err := p.Clock.Sleep(ctx, pause); err != nil {
			return unconfirmed(err)
		}
		resp, err := poller.Poll(ctx)
		if err != nil {
			return unconfirmed(err)
		}
		resp.Body.Close()
	}
	_, err = poller.Result(ctx)
	return err
}
