package azure

import (
	"context"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

func findEmptyPools(ctx context.Context, v *view, s *engine.Survey) error {
	if !s.Sweep && len(v.touched) == 0 {
		return nil
	}
	balancers, err := v.allBalancers(ctx)
	if err != nil {
		s.Fail(err, v.touchedIDs()...)
		return nil
	}
	for _, b := range balancers {
		for _, p := range b.pools {
			if p.size > 0 || !p.behindRule || !s.Sweep && !v.touchedGroup(b.id.Group) {
				continue
			}
			sets, err := v.scaleSets(ctx)
			if err != nil {
				return err
			}
			s.Add(emptyPool(b, p, sets))
		}
	}
	return nil
}

func emptyPool(b balancer, p pool, sets []scaleSet) engine.Finding {
	var live []string
	for _, set := range sets {
		if strings.EqualFold(set.id.Group, b.id.Group) {
			live = append(live, set.id.Name())
		}
	}
	evidence := "the live scale sets of " + b.id.Group + " are " + text.List(live)
	if len(live) == 0 {
		evidence = "no scale set is listed in " + b.id.Group
	}
	advice := "Check that the nodes which should serve it are members: " + text.Command("az", "network", "lb", "address-pool", "show", "--ids", p.id.String()) + "."
	if strings.EqualFold(b.sku, "Basic") {
		advice = "A Basic load balancer serves one scale set, and primaryScaleSetName in the cluster's cloud configuration may still name a deleted one. " +
			"No purge cures that: have it name a live scale set. " + advice
	}
	return about(p.id, p.id.Name()).With(evidence).As(engine.Reported, "a load-balancing rule sends traffic to this pool, and it has no member", advice)
}
