package aws

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
)

// claims answers who claims an instance: a cluster's Machine, or the claim tag.
type claims struct {
	view     *view
	tag      string
	machines engine.Memo[string, machineIndex]
	nodes    engine.Memo[string, map[string]kube.Node]
}

type machineIndex struct {
	kube.Machines
	byInstance map[string]kube.Machine
}

func (c *claims) machinesOf(ctx context.Context, cluster string) (machineIndex, error) {
	return c.machines.Get(cluster, func() (machineIndex, error) {
		all, err := c.view.clusters.Machines(ctx, cluster)
		x := machineIndex{all, map[string]kube.Machine{}}
		for _, m := range all.Items {
			x.byInstance[kube.InstanceID(m.ProviderID)] = m
		}
		return x, err
	})
}

// of says what claims the instance, or is empty. Its own clusters must be readable. Any other that can be read is heard too,
// since tags can be wrong and a claim only ever spares.
func (c *claims) of(ctx context.Context, i *instance, own []string) (string, error) {
	for _, cluster := range slices.Concat(own, c.view.clusters.IDs()) {
		x, err := c.machinesOf(ctx, cluster)
		if err != nil && slices.Contains(own, cluster) {
			return "", err
		}
		if m, claimed := x.byInstance[i.id]; claimed {
			return m.String(), nil
		}
	}
	for key := range i.tags {
		if c.tag != "" && strings.EqualFold(key, c.tag) {
			return "the tag " + c.tag, nil
		}
	}
	return "", nil
}

// node returns the instance's Node in one of the clusters.
func (c *claims) node(ctx context.Context, i *instance, clusters []string) (node kube.Node, found bool, err error) {
	for _, cluster := range clusters {
		nodes, err := c.nodes.Get(cluster, func() (map[string]kube.Node, error) {
			list, err := c.view.clusters.Nodes(ctx, cluster)
			byInstance := map[string]kube.Node{}
			for _, n := range list {
				if id := kube.InstanceID(n.ProviderID); !byInstance[id].Ready {
					byInstance[id] = n
				}
			}
			return byInstance, err
		})
		if err != nil {
			return node, false, err
		}
		if n, ok := nodes[i.id]; ok && !node.Ready {
			node, found = n, true
		}
	}
	return node, found, nil
}

// doubt says why a saved file cannot speak for the instance, or is empty. The clusters have been read.
func (c *claims) doubt(ctx context.Context, i *instance, clusters []string) string {
	for _, cluster := range slices.Concat(clusters, c.view.clusters.IDs()) {
		x, _ := c.machinesOf(ctx, cluster)
		// A file about another cluster matters only where it may have named the keeper.
		if why := x.Doubt(i.started, c.view.Clock.Now()); why != "" && (slices.Contains(clusters, cluster) || len(clusters) == 0) {
			return why
		}
	}
	return ""
}
