package azuretest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
)

// delivery is an entry of filters.json.
type delivery struct {
	Filter struct {
		IncludedEventTypes []string
		AdvancedFilters    []struct {
			Key, OperatorType string
			Values            []string
		}
	}
}

// passes judges as Event Grid does: every condition must hold, with any of its values, in any letter case.
func (d delivery) passes(t *testing.T, eventType, operation string) bool {
	operators := map[string]func(string, string) bool{
		"StringIn": strings.EqualFold, "StringBeginsWith": strings.HasPrefix, "StringEndsWith": strings.HasSuffix,
	}
	for _, f := range d.Filter.AdvancedFilters {
		holds := operators[f.OperatorType]
		if holds == nil || f.Key != "data.operationName" {
			t.Fatalf("this test cannot judge %s on %s", f.OperatorType, f.Key)
		}
		if !slices.ContainsFunc(f.Values, func(value string) bool { return holds(strings.ToLower(operation), strings.ToLower(value)) }) {
			return false
		}
	}
	return slices.Contains(d.Filter.IncludedEventTypes, eventType)
}

// checkDelivery wants an event delivered once if the decoder reads a signal in it, and otherwise not at all.
func checkDelivery(t *testing.T, payload string) (delivered int) {
	t.Helper()
	e := decode[struct {
		EventType, Type string
		Data            struct{ OperationName string }
	}](t, payload)
	for _, d := range decode[[]delivery](t, module(t, "filters.json")) {
		if d.passes(t, e.EventType+e.Type, e.Data.OperationName) {
			delivered++
		}
	}
	if decoded := event.DecodeBytes([]byte(payload)); decoded.Err() != nil || delivered != len(decoded.Signals) {
		t.Errorf("%s of %s is delivered %d times, and gives %d signals (%v)", e.EventType+e.Type, e.Data.OperationName, delivered,
			len(decoded.Signals), decoded.Err())
	}
	return delivered
}

func TestTheFilterListsTheDecodersOperations(t *testing.T) {
	var listed []string
	for _, d := range decode[[]delivery](t, module(t, "filters.json")) {
		for _, f := range d.Filter.AdvancedFilters {
			if f.OperatorType == "StringIn" {
				listed = append(listed, f.Values...)
			}
		}
	}
	same(t, "filters.json", listed, event.AzureOperations())
}

func TestTheFiltersPassExactlyTheSamplesThatGiveASignal(t *testing.T) {
	counts := map[int]int{}
	for _, file := range glob(t, "events/azure-eventgrid-*", "events/azure-cloudevent*", "events/ignored/azure-eventgrid-*") {
		text := strings.TrimSpace(read(t, file))
		if !strings.HasPrefix(text, "[") {
			text = "[" + text + "]"
		}
		for _, one := range decode[[]json.RawMessage](t, text) {
			counts[checkDelivery(t, string(one))]++
		}
	}
	if counts[0] == 0 || counts[1] == 0 {
		t.Errorf("the samples should fall on both sides, and fell %v", counts)
	}
}

func TestTheFiltersAndTheDecoderAgreeOnEveryOutcomeOfEveryOperation(t *testing.T) {
	kinds := []string{
		"Microsoft.Compute/virtualMachineScaleSets", "Microsoft.Compute/virtualMachineScaleSets/virtualMachines",
		"Microsoft.Compute/virtualMachines",
		"Microsoft.Compute/virtualMachines/extensions", "Microsoft.Compute/disks", "Microsoft.Network/routeTables",
		"Microsoft.Network/loadBalancers/backendAddressPools",
		"Microsoft.NetworkCloud/clusters", "Microsoft.ComputeSchedule/actions", "Microsoft.Storage/storageAccounts",
	}
	verbs := map[string]string{"write": "Write", "delete": "Delete", "delete/action": "Action", "restart/action": "Action"}
	for _, kind := range kinds {
		provider, path, _ := strings.Cut(kind, "/")
		id := "/subscriptions/" + sim.Subscription + "/resourceGroups/prod/providers/" + provider + "/" +
			strings.ReplaceAll(path, "/", "/1/") + "/1"
		for verb, class := range verbs {
			for _, outcome := range []string{"Success", "Failure", "Cancel"} {
				checkDelivery(t, fmt.Sprintf(`{"specversion": "1.0", "id": "1", "source": "s", "type": `+
					`"Microsoft.Resources.Resource%s%s", "subject": %q, "data": {"operationName": "%s/%s"}}`,
					class, outcome, id, kind, verb))
			}
		}
	}
}
