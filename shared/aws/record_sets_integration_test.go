//go:build integration

package aws_test

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
	"cloudjanitor/shared/sim/simtest"
)

// withMoto sends Route 53's requests to moto, and all others to the simulator.
type withMoto struct {
	moto  *url.URL
	world *sim.World
}

func (w withMoto) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(r.URL.Path, "/2013-04-01/") {
		return w.world.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = w.moto.Scheme, w.moto.Host, w.moto.Host
	reply, err := http.DefaultTransport.RoundTrip(r)
	// For a zone's tags moto leaves out Route 53's headers, without which the janitor takes no reply.
	if err == nil && strings.Contains(r.URL.Path, "/tags/") {
		reply.Header.Set("Content-Type", "text/xml")
	}
	return reply, err
}

func TestMotoTakesTheRemovalOfAValueAndItsUndo(t *testing.T) {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w, endpoint := simtest.NewWeb(), rig.Moto(t)
	client := route53.NewFromConfig(rig.AWSConfig(endpoint))
	made, err := client.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{
		Name: new("internal.example"), CallerReference: new("test"),
		// moto fails on a zone's configuration that has no comment.
		HostedZoneConfig: &types.HostedZoneConfig{PrivateZone: true, Comment: new("test")},
		VPC:              &types.VPC{VPCId: &w.AWS.VPC.ID, VPCRegion: sim.RegionName},
	})
	must(nil, err)
	zone := path.Base(*made.HostedZone.Id)
	must(client.ChangeResourceRecordSets(t.Context(),
		&route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{
			Action: types.ChangeActionCreate, ResourceRecordSet: &types.ResourceRecordSet{
				Name: new("web.internal.example."), Type: types.RRTypeA, TTL: new(int64(45)),
				SetIdentifier: new("Blue"), Weight: new(int64(7)),
				ResourceRecords: []types.ResourceRecord{{Value: new(simtest.Dead)}, {Value: new(simtest.Live)}},
			},
		}}}}))
	type weighted struct {
		Values      []string
		Identifier  string
		TTL, Weight int64
	}
	record := func() weighted {
		out, err := client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{
			HostedZoneId: &zone, StartRecordName: new("web.internal.example."),
		})
		must(nil, err)
		set := out.ResourceRecordSets[0]
		values := lists.Map(set.ResourceRecords, func(r types.ResourceRecord) string { return *r.Value })
		return weighted{values, *set.SetIdentifier, *set.TTL, *set.Weight}
	}

	moto, err := url.Parse(endpoint)
	must(nil, err)
	w.Config.Enforce, w.Config.DNS.Zones = []string{"stale-dns-records"}, []string{zone}
	e := w.EngineOn(withMoto{moto, w.World}, w.Store)
	sweep := engine.Request{Signals: e.Everything(), Apply: true}
	expect.Quiet(t, e.Run(t.Context(), sweep))
	w.Kill(w.Doomed)
	e.Run(t.Context(), sweep)
	w.Wait(w.Config.Settle)
	f := expect.Find(t, e.Run(t.Context(), sweep), engine.Removed, "stale-dns-records")
	expect.Equal(t, "the record", record(), weighted{Values: []string{simtest.Live}, Identifier: "Blue", TTL: 45, Weight: 7})
	must(e.Undo(t.Context(), f.ID, false))
	expect.Equal(t, "after undo", record(), weighted{Values: []string{simtest.Live, simtest.Dead}, Identifier: "Blue", TTL: 45, Weight: 7})
}
