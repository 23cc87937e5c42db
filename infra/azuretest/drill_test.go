//go:build integration

package azuretest

import (
	"path/filepath"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
)

// drillStandIn is az and janitor, around a pool that it keeps in a file. The file play says how the cloud and the janitor behave.
const drillStandIn = `#!/usr/bin/env bash
cd "$CHECKOUT"
call="${0##*/} $*" play=$(<play)
echo "$call" >>calls
[[ -z $FAIL_AT || $call != "$FAIL_AT"* ]] || exit 1
case $call in
"janitor status"*) echo '{"enforced": ["stale-pool-members"], "paused": false}' ;;
"janitor log"*) echo '{"entries": [{"id": "3fa9c01b77e2", "resource": "/POOL", "result": "done"}]}' ;;
"janitor undo 3fa9c01b77e2"*) cp written pool ;;
"az deployment"*) echo '{"properties": {"outputs": {"pool": {"value": "/pool"}, "network": {"value": "/network"}}}}' ;;
"az vmss nic"*) jq -n '[0, 1] | map({virtualMachine: {id: "/vms/\(.)"}, ipConfigurations: [{privateIPAddress: "10.255.0.\(. + 5)"}]})' ;;
"az vmss delete"*) [[ $play == idle ]] || jq 'del(.properties.loadBalancerBackendAddresses[0])' written >pool ;;
*If-Match=first*) [[ $play == lax ]] || { echo 'ERROR: Precondition Failed({"error":{"code":"PreconditionFailed"}})' >&2 && exit 1; } ;;
*"--method put"*) jq '.etag = "first"' <<<"$7" | tee written >pool ;;
*"--method get"*) cat pool ;;
"az group exists"*) echo true ;;
esac
`

func TestTheDrillDeletesItsGroupHoweverItEnds(t *testing.T) {
	for _, c := range []struct{ play, failAt, words string }{
		{"", "", "The drill passed"},
		{"lax", "", "AZURE ACCEPTED A STALE If-Match"},
		{"idle", "", "10.255.0.5 is still there after 1 minutes"},
		{"", "az deployment", "deleting janitor-drill-"},
		{"", "az group delete", "may go on costing money. Run: az group delete"},
	} {
		checkout := newCheckout(t)
		for _, script := range []string{"scripts/drill.sh", "scripts/drill-azure.sh"} {
			checkout.write(script, read(t, root, script))
		}
		checkout.write("bin/az", drillStandIn)
		checkout.write("bin/janitor", drillStandIn)
		checkout.write("play", c.play)
		checkout.failAt = c.failAt
		said, err := checkout.runScript("scripts/drill.sh", "azure", "--app", "/subscriptions/"+sim.Subscription+"/app",
			"--location", "westeurope", "--minutes", "1", "--yes")
		expect.Mentions(t, said, "$0.05 an hour", c.words)
		expect.Equal(t, "success after "+c.words, err == nil, c.play+c.failAt == "")
		made := strings.Fields(checkout.calls("az group create")[0])[4]
		expect.Equal(t, "deletions of "+made, len(checkout.calls("az group delete --name "+made)), 1)
		if c.failAt == "" {
			expect.Mentions(t, read(t, checkout.dir, "written"), `"drill000000"`, `"drill000001"`)
		}
	}
}

func TestTheDrillsTemplateBuildsWithNoWarningAndHasTheOutputsThatTheScriptReads(t *testing.T) {
	expect.Mentions(t, bicep(t, "build", filepath.Join(root, "infra/drill/azure.bicep")), `"pool": {`, `"network": {`)
}
