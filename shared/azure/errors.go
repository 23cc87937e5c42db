package azure

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/text"
)

// answer is Resource Manager's reply to a call that failed.
type answer struct {
	status int
	// causes is never empty.
	causes  []event.Cause
	request *http.Request
	header  http.Header
}

// shortWait is the longest that a run waits for Azure before it leaves a write to a later one.
const shortWait = 10 * time.Second

func answerIn(err error) (answer, bool) {
	failed, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok || failed.RawResponse == nil {
		return answer{}, false
	}
	a := answer{status: failed.StatusCode, request: failed.RawResponse.Request, header: failed.RawResponse.Header}
	if body, err := runtime.Payload(failed.RawResponse); err == nil && json.Valid(body) {
		a.causes = event.ParseCauses(string(body))
	}
	if len(a.causes) == 0 {
		a.causes = []event.Cause{{Code: failed.ErrorCode, Message: http.StatusText(failed.StatusCode)}}
	}
	return a, true
}

func (a answer) has(codes ...string) bool { return find(a.causes, codes...) != nil }

func find(causes []event.Cause, codes ...string) *event.Cause {
	for i, c := range causes {
		if slices.ContainsFunc(codes, func(code string) bool { return strings.EqualFold(code, c.Code) }) {
			return &causes[i]
		}
	}
	return nil
}

// notFound reports a 404 that is about the resource. One about the subscription, or from something in between, proves nothing.
func notFound(err error) bool {
	a, ok := answerIn(err)
	return ok && a.status == http.StatusNotFound &&
		find(a.causes[:1], "ResourceNotFound", "NotFound", "ParentResourceNotFound", "ResourceGroupNotFound") != nil
}

// denial is a missing permission, as Azure's message names it.
type denial struct {
	principal       string
	actions, scopes []string
}

// parseDenial reads the action that is missing. A linked failure first names one that the caller has.
func parseDenial(message string) (denial, bool) {
	missing := regexp.MustCompile(`(?i)does not have (?:authorization|permission) to perform action(?:\(s\))? '([^']+)' (?:over|on)(?: ` +
		`the)?(?: linked)? scope(?:\(s\))? '([^']+)'`).FindStringSubmatch(message)
	if missing == nil {
		return denial{}, false
	}
	split := func(list string) []string {
		return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	}
	d := denial{actions: split(missing[1]), scopes: split(missing[2])}
	if who := regexp.MustCompile(`(?i)object id '([^']+)'`).FindStringSubmatch(message); who != nil {
		d.principal = who[1]
	}
	return d, len(d.actions) > 0 && len(d.scopes) > 0
}

// Explain puts an SDK error into one sentence that names the call, and the permission if it was denied.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[text.Reworded](err); ok {
		return known
	}
	a, ok := answerIn(err)
	if !ok || a.request == nil {
		return text.Reword("a call to Azure failed: "+text.Clip(strings.Join(strings.Fields(err.Error()), " "), 400), err)
	}
	action, cause := Action(a.request.Method, a.request.URL.Path), a.causes[len(a.causes)-1]
	if denied := find(a.causes, "AuthorizationFailed", "LinkedAuthorizationFailed"); denied != nil {
		scope := a.request.URL.Path
		if d, parsed := parseDenial(denied.Message); parsed {
			action = strings.Join(d.actions, ", ")
			scope = strings.Join(d.scopes, ", ")
		}
		return text.Reword(fmt.Sprintf("the permission %s is missing on %s (%s)", action, scope, denied.Code), err)
	}
	if a.has("ExpiredAuthenticationToken") {
		// The SDK renews a token before it expires, as this machine's clock has it.
		return text.Reword("Azure refused the token for "+action+
			" as expired: this machine's clock is likely wrong, so set it and run again", err)
	}
	return text.Reword(fmt.Sprintf("%s failed (%s: %s)", action, cause.Code, text.Clip(cause.Message, 300)), err)
}

// refusal classifies the error of a write. accepted says that Azure had begun it.
func (p *place) refusal(err error, accepted bool) error {
	a, ok := answerIn(err)
	if !ok {
		return Explain(err)
	}
	r, retryAfter := &engine.Refusal{Err: Explain(err)}, endpoint.RetryAfter(a.header, p.Clock.Now())
	wedged, isWedged := firstDiagnosis(armid.ID{}, a.causes, waitsForFailedResource)
	r.Throttled = a.status == http.StatusTooManyRequests
	switch {
	case a.has("CanceledAndSupersededDueToAnotherOperation", "Canceled"):
		r.Kind = engine.Superseded
		r.Err = text.Reword("another write to the resource superseded this one", err)
	case a.has("NicReservedForAnotherVm"):
		r.Kind = engine.TryLater
		r.Advice = "Nothing to do: Azure holds a NIC for three minutes after a VM's creation fails."
	case accepted:
		return r.Err
	case isWedged:
		r.Kind, r.Err, r.Advice = engine.Denied, text.Reword("Azure refused the write: "+wedged.reason, err), wedged.advice
	case a.has("DenyAssignmentAuthorizationFailed") ||
		a.status == http.StatusForbidden && strings.Contains(strings.ToLower(a.causes[0].Message), "deny assignment"):
		r.Kind = engine.Barred
		r.Err = text.Reword("a deny assignment forbids the write, whatever the janitor's role", err)
	case a.has("ScopeLocked"):
		r.Kind = engine.Barred
		r.Err = text.Reword("a lock on the resource or its group forbids the write", err)
	case a.has("RequestDisallowedByPolicy"):
		r.Kind = engine.Barred
	case a.status == http.StatusForbidden:
		r.Kind, r.Advice = engine.Denied, "Grant that permission to the janitor's identity, and run again."
	case a.status == http.StatusTooManyRequests && retryAfter > shortWait:
		r.Kind, r.Advice = engine.TryLater, "Nothing to do: a later run decides."
	case a.status == http.StatusTooManyRequests:
		r.Kind, r.RetryAfter = engine.Conflict, retryAfter
	case a.status == http.StatusPreconditionFailed || a.status == http.StatusConflict || notFound(err) || a.has("NicInUse"):
		r.Kind, r.Advice = engine.Conflict, "Look at it again, and retry."
	case a.status < http.StatusInternalServerError && a.status != http.StatusRequestTimeout:
		r.Kind, r.Advice = engine.Denied, "Fix what Azure objects to, and run again."
	default:
		return r.Err
	}
	return r
}

// withManualCommand adds, to a write that is barred, the command for someone who is allowed to make it.
func withManualCommand(err error, command ...string) error {
	if r, ok := errors.AsType[*engine.Refusal](err); ok && r.Kind == engine.Barred {
		r.Advice = manualCommand(command...)
	}
	return err
}

func manualCommand(words ...string) string {
	return "Whoever owns the cluster or the restriction can run " + text.Command(words...) + "."
}
