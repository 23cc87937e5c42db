//go:build integration

package azuretest

import (
	"strings"
	"testing"
	"time"
)

const unspread = "Managed Identity Authorization Error"

type armError struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Details []armError `json:"details,omitempty"`
}

func cause(code string) armError { return armError{Code: code, Message: "The cause is " + code} }

// within is how a deployment reports the errors of its resources.
func within(causes ...armError) armError {
	return armError{"DeploymentFailed", "At least one failed.", []armError{{"ResourceDeploymentFailure", "It ended as 'Failed'.", causes}}}
}

// asText is the other way: a status, with the error as indented JSON in its message.
func asText(e armError) armError {
	return armError{
		Code: "Conflict", Message: strings.NewReplacer(`":`, `": `, `,"`, ",\r\n  \"", `{"`,
			"{\r\n  \"").Replace(encode(map[string]armError{"error": e})),
	}
}

func refusal(causes ...armError) turn {
	return turn{
		err: "WARNING: A new Bicep release is available.\n" + `ERROR: {"status":"Failed","error":` +
			encode(within(within(causes...))) + "}\n",
	}
}

func TestTheDeploymentIsRetriedWhileARoleSpreads(t *testing.T) {
	for name, refused := range map[string]turn{
		"in the details":            refusal(cause(unspread), cause(unspread)),
		"in a message":              refusal(asText(within(cause(unspread)))),
		"in a message in a message": refusal(asText(within(asText(within(cause(unspread)))))),
		"with a new custom role":    refusal(cause(unspread), cause("RoleDefinitionDoesNotExist")),
	} {
		c := newCheckout(t)
		c.first("deployment", refused, refused)
		said, err := c.run("--location", "westeurope")
		calls := c.calls("az deployment")
		if err != nil || len(calls) != 3 || len(set(calls)) != 1 || c.elapsed() == 0 || !strings.Contains(said, "APP=the-appId") {
			t.Errorf("%s: it gave %v after %d tries in %s: %s", name, err, len(calls), c.elapsed(), said)
		}
	}
}

func TestAnErrorThatWaitingCannotMendIsShownAtOnce(t *testing.T) {
	for name, refused := range map[string]turn{
		"the user's own rights": refusal(cause("AuthorizationFailed")),
		"a mistyped operator":   refusal(cause("PrincipalNotFound")),
		"beside a passing one":  refusal(cause(unspread), cause("RequestDisallowedByPolicy")),
		"hidden in a message":   refusal(cause(unspread), asText(cause("SubscriptionIsOverQuotaForSku"))),
		"a bare status":         refusal(cause(unspread), cause("Conflict")),
		"only the words":        refusal(armError{Code: "InvalidTemplate", Message: "No group is named '" + unspread + "'."}),
		"no cause given":        refusal(),
		"not from Azure":        {err: "ERROR: Please run 'az login' to setup account.\n"},
	} {
		c := newCheckout(t)
		c.first("deployment", refused)
		said, err := c.run("--location", "westeurope")
		if err == nil || len(c.calls("az deployment")) != 1 || c.elapsed() > 0 || !strings.Contains(said, refused.err) {
			t.Errorf("%s: it gave %v after %s: %s", name, err, c.elapsed(), said)
		}
	}
}

func TestARoleGetsTenMinutesToSpreadHoweverLongATryTakes(t *testing.T) {
	for _, takes := range []time.Duration{0, 4 * time.Minute} {
		c := newCheckout(t)
		refused := refusal(cause(unspread))
		refused.takes = takes
		c.always("deployment", refused)
		said, err := c.run("--location", "westeurope")
		if err == nil || strings.Count(said, refused.err) != 1 || len(c.calls("az role")) > 0 || len(c.calls("func")) > 0 {
			t.Errorf("it gave %v, having called %q: %s", err, c.calls(""), said)
		}
		// From the end of the first try to the start of the last.
		if waited := c.elapsed() - 2*takes; waited < 10*time.Minute || waited > 11*time.Minute+takes {
			t.Errorf("with tries of %s, the last came after %s", takes, waited)
		}
	}
}

func TestTheWarningsOfADeploymentThatSucceedsAreShown(t *testing.T) {
	c := newCheckout(t)
	c.write("turn-deployment-1", "echo 'WARNING: mind this' >&2\n")
	if said := c.deploy(); !strings.Contains(said, "WARNING: mind this") {
		t.Errorf("it said %s", said)
	}
}
