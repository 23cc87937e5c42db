package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
)

// exported is one Event Hubs message with the deletions of n VMs, each padded with a property that nobody reads.
func exported(n, padding int) string {
	records := make([]string, n)
	for i := range records {
		records[i] = fmt.Sprintf(`{"time": "2026-03-04T10:15:00Z", "category": "Administrative", "resultType": "Success",
			"resourceId": "/SUBSCRIPTIONS/%s/RESOURCEGROUPS/PROD/PROVIDERS/MICROSOFT.COMPUTE/VIRTUALMACHINES/VM-%d",
			"operationName": "MICROSOFT.COMPUTE/VIRTUALMACHINES/DELETE", "properties": {"requestbody": %q}}`,
			sim.Subscription, i, strings.Repeat(`"`, padding/2))
	}
	return `{"records": [` + strings.Join(records, ",") + `]}`
}

func TestHubRecordsAreQueuedAndNotHandled(t *testing.T) {
	a := newApp(t)
	if status, _ := a.post("ActivityLog", sample(t, "azure-functions-eventhub.json")); status != http.StatusOK ||
		len(a.queue.signals()) == 0 || len(a.Calls) > 0 {
		t.Errorf("it answered %d, queued %v and made %d calls", status, a.queue.messages, len(a.Calls))
	}
}

func TestABigHubBatchIsSplitAndLosesNothing(t *testing.T) {
	a := newApp(t)
	status, _ := a.post("ActivityLog", hubInvocation(exported(500, 0), exported(500, 0)))
	if got := len(a.queue.signals()); status != http.StatusOK || got != 1000 || len(a.queue.messages) < 2 {
		t.Errorf("it answered %d and queued %d signals in %d messages", status, got, len(a.queue.messages))
	}
}

// Each quoting doubles the backslashes, so the invocation is several times the size of its messages.
func TestTheLargestBatchThatHostJSONAllowsIsRead(t *testing.T) {
	a := newApp(t)
	messages := make([]string, readHostJSON(t).Extensions.EventHubs.MaxEventBatchSize)
	for i := range messages {
		messages[i] = exported(1, 1<<20)
	}
	if status, _ := a.post("ActivityLog", hubInvocation(messages...)); status != http.StatusOK || len(a.queue.signals()) != len(messages) {
		t.Errorf("it answered %d and queued %d of %d signals: %s", status, len(a.queue.signals()), len(messages), a.log)
	}
}

func TestAHubBatchIsRetriedUnlessAllOfItIsQueued(t *testing.T) {
	for _, failsAt := range []int{1, 2} {
		a := newApp(t)
		a.queue.failsAt = failsAt
		if status, _ := a.post("ActivityLog", hubInvocation(exported(500, 0))); status != http.StatusInternalServerError {
			t.Errorf("with message %d refused, it answered %d", failsAt, status)
		}
	}
}

func TestAnUnreadableHubMessageGoesToThePoisonQueueAndDoesNotHoldUpTheHub(t *testing.T) {
	a := newApp(t)
	status, _ := a.post("ActivityLog", hubInvocation("not JSON "+strings.Repeat("<", 100_000), exported(1, 0)))
	if status != http.StatusOK || len(a.queue.signals()) != 1 || len(a.queue.messages) != 2 {
		t.Fatalf("it answered %d and queued %d messages", status, len(a.queue.messages))
	}
	if good, bad := a.deliverNext(), a.deliverNext(); good != http.StatusOK || bad != http.StatusInternalServerError {
		t.Errorf("Events answered the good record with %d and the bad one with %d", good, bad)
	}
}

func TestWithoutAQueueAnUnreadableHubMessageIsLoggedAndPassedOver(t *testing.T) {
	a := newApp(t)
	a.handler.Queue = nil
	if status, _ := a.post("ActivityLog", hubInvocation("not JSON")); status != http.StatusOK ||
		len(a.lines("a message was refused")) != 1 {
		t.Errorf("it answered %d and logged %s", status, a.log)
	}
}

func TestAnEmptyHubBatchQueuesNothing(t *testing.T) {
	a := newApp(t)
	if status, _ := a.post("ActivityLog", hubInvocation()); status != http.StatusOK || len(a.queue.messages) > 0 {
		t.Errorf("it answered %d and queued %v", status, a.queue.messages)
	}
}

func TestAFailureTooLongForOneMessageDoesNotHoldUpTheHub(t *testing.T) {
	a := newApp(t)
	// JSON spells each of these characters in six bytes.
	causes := batchOf(8, `{"code": "VMExtensionProvisioningError", "message": "`+strings.Repeat("<", 2000)+`"}`)
	record := fmt.Sprintf(`{"records": [{"time": "2026-03-04T10:15:00Z", "category": "Administrative", "resultType": "Failure",
		"resourceId": %q,
		"operationName": "Microsoft.Compute/virtualMachines/write", "properties": {"statusMessage": %q}}]}`,
		a.Azure.ID("Microsoft.Compute/virtualMachines", "vm"), causes)
	if status, _ := a.post("ActivityLog", hubInvocation(record, exported(1, 0))); status != http.StatusOK || len(a.queue.signals()) != 2 {
		t.Errorf("it answered %d and logged %s", status, a.log)
	}
}
