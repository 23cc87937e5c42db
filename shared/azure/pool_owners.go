package azure

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// owner is the machine that an entry was made for. Its death is nil if it exists, and its label is empty if none is known.
type owner struct {
	*death
	label string
	// link says how the entry leads to it.
	link string
	// whose is what the ledger says of the entry.
	whose ledger.Whose
}

// asFree is whose the entry is, now that its address has been read as free.
func (o owner) asFree() ledger.Whose {
	whose := o.whose.IfFree()
	if o.death != nil {
		whose.Owner = o.Machine
	}
	return whose
}

// slot is what a replacement of a dead owner would have. One that only the entry's name shows had the entry's address.
func (o owner) slot(a ledger.Address) judge.Slot {
	return judge.Slot{Name: o.label, Primary: cmp.Or(o.Primary, a.IP)}
}

func onRecord(m *ledger.Machine, a ledger.Address) owner {
	h, _ := m.Holding(a)
	return owner{label: cmp.Or(m.Name, armid.ShortName(m.ID)), link: a.IP.String() + " is on record as the address of " + armid.ShortName(m.ID) + " from " + text.Time(h.Since)}
}

// ownerOf goes by the ledger, and then by the entry's name. holder is who has been seen with the address, if anyone has.
func (r poolReads) ownerOf(ctx context.Context, b balancer, p pool, e entry, holder engine.Holder) (owner, error) {
	living, err := r.ownerOnRecord(ctx, r.ledger.Whose(p.id.Key(), e.forLedger()), e.Address, holder.ID != "")
	if err != nil || living.death != nil {
		return living, err
	}
	if holder.Name != "" && strings.EqualFold(e.name, holder.Name) || !r.ledger.NameShowsOwner(p.id.Key(), e.forLedger()) {
		return living, nil
	}
	named, err := r.ownerByName(ctx, b, e)
	named.whose = living.whose
	// The name may be of a machine that is long gone, while the address has since been a living one's.
	if living.label != "" && err == nil {
		if answer, err := r.askNetwork(ctx, e.Address); err != nil || answer.free {
			return living, err
		}
	}
	return named, err
}

// ownerOnRecord asks what became of the owner that the ledger names. held says that something has been seen with the address.
func (v *view) ownerOnRecord(ctx context.Context, whose ledger.Whose, a ledger.Address, held bool) (who owner, err error) {
	if !held {
		whose = whose.IfFree()
	}
	if m := whose.Owner; m != nil {
		who = onRecord(m, a)
		id, _ := armid.Parse(m.ID)
		who.death, err = v.gone(ctx, id)
	}
	who.whose = whose
	return who, err
}

// ownerByName reads the entry's name as a Uniform node's. Of several scale sets with that name, none may have the instance.
func (r poolReads) ownerByName(ctx context.Context, b balancer, e entry) (owner, error) {
	name, instance, ok := splitNodeName(e.name)
	if !ok {
		return owner{}, nil
	}
	sets, err := r.setsNamed(ctx, b, name)
	if err != nil {
		return owner{}, err
	}
	var first owner
	for _, set := range sets {
		if live, err := r.set(ctx, set); err != nil {
			return owner{}, err
		} else if live != nil && live.flexible {
			return owner{}, nil // its nodes' names hold no instance number
		}
		who := owner{label: strings.ToLower(e.name), link: "the entry's name, " + e.name + ", is that of instance " + instance + " of the scale set " + set.Name()}
		if who.death, err = r.gone(ctx, set.Child("virtualMachines", instance)); err != nil || who.death == nil {
			return who, err
		}
		// The latest death is the one to wait for.
		if first.death == nil || who.Died.After(first.Died) {
			first = who
		}
	}
	return first, nil
}

// setsNamed returns the scale sets of that name which exist or are known to have existed. Any word can look like a set's name and six digits.
func (r poolReads) setsNamed(ctx context.Context, b balancer, name string) ([]armid.ID, error) {
	return r.named.Get(strings.ToLower(b.id.Group)+"/"+name, func() ([]armid.ID, error) {
		existing, err := r.scaleSets(ctx)
		if err != nil {
			return nil, err
		}
		beside := armid.ID{Subscription: b.id.Subscription, Group: b.id.Group, Provider: "Microsoft.Compute", Path: []string{"virtualMachineScaleSets", name}}
		if err := r.ledger.Load(ctx, beside.Key()); err != nil {
			return nil, err
		}
		found := map[string]armid.ID{}
		for _, m := range r.ledger.Machines() {
			if strings.HasSuffix(m.ID, "/virtualmachinescalesets/"+name) {
				found[m.ID], _ = armid.Parse(m.ID)
			}
		}
		for key, id := range r.signalled {
			if id.Type() == armid.ScaleSet && strings.EqualFold(id.Name(), name) {
				found[key] = id
			}
		}
		for _, set := range existing {
			if strings.EqualFold(set.id.Name(), name) {
				found[set.id.Key()] = set.id
			}
		}
		if len(found) == 0 && r.aks.MatchString(name) {
			found[beside.Key()] = beside
		}
		return slices.SortedFunc(maps.Values(found), func(a, b armid.ID) int { return cmp.Compare(a.Key(), b.Key()) }), nil
	})
}
