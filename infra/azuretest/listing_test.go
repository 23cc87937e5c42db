//go:build integration

package azuretest

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/sim"
)

const withHub = `"eventHub": {"value": "/subscriptions/s/x"}`

// listing is Resource Manager's list of the app's functions.
func listing(names ...string) string {
	functions := []map[string]string{}
	for _, name := range names {
		functions = append(functions, map[string]string{"name": "the-appName/" + name})
	}
	return encode(map[string]any{"value": functions})
}

func TestTheScriptWaitsUntilEveryFunctionIsListed(t *testing.T) {
	c := newCheckout(t)
	c.first("rest", turn{err: "ERROR: Bad Request(the host is not running)\n"}, turn{}, turn{out: "{}"}, turn{out: listing()},
		turn{out: listing("Events")}, turn{out: listing("Backfill", "Events", "Sweep", "Webhook")})
	c.deploy()
	calls := c.calls("az rest")
	if len(calls) != 6 || len(c.calls("func")) != 1 {
		t.Fatalf("the calls were %q", c.calls(""))
	}
	if !strings.Contains(calls[0], "--url the-appId/functions?") || !strings.Contains(calls[0], "--subscription "+sim.Subscription) {
		t.Errorf("it asked with %s", calls[0])
	}
}

func TestTheScriptFailsWithTheNamesOfTheFunctionsThatStayMissing(t *testing.T) {
	for want, given := range map[string]struct{ parameters, listed string }{
		"Backfill, Events, Sweep, Webhook": {"", listing()},
		"Events, Sweep":                    {"", listing("Backfill", "EventsOld", "Webhook")},
		"ActivityLog":                      {withHub, listing("Backfill", "Events", "Sweep", "Webhook")},
	} {
		c := newCheckout(t)
		c.parameters(given.parameters)
		c.write("reply-rest", given.listed)
		said, err := c.run("--location", "westeurope")
		if err == nil || !strings.Contains(said, "does not list these functions: "+want+".") || strings.Contains(said, "is deployed") {
			t.Errorf("want %s, got %v: %s", want, err, said)
		}
		if c.elapsed() < 10*time.Minute || c.elapsed() > 11*time.Minute {
			t.Errorf("it gave up after %s", c.elapsed())
		}
	}
}

func TestAListThatCannotBeReadIsNeitherASuccessNorAMissingFunction(t *testing.T) {
	c := newCheckout(t)
	c.first("rest", turn{out: listing("Events")})
	c.always("rest", turn{err: "ERROR: Service Unavailable\n"})
	said, err := c.run("--location", "westeurope")
	if err == nil || !strings.Contains(said, "Service Unavailable") || !strings.Contains(said, "cannot be read") ||
		strings.Contains(said, "does not list these") {
		t.Errorf("it gave %v: %s", err, said)
	}
}
