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
	return rule[judge.Node]{Name: "orphan-nodes", PinsNothing: true, List: listNodes, Judge: judge.Node.Verdict}
}

func listNodes(ctx context.Context, v *view, add func(engine.Candidate[judge.Node])) error {
	read := v.clusters.Nodes
	if v.Scope.Organization != nil {
		read = v.clusters.RecentNodes
	}
	v.passOverOtherClusters()
	for _, cluster := range v.clusters.IDs() {
		nodes, err := read(ctx, cluster)
		if err != nil {
			v.pass.Unknown(engine.OfCluster(cluster, ""), err)
			continue
		}
		ids := lists.Map(nodes, v.instanceOf)
		if err := v.describe(ctx, ids...); err != nil {
			return err
		}
		// A provider ID names no account. An instance that this one has never listed may be alive in another.
		home := v.Scope.OneAccount() || slices.ContainsFunc(ids, func(id string) bool { return v.instances[id] != nil })
		for i, n := range nodes {
			id, machine := ids[i], judge.Owner{}
			if v.instances[id].present() {
				v.ledger.Machine(id).NoteWork(judge.Work{Node: n.Name}.Lasting())
			}
			if id != "" && (v.instances[id] != nil || v.ledger.Machine(id) != nil || home && !n.Ready) {
				machine, err = v.fate(ctx, id)
			} else if n.Ready {
				continue
			}
			node := engine.OfCluster(cluster, n.Name)
			node.Team = v.pass.TeamOfMachine(id)
			add(engine.Candidate[judge.Node]{Thing: node, Facts: n.Facts(machine), Unread: err})
		}
	}
	return nil
}

// instanceOf is empty for a Node whose machine cannot be in this place.
func (p *place) instanceOf(n kube.Node) string {
	if !p.mayHost(n.ProviderID) {
		return ""
	}
	return kube.InstanceID(n.ProviderID)
}

// passOverOtherClusters names the clusters that have instances here, and that the janitor cannot ask.
func (v *view) passOverOtherClusters() {
	var clusters []string
	for _, i := range v.everyInstance {
		if i.present() && v.Scope.HasVPC(i.vpc) {
			clusters = append(clusters, judge.ClustersOf(i.tags)...)
		}
	}
	for _, id := range lists.SortedSet(clusters) {
		if !v.clusters.Has(id) {
			v.pass.PassOver(engine.OfCluster(id, ""), "the Nodes of clusters that are not configured")
		}
	}
}

// mayHost goes by the provider ID's zone. One that gives none can be placed only when a single region is in scope.
func (p *place) mayHost(providerID string) bool {
	parts := strings.FieldsFunc(strings.ToLower(providerID), func(r rune) bool { return r == '/' })
	if len(parts) < 3 {
		return len(p.Scope.Regions) == 1 && !p.Scope.AllRegions()
	}
	return strings.HasPrefix(parts[len(parts)-2], p.region)
}
