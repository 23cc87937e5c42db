package azure

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
)

// nodeNames reads a pool entry's name as a Uniform node's.
type nodeNames struct {
	*network
	aks   *regexp.Regexp
	named memo.Reads[string, []armid.ID]
}

// ownerOf finds the instance that an entry is named after. Of several scale sets with that name, none may have it.
func (r *nodeNames) ownerOf(ctx context.Context, balancer armid.ID, entryName string) (first entries.Owner, err error) {
	name, instance, ok := splitNodeName(entryName)
	if !ok {
		return first, nil
	}
	sets, err := r.setsNamed(ctx, balancer, name)
	if err != nil {
		return first, err
	}
	for _, set := range sets {
		if live, err := r.set(ctx, set); err != nil {
			return entries.Owner{}, err
		} else if live != nil && live.flexible {
			return entries.Owner{}, nil // its nodes' names hold no instance number
		}
		who, err := r.ownerAt(ctx, set.Child("virtualMachines", instance), strings.ToLower(entryName))
		who.Name, who.Link = who.Label, "the entry's name, "+entryName+", is that of instance "+instance+" of the scale set "+set.Name()
		if err != nil || who.Fate == judge.Exists {
			return who, err
		}
		// The latest death is the one to wait for.
		if first.Record == nil || who.Record.DiedAt.After(first.Record.DiedAt) {
			first = who
		}
	}
	return first, nil
}

// setsNamed returns the scale sets of that name which exist or are known to have existed.
// Any word can look like a set's name and six digits.
func (r *nodeNames) setsNamed(ctx context.Context, balancer armid.ID, name string) ([]armid.ID, error) {
	return r.named.Get(strings.ToLower(balancer.Group)+"/"+name, func() ([]armid.ID, error) {
		existing, err := r.scaleSets(ctx)
		if err != nil {
			return nil, err
		}
		beside := balancer
		beside.Provider, beside.Path = "Microsoft.Compute", []string{"virtualMachineScaleSets", name}
		if err := r.ledger.Load(ctx, beside.Key()); err != nil {
			return nil, err
		}
		found := map[string]armid.ID{}
		for _, m := range r.ledger.Machines() {
			if strings.HasSuffix(m.ID, "/virtualmachinescalesets/"+name) {
				found[m.ID], _ = armid.Parse(m.ID)
			}
		}
		for _, key := range r.signalledSets(name) {
			found[key] = r.signalled[key]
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

// signalledSets returns the keys of the scale sets of that name which the events are about.
func (v *view) signalledSets(name string) (sets []string) {
	for key, id := range v.signalled {
		if id.Type() == armid.ScaleSet && strings.EqualFold(id.Name(), name) {
			sets = append(sets, key)
		}
	}
	slices.Sort(sets)
	return sets
}
