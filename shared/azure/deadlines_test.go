package azure_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

// sweepToItsEnd returns the reports of a function's sweep and of each run that carries it on.
func sweepToItsEnd(t *testing.T, s *stage.Stage) (reports []engine.Report) {
	for len(reports) == 0 || len(reports[len(reports)-1].Swept()) == 0 {
		r := s.SweepOnSchedule()
		expect.Equal(t, "errors", r.Errors, nil)
		if reports = append(reports, r); len(reports) > 10 {
			t.Fatal("the sweep does not end")
		}
	}
	return reports
}

func TestThousandsOfLeakedNICsHoldUpNoPoolEntryAndEachIsAskedAboutOnce(t *testing.T) {
	const nics = 2300
	p := newPools("web")
	p.Scan()
	p.Azure.DeleteScaleSet(p.old)
	p.Scan()
	for n := range nics {
		p.Azure.AddNIC(fmt.Sprint("failed-", n, "-nic"), fmt.Sprintf("10.240.%d.%d", 10+n/200, 4+n%200))
	}
	p.Wait(time.Hour)
	p.Calls = nil
	reports := sweepToItsEnd(t, p.Stage)
	expect.Find(t, reports[0], engine.Removed, dead)
	expect.Equal(t, "it took several runs", len(reports) > 1, true)
	expect.Equal(t, "VMs asked about", p.Count("Microsoft.Compute/virtualMachines/read"), nics)
}

func TestASweepOfManyZonesGoesOnAfterTheLastThatItJudged(t *testing.T) {
	const zones = 600
	s := stage.New().OnAzure()
	s.Config.Include = []string{"stale-dns-records"}
	for n := range zones {
		s.Azure.AddZone(fmt.Sprint("zone-", n, ".example"), s.Azure.Network)
	}
	expect.Equal(t, "it took several runs", len(sweepToItsEnd(t, s)) > 1, true)
	expect.Equal(t, "zones read", s.Count("ALL/read"), zones)
}

func TestASweepThatStopsWithinARouteTableGoesOnWithTheNextRouteAndKeepsEveryGrace(t *testing.T) {
	const routes = 1500
	s := stage.New().OnAzure()
	s.Config.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("172.16.0.0/12")}
	table := s.Azure.AddRouteTable("routes")
	for n := range routes {
		hop, prefix := fmt.Sprintf("10.240.%d.%d", 10+n/200, 4+n%200), fmt.Sprintf("172.%d.%d.0/24", 16+n/200, n%200)
		table.Set(sim.Route{Name: fmt.Sprint("node-", n), Prefix: prefix, Hop: hop})
	}
	expect.Equal(t, "it took several runs", len(sweepToItsEnd(t, s)) > 1, true)
	expect.Equal(t, "addresses asked about", s.Count("checkIpAddressAvailability/read"), routes)
	s.Wait(s.Config.Grace)
	expect.Equal(t, "routes that are due", s.Scan().Count(engine.WouldRemove), routes)
}
