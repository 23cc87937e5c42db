package azure

import (
	"cmp"
	"context"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const grantElsewhere = "To have it judged, grant the janitor's identity its reading role there too."

// addFacts reads whose the entry's address was and who holds it now. It records the present holder in the ledger.
func (r poolReads) addFacts(ctx context.Context, c *poolCandidate, b balancer, p pool, e entry) error {
	holder, held := r.seenHolding(e.Address)
	who, err := r.ownerOf(ctx, b, p, e, holder)
	if err != nil {
		return err
	}
	facts := &c.Facts.Address
	facts.IP = e.IP
	facts.Owner = who.facts()
	facts.Unowned = who.whose.Unowned
	r.pass.AddRequest(facts, c.Thing)
	facts.Commands.Provider = text.Command(removeFromPool(p.id, e.name)...)
	in := container(ledger.Backends, p.id)
	if who.death != nil {
		c.Owner, c.Evidence = who.ID, []string{who.link, who.evidence}
	} else if who.label != "" {
		c.Evidence = []string{who.link}
	}
	if p.automatic {
		facts.ReadOnly = judge.Obstacle{Why: "Azure lets no client edit a pool with syncMode Automatic", Advice: repair(b)}
		facts.Holder.Label = holder.Label()
		return nil
	}
	// Asking about an address costs a call. For a dead owner the recheck must ask anyway, so the first pass leaves it,
	// unless settle is to count from the first read that shows the address free.
	leftToRecheck := who.death != nil && !r.pass.Recheck && !r.ledger.WasHeld(in.ID, e.forLedger(), who.Machine)
	unchanged := !held && r.unchanged(c, who)
	leftToRecheck = leftToRecheck || unchanged
	if !held {
		askNetwork := r.askNetwork
		if leftToRecheck {
			askNetwork = r.checkSubnet
		}
		switch answer, err := askNetwork(ctx, e.Address); {
		case err != nil:
			return err
		case answer.doubt != "":
			facts.Doubt, facts.Hidden = answer.obstacle(), answer.unreadable
			if answer.unreadable && who.label == "" {
				c.Thing = thing(p.id, armid.ShortName(e.Network)) // one finding stands for all such entries of the pool
			}
			return nil
		case unchanged:
			c.Evidence = append(c.Evidence, e.IP.String()+" was available at an earlier run, and no interface that this one has listed holds it")
		case leftToRecheck:
		case answer.free:
			c.Evidence = append(c.Evidence, available(e.Address))
		case who.death == nil:
			holder, held = unseenHolder(), true
		default:
			holder, held = cmp.Or(r.inventory(ctx).held[e.Address], unseenHolder()), true
		}
	}
	if held {
		r.noteHolder(facts, in.ID, e.forLedger(), who, holder)
		return nil
	}
	c.Proof = engine.Proof{NeedsRecheck: leftToRecheck, Unchanged: unchanged, Later: cmp.Or(b.busy, p.busy), HeldAt: r.ledger.LastHeld(e.Address), Change: purge(p, e)}
	r.noteFree(&c.Proof, in.ID, e.forLedger(), who)
	return nil
}

// noteFree records that an entry's address is free, and dates the proof.
func (v *view) noteFree(proof *engine.Proof, container string, e ledger.Entry, who owner) {
	if who.death == nil && who.label != "" {
		return
	}
	proof.Died = v.ledger.SawFree(container, e, who.asFree())
	if who.death != nil {
		proof.HeldAt, proof.OwnerSlot = who.HeldAt(e.Address), who.slot(e.Address)
	}
}

func (o owner) facts() judge.Owner {
	switch {
	case o.death != nil:
		return judge.Owner{Fate: judge.Dead, Label: o.label, State: "is gone"}
	case o.label != "":
		return judge.Owner{Fate: judge.Exists, Label: o.label}
	}
	return judge.Owner{}
}

// obstacle is for an address of which the network cannot say whether it is free. No later run would know more.
func (a availability) obstacle() judge.Obstacle {
	if a.unreadable {
		return judge.Obstacle{Why: a.doubt, Advice: grantElsewhere}
	}
	return judge.Obstacle{Why: a.doubt}
}

func (v *view) noteHolder(facts *judge.Address, container string, e ledger.Entry, who owner, holder engine.Holder) {
	facts.Holder = judge.Holder{Label: holder.Label()}
	if who.death == nil {
		// A name or an event may yet show an owner.
		if v.ledger.Machine(holder.ID) == nil && who.label == "" {
			v.ledger.SawHeld(container, e, nil)
		}
		return
	}
	v.ledger.SawHeld(container, e, who.Machine)
	facts.Holder.IsOwnersInterface = slices.Contains(who.Interfaces, holder.ID)
	// An address that is merely slow to be released has not passed to anyone.
	if !facts.Holder.IsOwnersInterface && holder != unseenHolder() {
		v.ledger.PassOn(e.Address, holder.ID)
	}
	facts.Holder.IsReplacement = v.ledger.HandOver(container, e.Item, who.Machine, v.ledger.Machine(holder.ID))
}
