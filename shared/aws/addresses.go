package aws

import (
	"context"
	"net/netip"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// pointer is an entry that sends traffic to an address or, if that has no IP, to an instance by its ID.
type pointer struct {
	address  ledger.Address
	instance string
	// owner is nil when no machine that is gone is known to have left it.
	owner *ledger.Machine
}

// holderLookup gathers the facts about the addresses of some pointers.
type holderLookup struct {
	*view
	// leftToRecheck says that only the addresses themselves were asked about, which shows no prefix. exact is the answer.
	leftToRecheck      bool
	exact              index
	exactErr, namesErr error
	// unaccountedFor are the addresses of each VPC that no live instance accounts for, and near who holds them.
	unaccountedFor map[string][]ledger.Address
	near           *memo.Reads[string, index]
}

// newHolderLookup reads who holds the addresses. Finding a delegated prefix takes a list of the whole subnet, which the recheck
// must read anyway. So an event whose owners are all terminated asks only about the addresses themselves.
func (v *view) newHolderLookup(ctx context.Context, pointers []pointer) holderLookup {
	l := holderLookup{view: v, unaccountedFor: map[string][]ledger.Address{}, near: &memo.Reads[string, index]{}}
	pointers = lists.Where(pointers, func(p pointer) bool { return p != pointer{} })
	for _, p := range pointers {
		if last := v.ledger.LastHolder(p.address); last == nil || !last.Alive() {
			l.unaccountedFor[p.address.Network] = append(l.unaccountedFor[p.address.Network], p.address)
		}
	}
	l.leftToRecheck = !v.pass.Sweep && !v.pass.Recheck && !slices.ContainsFunc(pointers, func(p pointer) bool {
		return p.owner == nil || !v.instances[p.owner.ID].terminated() || v.passedOn(p)
	})
	if l.leftToRecheck {
		list, err := v.holdersOf(ctx, lists.Map(pointers, func(p pointer) netip.Addr { return p.address.IP }))
		l.exact, l.exactErr = list.index(), err
	}
	// The holders' names tell a replacement from a stranger. Reading them all at once costs one call.
	holders := lists.Pick(pointers, func(p pointer) (string, bool) {
		h, held, _ := l.holderOf(ctx, p.address)
		return h.ID, held && p.owner != nil
	})
	l.namesErr = v.describe(ctx, holders...)
	return l
}

// passedOn reports whether the address has been in other hands since its owner's.
func (v *view) passedOn(p pointer) bool {
	return p.address.IP.IsValid() && v.ledger.LastHolder(p.address) != p.owner
}

func (l holderLookup) holderOf(ctx context.Context, a ledger.Address) (h holding, held bool, err error) {
	if !a.IP.IsValid() {
		return h, false, nil
	}
	if last := l.ledger.LastHolder(a); last != nil && last.Alive() {
		return holding{Holder: engine.HolderOf(last)}, true, nil
	}
	all, err := l.exact, l.exactErr
	if !l.leftToRecheck {
		var network vpc
		if network, err = l.vpc(ctx, a.Network); err == nil && network.contains(a.IP) {
			all, err = l.near.Get(a.Network, func() (index, error) { return l.holdersNear(ctx, network, l.unaccountedFor[a.Network]...) })
		}
	}
	h, held = all.find(a)
	return h, held, err
}

// facts says whose the address was and who holds it now. It records the present holder in the ledger.
func (l holderLookup) facts(ctx context.Context, p pointer) addressCandidate {
	c := addressCandidate{Facts: judge.Address{IP: p.address.IP}}
	h, held, err := l.holderOf(ctx, p.address)
	if held && p.owner != nil && err == nil {
		err = l.namesErr
	}
	if err == nil && !held && l.passedOn(p) {
		p.owner = nil
	}
	c.Owner = p.instance
	if p.owner != nil {
		c.Owner, c.Evidence = p.owner.ID, l.history(p)
	}
	if c.Owner != "" {
		c.Facts.Owner = l.owner(c.Owner)
	}
	switch {
	case err != nil:
		c.Unread = err
	case held:
		c.Facts.Holder = l.noteHolder(p, h)
	default:
		l.addFreeFacts(ctx, p, &c)
	}
	return c
}

func (l holderLookup) history(p pointer) (evidence []string) {
	if h, held := p.owner.Holding(p.address); held {
		evidence = append(evidence, p.address.IP.String()+" is on record as the address of "+p.owner.Label()+" from "+text.Time(h.Since))
	}
	return append(evidence, p.owner.ID+" "+l.owner(p.owner.ID).State+"; the janitor first found it gone at "+text.Time(p.owner.Ended))
}

func (l holderLookup) noteHolder(p pointer, h holding) judge.Holder {
	if i := l.instances[h.ID]; i != nil && i.tags != nil {
		h.Name = i.tags["Name"]
	}
	holder := judge.Holder{Label: h.Label(), Name: h.Name}
	if p.owner != nil {
		had, _ := p.owner.Holding(p.address)
		holder.IsOwner, holder.IsOwnersInterface = h.ID == p.owner.ID, h.ID == had.Interface
	}
	if holder.IsOwner || holder.IsOwnersInterface {
		p.owner.StillHeld(p.address.IP)
	} else {
		l.ledger.PassOn(p.address, h.ID)
	}
	return holder
}

func (l holderLookup) addFreeFacts(ctx context.Context, p pointer, c *addressCandidate) {
	ip, vpcID := p.address.IP, p.address.Network
	c.Proof = engine.Proof{NeedsRecheck: l.leftToRecheck, HeldAt: l.ledger.LastHeld(p.address)}
	if p.owner != nil {
		c.Proof.Died = l.ledger.Free(p.owner, ip)
		c.Proof.HeldAt = p.owner.HeldAt(p.address)
		c.Proof.OwnerName = p.owner.Name
	}
	if !l.leftToRecheck && (ip.IsValid() || c.Facts.Owner.Fate != judge.Dead) {
		network, err := l.vpc(ctx, vpcID)
		c.Unread, c.Facts.Outside = err, network.owner == "" || ip.IsValid() && !network.contains(ip)
		if c.Facts.Hidden = network.owner != l.account; c.Facts.Hidden {
			c.Facts.Doubt = judge.Obstacle{
				Why:    vpcID + " is shared from account " + network.owner + ", whose interfaces cannot be seen from here",
				Advice: "Ask the VPC's owner whether it is in use, and remove the entry by hand if not.",
			}
			return
		}
	}
	if ip.IsValid() {
		c.Evidence = append(c.Evidence, "no interface in "+vpcID+" holds "+ip.String())
	}
}
