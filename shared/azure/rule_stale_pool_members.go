package azure

import (
	"cmp"
	"context"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// poolMember is the facts about an IP entry or, if nicBased is set, about the NIC-based members of one scale set.
type poolMember struct {
	judge.Address
	nicBased *nicMembers
}

func (m poolMember) Verdict() judge.Verdict {
	if m.nicBased != nil {
		return m.nicBased.verdict()
	}
	return m.Address.Verdict()
}

type poolCandidate = engine.Candidate[poolMember]

func stalePoolMembers() rule[poolMember] {
	return rule[poolMember]{
		Name: "stale-pool-members", On: []event.Kind{event.Gone, event.Changed},
		List: listPoolMembers, Judge: poolMember.Verdict, Remedy: purgingPools,
	}
}

// poolOf is a pool with its load balancer. One that is only named has neither until it is read.
type poolOf struct {
	id       armid.ID
	balancer *balancer
	pool     *pool
}

type poolContainer = entries.Container[poolOf]

func listPoolMembers(ctx context.Context, v *view, add func(poolCandidate)) error {
	names := &nodeNames{network: newNetwork(v), aks: aksName()}
	return entries.List(ctx, v.focus, names.network, entries.Source[poolOf, entry, poolMember]{
		All: v.allPools, ListedAs: v.listedAs(armid.Pool), Facts: poolFacts, History: names.history,
		Whole: engine.Thing{Resource: "/subscriptions/" + v.subscription, Name: "the load balancers"},
		ByID: func(_ context.Context, ids []string) ([]poolContainer, error) {
			return lists.Map(ids, func(resource string) poolContainer {
				id, _ := armid.Parse(resource)
				return containerOf(id, poolOf{id: id})
			}), nil
		},
		Entries: func(ctx context.Context, c *poolContainer) ([]entries.Entry[entry], error) {
			all, err := v.entriesOf(ctx, &c.Data, add)
			if len(all) > 0 {
				c.Team = v.teamOf(plain(c.Data.balancer.tags))
			}
			return all, err
		},
		Tags: func(_ context.Context, c *poolContainer) ([]engine.Tags, error) {
			return c.Data.balancer.protection(), nil
		},
		NamedAfter: func(ctx context.Context, c *poolContainer, e *entries.Entry[entry]) (entries.Owner, error) {
			return names.ownerOf(ctx, c.Data.id, e.Name)
		},
		Savings: entries.Savings[poolOf]{
			AllAfter: entries.AnyChange, LeavesToRecheck: true, Reuse: func(provenDead map[string]bool) { names.provenDead = provenDead },
		},
	}, add)
}

func (v *view) allPools(ctx context.Context) (pools []poolContainer, err error) {
	balancers, err := v.allBalancers(ctx)
	v.count("loadBalancers", len(balancers))
	for _, b := range balancers {
		for _, p := range b.pools {
			pools = append(pools, containerOf(p.id, poolOf{p.id, &b, &p}))
		}
	}
	return pools, err
}

// entriesOf returns a pool's IP entries, and hands over its NIC-based members itself.
func (v *view) entriesOf(ctx context.Context, of *poolOf, add func(poolCandidate)) ([]entries.Entry[entry], error) {
	if of.pool == nil {
		b, err := v.readBalancer(ctx, of.id)
		if len(b.pools) == 0 {
			return nil, err
		}
		v.count("loadBalancers", 1)
		of.balancer, of.pool = &b, &b.pools[0]
	}
	b, p := *of.balancer, *of.pool
	v.count("backendPools", 1)
	v.listReferences(ctx, b, p, add)
	byAddress := b.holdsAddresses() && !p.nicBased
	if !p.nicBased && p.size > len(p.entries) || len(p.entries) > 0 && !byAddress {
		v.pass.PassOver(thing(p.id, ""), "pools, or parts of them, that are not plain addresses of a Standard, Regional load balancer")
	}
	var readOnly judge.Obstacle
	if p.automatic {
		readOnly = judge.Obstacle{Why: "Azure lets no client edit a pool with syncMode Automatic", Advice: repair(b)}
	}
	return lists.Pick(p.entries, func(e entry) (entries.Entry[entry], bool) {
		made := entries.Entry[entry]{Item: e.IP.String(), IP: e.IP, Network: e.Network, Name: e.name, ReadOnly: readOnly, Data: e}
		if set, _, isNode := splitNodeName(e.name); isNode {
			made.Subjects = v.signalledSets(set)
		}
		return made, byAddress
	}), nil
}

func poolFacts(_ context.Context, f *entries.Found[poolOf, entry]) (poolMember, bool) {
	b, p, e := f.Container.Data.balancer, f.Container.Data.pool, f.Entry.Data
	if f.Facts.Hidden && f.Facts.Owner.Fate == 0 {
		// One finding stands for all such entries of the pool.
		f.Thing = engine.Thing{Resource: f.Resource, Name: f.Name, Item: armid.ShortName(e.Network), Team: f.Team}
	}
	f.Facts.Commands.Provider = text.Command(removeFromPool(p.id, e.name)...)
	f.Proof.BusyReason, f.Proof.Change = cmp.Or(b.busy, p.busy), purge(*p, e)
	return poolMember{Address: f.Facts}, true
}
