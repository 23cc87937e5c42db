package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
)

// denyRegions has a service control policy deny every regional call in the places.
func (f fleet) denyRegions(places ...string) {
	f.Intercept = func(c sim.Call) *sim.Fault {
		global := strings.HasPrefix(c.Action, "sts:") || strings.HasPrefix(c.Action, "organizations:") || c.Action == "ec2:DescribeRegions"
		if global || !slices.Contains(places, c.Place) {
			return nil
		}
		return new(sim.DeniedByPolicy())
	}
}

func (f fleet) status(t *testing.T) engine.Status {
	status, err := f.Engine().Status(t.Context(), engine.StatusQuery{Wanted: everywhere})
	expect.Equal(t, "the error of status", err, nil)
	return status
}

func TestARegionThatAPolicyDeniesIsOutsideAllAndCostsOneCall(t *testing.T) {
	const denied = third + "/eu-west-1"
	f := newFleet()
	f.denyRegions(denied)
	r := f.SweepOnSchedule()
	expect.Quiet(t, r)
	expect.Equal(t, "work to be done again", r.Again, nil)
	expect.Equal(t, "places", scanned(r), []string{sim.Account + "/us-east-2", second + "/us-east-2", third + "/us-east-2"})
	expect.Mentions(t, strings.Join(r.Notes, "\n"), "eu-west-1 is left out", third)
	expect.Equal(t, "calls there", len(lists.Where(f.Calls, func(c sim.Call) bool { return c.Place == denied })), 1)

	status := f.status(t)
	expect.Equal(t, "errors in the status", status.Errors, nil)
	expect.Mentions(t, strings.Join(status.Notes, "\n"), "eu-west-1 is left out")
	r, _ = f.Engine().Backfill(t.Context(), f.Time.Now().Add(-time.Hour), engine.Request{})
	expect.Quiet(t, r)
}

func TestADeniedRegionThatIsNamedIsAnError(t *testing.T) {
	f := newFleet()
	f.Config.AWS.Regions = []string{sim.RegionName}
	f.denyRegions(second + "/" + sim.RegionName)
	expect.Mentions(t, strings.Join(f.Scan().Errors, "\n"), second, "a service control policy denies ec2:DescribeInstances")
}

func TestAnAccountInWhichEveryRegionIsDeniedIsNoAllClear(t *testing.T) {
	f := newFleet()
	f.denyRegions(third+"/eu-west-1", third+"/"+sim.RegionName)
	expect.Mentions(t, strings.Join(f.Scan().Errors, "\n"), third, "no region left in scope")
	expect.Mentions(t, strings.Join(f.status(t).Errors, "\n"), third, "no region left in scope")
}
