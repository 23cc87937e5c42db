package entries

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// describer gathers the facts about some entries' addresses: whose each was, whether that machine is dead, and who holds it now.
// It tells the ledger what it finds.
type describer[C, E any, Facts Judged] struct {
	*lister[C, E, Facts]
	holders Holders
	// mayBeQuick says that the costliest read about a dead owner's address can be left to the recheck, which must make it anyway.
	mayBeQuick bool
}

func (l *lister[C, E, Facts]) newDescriber(suspects []*Found[C, E]) describer[C, E, Facts] {
	var addresses []ledger.Address
	allDead := true
	for _, f := range suspects {
		allDead = allDead && f.whose.Owner != nil && f.whose.Owner == f.whose.Last && !f.whose.Owner.DiedAt.IsZero()
		if e := f.Entry; e.IP.IsValid() {
			addresses = append(addresses, lists.Map(append(e.forLedger(), lists.Map(e.Further, e.in)...), addressOf)...)
		}
	}
	// Where one read serves all the addresses, leaving it out gains something only if none needs it.
	gains := l.network.CallsForEach() || allDead && !l.pass.Sweep
	return describer[C, E, Facts]{l, l.network.Holders(addresses), l.LeavesToRecheck && !l.pass.Recheck && gains}
}

func (d describer[C, E, Facts]) describe(ctx context.Context, f *Found[C, E]) {
	f.Facts = judge.Address{IP: f.Entry.IP, Unowned: f.whose.Unowned, ReadOnly: f.Entry.ReadOnly, Answers: f.Entry.Answers}
	f.Subjects = append(machineIDs(d.pointedAt(f.Entry)), f.Entry.Subjects...)
	d.pass.AddRequest(&f.Facts, f.Thing)
	owner, err := d.ownerOf(ctx, f)
	if err == nil && f.Entry.ReadOnly.Why != "" {
		holder, _ := d.seen(f.InLedger().Address)
		f.Facts.Holder.Label = holder.Label()
	} else if err == nil {
		owner, err = d.addHolder(ctx, f, owner)
	}
	f.Facts.Owner, f.Unread = owner.Owner, cmp.Or(err, d.historyErr[d.pass.ID(f.Thing)])
	var evidence []string
	if h, had := owner.Record.Holding(f.likeliest.Address); had && owner.Link == "" {
		owner.Link = f.Entry.IP.String() + " is on record as the address of " + owner.Label + " from " + text.Time(h.Since)
	}
	if owner.Link != "" {
		evidence = append(evidence, owner.Link)
	}
	if owner.gone() {
		f.Owner, f.Incidental, evidence = owner.ID, d.incidental[owner.Record], append(evidence, owner.Evidence)
	}
	f.Evidence = append(evidence, f.Evidence...)
}

// seen returns who the pass has already seen holding the address.
func (d describer[C, E, Facts]) seen(a ledger.Address) (engine.Holder, bool) {
	if m := d.ledger.LastToHave(a); m != nil && m.Alive() {
		return engine.HolderOf(m), true
	}
	return d.holders.Seen(a)
}

// ownerOf goes by the ledger, and then by the entry's name.
func (d describer[C, E, Facts]) ownerOf(ctx context.Context, f *Found[C, E]) (Owner, error) {
	e, id := f.Entry, f.Container.id()
	switch {
	case d.NoOwners:
		return Owner{}, nil
	case !e.IP.IsValid():
		return d.network.Fate(ctx, e.Machine)
	}
	// A machine that this run has not seen may exist all the same, and is then the one that is meant.
	for _, in := range lists.Where(e.forLedger(), func(in ledger.Entry) bool { return in != f.likeliest }) {
		if other, err := d.ownerOnRecord(ctx, d.ledger.Whose(id, in), in.Address); err != nil || other.Fate == judge.Exists {
			f.likeliest = in
			return other, err
		}
	}
	onRecord, err := d.ownerOnRecord(ctx, f.whose, f.likeliest.Address)
	if err != nil || onRecord.gone() || d.NamedAfter == nil {
		return onRecord, err
	}
	in := f.InLedger()
	if holder, _ := d.seen(in.Address); holder.Name != "" && strings.EqualFold(e.Name, holder.Name) || !d.ledger.NameShowsOwner(id, in) {
		return onRecord, nil
	}
	named, err := d.NamedAfter(ctx, f.Container, e)
	if err != nil || named.Fate == 0 {
		return onRecord, err
	}
	// The name may be of a machine that is long gone, while the address has since been a living one's.
	if onRecord.Fate == judge.Exists {
		if answer, err := d.holders.Ask(ctx, in.Address, false); err != nil || answer.Free {
			return onRecord, err
		}
	}
	f.likeliest = in
	return named, nil
}

// ownerOnRecord passes over an owner whose address has been in other hands since, unless something is seen to hold it.
func (d describer[C, E, Facts]) ownerOnRecord(ctx context.Context, whose ledger.Whose, a ledger.Address) (Owner, error) {
	if _, held := d.seen(a); !held {
		whose = whose.IfFree()
	}
	if whose.Owner == nil {
		return Owner{}, nil
	}
	return d.network.Fate(ctx, whose.Owner.ID)
}

// addHolder asks each network that the entry may mean, the likeliest first. Their ranges may overlap.
// It returns the owner, which a holder may bring to light.
func (d describer[C, E, Facts]) addHolder(ctx context.Context, f *Found[C, E], owner Owner) (Owner, error) {
	e := f.Entry
	home := ledger.Entry{}
	if owner.gone() {
		home = f.likeliest
	}
	own, further := d.networksOf(f)
	unchanged := d.unchanged(f, owner)
	mayMean, hidden := false, false
	for n, network := range slices.Concat(own, further) {
		if n == len(own) && !mayMean {
			break
		}
		in := e.in(network)
		answer, err := d.ask(ctx, f, owner, in, unchanged)
		switch {
		case err != nil:
			return owner, err
		case answer.Outside && in == home && answer.Doubt.Why == "":
			f.Facts.Outside = true
			return owner, nil
		case answer.Outside && in != home:
			continue
		case answer.Doubt.Why != "":
			f.Facts.Doubt, hidden = cmp.Or(f.Facts.Doubt, answer.Doubt), hidden || answer.Hidden
		case answer.Free:
			f.FreeIn, home = append(f.FreeIn, network), cmp.Or(home, in)
			f.Proof.NeedsRecheck, f.Proof.Unchanged = f.Proof.NeedsRecheck || answer.Partial, unchanged
			if answer.Evidence != "" {
				f.Evidence = append(f.Evidence, answer.Evidence)
			}
		case in == home || !owner.gone() && n < len(own):
			return d.heldAtHome(ctx, f, owner, in, answer.Holder)
		default:
			d.heldElsewhere(f, owner, in, answer.Holder)
			return owner, nil
		}
		mayMean = true
	}
	f.Facts.Outside, f.Facts.Hidden = !mayMean, hidden && (e.Network != "" || len(f.FreeIn) > 0)
	if f.Proof.Change.Address = home.Address; !slices.Contains(f.FreeIn, home.Address.Network) {
		return owner, nil
	}
	if unchanged {
		f.Evidence = append(f.Evidence,
			e.IP.String()+" was available at an earlier run, and no interface that this one has listed holds it")
	}
	return owner, d.free(ctx, f, owner, home)
}

// networksOf puts those that are out of scope with the further ones. An entry that a machine of such a network left is not this run's.
func (d describer[C, E, Facts]) networksOf(f *Found[C, E]) (own, further []string) {
	e, likeliest := f.Entry, f.likeliest.Address.Network
	switch {
	case e.Network != "":
		return []string{e.Network}, nil
	case likeliest != "" && !d.network.Covers(likeliest):
		return nil, nil
	case likeliest != "":
		own = []string{likeliest}
	}
	for _, network := range e.Networks {
		if !d.network.Covers(network) {
			further = append(further, network)
		} else if network != likeliest {
			own = append(own, network)
		}
	}
	return own, append(further, e.Further...)
}

func (d describer[C, E, Facts]) ask(ctx context.Context, f *Found[C, E], owner Owner, in ledger.Entry, unchanged bool) (Answer, error) {
	if !in.Address.IP.IsValid() && owner.Fate == judge.Dead {
		return Answer{Free: true, Partial: d.mayBeQuick}, nil
	}
	if holder, held := d.seen(in.Address); held {
		return Answer{Holder: holder}, nil
	}
	// Settle is to count from the first read that shows the address free, if one has shown it held.
	quick := d.mayBeQuick && owner.Fate == judge.Dead && in == f.likeliest && !d.ledger.WasHeld(f.Container.id(), in, owner.Record)
	return d.holders.Ask(ctx, in.Address, quick || unchanged)
}

// unchanged reports whether an earlier run found the entry's address free, with the same owner or, as now, with none.
func (d describer[C, E, Facts]) unchanged(f *Found[C, E], owner Owner) bool {
	earlier, proven := d.proven[d.pass.ID(f.Thing)]
	if owner.gone() {
		return proven && earlier.Owner == owner.ID
	}
	// Without an owner, every sweep's read counts towards the grace of a removal.
	return proven && earlier.Owner == "" && owner.Fate == 0 && !f.Facts.RemoveUnattributed
}
