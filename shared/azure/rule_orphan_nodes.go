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
	return rule[judge.Node]{Name: "orphan-nodes", PinsNothing: true, List: listNodes, Judge: judge.Node.Verdict}
}

func listNodes(ctx context.Context, v *view, add func(engine.Candidate[judge.Node])) error {
	if len(v.clusters.IDs()) == 0 && v.pass.Sweep {
		for _, set := range v.wholeInventory.sets {
			if aksName().MatchString(strings.ToLower(set.id.Name())) && v.hasInScope(set.id.String()) {
				v.pass.PassOver(thing(set.id, ""), "the Nodes of AKS's scale sets, since no cluster is configured")
			}
		}
	}
	for _, cluster := range v.clusters.IDs() {
		nodes, err := v.clusters.Nodes(ctx, cluster)
		if err != nil {
			v.pass.Unknown(engine.OfCluster(cluster, ""), err)
		}
		for _, n := range nodes {
			c := engine.Candidate[judge.Node]{Thing: engine.OfCluster(cluster, n.Name), Facts: n.Facts(judge.Owner{})}
			scheme, resource, _ := strings.Cut(n.ProviderID, ":")
			id, ok := v.inScope(resource)
			if ok && strings.EqualFold(scheme, "azure") && (id.Type() == armid.Instance || id.Type() == armid.VM) {
				c.Team = v.pass.TeamOfMachine(id.Key())
				c.Read = func(ctx context.Context, c *engine.Candidate[judge.Node]) error {
					c.Facts = n.Facts(judge.Owner{})
					return addNodeFacts(ctx, v, c, id)
				}
			} else if n.Ready {
				continue
			} else if _, here := v.here(resource); here && !ok {
				v.pass.PassOver(c.Thing, "Nodes that are not Ready, of resource groups that are out of scope")
				continue
			}
			add(c)
		}
	}
	return nil
}

func addNodeFacts(ctx context.Context, v *view, c *engine.Candidate[judge.Node], id armid.ID) error {
	c.Facts.Machine = judge.Owner{Fate: judge.Exists, Label: armid.ShortName(id.String())}
	if m := v.ledger.Machine(id.Key()); m != nil && m.Alive() {
		return nil
	}
	what, err := v.missing(ctx, id)
	if what != nil {
		c.Facts.Machine.Fate, c.Facts.Machine.State = judge.Dead, "is gone"
		c.Evidence = []string{"Azure says that " + armid.ShortName(what.String()) + " does not exist (404)"}
	}
	return err
}
