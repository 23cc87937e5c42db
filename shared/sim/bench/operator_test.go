package bench

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/state"
)

// reportCalls gives the calls that were made while the work ran, and the simulated time.
func reportCalls(b *testing.B, s *stage.Stage, name, action string, work func()) {
	s.Calls = nil
	began := s.Time.Now()
	work()
	calls := len(s.Calls)
	if action != "" {
		calls = s.Count(action)
	}
	b.ReportMetric(float64(calls), name+"-calls")
	b.ReportMetric(s.Time.Now().Sub(began).Seconds(), name+"-s")
}

// BenchmarkClean has a leftover of three days ago, and 5,000 launches a day since then, in another subnet or in its own.
func BenchmarkClean(b *testing.B) {
	const days, perDay = 3, 5000
	for _, where := range []string{"elsewhere", "in its subnet"} {
		b.Run("launches "+where, func(b *testing.B) {
			for b.Loop() {
				w := simtest.NewWeb()
				busy, address := w.AWS.AddVPC("172.16.0.0/16"), "172.16.0.5"
				if where != "elsewhere" {
					busy, address = w.AWS.VPC, "10.0.3.3"
				}
				clean := func(offered int) func() {
					return func() {
						review := w.Engine().Review(b.Context(), w.Time.Now().Add(-engine.AuditRetention), engine.Request{}, nil)
						if len(review.Offer.Items) != offered {
							b.Fatalf("it offers %v", review.Offer.Items)
						}
					}
				}
				known := w.Store
				w.Store = state.NewMemory(w.Time)
				reportCalls(b, w.Stage, "nothing", "LookupEvents", clean(0))
				w.Store = known
				w.AWS.Terminate(w.Doomed)
				w.Group.Register("10.0.50.50", 443)
				for range days * perDay {
					w.Wait(24 * time.Hour / perDay)
					w.AWS.Terminate(w.AWS.LaunchIn(busy, "spot", address))
				}
				reportCalls(b, w.Stage, "first", "LookupEvents", clean(1))
				reportCalls(b, w.Stage, "again", "LookupEvents", clean(1))
			}
		})
	}
}

// BenchmarkBatches counts the calls of the work that is done many things at a time.
func BenchmarkBatches(b *testing.B) {
	for b.Loop() {
		w := simtest.NewWeb()
		for n := range 300 {
			w.Group.Register(w.AWS.Launch(fmt.Sprint("node-", n), fmt.Sprintf("10.0.%d.%d", 3+n/200, 10+n%200)).Address(), 443)
		}
		w.Scan()
		for _, i := range w.AWS.Instances[2:] {
			w.AWS.Terminate(i)
		}
		w.SweepPastGrace()
		reportCalls(b, w.Stage, "undo", "", func() {
			if _, err := w.Engine().UndoAll(b.Context(), engine.Removals{}, engine.UndoOptions{}); len(w.Group.Members()) != 302 {
				b.Fatalf("%d are back: %v", len(w.Group.Members()), err)
			}
		})

		w = simtest.NewWeb()
		zone := w.AWS.AddZone("internal.example", w.AWS.VPC)
		for n := range 200 {
			zone.Add(fmt.Sprint("app-", n), simtest.Dead, simtest.Live)
		}
		w.Config.Enforce, w.Config.DNS.Zones = []string{"stale-dns-records"}, []string{zone.ID}
		w.Scan()
		death := w.Kill(w.Doomed)
		reportCalls(b, w.Stage, "records", "", func() {
			if removed := w.Replay(death).Count(engine.Removed); removed != 200 {
				b.Fatalf("%d were removed", removed)
			}
		})
	}
}

// BenchmarkAzureAmongSets has 200 other scale sets in the subscription.
func BenchmarkAzureAmongSets(b *testing.B) {
	for b.Loop() {
		s := stage.New("stale-pool-members").OnAzure()
		for n := range 200 {
			s.Azure.AddScaleSet(fmt.Sprintf("aks-p%d-29012786-vmss", n), fmt.Sprint("10.240.9.", 10+n))
		}
		old, flexible := s.Azure.AddScaleSet("aks-old-29012786-vmss"), s.Azure.AddScaleSet("flexible")
		flexible.Flexible = true
		for n := range 12 {
			s.Azure.ScaleOut(old, fmt.Sprint("10.240.1.", 10+n))
			s.Azure.ScaleOut(flexible, fmt.Sprint("10.240.2.", 10+n))
		}
		for n := range 20 {
			s.Azure.AddBalancer(fmt.Sprint("service-", n)).AddPool("nodes", s.Azure.Members(old)...)
		}
		s.Scan()
		reportCalls(b, s, "flexible", "", func() { s.Replay(s.Azure.Log(flexible.ID, "write", "", "").Event()) })
		reportCalls(b, s, "deleted-set", "", func() {
			if removed := s.ReplaySettled(s.Azure.DeleteScaleSet(old).Event()).Count(engine.Removed); removed != 240 {
				b.Fatalf("%d were removed", removed)
			}
		})
		var oldest time.Duration
		for i, c := range s.Calls {
			if c.Write {
				oldest = max(oldest, c.Time.Sub(s.Calls[i-12].Time))
			}
		}
		b.ReportMetric(oldest.Seconds(), "last-look-age-s")
	}
}
