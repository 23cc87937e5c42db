//go:build integration

package azuretest

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const appNotFound = "Can't find app with name \"the-appName\"\n"

func TestCoreToolsGetsTheTargetSubscriptionsTokenOnItsInputAlone(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-account", "in-another-tenant\n")
	// Even a traced run must not show it.
	c.write("scripts/deploy-azure.sh", "set -x\n"+read(t, root, "scripts/deploy-azure.sh"))
	said, err := c.run("--location", "westeurope", "--subscription", "By Name")
	must(t, err)
	same(t, "the token's subscription", captures(`--subscription (\S+)`, strings.Join(c.calls("az account get-access-token"), "\n")),
		[]string{"in-another-tenant"})
	if got := read(t, c.dir, "input"); got != token+"\n" || !strings.Contains(c.calls("func")[0], " --access-token-stdin ") {
		t.Errorf("%q got %q", c.calls("func"), got)
	}
	if shown := said + read(t, c.dir, "calls"); strings.Contains(shown, token) {
		t.Errorf("the token is in %s", shown)
	}
}

func TestPublishingWaitsForANewAppWithAFreshTokenEachTime(t *testing.T) {
	c := newCheckout(t)
	c.first("publish", turn{err: appNotFound}, turn{err: appNotFound})
	c.first("token", turn{out: "a\n"}, turn{out: "b\n"}, turn{out: "c\n"})
	c.deploy()
	got := strings.Fields(read(t, c.dir, "input"))
	if !slices.Equal(got, []string{"a", "b", "c"}) || len(c.calls("az deployment")) != 1 || c.elapsed() == 0 {
		t.Errorf("it published with %q in %s, having called %q", got, c.elapsed(), c.calls(""))
	}
}

func TestAnAppThatStaysUnlistedIsNotCalledMissing(t *testing.T) {
	c := newCheckout(t)
	c.always("publish", turn{err: appNotFound})
	said, err := c.run("--location", "westeurope")
	if err == nil || !strings.Contains(said, "the-appId exists") || !strings.Contains(said, "Resource Graph") ||
		c.elapsed() < 10*time.Minute || c.elapsed() > 11*time.Minute {
		t.Errorf("it gave %v after %s: %s", err, c.elapsed(), said)
	}
}

func TestPublishingWaitsForAHostWhoseRoleIsStillSpreading(t *testing.T) {
	unhealthy := turn{out: "Checking the app health...\n", err: "The host did not answer with success\n", takes: 3 * time.Minute}
	c := newCheckout(t)
	c.first("publish", unhealthy, unhealthy)
	c.deploy()
	if len(c.calls("func")) != 3 {
		t.Errorf("it called %q", c.calls("func"))
	}

	c = newCheckout(t)
	c.always("publish", unhealthy)
	if said, err := c.run("--location", "westeurope"); err == nil || !strings.Contains(said, "still fails its health check") ||
		strings.Contains(said, "Resource Graph") {
		t.Errorf("it gave %v: %s", err, said)
	}
}

func TestAnyOtherFailureToPublishIsShownAtOnce(t *testing.T) {
	for _, key := range []string{"token", "publish"} {
		c := newCheckout(t)
		c.first(key, turn{err: "no luck\n"})
		said, err := c.run("--location", "westeurope")
		if err == nil || c.elapsed() > 0 || !strings.Contains(said, "no luck") || strings.Contains(said, "is deployed") {
			t.Errorf("when %s failed it gave %v after %s: %s", key, err, c.elapsed(), said)
		}
	}
}
