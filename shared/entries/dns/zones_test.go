package dns_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestAListedZoneThatIsNotInScopeIsAnError(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Config.DNS.Zones = []string{n.zone.ID + "2"}
		expect.Mentions(t, strings.Join(n.Scan().Errors, "\n"), "dns.zones lists", "no such zone is in scope")
	})
}

func TestAValueWithNoOwnerIsReportedThoughItsZoneIsAlsoLinkedToAnotherAccount(t *testing.T) {
	n, _ := withRecord(t, onAWS())
	n.zone.VPCs = append(n.zone.VPCs, n.Region("444455556666", sim.RegionName).VPC)
	n.kill()
	n.Wait(2 * time.Hour)
	expect.Find(t, n.Scan(), engine.Reported, n.dead, "cannot be read from any account in scope")
}

func TestADeadMachinesPrivateAddressInAPublicZoneIsReported(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.public.Add("db", n.dead)
		expect.Quiet(t, n.Scan())
		n.kill()
		expect.Find(t, n.SweepPastGrace(), engine.Reported, "db.example.com", "web-0", "never writes a public zone")
		expect.Equal(t, "the public record", n.public.Values("db"), []string{n.dead})
	})
}

func TestEitherListOfAzuresZonesServesWhenTheOtherIsRefused(t *testing.T) {
	for _, refused := range []string{"Microsoft.Network/dnszones/read", "Microsoft.Network/privateDnsZones/read"} {
		n, _ := withRecord(t, onAzure())
		n.Intercept = func(c sim.Call) *sim.Fault {
			if strings.EqualFold(c.Action, refused) && !strings.Contains(c.Target, "internal.example") {
				return new(sim.Denied())
			}
			return nil
		}
		n.Scan()
		n.kill()
		r := n.SweepPastGrace()
		expect.Equal(t, "the record", n.zone.Values("web"), []string{n.live})
		expect.Equal(t, "the exit status", r.ExitStatus(), engine.ExitTrouble)
	}
}

func TestManyRemovalsKeepWithinAnAzureZonesLimits(t *testing.T) {
	const records = 150
	n, _ := withRecord(t, onAzure())
	n.Quota, n.Config.Limits.RemovalsPerHour = true, 2*records
	for i := range records - 1 {
		n.zone.Add(fmt.Sprint("web-", i), n.dead, n.live)
	}
	expect.Equal(t, "removed", n.death().Count(engine.Removed), records)
	expect.Equal(t, "calls that the zone refused", n.zone.Throttled, 0)
}

func TestAZonesFallbackOrGuardrailKeepsALastValueAndNoOther(t *testing.T) {
	for reason, c := range map[string]struct {
		arrange func(*sim.Zone)
		outcome engine.Outcome
	}{
		"falls back on public DNS": {func(z *sim.Zone) { z.Fallback = "ENABLED" }, engine.Reported},
		"public DNS, which would":  {func(z *sim.Zone) { z.Fallback = "ENABLING" }, engine.Reported},
		"ACTIVE_RECORD_CHECK":      {func(z *sim.Zone) { z.Guardrails = []string{"ACTIVE_RECORD_CHECK"} }, engine.Blocked},
	} {
		n, _ := withRecord(t, onAWS())
		n.Config.DNS.LastValue = config.Remove
		n.zone.Add("only", n.dead)
		c.arrange(n.zone)
		expect.Find(t, n.death(), c.outcome, "only.internal.example", reason)
		expect.Equal(t, "the record of one value", n.zone.Values("only"), []string{n.dead})
		expect.Equal(t, "the record of two", n.zone.Values("web"), []string{n.live})
	}
}

func TestAClaimWithAPrefixIsHonouredThoughARecordIsNamedLikeItsTail(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.zone.Record("web").Label = "my-web"
		n.zone.Add("web", n.live)
		n.zone.Add("txt-a-my-web", "heritage=external-dns,external-dns/owner=prod")
		expect.Find(t, n.death(), engine.Reported, "my-web", "external-dns")
		expect.Find(t, n.SweepPastGrace(), engine.Reported, "my-web", "external-dns")
		simtest.Untouched(t, n.Stage)
	})
}
