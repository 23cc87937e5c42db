package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
)

// downFor spares the other places and rechecks of a run the same time-out.
const downFor = 30 * time.Second

// Clusters are the configured clusters. Several entries may share an ID, such as a management cluster and its workload cluster.
type Clusters struct {
	clock     clock.Clock
	sources   Sources
	endpoints []*endpoint
	saved     *Saved
	// recent has each cluster's last recentNodes.
	recent sync.Map
}

type recentNodes struct {
	nodes []Node
	at    time.Time
}

type endpoint struct {
	config.Cluster
	mu        sync.Mutex
	down      error
	downUntil time.Time
}

// New connects to nothing yet. saved may be nil.
func New(clusters []config.Cluster, sources Sources, saved *Saved, c clock.Clock) *Clusters {
	all := &Clusters{clock: c, sources: sources, saved: saved}
	for _, cluster := range clusters {
		all.endpoints = append(all.endpoints, &endpoint{Cluster: cluster})
	}
	return all
}

// View reads each kind of each cluster at most once. A recheck takes a new one.
type View struct {
	*Clusters
	clients map[*endpoint]*connection
	reads   memo.Reads[string, []item]
}

// View starts with nothing read. It may be called on nil, for no clusters.
func (c *Clusters) View() *View {
	if c == nil {
		c = &Clusters{}
	}
	return &View{Clusters: c, clients: map[*endpoint]*connection{}}
}

// IDs names the clusters that this program can ask, or that the --machines file has Machines of.
func (v *View) IDs() []string {
	return lists.SortedSet(append(v.saved.clusters(), v.configured()...))
}

func (c *Clusters) configured() []string {
	return lists.Distinct(lists.Pick(c.endpoints, func(e *endpoint) (string, bool) { return e.ID, !c.sources.leavesOut(e.Kubeconfig) }))
}

// Has reports whether the cluster is one of IDs, or the file covers every cluster.
func (v *View) Has(id string) bool { return v.saved.covers(id) || v.IsConfigured(id) }

// IsConfigured reports whether the configuration names the cluster, with no source that this program leaves out.
func (v *View) IsConfigured(id string) bool {
	return slices.ContainsFunc(v.configured(), func(other string) bool { return strings.EqualFold(other, id) })
}

// Consulted names what a census asks, in the words that a plan keeps. It may be called on nil.
func (c *Clusters) Consulted() (names []string) {
	if c == nil {
		return nil
	}
	for _, e := range c.endpoints {
		if name := "the cluster " + e.ID; e.Kubeconfig != "" && !c.sources.leavesOut(e.Kubeconfig) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if c.saved != nil {
		names = append(names, "a --machines file")
	}
	return names
}

func (v *View) named(id string) []*endpoint {
	return lists.Where(v.endpoints, func(e *endpoint) bool { return strings.EqualFold(e.ID, id) })
}

// Machines returns every machine object that the cluster's API holds, and those of the file. An unknown cluster has none.
func (v *View) Machines(ctx context.Context, id string) (Machines, error) {
	var all Machines
	endpoints := v.named(id)
	stoodIn := len(endpoints) == 0
	for _, e := range endpoints {
		for _, k := range machineKinds() {
			switch items, err := v.read(ctx, e, k); {
			case errors.Is(err, errNotInstalled):
			case err != nil && !v.saved.standsIn(e):
				return Machines{}, err
			case err != nil:
				stoodIn = true
			default:
				all.Installed = true
				for _, o := range items {
					all.Items = append(all.Items, o.machine)
				}
			}
		}
	}
	if v.saved.covers(id) {
		all.Items = append(all.Items, v.saved.machines...)
		if stoodIn {
			all.Saved = v.saved.at
		}
	}
	return all, nil
}

// Nodes returns the cluster's Nodes or, where the file stands in for it, those that were saved. The caller must not change them.
func (v *View) Nodes(ctx context.Context, id string) ([]Node, error) {
	nodes, _, err := v.nodes(ctx, id)
	return nodes, err
}

// RecentNodes may answer from a list that is a minute old, so that the sweeps of thousands of places do not each ask every cluster.
// No write may rest on it.
func (v *View) RecentNodes(ctx context.Context, id string) ([]Node, error) {
	if last, read := v.recent.Load(id); read && v.clock.Now().Sub(last.(recentNodes).at) < time.Minute {
		return last.(recentNodes).nodes, nil
	}
	nodes, err := v.Nodes(ctx, id)
	if err == nil {
		v.recent.Store(id, recentNodes{nodes, v.clock.Now()})
	}
	return nodes, err
}

func (v *View) nodes(ctx context.Context, id string) (nodes []Node, stoodIn bool, err error) {
	endpoints := v.named(id)
	stoodIn = len(endpoints) == 0 && v.saved.covers(id)
	for _, e := range endpoints {
		items, err := v.read(ctx, e, nodeKind())
		if errors.Is(err, errNotInstalled) {
			err = fmt.Errorf("cannot read cluster %s: its server has no Nodes, so it is no Kubernetes API", id)
		}
		if err != nil && !v.saved.standsIn(e) {
			return nil, false, err
		}
		stoodIn = stoodIn || err != nil
		for _, o := range items {
			nodes = append(nodes, o.node)
		}
	}
	if stoodIn && nodes == nil {
		// A file may name thousands of clusters, and a copy for each would fill the memory.
		nodes = slices.Clip(v.saved.nodes)
	} else if stoodIn {
		nodes = append(nodes, v.saved.nodes...)
	}
	return nodes, stoodIn, nil
}

func (v *View) read(ctx context.Context, e *endpoint, k kind) ([]item, error) {
	return v.reads.Get(e.ID+"\x00"+e.Kubeconfig+"\x00"+k.resource+"."+k.group, func() ([]item, error) {
		items, err := v.fetch(ctx, e, k)
		if err != nil {
			return nil, fmt.Errorf("cannot read cluster %s: %w", e.ID, err)
		}
		return items, nil
	})
}

func (v *View) fetch(ctx context.Context, e *endpoint, k kind) (items []item, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v.clock.Now().Before(e.downUntil) {
		return nil, e.down
	}
	if v.clients[e] == nil {
		v.clients[e], err = v.sources.connect(ctx, e.Kubeconfig)
	}
	if err == nil {
		items, err = v.clients[e].list(ctx, k)
		err = v.clients[e].withoutSecrets(err)
	}
	if err != nil && !answered(err) && ctx.Err() == nil {
		e.down, e.downUntil = err, v.clock.Now().Add(downFor)
	}
	return items, err
}
