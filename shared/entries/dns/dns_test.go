package dns_test

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

// named is two machines behind the name web, in a listed zone.
type named struct {
	*stage.Stage
	zone, public *sim.Zone
	dead, live   string
	// kill ends the first machine and returns its event, and take gives its address to a stranger.
	kill func() []byte
	take func()
	// pass starts a machine at an address, and returns what ends it.
	pass func(address string) (end func())
	// write is the end of the action that changes a record, and list that of reading them.
	write, list string
}

const publicAddress = "203.0.113.7"

func onAWS() named {
	s := stage.New(dns.Rule).OnAWS()
	n := named{Stage: s, dead: "10.0.1.5", live: "10.0.1.6", write: "ChangeResourceRecordSets", list: "ListResourceRecordSets"}
	n.zone, n.public = s.AWS.AddZone("internal.example", s.AWS.VPC), s.AWS.AddZone("example.com")
	doomed := s.AWS.Launch("web-0", n.dead)
	doomed.Interfaces[0].PublicIP = publicAddress
	s.AWS.Launch("web-1", n.live)
	n.kill = func() []byte { s.AWS.Terminate(doomed); return s.AWS.StateChange(doomed, "terminated") }
	n.take = func() { s.AWS.Launch("database", n.dead) }
	n.pass = func(address string) func() {
		drill := s.AWS.Launch("drill", address)
		return func() { s.AWS.Terminate(drill) }
	}
	return n
}

func onAzure() named {
	s := stage.New(dns.Rule).OnAzure()
	n := named{Stage: s, dead: "10.240.0.4", live: "10.240.0.5", write: "A/write", list: "ALL/read"}
	n.zone, n.public = s.Azure.AddZone("internal.example", s.Azure.Network), s.Azure.AddZone("example.com")
	doomed := s.Azure.AddVM("web-0", n.dead)
	s.Azure.AddPublicIP("web-0", publicAddress, doomed.NIC)
	s.Azure.AddVM("web-1", n.live)
	n.kill = func() []byte {
		deleted := s.Azure.DeleteVM(doomed)
		s.Azure.DeleteNIC(doomed.NIC)
		s.Azure.PublicIPs = nil
		return deleted.Event()
	}
	n.take = func() { s.Azure.AddVM("database", n.dead) }
	n.pass = func(address string) func() {
		drill := s.Azure.AddVM("drill", address)
		return func() { s.Azure.DeleteVM(drill); s.Azure.DeleteNIC(drill.NIC) }
	}
	return n
}

func onBothClouds(t *testing.T, test func(t *testing.T, n named)) {
	for cloud, scene := range map[string]func() named{"AWS": onAWS, "Azure": onAzure} {
		n, record := withRecord(t, scene())
		record.TTL = 45
		t.Run(cloud, func(t *testing.T) { test(t, n) })
	}
}

// death is a sweep, and then the death's event once settle has passed.
func (n named) death() engine.Report {
	n.Scan()
	n.Wait(time.Second)
	return n.ReplaySettled(n.kill())
}

func TestAnEventRemovesOneValueAndUndoPutsItBack(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		f := expect.Find(t, n.death(), engine.Removed, n.dead, "web.internal.example")
		expect.Equal(t, "values", n.zone.Values("web"), []string{n.live})
		expect.Equal(t, "TTL", n.zone.Record("web").TTL, 45)
		_, err := n.Engine().Undo(t.Context(), f.ID, false)
		expect.Equal(t, "the error", err, nil)
		expect.Equal(t, "values", n.zone.Values("web"), []string{n.dead, n.live})
		expect.Find(t, n.SweepPastGrace(), engine.Reported, "put back")
	})
}

func TestAnEventReadsOnlyTheRecordsThatTheLedgerNames(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Scan()
		n.Calls = nil
		expect.Find(t, n.ReplaySettled(n.kill()), engine.Removed)
		for _, c := range n.Calls {
			if c.Action == "route53:ListHostedZones" || strings.HasSuffix(c.Action, n.list) && c.Form.Get("name") == "" {
				t.Errorf("it called %s for a whole zone", c.Action)
			}
		}
	})
}

func TestAValueThatIsAddedDuringTheWriteIsKept(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Before(t, n.write, 1, func() { n.zone.Put("web", "192.168.0.9") })
		expect.Find(t, n.death(), engine.Removed)
		expect.Equal(t, "the record", n.zone.Values("web"), []string{n.live, "192.168.0.9"})
	})
}

func TestWhatKeepsAValueIsSaidAndNothingIsWritten(t *testing.T) {
	const claim = "heritage=external-dns,external-dns/owner=prod"
	for name, row := range map[string]struct {
		arrange func(named)
		outcome engine.Outcome
		reason  string
	}{
		"an unlisted zone":           {func(n named) { n.Config.DNS.Zones = nil }, engine.Reported, "dns.zones"},
		"the last value":             {func(n named) { n.zone.Record("web").Values = []string{n.dead} }, engine.Reported, "last value"},
		"a protected zone":           {func(n named) { n.zone.Tags["janitor:protect"] = "" }, engine.Blocked, "janitor:protect"},
		"external-dns":               {func(n named) { n.zone.Add("a-web", claim) }, engine.Reported, "external-dns"},
		"external-dns, as it was":    {func(n named) { n.zone.Add("web", claim) }, engine.Reported, "external-dns"},
		"external-dns with a prefix": {func(n named) { n.zone.Add("owner.a-web", claim) }, engine.Reported, "external-dns"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothClouds(t, func(t *testing.T, n named) {
				row.arrange(n)
				expect.Find(t, n.death(), row.outcome, row.reason)
				expect.Find(t, n.SweepPastGrace(), row.outcome, row.reason)
				simtest.Untouched(t, n.Stage)
			})
		})
	}
}

func TestAReusedAddressAndAReservedNameStay(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Config.Unattributed = config.Remove
		n.zone.Add("next", n.live+"0", n.live)
		n.Scan()
		n.kill()
		n.take()
		r := n.SweepPastGrace()
		expect.Find(t, r, engine.Reported, "reused by", "database")
		expect.Find(t, r, engine.Reported, "next.internal.example", "no dead machine is known")
		simtest.Untouched(t, n.Stage)
	})
}

func TestTheLastValueGoesWithItsRecordWhenThatIsAskedFor(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Config.DNS.LastValue, n.zone.Record("web").Values = config.Remove, []string{n.dead}
		f := expect.Find(t, n.death(), engine.Removed)
		expect.Equal(t, "records", len(n.zone.Records), 0)
		_, err := n.Engine().Undo(t.Context(), f.ID, false)
		expect.Equal(t, "the error", err, nil)
		expect.Equal(t, "values", n.zone.Values("web"), []string{n.dead})
		expect.Equal(t, "TTL", n.zone.Record("web").TTL, 45)
	})
}

func TestAPublicNameOnAnAddressThatWasGivenBackIsReported(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.public.Add("www", publicAddress)
		expect.Quiet(t, n.Scan())
		n.kill()
		expect.Find(t, n.SweepPastGrace(), engine.Reported, "www.example.com", "open to takeover", "web-0")
		expect.Equal(t, "the public record", n.public.Values("www"), []string{publicAddress})
	})
}

func TestAZoneThatCannotBeReadIsNoAllClear(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Fail(t, n.list, 0, sim.Denied())
		expect.Find(t, n.Sweep(), engine.Unknown, "the zone")
	})
}

func TestAHolderInAnotherLinkedNetworkHoldsBackTheValueAndNoTarget(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		var release func()
		if n.Config.AWS != nil {
			other := n.AWS.AddVPC("10.0.0.0/16")
			holder := n.AWS.AddInterface(other, n.dead)
			n.zone.VPCs, release = append(n.zone.VPCs, other), func() { holder.Deleted = n.Time.Now() }
			n.AWS.AddGroup("web", 443, n.dead, n.live)
		} else {
			other := n.Azure.Network + "-2"
			n.Azure.OtherNetworks[other] = []string{n.dead}
			n.zone.Networks, release = append(n.zone.Networks, other), func() { n.Azure.OtherNetworks[other] = nil }
			n.Azure.AddBalancer("web").AddPool("web", n.Azure.VMs...)
		}
		n.Config.Enforce = append(n.Config.Enforce, "dead-targets", "stale-pool-members")
		n.Scan()
		n.kill()
		n.Sweep()
		n.Wait(time.Hour)
		expect.Find(t, n.Sweep(), engine.Removed, n.dead)
		expect.Equal(t, "the record", n.zone.Values("web"), []string{n.dead, n.live})

		release()
		n.Wait(time.Hour)
		expect.Find(t, n.Sweep(), engine.Waiting, "web.internal.example")
		n.Wait(time.Hour)
		expect.Find(t, n.Sweep(), engine.Removed, "web.internal.example")
	})
}

func TestAHolderInAnotherLinkedVPCKeepsTheValue(t *testing.T) {
	n := onAWS()
	other := n.AWS.AddVPC("10.0.0.0/16")
	n.zone.VPCs, n.Config.DNS.Zones = append(n.zone.VPCs, other), []string{n.zone.ID}
	n.zone.Add("web", n.dead, n.live)
	n.AWS.AddInterface(other, n.dead)
	expect.Find(t, n.death(), engine.Reported, other.ID)
	simtest.Untouched(t, n.Stage)
}
