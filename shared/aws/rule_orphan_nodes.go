package aws

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
)

// orphanNodes runs only in sweeps: after a death, the cluster's own controller should have its chance first.
func orphanNodes() rule[judge.Node] {
	return rule[judge.Node]{Name: "orphan-nodes", List: listNodes, Judge: judge.Node.Verdict}
}

func listNodes(ctx context.Context, v *view, add func(engine.Candidate[judge.Node])) error {
	read := v.clusters.Nodes
	if v.Scope.Organization != nil {
		read = v.clusters.RecentNodes
	}
	for _, cluster := range v.clusters.IDs() {
		nodes, err := read(ctx, cluster)
		if err != nil {
			v.pass.Unknown(engine.OfCluster(cluster, ""), err)
			continue
		}
		nodes = lists.Where(nodes, func(n kube.Node) bool { return kube.InstanceID(n.ProviderID) != "" && v.mayHost(n.ProviderID) })
		ids := lists.Map(nodes, func(n kube.Node) string { return kube.InstanceID(n.ProviderID) })
		if err := v.describe(ctx, ids...); err != nil {
			return err
		}
		// A provider ID names no account. An instance that this one has never listed may be alive in another.
		home := v.Scope.OneAccount() || slices.ContainsFunc(ids, func(id string) bool { return v.instances[id] != nil })
		for i, n := range nodes {
			if v.instances[ids[i]].present() {
				v.ledger.Machine(ids[i]).NoteWork(judge.Work{Node: n.Name}.Lasting())
			}
			if v.instances[ids[i]] != nil || v.ledger.Machine(ids[i]) != nil || home && !n.Ready {
				add(engine.Candidate[judge.Node]{Thing: engine.OfCluster(cluster, n.Name), Facts: judge.Node{Name: n.Name, ProviderID: n.ProviderID, Machine: v.owner(ids[i])}})
			}
		}
	}
	return nil
}

// mayHost goes by the provider ID's zone. One that gives none can be placed only when a single region is in scope.
func (p *place) mayHost(providerID string) bool {
	parts := strings.FieldsFunc(strings.ToLower(providerID), func(r rune) bool { return r == '/' })
	if len(parts) < 3 {
		return len(p.Scope.Regions) == 1 && !p.Scope.AllRegions()
	}
	return strings.HasPrefix(parts[len(parts)-2], p.region)
}
