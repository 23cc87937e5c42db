package azure_test

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const availability = "checkIpAddressAvailability/read"

// manyStale has entries of a scale set that lives on, whose instances are gone. With no set's name they have no known owner.
func manyStale(entries int, set string) nodePools {
	p := newPools("aks-old-29012786-vmss")
	// At this rate a function's five minutes are too short for a few hundred entries.
	p.Config.Enforce, p.Config.Limits.CallsPerSecond = nil, 1
	for n := range entries {
		p.pool.Join(fmt.Sprintf("%s%06d", set, 100+n), fmt.Sprintf("10.240.%d.%d", 1+n/200, 10+n%200))
	}
	return p
}

func (p nodePools) open(t *testing.T, outcome engine.Outcome) (n int) {
	t.Helper()
	all, err := p.Engine().OpenFindings(t.Context(), "azure/"+sim.Subscription)
	expect.Equal(t, "error", err, nil)
	for _, f := range all {
		if f.Outcome == outcome {
			n++
		}
	}
	return n
}

func TestASweepOutOfTimeGoesOnWhereItStopped(t *testing.T) {
	const entries = 300
	p := manyStale(entries, "reserved-")
	expect.Equal(t, "sweeps to go on with", len(p.SweepOnSchedule().Again), 1)
	second := p.SweepOnSchedule()
	expect.Equal(t, "places swept", len(second.Swept()), 1)
	expect.Equal(t, "addresses asked about", p.Count(availability), entries)
	expect.Equal(t, "reported", p.open(t, engine.Reported), entries)
}

func TestAScheduledSweepAsksNothingAboutEntriesThatHaveNotChanged(t *testing.T) {
	const entries = 200
	for set, outcome := range map[string]engine.Outcome{"reserved-": engine.Reported, "aks-old-29012786-vmss": engine.WouldRemove} {
		t.Run(string(outcome), func(t *testing.T) {
			p := manyStale(entries, set)
			for range 8 {
				p.SweepOnSchedule()
				p.Wait(30 * time.Minute)
			}
			p.Calls = nil
			expect.Equal(t, "findings", p.SweepOnSchedule().Count(outcome), entries)
			if len(p.Calls) > 12 {
				t.Errorf("%d calls", len(p.Calls))
			}
			p.Calls = nil
			p.Scan()
			expect.Equal(t, "addresses that a scan asks about", p.Count(availability), entries)
		})
	}
}

func TestAnEarlierSweepsWordIsNeverEnoughForAWrite(t *testing.T) {
	p, event := deletedSet()
	p.Config.Enforce = nil
	p.Replay(event)
	expect.Find(t, p.SweepOnSchedule(), engine.WouldRemove, dead)
	p.Azure.Hidden[p.Azure.AddNIC("unlisted", dead).ID] = true
	p.Config.Enforce = []string{"stale-pool-members"}
	expect.Find(t, p.SweepOnSchedule(), engine.Reported, "reused")
	simtest.Untouched(t, p.Stage)
}

func TestMoreStaleEntriesThanOneRunCanRecheckGoOverSeveral(t *testing.T) {
	const entries = 400
	p := manyStale(entries, "aks-gone-29012786-vmss")
	p.Config.Enforce = []string{"stale-pool-members"}
	for range 4 {
		p.SweepOnSchedule()
		p.Wait(30 * time.Minute)
	}
	expect.Equal(t, "entries", p.pool.Addresses(), []string{dead, live})
}

func TestEntriesThatARunHadNoTimeToRecheckStillCountAgainstTheBudget(t *testing.T) {
	p := manyStale(400, "aks-gone-29012786-vmss")
	p.Config.Enforce, p.Config.Limits.RemovalsPerHour = []string{"stale-pool-members"}, 399
	for range 5 {
		p.SweepOnSchedule()
		p.Wait(30 * time.Minute)
	}
	simtest.Untouched(t, p.Stage)
	expect.Equal(t, "blocked", p.open(t, engine.Blocked), 400)
}
