//go:build integration

package azuretest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
)

const assignments = `[
	{"id": "/kept/read", "name": "read", "description": "the-marker"},
	{"id": "/spare/pools", "name": "pools", "description": "the-marker"},
	{"id": "/another/janitor", "name": "a", "description": "the-marker-2"},
	{"id": "/by/hand", "name": "b", "description": null}]`

func steps() []string {
	return []string{
		"az account show", "az eventgrid system-topic list", "package.sh azure", "az deployment sub create",
		"az role assignment list", "az role assignment delete", "az account get-access-token", "func azure functionapp publish",
	}
}

func TestTheScriptBuildsDeploysRevokesPublishesAndThenChecks(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-role", assignments)
	said := c.deploy()
	if calls := c.calls(""); !slices.EqualFunc(calls, append(steps(), "az rest"), strings.HasPrefix) {
		t.Errorf("the calls were %q", calls)
	}
	publish := "func azure functionapp publish the-appName --custom --subscription " + sim.Subscription +
		" --access-token-stdin in dist/azure"
	if got := c.calls("func"); !slices.Equal(got, []string{publish}) || !strings.Contains(said, "APP=the-appId") {
		t.Errorf("it ran %q and said %s", got, said)
	}
}

func TestTheScriptStopsAtTheFirstError(t *testing.T) {
	for i, step := range steps() {
		c := newCheckout(t)
		c.write("reply-role", assignments)
		c.failAt = step
		// Both ends of a pipe start.
		if step == "az account get-access-token" {
			i++
		}
		if said, err := c.run("--location", "westeurope"); err == nil || len(c.calls("")) != i+1 || strings.Contains(said, "is deployed") {
			t.Errorf("after %s failed it gave %v, having called %q", step, err, c.calls(""))
		}
	}
}

func TestTheScriptRevokesOnlyItsOwnSpareAssignments(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-role", assignments)
	c.deploy()
	same(t, "what was revoked", captures(`--ids (\S+)`, strings.Join(c.calls("az role assignment delete"), "\n")), []string{"/spare/pools"})
}

func TestAnUpgradeRevokesTheTopicsRoleOnTheOldContainerAndNoOtherThere(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-role", `[{"id": "/dead-letters/topic", "name": "retired", "description": null},
		{"id": "/dead-letters/reader", "name": "by-hand", "description": null}]`)
	said := c.deploy()
	same(t, "what was revoked", captures(`--ids (\S+)`, strings.Join(c.calls("az role assignment delete"), "\n")),
		[]string{"/dead-letters/topic"})
	if !strings.Contains(said, " ACCOUNT=the-storageAccount\n") || !strings.Contains(said, " DEAD_LETTERS=the-deadLetterAccount\n") {
		t.Errorf("it does not name both accounts: %s", said)
	}
}

func TestTheScriptRevokesNothingWhenTheDeploymentNamesNoAssignment(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-role", assignments)
	c.deploys("[]")
	if said, err := c.run("--location", "westeurope"); err == nil || len(c.calls("az role")) > 0 {
		t.Errorf("it gave %v and said %s", err, said)
	}
}

func TestTheScriptVisitsEverySubscriptionThatTheParametersName(t *testing.T) {
	c := newCheckout(t)
	c.parameters(`"furtherSubscriptions": {"value": ["further"]}, "eventHub": {"value": "/subscriptions/hubs/x"}, "kubeconfigSecrets": ` +
		`{"value": ["/subscriptions/vaults/x"]}`)
	c.deploy()
	visited := func(step string) []string { return captures(`--subscription (\S+)`, strings.Join(c.calls(step), "\n")) }
	same(t, "the search for topics", visited("az eventgrid"), []string{sim.Subscription, "further"})
	same(t, "the search for spare roles", visited("az role"), []string{sim.Subscription, "further", "hubs", "vaults"})
}

func TestActivityLogIsPackagedOnOnlyWithAHub(t *testing.T) {
	for members, want := range map[string]string{``: "false", `"eventHub": {"value": ""}`: "false",
		`"eventHub": {"value": "/subscriptions/s/x"}`: "true"} {
		c := newCheckout(t)
		c.parameters(members)
		c.deploy()
		if got := c.calls("package.sh"); !slices.Equal(got, []string{"package.sh azure ACTIVITY_LOG=" + want}) {
			t.Errorf("with {%s} it ran %q", members, got)
		}
	}
}

func TestTheScriptUsesTheSystemTopicThatExists(t *testing.T) {
	c := newCheckout(t)
	c.write("reply-eventgrid", `[{"id": "/blobs", "topicType": "Microsoft.Storage.StorageAccounts"},
		{"id": "/theirs", "topicType": "microsoft.resources.subscriptions", "identity": {"principalId": "p"}}]`)
	c.deploy()
	if call := c.calls("az deployment")[0]; !strings.Contains(call, `systemTopics=["/theirs"]`) {
		t.Errorf("it ran %s", call)
	}
}

func TestTheScriptNamesWhatIsWrongBeforeItChangesAnything(t *testing.T) {
	region := []string{"--location", "westeurope"}
	for want, bad := range map[string]struct {
		args  []string
		spoil func(*checkout)
	}{
		"--location is missing":    {},
		"--location needs a value": {args: []string{"--location", "--subscription", "s"}},
		"not a region's name":      {args: []string{"--location", "West Europe"}},
		"unknown argument --force": {args: []string{"--force"}},
		"none.json does not exist": {args: []string{"--location", "westeurope", "--parameters", "none.json"}},
		"not installed: func":      {region, func(c *checkout) { must(t, os.Remove(filepath.Join(c.dir, "bin/func"))) }},
		"not a JSON parameter":     {region, func(c *checkout) { c.parameters("oops") }},
		"enforce, azure.refresh": {
			region, func(c *checkout) { c.parameters(`"config": {"value": {"enforce": [], "azure": {"refresh": true}}}`) },
		},
		"system-assigned identity": {region, func(c *checkout) {
			c.write("reply-eventgrid", `[{"id": "/theirs", "topicType": "Microsoft.Resources.Subscriptions", "identity": null}]`)
		}},
	} {
		c := newCheckout(t)
		if bad.spoil != nil {
			bad.spoil(c)
		}
		if said, err := c.run(bad.args...); err == nil || !strings.Contains(said, want) || len(c.calls("az deployment")) > 0 {
			t.Errorf("want %q, got %v: %s", want, err, said)
		}
	}
}
