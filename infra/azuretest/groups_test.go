//go:build integration

package azuretest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
)

const groupScript = "scripts/deploy-management-groups.sh"

// withGroup has a management group with the janitor's own subscription, a disabled one, and two more on pages of their own.
func withGroup(t *testing.T, enforceIn ...string) *checkout {
	c := newCheckout(t)
	settings := map[string]string{
		"appName": `"app"`, "managementGroups": `["platform"]`, "subscriptions": `["` + sim.Subscription + `"]`,
		"roleNames": `["read", "stale-routes", "stale-dns-records"]`, "enforceIn": encode(enforceIn),
		"zones": `["/subscriptions/SECOND/resourceGroups/dns/providers/Microsoft.Network/privateDnsZones/internal.example"]`,
	}
	var members []string
	for _, name := range captures(`(?m)^  (\w+):`, captures(`(?s)output forGroups object = \{(.*?)\n\}`, mainBicep(t))[0]) {
		if settings[name] == "" {
			settings[name] = encode("the-" + name)
		}
		members = append(members, encode(name)+": "+settings[name])
	}
	c.write("reply-settings", "{"+strings.Join(members, ",")+"}")
	c.write("reply-group", `["READ"]`)
	c.write("reply-member", `[]`)
	c.write("reply-accounts", `[{"id": "closed", "state": "Disabled"}, {"id": "first", "state": "Enabled"}]`)
	c.write("reply-descendants", `{"value": [{"id": "/subscriptions/SECOND"}, {"id": "/subscriptions/closed"}, {"id": "/subscriptions/`+
		sim.Subscription+`"}]}`)
	firstPage := turn{
		out: `{"value": [{"id": "/providers/Microsoft.Management/managementGroups/below"}, {"id": "/subscriptions/first"}], "nextLink": ` +
			`"descendants?more"}`,
	}
	c.write("turn-descendants-1", firstPage.script())
	c.write("turn-descendants-3", firstPage.script())
	return c
}

func (c *checkout) coverGroups() {
	c.t.Helper()
	if said, err := c.runScript(groupScript, "--location", "westeurope"); err != nil {
		c.t.Fatalf("%v: %s", err, said)
	}
}

// given returns a deployment's parameters, and fails unless they are all that its template declares.
func given(t *testing.T, call, template string) map[string]string {
	values := map[string]string{}
	for name, p := range decode[struct {
		Parameters map[string]struct{ Value json.RawMessage }
	}](t, captures(`--parameters (\{.*\})`, call)[0]).Parameters {
		values[name] = string(p.Value)
	}
	same(t, "the parameters for "+template, slices.Collect(maps.Keys(values)), captures(`(?m)^param (\w+)`, read(t, root, template)))
	return values
}

func TestTheRolesGoOnTheGroupAndEachEnabledSubscriptionGetsItsEvents(t *testing.T) {
	c := withGroup(t)
	c.coverGroups()
	given(t, c.calls("az deployment mg create --management-group-id platform")[0], "infra/management-group.bicep")
	roles := map[string]string{}
	for _, call := range c.calls("az deployment sub create") {
		roles[captures(`--subscription (\S+)`, call)[0]] = given(t, call, "infra/modules/subscription.bicep")["roleNames"]
	}
	if want := map[string]string{"first": `[]`, "second": `["stale-dns-records"]`}; !maps.Equal(roles, want) {
		t.Errorf("the subscriptions got %v", roles)
	}
}

func TestRunAgainItAsksForTheSameAndRevokesOnlyWhatIsNoLongerWanted(t *testing.T) {
	c := withGroup(t)
	c.coverGroups()
	first := c.calls("az deployment")
	c.write("calls", "")
	c.write("turn-role-4", turn{out: `[{"id": "/kept", "name": "read", "description": "Granted through a management group to app"},
		{"id": "/spare", "name": "pools", "description": "Granted through a management group to app"},
		{"id": "/theirs", "name": "x", "description": null}]`}.script())
	c.coverGroups()
	if !slices.Equal(c.calls("az deployment"), first) {
		t.Errorf("first %q, and then %q", first, c.calls("az deployment"))
	}
	same(t, "what was revoked", c.calls("az role assignment delete"), []string{"az role assignment delete --ids /spare"})
}

func TestASubscriptionThatFailsIsNamedAndSpoilsNoOther(t *testing.T) {
	for _, step := range []string{"az eventgrid system-topic list --subscription first", "az deployment sub create --subscription first"} {
		c := withGroup(t)
		c.failAt = step
		said, err := c.runScript(groupScript, "--location", "westeurope")
		if err == nil || !strings.Contains(said, "cover them: first\n") ||
			len(c.calls("az deployment sub create --subscription second")) != 1 {
			t.Errorf("after %s failed it gave %v and said %s", step, err, said)
		}
	}
}

func TestTheMainScriptCoversTheGroupsThatItsParametersName(t *testing.T) {
	c := withGroup(t)
	c.parameters(`"managementGroups": {"value": ["platform"]}`)
	if c.deploy(); len(c.calls("az deployment mg create")) != 1 {
		t.Errorf("the calls were %q", c.calls(""))
	}
	c.parameters(`"managementGroups": {"value": ["platform"]}, "config": {"value": {"azure": {"resourceGroups": ["nodes"]}}}`)
	if said, err := c.run("--location", "westeurope"); err == nil || !strings.Contains(said, "cannot be limited") {
		t.Errorf("with resource groups it gave %v and said %s", err, said)
	}
}

func TestWithEnforceInTheGroupOnlyReadsAndTheNamedSubscriptionWrites(t *testing.T) {
	c := withGroup(t, "first")
	c.coverGroups()
	got := map[string]string{"group": given(t, c.calls("az deployment mg create")[0], "infra/management-group.bicep")["roleNames"]}
	for _, call := range c.calls("az deployment sub create") {
		if values := given(t, call, "infra/modules/subscription.bicep"); values["writes"] == "true" {
			got[captures(`--subscription (\S+)`, call)[0]] = values["roleNames"]
		}
	}
	if want := map[string]string{"group": `["read"]`, "first": `["stale-routes"]`}; !maps.Equal(got, want) {
		t.Errorf("the roles are %v", got)
	}
}

func TestARuleThatIsEnforcedAndExcludedIsRefusedBeforeAnythingIsDeployed(t *testing.T) {
	c := newCheckout(t)
	c.parameters(`"enforceStaleRoutes": {"value": true}, "exclude": {"value": ["empty-pools", "stale-routes"]}`)
	said, err := c.run("--location", "westeurope")
	if err == nil || !strings.Contains(said, ": stale-routes is both enforced and excluded") || len(c.calls("az deployment")) > 0 {
		t.Errorf("it gave %v and said %s", err, said)
	}
}
