package azure

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
)

// followSignal follows one signal. first is false when another has already led to the same scale set or VM.
func (v *view) followSignal(ctx context.Context, signal event.Signal, id armid.ID, first bool) error {
	top := id.Top()
	if first {
		v.signalled[top.Key()] = top
		if err := v.loadWithMembers(ctx, top); err != nil {
			return err
		}
		if err := v.refresh(ctx, top); err != nil {
			return err
		}
	}
	if signal.Kind != event.Gone {
		return nil
	}
	dead, err := v.gone(ctx, id)
	if err == nil && dead == nil {
		v.pass.AgainIfRecent(signal)
	}
	return err
}

// loadWithMembers reads the records of a VM, or of a scale set and its machines.
func (v *view) loadWithMembers(ctx context.Context, top armid.ID) error {
	if err := v.ledger.Load(ctx, top.Key()); err != nil || top.Type() != armid.ScaleSet {
		return err
	}
	if err := v.ledger.LoadUnder(ctx, top.Key()+"/"); err != nil {
		return err
	}
	members := v.members(top)
	for _, id := range members {
		if v.deaths[id].IsZero() {
			v.deaths[id] = v.deaths[top.Key()]
		}
	}
	return v.ledger.Load(ctx, members...)
}

func (v *view) members(set armid.ID) (ids []string) {
	if m := v.ledger.Machine(set.Key()); m != nil {
		for _, name := range m.Members {
			ids = append(ids, memberID(set, name).Key())
		}
	}
	return ids
}

// refresh reads what a VM or a scale set holds now.
func (v *view) refresh(ctx context.Context, top armid.ID) error {
	what, err := v.missing(ctx, top)
	if err != nil {
		return err
	}
	before := v.members(top)
	switch {
	case what != nil:
		_, err = v.gone(ctx, top)
	case top.Type() == armid.VM:
		delete(v.signalled, top.Key())
		return v.refreshVM(ctx, top)
	default:
		err = v.refreshSet(ctx, top)
	}
	if err != nil {
		return err
	}
	for _, m := range v.ledger.Machines() {
		if !m.Alive() && (strings.HasPrefix(m.ID, top.Key()+"/") || slices.Contains(before, m.ID)) {
			v.ledger.Unlisted(m.ID)
		}
	}
	return nil
}

func (v *view) refreshSet(ctx context.Context, id armid.ID) error {
	set, err := v.set(ctx, id)
	if err != nil {
		return err
	}
	if v.wholeInventory != nil {
		return v.wholeInventory.err
	}
	if set.flexible {
		return v.refreshFlexible(ctx, *set)
	}
	nics, err := v.listSetNICs(ctx, *set)
	if err != nil {
		return err
	}
	return v.remember(ctx, nics, []scaleSet{*set})
}

// refreshFlexible needs no other scale set's NICs: a Flexible set's are listed with those of plain VMs.
func (v *view) refreshFlexible(ctx context.Context, set scaleSet) error {
	nics, err := v.plainNICs.Get(struct{}{}, func() ([]nic, error) { return v.listNICs(ctx) })
	if err == nil {
		err = v.remember(ctx, nics, []scaleSet{set})
	}
	if err != nil {
		return err
	}
	return v.rememberVMs(ctx, []scaleSet{set})
}
