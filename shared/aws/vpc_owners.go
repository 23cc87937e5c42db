package aws

import (
	"cmp"
	"context"
	"slices"

	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Only a VPC's owner sees all of its subnets and interfaces. So it is the owner that is asked who holds an address, in scope or not.

func (v *view) inThisRegion(vpc string) bool {
	return cmp.Or(v.linked[vpc].Region, v.region) == v.region
}

// ownerIfOther names the account that was asked about a VPC, unless that is this one.
func (v *view) ownerIfOther(vpc string) string {
	if there := v.askedIn[vpc]; there != nil && there.account != v.account {
		return there.account
	}
	return ""
}

func (v *view) vpcIn(ctx context.Context, there *place, id string) (vpc, error) {
	if there == v.place {
		return v.vpc(ctx, id)
	}
	return v.othersVPCs.Get([2]string{there.account, id}, func() (vpc, error) { return there.readVPC(ctx, id) })
}

// askVPC returns the answer for an address that none of the holders has.
func (h *holders) askVPC(ctx context.Context, a ledger.Address) (ifUnheld entries.Answer, near index, err error) {
	link, linked := h.linked[a.Network]
	there := cmp.Or(h.reach(link.Account, link.Region), h.reach("", link.Region))
	network, err := h.vpcIn(ctx, there, a.Network)
	if there.account != h.account && Denied(err) {
		// This account may share the VPC, and then sees at least its own interfaces there.
		there = h.reach("", link.Region)
		network, err = h.vpcIn(ctx, there, a.Network)
	}
	shared := network.owner != "" && network.owner != there.account
	switch {
	case linked && network.owner == "" && (err == nil || there != h.place && Denied(err)):
		return hidden(unreadableLink(a.Network, there.region, link.Account)), nil, nil
	case err != nil || network.owner == "" || a.IP.IsValid() && !network.contains(a.IP) && (!linked || !shared):
		return entries.Answer{Outside: true}, nil, err
	case !a.IP.IsValid():
		return entries.Answer{Free: true}, nil, nil
	case shared:
		return h.askOwner(ctx, there, network, a)
	}
	near, err = h.holdersIn(ctx, there, network, a)
	if there != h.place && Denied(err) {
		return hidden(unreadableLink(a.Network, there.region, there.account)), nil, nil
	}
	h.askedIn[a.Network] = there
	return entries.Answer{Free: true}, near, err
}

// askOwner is for a VPC that is shared with the participant, which sees only the subnets that it may use.
func (h *holders) askOwner(ctx context.Context, participant *place, seen vpc, a ledger.Address) (entries.Answer, index, error) {
	shared := a.Network + " is shared from account " + seen.owner + ", which alone sees all of its interfaces"
	doubt := judge.Obstacle{
		Why:    shared + ", and the janitor has no role there",
		Advice: "Give the janitor its member role in account " + seen.owner + ", and name it in aws.roles.",
	}
	if owner := h.reach(seen.owner, participant.region); owner != nil {
		// The list of interfaces is made once, for all of the pass's addresses.
		network, near, err := seen, index(nil), error(nil)
		if slices.ContainsFunc(h.addresses, func(b ledger.Address) bool { return b.Network == a.Network && !seen.contains(b.IP) }) {
			network, err = h.vpcIn(ctx, owner, a.Network)
		}
		if err == nil && network.contains(a.IP) {
			near, err = h.holdersIn(ctx, owner, network, a)
		}
		if !Denied(err) {
			h.askedIn[a.Network] = owner
			return entries.Answer{Free: network.contains(a.IP), Outside: !network.contains(a.IP)}, near, err
		}
		doubt.Why = shared + " and cannot be read: " + err.Error()
		doubt.Advice = "Give the janitor its member role in account " + seen.owner + "."
	}
	near, err := h.holdersIn(ctx, participant, seen, a)
	return hidden(doubt), near, err
}

func (h *holders) holdersIn(ctx context.Context, there *place, network vpc, a ledger.Address) (index, error) {
	return h.near.Get(there.account+" "+a.Network, func() (index, error) {
		inVPC := lists.Where(h.addresses, func(b ledger.Address) bool { return b.Network == a.Network })
		all, err := there.holdersNear(ctx, network, inVPC...)
		return h.shown(all), err
	})
}

func hidden(doubt judge.Obstacle) entries.Answer { return entries.Answer{Hidden: true, Doubt: doubt} }

func unreadableLink(vpc, region, account string) judge.Obstacle {
	where := "the zone is also linked to " + vpc + " in " + region
	if account != "" {
		return judge.Obstacle{
			Why:    where + ", which cannot be read in its account " + account,
			Advice: "Give the janitor its member role in account " + account + ". If that VPC is deleted, take it off the zone.",
		}
	}
	return judge.Obstacle{
		Why:    where + ", which cannot be read from any account in scope",
		Advice: "Bring the account that has that VPC into scope. If the VPC is deleted, take it off the zone.",
	}
}
