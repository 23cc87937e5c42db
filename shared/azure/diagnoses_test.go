package azure_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

func failure(s *stage.Stage, code, message string) sim.Operation {
	s.Wait(time.Second)
	return s.Azure.Log(s.Azure.ID("Microsoft.Compute/virtualMachines", "worker"), "write", code, message)
}

func TestEachKnownFailureIsExplainedWithItsFix(t *testing.T) {
	for _, c := range []struct{ code, message, reason, advice string }{
		{"OperationNotAllowed", "Azure Spot Virtual Machine is not supported in Availability Set.", "Spot VM cannot be", "spotVMOptions"},
		{"OperationNotAllowed", "Operation results in exceeding approved Total Regional Cores quota.", "quota", "az vm list-usage"},
		{"DenyAssignmentAuthorizationFailed", "Access is denied.", "deny assignment", "No role helps"},
		{"ScopeLocked", "The scope is locked.", "a lock", "az lock list"},
		{"RequestDisallowedByPolicy", "Disallowed.", "a policy", "az policy assignment list"},
		{"SkuNotAvailable", "The size is not available here.", "is not offered there", "another size"},
		{"ZonalAllocationFailed", "No room.", "capacity", "zone"},
		{"SubnetIsFull", "Subnet nodes does not have enough capacity for 30 IP addresses.", "subnet", "subnet"},
		{"PublicIPCountLimitReached", "Cannot create more than 10 public IP addresses.", "public", "az network list-usages"},
		{"InUseSubnetCannotBeDeleted", "Subnet nodes is in use by /nic and cannot be deleted.", "still in use", "Delete what is in it"},
		{"NeverSeenBefore", "Something new.", "NeverSeenBefore (Something new.)", "az monitor activity-log list"},
		{
			"LinkedAuthorizationFailed", "The client 'c' with object id 'o' has permission to perform action " +
				"'Microsoft.Compute/virtualMachines/write' on scope '/vm'; " +
				"however, it does not have permission to perform action(s) 'Microsoft.Network/networkInterfaces/join/action' on the " +
				"linked scope(s) '/nic$(id)' (respectively).",
			"o lacks Microsoft.Network/networkInterfaces/join/action on /nic",
			"az role assignment create --assignee-object-id o --role 'Network Contributor' --scope '/nic$(id)'",
		},
	} {
		s := stage.New().OnAzure()
		f := expect.Find(t, s.Replay(failure(s, c.code, c.message).Event()), engine.Reported)
		expect.Mentions(t, f.Reason, c.reason)
		expect.Mentions(t, f.Advice, c.advice)
	}
}

func TestOneQuotaIsOneFindingAndTheProvidersMessageIsWhole(t *testing.T) {
	s := stage.New().OnAzure()
	message := "Operation results in exceeding approved standardDSv3Family Cores quota. Location: eastus. " +
		strings.Repeat("More detail. ", 200) + "The end."
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		s.Azure.Log(s.Azure.ID("Microsoft.Compute/virtualMachines", name), "write", "OperationNotAllowed", message)
	}
	s.Wait(time.Minute)
	r := s.Scan()
	expect.Equal(t, "findings", len(r.Findings), 1)
	expect.Find(t, r, engine.Reported, "quota", "worker-1", "worker-3", "The end.")
}

func TestAFailureThatOnlyMeansTryAgainIsDropped(t *testing.T) {
	s := stage.New().OnAzure()
	expect.Quiet(t, s.Replay(failure(s, "RetryableErrorDueToAnotherOperation", "Busy.").Event()))
}

func TestAFailureWaitsForTheActivityLogAndAsksToBeHandledAgain(t *testing.T) {
	s := stage.New().OnAzure()
	s.Azure.LogLag = 10 * time.Minute
	payload := failure(s, "ScopeLocked", "Locked.").Event()
	r := s.Replay(payload)
	expect.Find(t, r, engine.Waiting, "lags")
	expect.Equal(t, "signals to handle again", len(r.Again), 1)
	s.Wait(s.Azure.LogLag)
	expect.Find(t, s.Replay(payload), engine.Reported, "a lock")
}

func TestRepeatsAreOneFindingUntilTheOperationSucceeds(t *testing.T) {
	s := stage.New().OnAzure()
	var last sim.Operation
	for range 4 {
		last = failure(s, "ScopeLocked", "Locked.")
	}
	e := s.Engine()
	// The last attempt comes both as an event and from the log.
	signals := append(e.Everything(), event.DecodeBytes(last.Event()).Signals...)
	r := e.Run(t.Context(), engine.Request{Signals: signals})
	expect.Find(t, r, engine.Reported, "failed 4 times")
	expect.Equal(t, "findings", len(r.Findings), 1)
	failure(s, "", "")
	expect.Quiet(t, s.Scan())
}

func TestAnEmptyPoolNamesTheLiveScaleSetsAndOnBasicTheLikelyCause(t *testing.T) {
	s := stage.New().OnAzure()
	s.Azure.AddScaleSet("aks-new-1-vmss", "10.240.0.4")
	b := s.Azure.AddBalancer("kubernetes")
	b.SKU = "Basic"
	b.AddPool("ingress")
	expect.Find(t, s.Scan(), engine.Reported, "empty-pools", "aks-new-1-vmss", "primaryScaleSetName")
}

func TestANodeIsAnOrphanOnlyOnA404(t *testing.T) {
	s := stage.New().OnAzure().WithCluster()
	set := s.Azure.AddScaleSet("aks-main-1-vmss", "10.240.0.4", "10.240.0.5")
	for n, vm := range append(s.Azure.Members(set), s.Azure.AddVM("hidden", "10.240.0.6")) {
		s.Cluster.AddNode(fmt.Sprint("node-", n), "azure://"+vm.ID, false)
	}
	s.Azure.Hidden[s.Azure.VMs[2].NIC.ID] = true
	s.Azure.DeleteVM(s.Azure.VMs[0])
	r := s.Scan()
	expect.Equal(t, "command", expect.Find(t, r, engine.Reported).Command, "kubectl delete node node-0")
	expect.Equal(t, "findings", len(r.Findings), 1)
}

func TestAFailureWhoseCauseNeverReachesTheLogIsReportedInTheEnd(t *testing.T) {
	for said, age := range map[string]time.Duration{"gives no cause": 2 * time.Hour,
		"longer ago than the activity log": 91 * 24 * time.Hour} {
		s := stage.New().OnAzure()
		event := failure(s, "SkuNotAvailable", "").Event()
		s.Azure.Activity = nil
		s.Wait(age)
		r := s.Replay(event)
		expect.Find(t, r, engine.Reported, said)
		expect.Equal(t, "to be handled again", len(r.Again), 0)
	}
}

func TestAnActivityLogTooLongForASweepIsSaidToBeCut(t *testing.T) {
	for entries, cut := range map[int]bool{10: false, 11: true} {
		s := stage.New().OnAzure()
		for range entries {
			failure(s, "SkuNotAvailable", "")
		}
		s.PageSize = 1
		r := s.Scan()
		expect.Find(t, r, engine.Reported, "failed 10 times")
		expect.Equal(t, "the note", strings.Contains(strings.Join(r.Notes, ""), "only its newest entries"), cut)
	}
}
