//go:build integration

package azuretest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAReleasedParameterFileAndWhatReadsTheOutputsKeepWorking(t *testing.T) {
	main := built(t)
	for _, released := range []struct{ section, kind, names string }{
		{"parameters", "string", "name location eventHub eventHubConsumerGroup subnet"},
		{"parameters", "bool", "enforceStalePoolMembers enforceLeakedInterfaces enforceStaleRoutes refreshLoadBalancers"},
		{"parameters", "object", "config"},
		{
			"parameters", "array", "furtherSubscriptions networkGroups systemTopics kubeconfigSecrets operators alertEmails " +
				"alertActionGroups",
		},
		{"outputs", "string", "appId appName storageAccount marker"},
		{"outputs", "array", "grantsToOperators grantsOnHub grantsOnSecrets grantsInSubscriptions"},
	} {
		for name := range strings.FieldsSeq(released.names) {
			main.holds(t, map[string]string{released.section + "." + name + ".type": released.kind})
		}
	}
	if required := slices.DeleteFunc(main.keys("parameters"), func(name string) bool {
		return main.at("parameters."+name+".defaultValue") != nil
	}); len(required) > 0 {
		t.Errorf("a file that lacks %v is refused", required)
	}
}

// Under another name, the account with the state and the stored dead letters would be left behind.
func TestAnUpgradeKeepsTheAppsAccountAndWhatIsInIt(t *testing.T) {
	main := built(t)
	main.holds(t, map[string]string{
		"variables.appName": "[format('{0}-{1}', toLower(parameters('name')), uniqueString(subscription().id, " +
			"toLower(parameters('name'))))]",
		"resources.storage.properties.mode": "Incremental",
	})
	main.module("storage").holds(t, map[string]string{
		"resources.account.name": "[format('janitor{0}', uniqueString(parameters('appName')))]",
	})
}

// Azure refuses to move an assignment to another scope, and to repeat one under another name.
func TestAnUpgradeKeepsTheQueuesAssignmentAndRetiresTheContainers(t *testing.T) {
	const released = "[guid(resourceId('Microsoft.Storage/storageAccounts', parameters('accountName')), parameters('principalId'), " +
		"variables('builtInRoles').%s)]"
	main, old := built(t), fmt.Sprintf(released, "blobContributor")
	sender := main.module("watched", "events", "sender")
	sender.holds(t, map[string]string{"resources.send.name": fmt.Sprintf(released, "queueSender"), "outputs.retiredGrant.value": old})
	if strings.Contains(fmt.Sprint(sender.at("resources")), old) {
		t.Error("an assignment has the retired name")
	}
	main.module("watched", "events").holds(t, map[string]string{"outputs.retiredGrant.value": "reference('sender').outputs.retiredGrant"})
	main.module("watched").holds(t, map[string]string{"outputs.retiredGrant.value": "reference('events').outputs.retiredGrant"})
	main.holds(t, map[string]string{"outputs.retiredGrants.copy.input": ".outputs.retiredGrant"})
}
