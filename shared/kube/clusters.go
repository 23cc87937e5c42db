package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
)

// downFor spares the other places and rechecks of a run the same time-out.
const downFor = 30 * time.Second

// Clusters are the configured clusters. Several entries may share an ID, such as a management cluster and its workload cluster.
type Clusters struct {
	clock     clock.Clock
	sources   Sources
	endpoints []*endpoint
	saved     *Saved
}

type endpoint struct {
	config.Cluster
	mu        sync.Mutex
	down      error
	downUntil time.Time
}

// New connects to nothing yet. saved, which may be nil, stands in for the clusters that it covers.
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
	clients map[*endpoint]dynamic.Interface
	lists   map[string]listing
}

type listing struct {
	objects []object
	err     error
}

// View starts with nothing read. It may be called on nil, for no clusters.
func (c *Clusters) View() *View {
	if c == nil {
		c = &Clusters{}
	}
	return &View{Clusters: c, clients: map[*endpoint]dynamic.Interface{}, lists: map[string]listing{}}
}

// IDs names the clusters that can be asked.
func (v *View) IDs() []string {
	ids := v.saved.clusters()
	for _, e := range v.endpoints {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Has reports whether the cluster can be asked.
func (v *View) Has(id string) bool { return v.saved.covers(id) || len(v.named(id)) > 0 }

func (v *View) named(id string) []*endpoint {
	return slices.DeleteFunc(slices.Clone(v.endpoints), func(e *endpoint) bool { return !strings.EqualFold(e.ID, id) })
}

// Machines returns every machine object that the cluster's API holds. For a cluster that cannot be asked it returns none, and Installed is false.
func (v *View) Machines(ctx context.Context, id string) (Machines, error) {
	if v.saved.covers(id) {
		return v.saved.machines, nil
	}
	var all Machines
	for _, e := range v.named(id) {
		for _, k := range machineKinds() {
			objects, err := v.read(ctx, e, k)
			if errors.Is(err, errNotInstalled) {
				continue
			}
			if err != nil {
				return Machines{}, err
			}
			all.Installed = true
			for _, o := range objects {
				all.Items = append(all.Items, o.machine())
			}
		}
	}
	return all, nil
}

// Nodes returns the cluster's Nodes. A --machines file has only those that were saved with it.
func (v *View) Nodes(ctx context.Context, id string) ([]Node, error) {
	if v.saved.covers(id) {
		return v.saved.nodes, nil
	}
	var nodes []Node
	for _, e := range v.named(id) {
		objects, err := v.read(ctx, e, nodeKind())
		if errors.Is(err, errNotInstalled) {
			return nil, fmt.Errorf("cannot read cluster %s: its server has no Nodes, so it is no Kubernetes API", id)
		}
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			nodes = append(nodes, o.node())
		}
	}
	return nodes, nil
}

func (v *View) read(ctx context.Context, e *endpoint, k kind) ([]object, error) {
	key := e.ID + "\x00" + e.Kubeconfig + "\x00" + k.resource
	l, read := v.lists[key]
	if !read {
		if l.objects, l.err = v.fetch(ctx, e, k); l.err != nil {
			l.err = fmt.Errorf("cannot read cluster %s: %w", e.ID, l.err)
		}
		v.lists[key] = l
	}
	return l.objects, l.err
}

func (v *View) fetch(ctx context.Context, e *endpoint, k kind) (objects []object, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v.clock.Now().Before(e.downUntil) {
		return nil, e.down
	}
	if v.clients[e] == nil {
		var client dynamic.Interface
		if client, err = v.sources.connect(ctx, e.Kubeconfig); err == nil {
			v.clients[e] = client
		}
	}
	if err == nil {
		objects, err = list(ctx, v.clients[e], k)
	}
	if err != nil && !answered(err) && ctx.Err() == nil {
		e.down, e.downUntil = err, v.clock.Now().Add(downFor)
	}
	return objects, err
}
