package aws

import (
	"context"
	"fmt"
	"maps"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// readLag is how long EC2's reads are assumed, at worst, to miss a new interface.
const readLag = time.Minute

func deregistering(p *place) engine.Remedy {
	return engine.Remedy{
		// Groups share the costly list of their subnets. Each write still has its own last look.
		// That is one call, in which the VPC takes one of the filter values.
		ResourcesPerRecheck: 20, MaxChangesPerWrite: maxFilterValues - 1, MaxChangesPerRestore: maxFilterValues - 1, Lag: readLag,
		LastLook: p.whoHoldsTargets, Remove: p.deregister, Present: p.stillRegistered,
		BeforeRestore: p.beforeRegistering, Restore: p.register,
	}
}

func (p *place) whoHoldsTargets(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	return p.whoHoldsIn(ctx, changes, func(c journal.Change) ([]dns.Network, error) {
		t, err := journal.PriorOf[target](c)
		return []dns.Network{{ID: c.Address.Network, Account: t.VPCOwner}}, err
	})
}

// whoHoldsIn is the last look at each change's address in its VPCs. It makes one read for each account and region that owns some.
func (p *place) whoHoldsIn(
	ctx context.Context, changes []journal.Change, vpcsOf func(journal.Change) ([]dns.Network, error),
) (engine.Look, error) {
	var order []*place
	byPlace := map[*place][]journal.Change{}
	for _, c := range changes {
		vpcs, err := vpcsOf(c)
		if err != nil {
			return engine.Look{}, err
		}
		for _, vpc := range vpcs {
			there, err := p.mustReach(vpc.Account, vpc.Region)
			if err != nil {
				return engine.Look{}, err
			}
			c.Address.Network = vpc.ID
			order, byPlace[there] = append(order, there), append(byPlace[there], c)
		}
	}
	// Side by side, so that the first answer is as fresh at the write as the last.
	order = lists.Distinct(order)
	looks := make([]engine.Look, len(order))
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for i, there := range order {
		group.Go(func() (err error) {
			looks[i], err = p.reach("", there.region).whoHolds(ctx, there, byPlace[there])
			return err
		})
	}
	all, err := engine.Look{Held: map[string]engine.Holder{}}, group.Wait()
	for _, look := range looks {
		maps.Copy(all.Held, look.Held)
	}
	return all, err
}

// whoHolds asks the owner of the addresses' VPCs.
func (p *place) whoHolds(ctx context.Context, owner *place, changes []journal.Change) (engine.Look, error) {
	list, err := owner.holdersOf(ctx, lists.Map(changes, func(c journal.Change) ledger.Address { return c.Address }))
	if err != nil {
		return engine.Look{}, err
	}
	var ids []string
	var holders []engine.Holder
	all := list.index()
	for _, c := range changes {
		if h, held := all.find(c.Address); held {
			ids = append(ids, c.ID)
			holders = append(holders, p.holder(h))
		}
	}
	// A holder whose name cannot be read is a holder all the same, and counts as a stranger.
	holders, _ = p.named(ctx, holders)
	look := engine.Look{Held: map[string]engine.Holder{}}
	for i, id := range ids {
		look.Held[id] = holders[i]
	}
	return look, nil
}

func descriptions(changes ...journal.Change) ([]types.TargetDescription, error) {
	list := make([]types.TargetDescription, len(changes))
	for i, c := range changes {
		t, err := journal.PriorOf[target](c)
		if err != nil {
			return nil, err
		}
		list[i] = t.description()
	}
	return list, nil
}

func (p *place) deregister(ctx context.Context, proven []engine.Proven) error {
	changes := engine.Changes(proven)
	targets, err := descriptions(changes...)
	if err != nil {
		return err
	}
	_, err = p.elb().DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &changes[0].Resource, Targets: targets})
	return refusal(err)
}

func (p *place) stillRegistered(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
	targets, err := p.readTargets(ctx, changes[0].Resource)
	if err != nil {
		return nil, err
	}
	items := lists.Set(registered(targets), target.item)
	return journal.Present(changes, func(c journal.Change) bool { return items[c.Item] }), nil
}

func (p *place) beforeRegistering(ctx context.Context, changes []journal.Change) (look engine.Look, err error) {
	arn := changes[0].Resource
	groups, err := p.groupsByARN(ctx, []string{arn})
	if err != nil {
		return look, err
	}
	if len(groups) == 0 {
		return look, fmt.Errorf("the target group %s no longer exists", shortName(arn))
	}
	if look.Tags, err = groups[0].tagsIn(p.readTags(ctx, groups)); err != nil {
		return look, err
	}
	look.Held, err = p.heldByPrefix(ctx, changes)
	return look, err
}

// heldByPrefix looks for the holders that a last look cannot see. The changes are of one VPC.
func (p *place) heldByPrefix(ctx context.Context, changes []journal.Change) (map[string]engine.Holder, error) {
	network, err := p.readVPC(ctx, changes[0].Address.Network)
	if err != nil {
		return nil, err
	}
	owner, err := p.mustReach(network.owner, "")
	if err != nil {
		return nil, err
	}
	all, err := owner.holdersNear(ctx, network, lists.Map(changes, func(c journal.Change) ledger.Address { return c.Address })...)
	held := map[string]engine.Holder{}
	for _, c := range changes {
		if h, found := all.find(c.Address); found && !h.prefix.IsSingleIP() {
			held[c.ID] = engine.Holder{ID: "a prefix of " + p.holder(h).Label()}
		}
	}
	return held, err
}

func (p *place) register(ctx context.Context, changes []journal.Change) error {
	targets, err := descriptions(changes...)
	if err != nil {
		return err
	}
	_, err = p.elb().RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &changes[0].Resource, Targets: targets})
	return refusal(err)
}
