package azure_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

const dead, live = "10.240.0.4", "10.240.0.9"

type nodePools struct {
	*stage.Stage
	old  *sim.ScaleSet
	pool *sim.Pool
}

func newPools(oldName string) nodePools {
	s := stage.New("stale-pool-members").OnAzure()
	p := nodePools{Stage: s, old: s.Azure.AddScaleSet(oldName, dead)}
	s.Azure.AddScaleSet("aks-new-29012786-vmss", live)
	p.pool = s.Azure.AddBalancer("kubernetes").AddPool("nodes", s.Azure.VMs...)
	s.Wait(time.Hour)
	return p
}

// deletedSet gives the scene, which no sweep has seen, once settle has passed.
func deletedSet() (nodePools, []byte) {
	p := newPools("aks-old-29012786-vmss")
	event := p.Azure.DeleteScaleSet(p.old).Event()
	p.Wait(2 * time.Minute)
	return p, event
}

func TestAPurgeChangesNothingElseInThePool(t *testing.T) {
	p, event := deletedSet()
	p.pool.Future, p.pool.SyncMode, p.pool.Entries[1].AdminState = "unknown to the SDK", "Manual", "Down"
	want := slices.Clone(p.pool.Entries[1:])
	expect.Find(t, p.Replay(event), engine.Removed, dead, "404", "available")
	expect.Equal(t, "entries", p.pool.Entries, want)
	expect.Equal(t, "the unknown setting", p.pool.Future, "unknown to the SDK")
	expect.Equal(t, "syncMode", p.pool.SyncMode, "Manual")
}

func TestThePoolsOfOneBalancerAreEachPurgedOnceAndMayEndEmpty(t *testing.T) {
	p, event := deletedSet()
	outbound := p.pool.Balancer.AddPool("outbound")
	outbound.Join(p.pool.Entries[0].Name, dead)
	p.Replay(event)
	expect.Equal(t, "entries", len(p.pool.Entries), 1)
	expect.Equal(t, "outbound entries", len(outbound.Entries), 0)
	expect.Equal(t, "writes", p.Count("backendAddressPools/write"), 2)
}

func TestEntriesWithoutAUsableNameGoByTheLedger(t *testing.T) {
	p := newPools("web")
	flexible := p.Azure.AddScaleSet("flex")
	flexible.Flexible = true
	vm := p.Azure.AddVM("single", "10.240.0.6")
	p.pool.Entries[0].Name = ""
	p.pool.Join("a", p.Azure.ScaleOut(flexible, "10.240.0.5").NIC.Address)
	p.pool.Join("b", vm.NIC.Address)
	p.Scan()
	events := [][]byte{p.Azure.DeleteScaleSet(p.old).Event(), p.Azure.DeleteScaleSet(flexible).Event(), p.Azure.DeleteVM(vm).Event()}
	expect.Find(t, p.ReplaySettled(events...), engine.Reported, "single-nic", "outlived")
	p.Azure.DeleteNIC(vm.NIC)
	expect.Find(t, p.Sweep(), engine.Waiting, "10.240.0.6", "settle")
	p.Wait(p.Config.Settle)
	p.Sweep()
	expect.Equal(t, "members", p.pool.Addresses(), []string{live})
}

func TestAScaleInRemovesOnlyTheInstanceThatIsGone(t *testing.T) {
	p := newPools("web")
	var gone *sim.VM
	for n := range 37 {
		vm := p.Azure.ScaleOut(p.old, fmt.Sprint("10.240.1.", 10+n))
		if p.pool.Join(vm.Node, vm.NIC.Address); vm.Node == "web000010" {
			gone = vm
		}
	}
	event := p.Azure.DeleteVM(gone).Event()
	expect.Find(t, p.Replay(event), engine.Waiting, "instance 36")
	p.ReplaySettled(event)
	expect.Equal(t, "removed", simtest.Written(p.Stage), []string{gone.NIC.Address})
}

func TestANameAloneProvesNothingUnlessItsScaleSetIsKnown(t *testing.T) {
	p := newPools("web")
	p.Azure.AddScaleSet("flex").Flexible = true
	p.pool.Join("backend000001", "10.240.9.1")
	p.pool.Join("flex000001", "10.240.9.2")
	p.pool.Join("on-premises", "172.16.0.4")
	r := p.SweepPastGrace()
	expect.Equal(t, "findings", len(r.Findings), 2)
	expect.Equal(t, "all reported", r.Count(engine.Reported), 2)
	p.Config.Unattributed = config.Remove
	p.SweepPastGrace()
	expect.Equal(t, "removed when asked", simtest.Written(p.Stage), []string{"10.240.9.1", "10.240.9.2"})
}

func TestAnEntryOfALivingMachineStaysEvenIfItsAddressIsFree(t *testing.T) {
	for _, name := range []string{"web000000", ""} {
		p := newPools("web")
		p.Config.Unattributed, p.pool.Entries[0].Name = config.Remove, name
		p.Scan()
		p.Azure.DeleteNIC(p.Azure.VMs[0].NIC)
		expect.Find(t, p.SweepPastGrace(), engine.Reported, dead, "exists")
		simtest.Untouched(t, p.Stage)
	}
}

func TestAbsenceFromAListProvesNothing(t *testing.T) {
	p := newPools("aks-old-29012786-vmss")
	p.Scan()
	p.Azure.Hidden[p.old.ID] = true
	expect.Find(t, p.SweepPastGrace(), engine.Unknown, dead, "Microsoft.Compute/virtualMachineScaleSets/read")
	simtest.Untouched(t, p.Stage)
}

func TestOnlyA404AboutTheResourceMeansGone(t *testing.T) {
	p, event := deletedSet()
	p.Fail(t, "virtualMachineScaleSets/read", 0, sim.Fault{Status: http.StatusNotFound, Code: "SubscriptionNotFound"})
	expect.Find(t, p.Replay(event), engine.Unknown, "SubscriptionNotFound")
	simtest.Untouched(t, p.Stage)
}

func TestAnAddressStaysWhenItsHolderIsHiddenOrCannotBeAskedAbout(t *testing.T) {
	p, event := deletedSet()
	p.Fail(t, "checkIpAddressAvailability/read", 1, sim.Denied())
	expect.Find(t, p.Replay(event), engine.Unknown, "checkIpAddressAvailability/read")
	p.Azure.Hidden[p.Azure.AddVM("secret", dead).NIC.ID] = true
	expect.Find(t, p.Replay(event), engine.Reported, "cannot list")
	simtest.Untouched(t, p.Stage)
}

func TestAScaleSetMadeAgainUnderItsNameKeepsItsEntry(t *testing.T) {
	p, event := deletedSet()
	p.Before(t, "backendAddressPools/read", 1, func() { p.Azure.AddScaleSet(p.old.Name, dead) })
	expect.Quiet(t, p.Replay(event))
	simtest.Untouched(t, p.Stage)
}

func TestASecondLifeOfAScaleSetIsPurgedToo(t *testing.T) {
	p, event := deletedSet()
	p.Replay(event)
	p.Wait(25 * time.Hour)
	again := p.Azure.AddScaleSet(p.old.Name, dead)
	p.pool.Join(p.Azure.Members(again)[0].Node, dead)
	p.Scan()
	p.Azure.DeleteScaleSet(again)
	expect.Find(t, p.Replay(event), engine.Waiting, "settle") // the first life's event does not date this death
	expect.Find(t, p.ReplaySettled(event), engine.Removed, dead)
}

func TestALostRaceWithTheClusterIsDecidedAgain(t *testing.T) {
	p, event := deletedSet()
	p.Before(t, "backendAddressPools/write", 1, func() { p.pool.Join("newcomer", p.Azure.AddVM("newcomer", "10.240.0.7").NIC.Address) })
	p.Before(t, "backendAddressPools/write", 1, func() { p.Fail(t, "backendAddressPools/write", 1, sim.Fault{Superseded: true}) })
	expect.Find(t, p.Replay(event), engine.Removed, dead)
	expect.Equal(t, "members", p.pool.Addresses(), []string{"10.240.0.7", live})
	expect.Equal(t, "attempts", p.Count("backendAddressPools/write"), 3)
}

func TestWhatAzureWillNotAllowIsSaidPlainly(t *testing.T) {
	refuse := func(status int, code string) func(nodePools) {
		return func(p nodePools) { p.Fail(t, "backendAddressPools/write", 0, sim.Fault{Status: status, Code: code}) }
	}
	for word, c := range map[string]struct {
		outcome engine.Outcome
		change  func(nodePools)
	}{
		"is updating":               {engine.Waiting, func(p nodePools) { p.pool.Balancer.Updating = true }},
		"janitor:protect":           {engine.Blocked, func(p nodePools) { p.pool.Balancer.Tags["Janitor:Protect"] = "" }},
		"syncMode Automatic":        {engine.Reported, func(p nodePools) { p.pool.SyncMode = "Automatic" }},
		"address remove":            {engine.Blocked, refuse(http.StatusForbidden, "DenyAssignmentAuthorizationFailed")},
		"a lock":                    {engine.Blocked, refuse(http.StatusConflict, "ScopeLocked")},
		"AnotherOperation":          {engine.Waiting, refuse(http.StatusConflict, "AnotherOperationInProgress")},
		"backendAddressPools/write": {engine.Failed, refuse(http.StatusForbidden, "")},
	} {
		t.Run(word, func(t *testing.T) {
			p, event := deletedSet()
			c.change(p)
			expect.Find(t, p.Replay(event), c.outcome, word)
			expect.Equal(t, "members", p.pool.Addresses(), []string{dead, live})
		})
	}
}

func TestPoolsOutsideTheRuleAreNotJudged(t *testing.T) {
	for _, change := range []func(nodePools){
		func(p nodePools) { p.pool.Balancer.SKU = "Gateway" },
		func(p nodePools) { p.pool.Balancer.Tier = "Global" },
		func(p nodePools) { p.Config.Azure.ResourceGroups = []string{"another-group"} },
	} {
		p, event := deletedSet()
		change(p)
		expect.Quiet(t, p.Replay(event))
		expect.Quiet(t, p.SweepPastGrace())
	}
}

func TestARefreshIsTriedOnlyWhenAskedAndOnlyOnce(t *testing.T) {
	p, event := deletedSet()
	p.pool.Entries, p.pool.References = nil, []string{p.old.ID + "/virtualMachines/0/networkInterfaces/n/ipConfigurations/c"}
	expect.Find(t, p.Replay(event), engine.Reported, "az network lb update")
	p.Config.Azure.Refresh = true
	p.Fail(t, "loadBalancers/write", 0, sim.Fault{Lost: true})
	expect.Find(t, p.Sweep(), engine.Failed, "no effect")
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "was tried")
	expect.Equal(t, "attempts", p.Count("loadBalancers/write"), 1)
}

func TestUndoPutsTheEntryBackAsItWas(t *testing.T) {
	p, event := deletedSet()
	p.pool.Entries[0].AdminState = "Up"
	want := p.pool.Entries[0]
	f := expect.Find(t, p.Replay(event), engine.Removed)
	if _, err := p.Engine().Undo(context.Background(), f.ID, false); err != nil {
		t.Fatal(err)
	}
	expect.Find(t, p.SweepPastGrace(), engine.Reported, "put back")
	expect.Equal(t, "entry", p.pool.Entries[1], want)
}

func TestBackfillLearnsDeletedScaleSetsFromTheActivityLog(t *testing.T) {
	p := newPools("web")
	p.Azure.DeleteScaleSet(p.old)
	p.Wait(72 * time.Hour)
	expect.Find(t, p.Sweep(), engine.Reported, dead)
	r, _ := p.Engine().Backfill(t.Context(), p.Time.Now().Add(-7*24*time.Hour), engine.Request{Apply: true})
	expect.Find(t, r, engine.Removed, dead)
	expect.Equal(t, "errors", strings.Join(r.Errors, "\n"), "")
}
