package aws

import (
	"cmp"
	"context"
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
	// containerID is that of the group or the record that it lies in.
	containerID string
	ledger.Entry
	// Whose has no Owner when no machine that is gone is known to have left it.
	ledger.Whose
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
		if last := v.ledger.LastHolder(p.Address); last == nil || !last.Alive() {
			l.unaccountedFor[p.Address.Network] = append(l.unaccountedFor[p.Address.Network], p.Address)
		}
	}
	l.leftToRecheck = !v.pass.Sweep && !v.pass.Recheck && !slices.ContainsFunc(pointers, func(p pointer) bool {
		return p.Owner == nil || !v.instances[p.Owner.ID].terminated() || p.Owner != p.Last
	})
	if l.leftToRecheck {
		list, err := v.holdersOf(ctx, lists.Map(pointers, func(p pointer) ledger.Address { return p.Address }))
		l.exact, l.exactErr = list.index(), err
	}
	// The holders' names tell a replacement from a stranger. Reading them all at once costs one call.
	holders := lists.Pick(pointers, func(p pointer) (string, bool) {
		h, held, _ := l.holderOf(ctx, p.Address)
		return h.ID, held && p.Owner != nil
	})
	l.namesErr = v.describe(ctx, holders...)
	return l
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
	c := addressCandidate{Facts: judge.Address{IP: p.Address.IP, Unowned: p.Unowned}}
	h, held, err := l.holderOf(ctx, p.Address)
	if held && p.Owner != nil && err == nil {
		err = l.namesErr
	}
	if err == nil && !held {
		p.Whose = p.IfFree()
	}
	c.Owner = p.Machine
	if p.Owner != nil {
		c.Owner, c.Evidence = p.Owner.ID, l.history(p)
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
	if h, held := p.Owner.Holding(p.Address); held {
		evidence = append(evidence, p.Address.IP.String()+" is on record as the address of "+p.Owner.Label()+" from "+text.Time(h.Since))
	}
	return append(evidence, p.Owner.ID+" "+l.owner(p.Owner.ID).State+"; the janitor first found it gone at "+text.Time(p.Owner.Ended))
}

func (l holderLookup) noteHolder(p pointer, h holding) judge.Holder {
	if i := l.instances[h.ID]; i != nil && i.tags != nil {
		h.Name = i.tags["Name"]
	}
	holder := judge.Holder{Label: h.Label(), IsReplacement: l.ledger.HandOver(p.containerID, p.Item, p.Owner, l.ledger.Machine(h.ID))}
	// The last holder need not be this entry's owner to be another's.
	former := cmp.Or(p.Owner, p.Last)
	isOwner, isItsInterface := false, false
	if former != nil {
		had, _ := former.Holding(p.Address)
		isOwner, isItsInterface = h.ID == former.ID, h.ID == had.Interface
	}
	switch {
	case former == nil:
		l.ledger.SawHeld(p.containerID, p.Entry, nil)
	case !isOwner && !isItsInterface:
		l.ledger.PassOn(p.Address, h.ID)
	case !former.Alive():
		l.ledger.SawHeld(p.containerID, p.Entry, former)
	}
	holder.IsOwner, holder.IsOwnersInterface = isOwner, isItsInterface
	return holder
}

func (l holderLookup) addFreeFacts(ctx context.Context, p pointer, c *addressCandidate) {
	ip, vpcID := p.Address.IP, p.Address.Network
	c.Proof = engine.Proof{NeedsRecheck: l.leftToRecheck, HeldAt: l.ledger.LastHeld(p.Address)}
	if !l.leftToRecheck && (ip.IsValid() || c.Facts.Owner.Fate != judge.Dead) {
		network, err := l.vpc(ctx, vpcID)
		c.Unread, c.Facts.Outside = err, network.owner == "" || ip.IsValid() && !network.contains(ip)
		if c.Facts.Hidden = network.owner != l.account; c.Facts.Hidden {
			c.Facts.Doubt = judge.Obstacle{
				Why:    vpcID + " is shared from account " + network.owner + ", whose interfaces cannot be seen from here",
				Advice: "Ask the VPC's owner whether it is in use.",
			}
			return
		}
	}
	if p.Owner != nil || ip.IsValid() && !c.Facts.Outside {
		c.Proof.Died = l.ledger.SawFree(p.containerID, p.Entry, p.Whose)
	}
	if p.Owner != nil {
		c.Proof.HeldAt, c.Proof.OwnerSlot = p.Owner.HeldAt(p.Address), p.Owner.Slot()
	}
	if ip.IsValid() {
		c.Evidence = append(c.Evidence, "no interface in "+vpcID+" holds "+ip.String())
	}
}
