package azure_test

import (
	"fmt"
	"net/http"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// onceJournaled runs change at the first call after a write has been journaled, which is the last look.
func (p nodePools) onceJournaled(t *testing.T, change func()) {
	p.Intercept = func(sim.Call) *sim.Fault {
		if entries, _ := p.Engine().Journal(t.Context(), p.old.Created); len(entries) > 0 && entries[0].Result == journal.Unrecorded {
			p.Intercept = nil
			change()
		}
		return nil
	}
}

func TestTheLastLookSparesAnAddressThatIsTakenAfterTheRecheck(t *testing.T) {
	// A few addresses are asked about one by one, and many are looked for in the lists.
	for _, others := range []int{0, 20} {
		p := newPools("aks-old-29012786-vmss")
		for n := range others {
			vm := p.Azure.ScaleOut(p.old, fmt.Sprint("10.240.1.", 10+n))
			p.pool.Join(vm.Node, vm.NIC.Address)
		}
		p.onceJournaled(t, func() { p.Azure.AddVM("database", dead) })
		expect.Find(t, p.ReplaySettled(p.Azure.DeleteScaleSet(p.old).Event()), engine.Reported, dead, "reused", "database")
		expect.Equal(t, "members", p.pool.Addresses(), []string{dead, live})
	}
}

func TestEachAnswerToAWriteGetsItsOutcomeAndItsNumberOfTries(t *testing.T) {
	for _, c := range []struct {
		status  int
		code    string
		outcome engine.Outcome
		tries   int
	}{
		{http.StatusForbidden, "RequestDisallowedByPolicy", engine.Blocked, 1},
		{http.StatusBadRequest, "InvalidRequestFormat", engine.Failed, 1},
		{http.StatusTooManyRequests, "TooManyRequests", engine.Waiting, 4},
		{http.StatusInternalServerError, "InternalServerError", engine.Failed, 2},
	} {
		p, event := deletedSet()
		p.Fail(t, "backendAddressPools/write", 0, sim.Fault{Status: c.status, Code: c.code})
		expect.Find(t, p.Replay(event), c.outcome, c.code)
		expect.Equal(t, c.code+": tries", p.Count("backendAddressPools/write"), c.tries)
	}
}

func TestAnInstanceThatIsStillBeingDeletedIsNotGone(t *testing.T) {
	p := newPools("web")
	vm := p.Azure.Members(p.old)[0]
	p.Scan()
	p.Azure.DeleteVM(vm)
	p.Fail(t, "virtualMachines/read", 0, sim.Fault{
		Status: http.StatusBadRequest, Code: "InvalidParameter",
		Message: "The provided instanceId 0 is not an active Virtual Machine Scale Set VM instanceId.",
	})
	expect.Find(t, p.SweepPastGrace(), engine.Reported, dead, "exists")
	simtest.Untouched(t, p.Stage)
}

func TestUndoMakesNoPoolAndOverwritesNoEntry(t *testing.T) {
	for said, change := range map[string]func(p nodePools, name string){
		"no longer exists":    func(p nodePools, _ string) { p.pool.Balancer.Pools = nil },
		"another entry named": func(p nodePools, name string) { p.pool.Join(name, "10.240.0.77") },
	} {
		p, event := deletedSet()
		name := p.pool.Entries[0].Name
		f := expect.Find(t, p.Replay(event), engine.Removed)
		change(p, name)
		undone, _ := p.Engine().Undo(t.Context(), f.ID, false)
		expect.Mentions(t, undone.Error, said)
		expect.Equal(t, "writes", p.Count("backendAddressPools/write"), 1)
	}
}
