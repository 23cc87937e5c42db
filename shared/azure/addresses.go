package azure

import (
	"cmp"
	"context"
	"slices"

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
	c.Facts.Owner, c.Unread = who.facts(), err
	if err != nil {
		return c, nil
	}
	if who.death != nil {
		c.Owner = who.ID
		c.Evidence = []string{who.link, who.evidence}
		c.Subjects = v.ledger.HolderIDs(where)
	}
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
			c.Facts.Doubt = answer.obstacle()
		case answer.free:
			containing = append(containing, e.Address.Network)
			c.Evidence = append(c.Evidence, available(e.Address))
			where = cmp.Or(where, e.Address)
		default:
			if !held && who.death != nil {
				holder = v.inventory(ctx).held[e.Address]
			}
			holder = cmp.Or(holder, unseenHolder())
			if e.Address == where {
				v.noteHolder(&c.Facts, in, entry{Address: e.Address}, who, holder)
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
	if who.death != nil {
		c.Proof.Died = v.ledger.FreeEverywhere(who.Machine, where.IP)
		c.Proof.HeldAt = who.HeldAt(where)
		c.Proof.OwnerName = who.label
	}
	return c, containing
}

// lastOwner returns the machine that the item was made for, with its address: one that exists if there is one, or else the last to die.
func (v *view) lastOwner(ctx context.Context, in ledger.Container, perNetwork []ledger.Entry) (last owner, where ledger.Address, err error) {
	for _, e := range perNetwork {
		m := v.ledger.Owner(in.ID, e)
		if _, held := v.seenHolding(e.Address); m == nil || !held && m != v.ledger.LastHolder(e.Address) {
			continue
		}
		who := onRecord(m, e.Address)
		id, _ := armid.Parse(m.ID)
		if who.death, err = v.gone(ctx, id); err != nil || who.death == nil {
			return who, e.Address, err
		}
		if last.death == nil || who.Died.After(last.Died) {
			last, where = who, e.Address
		}
	}
	return last, where, nil
}

// hasOwner reports whether the ledger has the item, in any of its networks, down to a machine that is not known to live.
func (v *view) hasOwner(in ledger.Container, perNetwork []ledger.Entry) bool {
	return slices.ContainsFunc(perNetwork, func(e ledger.Entry) bool { return v.ledger.Owner(in.ID, e) != nil })
}
