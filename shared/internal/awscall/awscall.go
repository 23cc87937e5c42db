// Package awscall is the middleware that every AWS client of the janitor has.
package awscall

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"cloudjanitor/shared/internal/endpoint"
)

// Guard makes the configuration's clients take only AWS's own answers, and give up on an endpoint that is silent.
// It may be applied more than once.
func Guard(cfg sdk.Config) sdk.Config {
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), LimitWait, checkReplies)
	return cfg
}

// LimitWait is the half of Guard that also suits the credential chain's clients, some of which speak plain text.
func LimitWait(stack *middleware.Stack) error {
	return addOnce(stack, middleware.Before, "LimitWait", func(ctx context.Context, in middleware.DeserializeInput,
		next middleware.DeserializeHandler) (out middleware.DeserializeOutput, metadata middleware.Metadata, err error) {
		service := endpoint.Service{Name: middleware.GetServiceID(ctx), Host: in.Request.(*smithyhttp.Request).URL.Host}
		err = endpoint.Call(ctx, service, func(ctx context.Context) (err error) {
			out, metadata, err = next.HandleDeserialize(ctx, in)
			return err
		})
		return out, metadata, err
	})
}

// checkReplies comes before the SDK's own decoding, which reads an empty body as an empty list, or as a write that was made.
func checkReplies(stack *middleware.Stack) error {
	return addOnce(stack, middleware.After, "CheckReplies", func(ctx context.Context, in middleware.DeserializeInput,
		next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		reply, received := out.RawResponse.(*smithyhttp.Response)
		if err != nil || !received || reply.StatusCode >= http.StatusMultipleChoices {
			return out, metadata, err
		}
		request := in.Request.(*smithyhttp.Request)
		// Route 53 and the services that take a form answer in XML, and all others in JSON.
		inXML := strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") ||
			middleware.GetServiceID(ctx) == "Route 53"
		if why := flaw(inXML, reply.Response, middleware.GetOperationName(ctx)); why != "" {
			reply.Body.Close()
			err = fmt.Errorf("the reply from %s is not AWS's answer (HTTP %d, %s)", request.URL.Host, reply.StatusCode, why)
		}
		return out, metadata, err
	})
}

type step = func(context.Context, middleware.DeserializeInput, middleware.DeserializeHandler) (middleware.DeserializeOutput,
	middleware.Metadata, error)

func addOnce(stack *middleware.Stack, position middleware.RelativePosition, id string, do step) error {
	if _, added := stack.Deserialize.Get(id); added {
		return nil
	}
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc(id, do), position)
}

// flaw says why a successful reply cannot be the answer to the operation, or is empty.
// It looks only at the start of the body: the SDK's decoder refuses one that is cut short.
func flaw(inXML bool, reply *http.Response, operation string) string {
	body := bufio.NewReader(reply.Body)
	reply.Body = struct {
		io.Reader
		io.Closer
	}{body, reply.Body}
	start, _ := body.Peek(512) // a short body is judged on what there is of it
	start = bytes.TrimSpace(start)

	contentType := reply.Header.Get("Content-Type")
	marked := reply.Header.Get("X-Amzn-Requestid") != "" || strings.Contains(contentType, "amz-json") ||
		strings.Contains(contentType, "/xml")
	switch {
	case len(start) == 0:
		return "with an empty body"
	case inXML && rootElement(start) != operation+"Response":
		return "with no " + operation + "Response in it"
	case !inXML && start[0] != '{':
		return "with no JSON object in it"
	case !marked:
		return "with neither a request ID nor the API's content type"
	}
	return ""
}

func rootElement(start []byte) string {
	for decoder := xml.NewDecoder(bytes.NewReader(start)); ; {
		token, err := decoder.RawToken()
		if err != nil {
			return ""
		}
		if element, is := token.(xml.StartElement); is {
			return element.Name.Local
		}
	}
}
