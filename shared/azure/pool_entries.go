package azure

import (
	"cmp"
	"context"
	"slices"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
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
	facts.RemoveUnattributed = r.pass.Config.Unattributed == config.Remove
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
	leftToRecheck := who.death != nil && !r.pass.Recheck && !who.HeldSinceDeath(e.IP)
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
		r.noteHolder(facts, container(ledger.Backends, p.id), e, who, holder)
		return nil
	}
	c.Proof = engine.Proof{NeedsRecheck: leftToRecheck, Unchanged: unchanged, Later: cmp.Or(b.busy, p.busy), HeldAt: r.ledger.LastHeld(e.Address), Change: purge(p, e)}
	if who.death != nil {
		c.Proof.Died = r.ledger.Free(who.Machine, e.IP)
		c.Proof.HeldAt = who.HeldAt(e.Address)
		c.Proof.OwnerName = who.label
		if who.byName {
			c.Proof.Named = e.name
		}
	}
	return nil
}

func (o owner) facts() judge.Owner {
	switch {
	case o.death != nil:
		return judge.Owner{Fate: judge.Dead, Label: o.label, Name: o.label, State: "is gone"}
	case o.label != "":
		return judge.Owner{Fate: judge.Exists, Label: o.label}
	}
	return judge.Owner{}
}

// obstacle is for an address of which the network cannot say whether it is free. No later run would know more.
func (a availability) obstacle() judge.Obstacle {
	advice := "Check that nothing has the address, and remove the entry by hand."
	if a.unreadable {
		advice += " " + grantElsewhere
	}
	return judge.Obstacle{Why: a.doubt, Advice: advice}
}

func (v *view) noteHolder(facts *judge.Address, in ledger.Container, e entry, who owner, holder engine.Holder) {
	facts.Holder = judge.Holder{Label: holder.Label(), Name: holder.Name}
	if who.death == nil {
		return
	}
	who.StillHeld(e.IP)
	facts.Holder.IsOwnersInterface = slices.Contains(who.Interfaces, holder.ID)
	// An address that is merely slow to be released has not passed to anyone.
	if !facts.Holder.IsOwnersInterface && holder != unseenHolder() {
		v.ledger.PassOn(e.Address, holder.ID)
	}
	if facts.Replaced() {
		v.ledger.Disown(who.Machine, in.ID, e.IP.String())
	}
}
