//go:build integration

package azuretest

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheTopicHasEachRoleOnAWholeAccountAndNoBlobRoleOnTheApps(t *testing.T) {
	sender := built(t).module("watched", "events", "sender")
	var grants []string
	for _, name := range sender.keys("resources") {
		if r := sender.part("resources." + name); r["type"] == "Microsoft.Authorization/roleAssignments" {
			grants = append(grants, fmt.Sprint(captures(`\.(\w+)\)\]$`, fmt.Sprint(r.at("properties.roleDefinitionId"))), " on ",
				r["scope"]))
		}
	}
	same(t, "the topic", grants, []string{
		"[queueSender] on [format('Microsoft.Storage/storageAccounts/{0}', parameters('accountName'))]",
		"[blobContributor] on [format('Microsoft.Storage/storageAccounts/{0}', parameters('deadLetterAccountName'))]",
	})
}

func TestEventsAndDeadLettersGoToTheAccountsThatTheTopicHasItsRolesOn(t *testing.T) {
	main := built(t)
	main.holds(t, map[string]string{
		"resources.watched.properties.parameters.home.value.account":           "reference('storage').outputs.accountName",
		"resources.watched.properties.parameters.home.value.deadLetterAccount": "reference('deadLetters').outputs.accountName",
		"outputs.storageAccount.value":                                         "reference('storage').outputs.accountName",
		"outputs.deadLetterAccount.value":                                      "reference('deadLetters').outputs.accountName",
	})
	events := main.module("watched", "events")
	events.holds(t, map[string]string{
		"variables.account":                                                  "parameters('home').account)",
		"variables.deadLetterAccount":                                        "parameters('home').deadLetterAccount)",
		"resources.sender.properties.parameters.accountName.value":           "parameters('home').account]",
		"resources.sender.properties.parameters.deadLetterAccountName.value": "parameters('home').deadLetterAccount]",
		"resources.deliveries.dependsOn":                                     "sender",
	})
	events.part("resources.deliveries.properties").holds(t, map[string]string{
		"deliveryWithResourceIdentity.destination.properties.resourceId":                    "variables('account')",
		"deadLetterWithResourceIdentity.deadLetterDestination.properties.resourceId":        "variables('deadLetterAccount')",
		"deadLetterWithResourceIdentity.deadLetterDestination.properties.blobContainerName": "variables('deadLetterContainer')",
	})
	main.module("deadLetters").holds(t, map[string]string{"resources.account::blobs::letters.name": "variables('deadLetterContainer')"})
}

func TestTheTwoAccountsHaveValidNamesOfTheirOwn(t *testing.T) {
	const longest, unique = 24, 13
	main := built(t)
	var prefixes []string
	for _, name := range []string{"storage", "deadLetters"} {
		prefixes = append(prefixes, captures(`^\[format\('([a-z0-9]+)\{0\}', uniqueString\(`,
			fmt.Sprint(main.module(name).at("resources.account.name")))...)
	}
	if len(set(prefixes)) != 2 || max(len(prefixes[0]), len(prefixes[1]))+unique > longest {
		t.Errorf("the names start with %s", strings.Join(prefixes, " and "))
	}
}
