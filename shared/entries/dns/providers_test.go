package dns_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func withRecord(t *testing.T, n named) (named, *sim.Record) {
	r := n.zone.Add("web", n.dead, n.live)
	n.Config.DNS.Zones = []string{n.zone.ID}
	expect.Equal(t, "the configuration", n.Config.Check(), nil)
	n.Wait(time.Hour)
	return n, r
}

func TestARecordThatItsProviderLooksAfterIsNeverWritten(t *testing.T) {
	for name, c := range map[string]struct {
		scene   func() named
		arrange func(named, *sim.Record)
		// reason is empty where there is nothing to report.
		reason string
	}{
		"a health check":   {onAWS, func(_ named, r *sim.Record) { r.HealthCheck = "check" }, "health check"},
		"Cloud Map's zone": {onAWS, func(n named, _ *sim.Record) { n.zone.Service = "servicediscovery.amazonaws.com" }, ""},
		"a private endpoint": {
			onAzure, func(_ named, r *sim.Record) { r.Metadata["creator"] = "created by private endpoint registry" }, "private endpoint",
		},
		"auto-registration": {onAzure, func(_ named, r *sim.Record) { r.AutoRegistered = true }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			n, record := withRecord(t, c.scene())
			c.arrange(n, record)
			n.death()
			if r := n.SweepPastGrace(); c.reason == "" {
				expect.Quiet(t, r)
			} else {
				expect.Find(t, r, engine.Reported, c.reason)
			}
			simtest.Untouched(t, n.Stage)
		})
	}
}

func TestWeightedSetsOfOneNameAreKeptApartEvenByLetterCase(t *testing.T) {
	n, blue := withRecord(t, onAWS())
	other := n.zone.Add("web", n.dead, n.live)
	blue.Identifier, blue.Weight = "Blue/1", "10"
	other.Identifier, other.Weight = "blue/1", "90"
	r := n.death()
	expect.Equal(t, "removed", r.Count(engine.Removed), 2)
	_, err := n.Engine().Undo(t.Context(), expect.Find(t, r, engine.Removed, "(Blue/1)").ID, false)
	expect.Equal(t, "the error", err, nil)
	expect.Equal(t, "Blue's values", blue.Values, []string{n.live, n.dead})
	expect.Equal(t, "Blue's weight", blue.Weight, "10")
	expect.Equal(t, "the other's values", other.Values, []string{n.live})
	expect.Equal(t, "the other's weight", other.Weight, "90")
}

func TestAValueStaysWhileItsZoneIsLinkedToAVPCThatCannotBeRead(t *testing.T) {
	n, _ := withRecord(t, onAWS())
	n.zone.VPCs = append(n.zone.VPCs, n.Region("444455556666", sim.RegionName).VPC)
	expect.Find(t, n.death(), engine.Reported, "cannot be read from any account in scope")
	n.SweepPastGrace()
	simtest.Untouched(t, n.Stage)
}

func TestARunForOneVPCLeavesTheValuesOfAnother(t *testing.T) {
	n, _ := withRecord(t, onAWS())
	other := n.AWS.AddVPC("10.9.0.0/16")
	n.zone.VPCs = append(n.zone.VPCs, other)
	n.Scan()
	n.kill()
	n.Config.AWS.VPCs = []string{other.ID}
	expect.Quiet(t, n.SweepPastGrace())
	n.Config.AWS.VPCs = nil
	simtest.Untouched(t, n.Stage)
	expect.Find(t, n.Sweep(), engine.Removed, n.dead)
}

func TestARunForAVPCThatTheZoneIsNotLinkedToResetsNoGrace(t *testing.T) {
	n, _ := withRecord(t, onAWS())
	n.Scan()
	n.kill()
	n.Wait(2 * time.Hour)
	expect.Find(t, n.Sweep(), engine.Waiting, n.dead)
	n.Wait(n.Config.Grace)
	n.Config.AWS.VPCs = []string{n.AWS.AddVPC("10.9.0.0/16").ID}
	n.Sweep()
	n.Config.AWS.VPCs = nil
	expect.Find(t, n.Sweep(), engine.Removed, n.dead)
}

func TestAReplacementUnderTheSameNameKeepsItsValue(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Scan()
		event := n.kill()
		n.Wait(time.Second)
		if n.Config.AWS != nil {
			n.AWS.Launch("web-0", n.dead)
		} else {
			n.Azure.AddVM("web-0", n.dead)
		}
		expect.Quiet(t, n.ReplaySettled(event))
		expect.Quiet(t, n.SweepPastGrace())
	})
}

func TestAClaimOnTheApexKeepsItsValue(t *testing.T) {
	n, record := withRecord(t, onAzure())
	record.Label = "@"
	n.zone.Add("@", "heritage=external-dns,external-dns/owner=prod")
	expect.Find(t, n.death(), engine.Reported, "external-dns")
	simtest.Untouched(t, n.Stage)
}
