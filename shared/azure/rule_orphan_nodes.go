package azure

import (
	"context"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
)

// orphanNodes runs only in sweeps: after a death, the cluster's own controller should have its chance first.
func orphanNodes() rule[judge.Node] {
	return rule[judge.Node]{Name: "orphan-nodes", List: listNodes, Judge: judge.Node.Verdict}
}

func listNodes(ctx context.Context, v *view, add func(engine.Candidate[judge.Node])) error {
	for _, cluster := range v.clusters.IDs() {
		nodes, err := v.clusters.Nodes(ctx, cluster)
		if err != nil {
			v.pass.Unknown(engine.OfCluster(cluster, ""), err)
		}
		for _, n := range nodes {
			scheme, resource, _ := strings.Cut(n.ProviderID, ":")
			id, ok := v.inScope(resource)
			isMachine := ok && strings.EqualFold(scheme, "azure") && (id.Type() == armid.Instance || id.Type() == armid.VM)
			if m := v.ledger.Machine(id.Key()); !isMachine || m != nil && m.Alive() {
				continue
			}
			what, err := v.missing(ctx, id)
			c := engine.Candidate[judge.Node]{Thing: engine.OfCluster(cluster, n.Name), Unread: err, Facts: judge.Node{Name: n.Name, ProviderID: n.ProviderID}}
			if what != nil {
				c.Facts.Machine = judge.Owner{Fate: judge.Dead, Label: armid.ShortName(resource), State: "is gone"}
				c.Evidence = []string{"Azure says that " + armid.ShortName(what.String()) + " does not exist (404)"}
			}
			add(c)
		}
	}
	return nil
}
