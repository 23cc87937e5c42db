package event

import (
	"fmt"
	"strings"
	"testing"
)

func entry(name, status, resource string) string {
	return fmt.Sprintf(`{"operationName":%q,"status":%q,"resourceId":%q,"eventTimestamp":"2026-03-04T10:15:00Z"}`, name, status, resource)
}

func TestOnlyAWholeFinishedOperationOnItsOwnTypeGivesASignal(t *testing.T) {
	const set, table = "Microsoft.Compute/virtualMachineScaleSets", providers + "Microsoft.Network/routeTables/nodes"
	for _, c := range []struct {
		name, status, resource string
		want                   Kind
	}{
		{strings.ToUpper(set + "/delete"), "SUCCESS", scaleSet, Gone},
		{set + "/delete", "Started", scaleSet, ""},
		{set + "/delete", "Accepted", scaleSet, ""},
		{set + "/delete", "", scaleSet, ""},
		{set + "/delete", "Failed", scaleSet, Failed},
		{set + "/delete", "Succeeded", vm, ""},
		{set + "/delete", "Succeeded", scaleSet + "/virtualMachines/3", ""},
		{set + "/virtualMachines/delete", "Succeeded", scaleSet, ""},
		{set + "/extensions/delete", "Succeeded", scaleSet, ""},
		{set + "/deallocate/action", "Succeeded", scaleSet, ""},
		{set + "/write", "Failure", scaleSet, Failed},
		{"Microsoft.Network/routeTables/write", "Failed", table, Failed},
		{"Microsoft.Network/routeTables/write", "Succeeded", table, ""},
		{"Microsoft.Network/routeTables/write", "Failed", vm, ""},
		{"Microsoft.Network/locations/write", "Failed", "/subscriptions/" + subscription, ""},
		{"Microsoft.NetworkCloud/racks/write", "Failed", providers + "Microsoft.NetworkCloud/racks/a", ""},
	} {
		d := decodeText(entry(c.name, c.status, c.resource))
		var got Kind
		for _, s := range d.Signals {
			got += s.Kind
		}
		if got != c.want || d.Err() != nil || d.Ignored+len(d.Signals) != 1 {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

func TestEveryListedOperationGivesASignal(t *testing.T) {
	for _, name := range AzureOperations() {
		var all string
		for _, resource := range []string{scaleSet, scaleSet + "/virtualMachines/3", vm} {
			all += entry(name, "Succeeded", resource)
		}
		want := 1
		if strings.HasSuffix(name, "ScaleSets/evictSpotVM/action") {
			want = 2 // it may name the set or the instance
		}
		if d := decodeText(all); len(d.Signals) != want || d.Ignored != 3-want {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestAResourceIDThatCouldSteerARequestIsAProblem(t *testing.T) {
	for _, resource := range []string{"", "worker-1", vm + "/../other", vm + "?x=1", vm + "%2f", vm + "\n",
		vm + strings.Repeat("a", maxID)} {
		wantProblem(t, decodeText(entry("Microsoft.Compute/virtualMachines/delete", "Succeeded", resource)), 0, "resource")
	}
}

func TestTheSubscriptionIsLowerCaseAndTheResourceAsSpelt(t *testing.T) {
	want := azureSignal(Gone, strings.Replace(scaleSet, "00000000", "ABCDEF00", 1))
	want.Account = "abcdef00" + subscription[8:]
	wantSignals(t, decodeText(entry("Microsoft.Compute/virtualMachineScaleSets/delete", "Succeeded", want.Resource)), want)
}

func TestHarmlessVariationsGiveTheSameAzureSignal(t *testing.T) {
	data := `{"operationName":"Microsoft.Compute/virtualMachineScaleSets/delete"}`
	for name, payload := range map[string]string{
		"specVersion":      sample(t, "azure-cloudevent", "specversion", "specVersion"),
		"dead letter":      sample(t, "azure-cloudevent", `"id":`, `"last_outcome":{"a":1},"id":`),
		"data_base64":      sample(t, "azure-cloudevent", `"data":`, `"data_base64":"`+b64(data)+`","x":`),
		"data in a string": sample(t, "azure-cloudevent", `"data":`, `"data":`+quoted(data)+`,"x":`),
		"string claims": sample(t, "azure-eventgrid-scale-set-deleted", `"claims":`, `"claims":"{x}","x":`, `"authorization":`,
			`"authorization":"x","y":`),
		"numeric source":  sample(t, "azure-alert-legacy", `"Administrative"`, "2"),
		"American time":   sample(t, "azure-activity-log-api", "2026-03-04T10:15:00Z", "3/4/2026 10:15:00 AM"),
		"no zone":         sample(t, "azure-activity-log-api", "10:15:00Z", "10:15:00.0000000"),
		"any binding":     sample(t, "azure-functions-queue", `"event":`, `"item":`),
		"renamed request": sample(t, "azure-functions-http", `"req":`, `"request":`),
		"object binding":  `{"Data":{"event":` + sample(t, "azure-cloudevent") + `},"Metadata":{}}`,
	} {
		t.Run(name, func(t *testing.T) { wantSignals(t, decodeText(payload), azureSignal(Gone, scaleSet)) })
	}
}

func TestTheEventTypeOutranksTheStatusInTheData(t *testing.T) {
	wantSignals(t, decodeText(sample(t, "azure-eventgrid-vm-write-failed", `"Failed"`, `"Succeeded"`)), failedWrite())
}

func TestATimerIsKnownByItsNameOrItsShape(t *testing.T) {
	for _, binding := range []string{`"timer":null`, `"tick":{"IsPastDue":true}`, `"tick":"{\"IsPastDue\":false}"`} {
		wantSignals(t, decodeText(`{"Data":{`+binding+`},"Metadata":{}}`), Signal{Cloud: Azure, Kind: Sweep})
	}
}

func TestABrokenAzureWrapperIsAProblem(t *testing.T) {
	for payload, words := range map[string]string{
		sample(t, "azure-cloudevent", `"1.0"`, `"2.0"`):                    `version "2.0"`,
		sample(t, "azure-cloudevent", `"data":`, `"data_base64":"!","x":`): "bad CloudEvent",
		sample(t, "azure-cloudevent", `"data":`, `"x":`):                   "names no operation",
		sample(t, "azure-cloudevent", `"type":`, `"x":`):                   "no type",
		sample(t, "azure-functions-http", `"Body":`, `"x":`):               "Data.req.Body: the payload is empty",
		`{"Data":{"event":"not JSON"},"Metadata":{}}`:                      "Data.event: expected an event",
		`{"Data":{},"Metadata":{}}`:                                        "no binding",
	} {
		wantProblem(t, decodeText(payload), 0, words)
	}
}

func TestOnlyAValidationEventHasAValidationCode(t *testing.T) {
	batch := sample(t, "ignored/azure-eventgrid-validation", "2026-03", "2026-00")
	for body, want := range map[string]string{
		"\n" + batch:              "example-code",
		strings.Trim(batch, "[]"): "example-code",
		strings.Replace(batch, "SubscriptionValidation", "Other", 1): "",
		strings.Replace(batch, "example-code", "", 1):                "",
		"":         "",
		"[null,1]": "",
	} {
		if got, ok := ValidationCode([]byte(body)); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", body, got, ok)
		}
	}
}
