package azure_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/stage"
)

// watched keeps the requests that pass to a world.
type watched struct {
	http.RoundTripper
	requests []*http.Request
	// logTakes is how long the activity log needs to answer.
	logTakes time.Duration
}

func (w *watched) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(strings.ToLower(r.URL.Path), "microsoft.insights") {
		w.requests = append(w.requests, r)
		select {
		case <-time.After(w.logTakes):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return w.RoundTripper.RoundTrip(r)
}

// The wait here is synctest's, and takes no real time.
func TestTheActivityLogGetsItsSeventyFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stage.New().OnAzure()
		failure(s, "ScopeLocked", "Locked.")
		slow := &watched{RoundTripper: s.World, logTakes: 74 * time.Second}
		e := s.EngineOn(slow, s.Store)
		expect.Find(t, e.Run(t.Context(), engine.Request{Signals: e.Everything()}), engine.Reported, "a lock")
		expect.Equal(t, "Prefer", slow.requests[0].Header.Get("Prefer"), "wait=75")
	})
}

func TestAResourceMayBeNamedLikeAPartOfAPath(t *testing.T) {
	for _, name := range []string{"operations", "operationResults", "providers", "checkIPAddressAvailability"} {
		s := stage.New("stale-pool-members").OnAzure()
		old := s.Azure.AddScaleSet(name, dead)
		s.Azure.AddScaleSet("new", live)
		pool := s.Azure.AddBalancer(name).AddPool(name, s.Azure.VMs...)
		s.Scan()
		expect.Find(t, s.ReplaySettled(s.Azure.DeleteScaleSet(old).Event()), engine.Removed)
		expect.Equal(t, "the pool "+name, pool.Addresses(), []string{live})
	}
}

func TestTheDiskOfAUniformInstanceNamesThatInstance(t *testing.T) {
	s := stage.New().OnAzure()
	s.Config.Include = []string{"orphan-disks"}
	instance := s.Azure.Members(s.Azure.AddScaleSet("web_pool", dead))[0]
	s.Azure.AddDisk("data", 64, instance)
	s.Scan()
	s.Azure.DeleteVM(instance)
	expect.Find(t, s.SweepPastGrace(), engine.Reported, "data", "web_pool000000")
}

func TestAFailureThatAnotherResourceCausesNamesThatOne(t *testing.T) {
	const network = "/subscriptions/" + sim.Subscription + "/resourceGroups/net/providers/Microsoft.Network/"
	for _, c := range []struct{ code, message, reason, advice string }{
		{
			"ReferencedResourceNotProvisioned",
			"Cannot proceed because resource " + network + "networkInterfaces/web-nic/ipConfigurations/ip1 is in Failed state.",
			"web-nic", "az network nic update --ids " + network + "networkInterfaces/web-nic",
		},
		{
			"InUseSubnetCannotBeDeleted", "It is in use by " + network +
				"virtualNetworks/main/subnets/apps/serviceAssociationLinks/AppServiceLink.",
			"service link AppServiceLink", "Only the service that made the link",
		},
		{
			"InUseSubnetCannotBeDeleted", "It is in use by " + network + "networkInterfaces/web-nic/ipConfigurations/ip1.",
			"the NIC web-nic", "leaked-interfaces",
		},
	} {
		s := stage.New().OnAzure()
		f := expect.Find(t, s.Replay(failure(s, c.code, c.message).Event()), engine.Reported)
		expect.Mentions(t, f.Reason, c.reason)
		expect.Mentions(t, f.Advice, c.advice)
	}
}
