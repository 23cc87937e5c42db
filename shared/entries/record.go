package entries

import (
	"cmp"
	"context"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// This file tells the ledger what a read of an entry's address has shown, and dates the proof by what the ledger then says.

// heldAtHome is for a holder in the network that the entry is taken to mean.
func (d describer[C, E, Facts]) heldAtHome(
	ctx context.Context, f *Found[C, E], owner Owner, in ledger.Entry, h engine.Holder,
) (_ Owner, err error) {
	// An owner whose address has been in other hands since matters again, now that a stranger gets its traffic.
	if earlier := f.whose.Owner; owner.Fate == 0 && earlier != nil && in == f.likeliest && !d.NoOwners {
		owner, err = d.network.Fate(ctx, earlier.ID)
	}
	if err == nil && owner.gone() {
		h, err = d.holders.Identify(ctx, in.Address, h)
	}
	if err != nil {
		return owner, err
	}
	named := h.ID != ""
	if h.Loose {
		d.unsettled[f.Resource] = true // no event tells of an interface's deletion
	}
	h = cmp.Or(h, UnnamedHolder())
	if f.Facts.Holder.Label = h.Label(); d.NoOwners || owner.Fate == judge.Exists {
		return owner, nil
	}
	// The last holder need not be this entry's owner to be another's.
	id, former := f.Container.id(), cmp.Or(owner.Record, d.ledger.LastToHave(in.Address))
	stranger := true
	if former != nil {
		had, _ := former.Holding(in.Address)
		f.Facts.Holder.IsOwner = h.ID == former.ID
		f.Facts.Holder.IsOwnersInterface = h.ID == had.Interface || slices.Contains(former.Interfaces, h.ID)
		stranger = !f.Facts.Holder.IsOwner && !f.Facts.Holder.IsOwnersInterface
	}
	f.Facts.Holder.IsReplacement = d.ledger.HandOver(id, f.Item, owner.Record, d.ledger.Machine(h.ID))
	switch {
	case former != nil && former.Alive():
		return owner, nil
	case owner.gone() || !stranger:
		d.ledger.SawHeld(id, in, former)
	default:
		d.ledger.SawHeld(id, in, nil) // a name, an event or a backfill may yet show an owner
	}
	// An address that is merely slow to be released has not passed to anyone.
	if stranger && named {
		d.ledger.PassOn(in.Address, h.ID)
	}
	return owner, nil
}

// heldElsewhere is for the same digits in another network. A namesake there is no replacement.
func (d describer[C, E, Facts]) heldElsewhere(f *Found[C, E], owner Owner, in ledger.Entry, h engine.Holder) {
	f.Facts.Holder.Label = cmp.Or(h, UnnamedHolder()).Label() + " in " + d.pass.ShortName(in.Address.Network)
	if owner.gone() {
		owner.Record.HeldElsewhere(in.Address.IP)
	} else if owner.Fate == 0 && len(f.FreeIn) > 0 {
		d.ledger.SawUnowned(f.Container.id(), in, f.whose)
	}
}

// free is for an address that nothing holds in the network that the entry is taken to mean.
func (d describer[C, E, Facts]) free(ctx context.Context, f *Found[C, E], owner Owner, in ledger.Entry) error {
	// Only the whole ledger says whether the address has had a holder since the grace began. A recheck follows a pass that has looked.
	if d.NoOwners && !d.pass.Recheck {
		if err := d.ledger.LoadAll(ctx); err != nil {
			return err
		}
	}
	f.Proof.OwnerLastAliveAt = d.ledger.LastHeld(in.Address)
	whose := f.whose
	switch whose.Owner = owner.Record; {
	case d.NoOwners:
		f.LastMachine = d.ledger.LastToHave(in.Address)
	case owner.Fate == 0:
		d.ledger.SawFree(f.Container.id(), in, whose)
	case owner.gone() && owner.Record != nil:
		m := owner.Record
		f.Proof.SettlesFrom, f.Proof.OwnerLastAliveAt = d.ledger.SawFree(f.Container.id(), in, whose), m.LastAliveAt(in.Address)
		f.Proof.OwnerSlot = judge.Slot{Name: cmp.Or(owner.Name, m.Name), Primary: cmp.Or(m.Primary, in.Address.IP)}
		if f.Entry.Network == "" {
			f.Proof.DelaySettle(d.ledger.FreeElsewhere(m, in.Address.IP))
		}
	}
	return nil
}
