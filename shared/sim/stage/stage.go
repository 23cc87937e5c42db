// Package stage sets the real engine and SDK clients on a simulated world with a simulated clock. The demo and the tests play on it.
package stage

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
)

// Stage is a world, a state and a configuration. Each run is a new process: only the state carries over.
type Stage struct {
	*sim.World
	Time   *clock.Fake
	Store  state.Store
	Config config.Config
	// Saved stands for --machines.
	Saved *kube.Saved
}

// New has the default configuration, with the rules enforced and no cloud in scope yet.
func New(enforce ...string) *Stage {
	c := clock.NewFake(time.Date(2026, time.March, 2, 3, 0, 0, 0, time.UTC))
	s := &Stage{World: sim.New(c), Time: c, Store: state.NewMemory(c), Config: config.Default()}
	s.Config.Enforce = enforce
	return s
}

// OnAWS puts the simulated region in scope.
func (s *Stage) OnAWS() *Stage {
	s.Config.AWS = &config.AWS{Regions: []string{sim.RegionName}}
	return s
}

// OnAzure puts the simulated subscription in scope.
func (s *Stage) OnAzure() *Stage {
	s.Config.Azure = &config.Azure{Subscriptions: []string{sim.Subscription}, Endpoint: sim.Endpoint}
	return s
}

// WithCluster configures the simulated cluster.
func (s *Stage) WithCluster() *Stage {
	s.Config.Clusters = []config.Cluster{{ID: sim.ClusterID, Kubeconfig: "eks:" + sim.ClusterID}}
	return s
}

// WithAnotherCluster adds a cluster to the world and to the configuration.
func (s *Stage) WithAnotherCluster(id string) *sim.Cluster {
	s.Config.Clusters = append(s.Config.Clusters, config.Cluster{ID: id, Kubeconfig: "eks:" + id})
	return s.AddCluster(id)
}

// SaveMachines makes the text stand for a --machines file that was saved at the given time.
func (s *Stage) SaveMachines(text []byte, at time.Time) (err error) {
	s.Saved, err = kube.ParseSaved(bytes.NewReader(text), at)
	return err
}

// Engine builds a janitor.
func (s *Stage) Engine() *engine.Engine { return s.EngineOn(s.World, s.Store) }

// EngineOn builds a janitor whose calls and records pass through the given wrappers of the world and the store.
func (s *Stage) EngineOn(transport http.RoundTripper, store state.Store) *engine.Engine {
	e := &engine.Engine{Config: s.Config, Store: store, Clock: s.Time, Actor: "janitor"}
	clusters := s.KubeClusters(transport)
	rate := s.Config.Limits.CallsPerSecond
	if scope := s.Config.AWS; scope != nil {
		// It has a region.
		cloud, _ := aws.New(aws.Options{
			SDK: sim.AWSConfig(transport), Scope: *scope, CallsPerSecond: rate, Clock: s.Time, Clusters: clusters,
		})
		e.Clouds = append(e.Clouds, cloud)
	}
	if scope := s.Config.Azure; scope != nil {
		e.Clouds = append(e.Clouds, azure.New(azure.Options{
			Credential: sim.Credential{}, SDK: sim.AzureOptions(transport), Scope: *scope, CallsPerSecond: rate,
			Clock: s.Time, Clusters: clusters,
		}))
	}
	return e
}

// KubeClusters reaches the configured ones.
func (s *Stage) KubeClusters(transport http.RoundTripper) *kube.Clusters {
	direct := func(_ context.Context, ref string) (kube.Access, error) {
		return kube.Access{Server: sim.ServerOf(strings.TrimPrefix(ref, "eks:"))}, nil
	}
	return kube.New(s.Config.Clusters, kube.Sources{EKS: direct, Transport: transport}, s.Saved, s.Time)
}

// Wait moves the clock on.
func (s *Stage) Wait(d time.Duration) { s.Time.Advance(d) }

// Scan sweeps and only reports.
func (s *Stage) Scan() engine.Report { return s.sweep(false) }

// Sweep sweeps and applies.
func (s *Stage) Sweep() engine.Report { return s.sweep(true) }

func (s *Stage) sweep(apply bool) engine.Report {
	e := s.Engine()
	return e.Run(context.Background(), engine.Request{Signals: e.Everything(), Apply: apply})
}

// SweepOnSchedule is a function's sweep, with five minutes to run.
func (s *Stage) SweepOnSchedule() engine.Report {
	e := s.Engine()
	return e.Run(context.Background(), engine.Request{
		Signals: e.Everything(), Apply: true, Resume: true, ReuseEarlierReads: true, Deadline: s.Time.Now().Add(5 * time.Minute),
	})
}

// SweepPastGrace sweeps, waits out the grace, and returns the second sweep.
func (s *Stage) SweepPastGrace() engine.Report {
	s.Sweep()
	s.Wait(s.Config.Grace + time.Second)
	return s.Sweep()
}

// Replay decodes the payloads and handles them in one run that applies. One that does not decode is an error in the report.
func (s *Stage) Replay(payloads ...[]byte) engine.Report {
	request := engine.Request{Apply: true}
	var problems []string
	for _, payload := range payloads {
		decoded := event.DecodeBytes(payload)
		request.Signals = append(request.Signals, decoded.Signals...)
		if decoded.Err() != nil {
			problems = append(problems, decoded.Err().Error())
		}
	}
	report := s.Engine().Run(context.Background(), request)
	report.Errors = append(report.Errors, problems...)
	return report
}

// ReplaySettled handles the payloads once settle has passed since they were made, as a follow-up would.
func (s *Stage) ReplaySettled(payloads ...[]byte) engine.Report {
	s.Wait(s.Config.Settle + time.Second)
	return s.Replay(payloads...)
}
