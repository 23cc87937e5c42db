package aztable

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
)

var (
	innerStatus = regexp.MustCompile(`HTTP/1\.1 ([45]\d\d)`)
	innerCode   = regexp.MustCompile(`"code"\s*:\s*"(\w+)"`)
)

// refusal is the service's error in one line. The SDK's own text is a dump of the reply.
type refusal struct {
	cause  *azcore.ResponseError
	status int
	code   aztables.TableErrorCode
}

func refusalOf(err error) (refusal, bool) {
	var cause *azcore.ResponseError
	if !errors.As(err, &cause) {
		return refusal{}, false
	}
	r := refusal{cause: cause, status: cause.StatusCode, code: aztables.TableErrorCode(cause.ErrorCode)}
	// A failed transaction is a 202, with the real reply in a multipart body that the SDK does not interpret.
	if r.status == http.StatusAccepted {
		body, _ := runtime.Payload(cause.RawResponse)
		if match := innerStatus.FindSubmatch(body); match != nil {
			r.status, _ = strconv.Atoi(string(match[1]))
		}
		if match := innerCode.FindSubmatch(body); match != nil {
			r.code = aztables.TableErrorCode(match[1])
		}
	}
	return r, true
}

func (r refusal) Unwrap() error { return r.cause }

func (r refusal) Error() string {
	// The client does not tell its table's name, so it is taken from the request. A transaction's URL has only the account.
	url := r.cause.RawResponse.Request.URL
	path, _, _ := strings.Cut(strings.TrimSuffix(url.Path, "/$batch"), "(")
	table := "the state table at " + url.Host + path
	reply := strings.TrimSpace(fmt.Sprintf("%d %s", r.status, r.code))
	switch {
	case r.status == http.StatusForbidden || r.status == http.StatusUnauthorized:
		return fmt.Sprintf("the janitor needs the role Storage Table Data Contributor on %s, "+
			"and the account's network rules must admit it (%s)", table, reply)
	case r.code == aztables.TableNotFound:
		return fmt.Sprintf("%s does not exist (%s)", table, reply)
	}
	return fmt.Sprintf("%s answered %s", table, reply)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	if r, ok := refusalOf(err); ok {
		return r
	}
	return fmt.Errorf("state table: %w", err)
}

// absent goes by the code, since a missing table and a wrong endpoint are 404s too.
func absent(err error) bool {
	r, _ := refusalOf(err)
	return r.code == aztables.ResourceNotFound || r.code == aztables.EntityNotFound
}

// overtaken tells whether a write failed because the entity was not as expected.
func overtaken(err error) bool {
	r, _ := refusalOf(err)
	return absent(err) || r.status == http.StatusPreconditionFailed || r.code == aztables.EntityAlreadyExists
}
