//go:build integration

package azuretest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheHubTriggerIsPublishedOnlyWithAHub(t *testing.T) {
	always := []string{"Backfill", "Events", "Sweep", "Webhook"}
	for members, want := range map[string][]string{
		``:                          always,
		`"eventHub": {"value": ""}`: always,
		withHub:                     append(always, "ActivityLog"),
	} {
		c := newCheckout(t)
		c.parameters(members)
		c.deploy()
		var published []string
		for file := range strings.FieldsSeq(read(t, c.dir, "published")) {
			published = append(published, filepath.Dir(file))
		}
		same(t, "with {"+members+"}, what was published", published, want)
	}
}

// The zip holds the trigger, and so does the code that runs while a hub is being dropped.
func TestWithNoHubTheTriggerIsOffAndItsSettingsResolveToNowhere(t *testing.T) {
	const off = "AzureWebJobs.ActivityLog.Disabled"
	main := built(t)
	main.holds(t, map[string]string{
		"resources.app.properties.parameters.settings.value": "if(empty(parameters('eventHub')), variables('noHub'), " +
			"reference('hub').outputs.settings.value)",
	})
	with, idle := main.module("hub").keys("outputs.settings.value"), main.part("variables.noHub")
	same(t, "the settings with no hub", main.keys("variables.noHub"), append(without(with, []string{"ActivityLogHub__clientId"}), off))
	for name, value := range idle {
		if value == "" {
			t.Errorf("%s is empty", name)
		}
	}
	if idle[off] != "true" || strings.Contains(fmt.Sprint(with), off) {
		t.Errorf("%s is %v with no hub, and a hub sets %v", off, idle[off], with)
	}
	if host := fmt.Sprint(idle["ActivityLogHub__fullyQualifiedNamespace"]); !strings.HasSuffix(host, ".invalid") {
		t.Errorf("someone could own %s", host)
	}
}
