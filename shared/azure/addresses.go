package azure

import (
	"cmp"
	"context"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

type addressCandidate = engine.Candidate[judge.Address]

// describeAddress is for an item that names no network, and so may mean the address in any of several. It returns those that contain it.
func (v *view) describeAddress(ctx context.Context, in ledger.Container, perNetwork []ledger.Entry) (c addressCandidate, containing []string) {
	c.Facts.IP = perNetwork[0].Address.IP
	who, where, err := v.lastOwner(ctx, in, perNetwork)
	c.Facts.Owner, c.Facts.Unowned, c.Unread = who.facts(), who.whose.Unowned, err
	if err != nil {
		return c, nil
	}
	if who.death != nil {
		c.Owner = who.ID
		c.Evidence = []string{who.link, who.evidence}
		c.Subjects = v.ledger.HolderIDs(where)
	}
	unreadable := false
	for _, e := range perNetwork {
		holder, held := v.seenHolding(e.Address)
		var answer availability
		if !held {
			answer, c.Unread = v.askNetwork(ctx, e.Address)
		}
		switch {
		case c.Unread != nil:
			return c, nil
		case answer.inNoSubnet && e.Address != where:
		case answer.doubt != "":
			c.Facts.Doubt, unreadable = answer.obstacle(), unreadable || answer.unreadable
		case answer.free:
			containing = append(containing, e.Address.Network)
			c.Evidence = append(c.Evidence, available(e.Address))
			where = cmp.Or(where, e.Address)
		default:
			if !held && who.death != nil {
				holder = v.inventory(ctx).held[e.Address]
			}
			holder = cmp.Or(holder, unseenHolder())
			if e.Address == where || who.death == nil {
				v.noteHolder(&c.Facts, in.ID, e, who, holder)
				return c, nil
			}
			// It is given no name, since a namesake elsewhere is no replacement.
			c.Facts.Holder = judge.Holder{Label: holder.Label() + " in " + armid.ShortName(e.Address.Network)}
			if who.death != nil {
				who.HeldElsewhere(e.Address.IP)
			}
			return c, nil
		}
	}
	c.Facts.Outside, c.Proof.Change.Address = len(containing) == 0 && c.Facts.Doubt.Why == "", where
	if len(containing) > 0 {
		c.Facts.Hidden = unreadable
		v.noteFree(&c.Proof, in.ID, ledger.Entry{Item: perNetwork[0].Item, Address: where}, who)
	}
	if who.death != nil {
		c.Proof.SettleFrom(v.ledger.FreeElsewhere(who.Machine, where.IP))
	}
	return c, containing
}

// lastOwner returns the machine that the item was made for, with its address: one that exists if there is one, or else the last to die.
func (v *view) lastOwner(ctx context.Context, in ledger.Container, perNetwork []ledger.Entry) (owner, ledger.Address, error) {
	// A machine that this run has not seen may exist all the same, and is then the one that is meant.
	for _, e := range perNetwork {
		_, held := v.seenHolding(e.Address)
		if who, err := v.ownerOnRecord(ctx, v.ledger.Whose(in.ID, e), e.Address, held); err != nil || who.death == nil && who.label != "" {
			return who, e.Address, err
		}
	}
	e, whose := v.ledger.WhoseAmong(in.ID, perNetwork)
	_, held := v.seenHolding(e.Address)
	who, err := v.ownerOnRecord(ctx, whose, e.Address, held)
	if who.death == nil {
		e = ledger.Entry{}
	}
	return who, e.Address, err
}
