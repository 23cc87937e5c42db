package azure

import (
	"context"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// emptyPool is the facts about a pool that a load-balancing rule uses, and that has no member.
type emptyPool struct {
	id    armid.ID
	basic bool
	// liveSets are the scale sets of its resource group.
	liveSets []string
}

func emptyPools() rule[emptyPool] {
	return rule[emptyPool]{
		Name: "empty-pools", PinsNothing: true, On: []event.Kind{event.Gone, event.Changed}, List: listEmptyPools, Judge: emptyPool.verdict,
	}
}

func listEmptyPools(ctx context.Context, v *view, add func(engine.Candidate[emptyPool])) error {
	if !v.pass.Sweep && len(v.signalled) == 0 {
		return nil
	}
	balancers, err := v.allBalancers(ctx)
	if err != nil {
		v.pass.Fail(err, v.signalledIDs()...)
		return nil
	}
	for _, b := range balancers {
		for _, p := range b.pools {
			if p.size > 0 || !p.behindRule || !v.pass.Sweep && !v.signalledInGroup(b.id.Group) {
				continue
			}
			sets, err := v.scaleSets(ctx)
			if err != nil {
				return err
			}
			facts := emptyPool{id: p.id, basic: strings.EqualFold(b.sku, "Basic")}
			facts.liveSets = lists.Pick(sets, func(s scaleSet) (string, bool) {
				return s.id.Name(), strings.EqualFold(s.id.Group, b.id.Group)
			})
			add(engine.Candidate[emptyPool]{Thing: v.tagged(p.id, p.id.Name(), plain(b.tags)), Facts: facts})
		}
	}
	return nil
}

func (p emptyPool) verdict() judge.Verdict {
	evidence := "the live scale sets of " + p.id.Group + " are " + text.List(p.liveSets)
	if len(p.liveSets) == 0 {
		evidence = "no scale set is listed in " + p.id.Group
	}
	advice := "Check that the nodes which should serve it are members: " +
		text.Command("az", "network", "lb", "address-pool", "show", "--ids", p.id.String()) + "."
	if p.basic {
		advice = "A Basic load balancer serves one scale set, and primaryScaleSetName in the cluster's cloud configuration may still " +
			"name a deleted one. " +
			"No purge cures that: have it name a live scale set. " + advice
	}
	return judge.Verdict{
		Kind: judge.Report, Reason: "a load-balancing rule sends traffic to this pool, and it has no member", Advice: advice,
		Evidence: []string{evidence},
	}
}
