package dns_test

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

func TestANameThatWasReservedOutlastsAPassingMachine(t *testing.T) {
	for _, listedFromTheStart := range []bool{true, false} {
		onBothClouds(t, func(t *testing.T, n named) {
			zones := n.Config.DNS.Zones
			if !listedFromTheStart {
				n.Config.DNS.Zones = nil
			}
			reserved := n.dead + "0"
			n.zone.Put("web", reserved)
			n.Scan()
			n.Wait(time.Second)
			end := n.pass(reserved)
			n.Scan()
			end()
			n.kill()
			n.Config.DNS.Zones = zones
			f := expect.Find(t, n.SweepPastGrace(), engine.Reported, reserved, "was there before", "janitor remove")
			expect.Equal(t, "written", simtest.Written(n.Stage), []string{n.dead})

			expect.Find(t, n.Engine().Remove(t.Context(), []string{f.ID}, true), engine.Removed, reserved)
			expect.Equal(t, "values", n.zone.Values("web"), []string{n.live})
		})
	}
}

func TestAReusedValueComesWithTheProvidersOwnCommand(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Scan()
		n.kill()
		n.take()
		f := expect.Find(t, n.Sweep(), engine.Reported, "reused")
		if n.Config.AWS == nil {
			expect.Mentions(t, f.Command, "az network private-dns record-set a remove-record",
				"--record-set-name web --ipv4-address "+n.dead)
			return
		}
		const set = `"ResourceRecordSet":{"Name":"web.internal.example.","ResourceRecords":[%s],"TTL":45,"Type":"A"}`
		expect.Mentions(t, f.Command, "aws route53 change-resource-record-sets --hosted-zone-id "+n.zone.ID,
			`{"Action":"DELETE",`+fmt.Sprintf(set, `{"Value":"10.0.1.5"},{"Value":"10.0.1.6"}`),
			`{"Action":"CREATE",`+fmt.Sprintf(set, `{"Value":"10.0.1.6"}`))
	})
}

func TestUndoMakesARecordAgainOnlyIfTheJanitorDeletedIt(t *testing.T) {
	onBothClouds(t, func(t *testing.T, n named) {
		n.Config.DNS.LastValue = config.Remove
		n.zone.Add("host", n.dead)
		r := n.death()
		retired, emptied := expect.Find(t, r, engine.Removed, "web.internal").ID, expect.Find(t, r, engine.Removed, "host.internal").ID
		n.zone.Records = nil
		for _, options := range []engine.UndoOptions{{DryRun: true}, {}, {Force: true}} {
			results, _ := n.Engine().UndoAll(t.Context(), engine.Removals{IDs: []string{retired}}, options)
			expect.Mentions(t, results[0].Error, "not by the janitor")
		}
		if _, err := n.Engine().Undo(t.Context(), emptied, false); err != nil {
			t.Fatal(err)
		}
		expect.Equal(t, "the two records", [][]string{n.zone.Values("web"), n.zone.Values("host")}, [][]string{nil, {n.dead}})

		n.Wait(time.Second)
		n.zone.Records = nil
		_, err := n.Engine().Undo(t.Context(), emptied, false)
		expect.Mentions(t, fmt.Sprint(err), "not by the janitor")
	})
}
