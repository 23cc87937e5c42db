package aws

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// notAnAPIError is the SDK's code for an error reply that has none, such as a proxy's page.
const notAnAPIError = "UnknownError"

func status(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}

func isCode(err error, codes ...string) bool { return slices.Contains(codes, code(err)) }

// Denied reports whether a call failed for lack of a permission.
func Denied(err error) bool {
	return isCode(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "AuthorizationError")
}

// deniedByPolicy reports whether it is the organization that denies a call, which no grant to the janitor's role would change.
func deniedByPolicy(err error) bool {
	api, _ := errors.AsType[smithy.APIError](err)
	return Denied(err) && strings.Contains(strings.ToLower(api.ErrorMessage()), "service control polic")
}

// action names the IAM action of the innermost call: when a role cannot be assumed, that is the one to fix.
func action(err error) string {
	name := "the call"
	for ; err != nil; err = errors.Unwrap(err) {
		if op, ok := errors.AsType[*smithy.OperationError](err); ok {
			name = iamAction(op.ServiceID, op.OperationName)
		}
	}
	return name
}

// iamAction spells an SDK's operation as a policy does.
func iamAction(service, operation string) string {
	if service == "EventBridge" {
		service = "events"
	}
	return strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(service, " ", "")), "v2") + ":" + operation
}

// Explain puts an SDK error into one sentence that names the call, and the permission if it was denied.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	api, answered := errors.AsType[smithy.APIError](err)
	switch {
	case answered && signedAtWrongTime(err, api):
		return text.Reword(fmt.Sprintf("AWS refused %s because this machine's clock is wrong (%s): set it, and run again",
			action(err), api.ErrorCode()), err)
	case isCode(err, "RequestExpired"):
		// EC2 says the same of a session that has ended.
		return text.Reword(fmt.Sprintf("AWS refused %s as expired (RequestExpired): check this machine's clock, "+
			"and if that is right sign in again", action(err)), err)
	case deniedByPolicy(err):
		return text.Reword(fmt.Sprintf("a service control policy denies %s (%s: %s)", action(err), api.ErrorCode(),
			text.Clip(api.ErrorMessage(), 300)), err)
	case Denied(err):
		return text.Reword(fmt.Sprintf("the permission %s is missing (%s: %s)", action(err), api.ErrorCode(),
			text.Clip(api.ErrorMessage(), 300)), err)
	case isCode(err, "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "AuthFailure", "SignatureDoesNotMatch"):
		return text.Reword(fmt.Sprintf("AWS refused the credentials for %s (%s): sign in again, or pass another --profile",
			action(err), api.ErrorCode()), err)
	case answered && code(err) == notAnAPIError:
		return text.Reword(fmt.Sprintf("%s failed: the reply is not AWS's answer (HTTP %d, with no error code in it)",
			action(err), status(err)), err)
	case answered:
		return text.Reword(fmt.Sprintf("%s failed (%s: %s)", action(err), api.ErrorCode(), text.Clip(api.ErrorMessage(), 300)), err)
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	return text.Reword(fmt.Sprintf("%s failed: %v", action(err), cause), err)
}

// signedAtWrongTime goes by what AWS says or, since EC2 may say only AuthFailure, by the dates of the request and of the reply.
func signedAtWrongTime(err error, api smithy.APIError) bool {
	const allowed = 5 * time.Minute
	said := strings.ToLower(api.ErrorMessage())
	if isCode(err, "RequestTimeTooSkewed", "RequestInTheFuture") || strings.Contains(said, "signature expired") ||
		strings.Contains(said, "not yet current") {
		return true
	}
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	if !isCode(err, "AuthFailure", "RequestExpired", "SignatureDoesNotMatch", "InvalidSignatureException") || !replied ||
		reply.Response.Request == nil {
		return false
	}
	signed, unsigned := time.Parse("20060102T150405Z", reply.Response.Request.Header.Get("X-Amz-Date"))
	answered, undated := http.ParseTime(reply.Response.Header.Get("Date"))
	return unsigned == nil && undated == nil && signed.Sub(answered).Abs() > allowed
}

func credentialsError(err error) error {
	sentence := "no AWS credentials were found: pass --profile, or set AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	// The instance metadata service is only the end of the chain. Any other source that fails was set up on purpose.
	if !strings.Contains(err.Error(), "IMDS") {
		sentence = "the AWS credentials cannot be used (" + text.Clip(err.Error(), 300) + "): sign in again, or pass another --profile"
	}
	return text.Reword(sentence, err)
}

// refusal classifies the error of a write.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	r := &engine.Refusal{Err: Explain(err)}
	_, throttled := retry.DefaultThrottleErrorCodes[code(err)]
	r.Throttled = throttled
	r.OfSome = isCode(err, "InvalidTarget", "TooManyTargets", "TooManyRegistrationsForTargetId", "ValidationError")
	switch {
	case deniedByPolicy(err):
		r.Kind, r.Advice = engine.Denied, "No grant to the janitor's role helps. Ask whoever keeps the organization's policies."
	case Denied(err):
		r.Kind, r.Advice = engine.Denied, "Grant "+action(err)+" to the janitor's role, and run again."
	case isCode(err, "OperationNotPermitted"):
		r.Kind = engine.Barred
		r.Advice = "The janitor never lifts a protection. Lift it yourself if this should go."
	case throttled, isCode(err, "TargetGroupNotFound", "InvalidTarget", "InvalidInstanceID.NotFound", "IncorrectInstanceState",
		"InvalidNetworkInterfaceID.NotFound", "InvalidNetworkInterface.InUse", "InvalidRoute.NotFound",
		"InvalidRouteTableID.NotFound", "NoSuchHostedZone"):
		r.Kind, r.Advice = engine.Conflict, "Look at it again, and retry."
	case isCode(err, "InvalidParameterValue") && strings.Contains(err.Error(), "currently in use"):
		// EC2 has two ways to say that an interface is attached.
		r.Kind, r.Advice = engine.Conflict, "Look at it again, and retry."
	case !isCode(err, "", notAnAPIError, "RequestTimeout") && status(err) >= http.StatusBadRequest &&
		status(err) < http.StatusInternalServerError:
		r.Kind, r.Advice = engine.Denied, "Fix what AWS objects to, and run again."
	default:
		return r.Err
	}
	return r
}
