package aws

import (
	"context"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// network answers for package entries. EC2 tells of many machines or addresses in a call.
type network struct{ *view }

func (n network) Covers(vpc string) bool { return n.Scope.HasVPC(vpc) }
func (network) CallsForEach() bool       { return false }

func (n network) Refresh(ctx context.Context, machines []string) error {
	return n.describe(ctx, machines...)
}

func (n network) Fate(ctx context.Context, id string) (entries.Owner, error) {
	fate, err := n.fate(ctx, id)
	if fate.Fate == judge.Dead {
		n.ledger.Dead(id, n.deaths[id]) // an entry may name one that the ledger never saw
	}
	owner := entries.Owner{Owner: fate, ID: id, Record: n.ledger.Machine(id), Evidence: id + " " + fate.State}
	if owner.Record != nil {
		owner.Evidence += "; the janitor first found it gone at " + text.Time(owner.Record.MissingSince)
	}
	return owner, err
}

// holders reads who holds a batch of addresses, at the first question about each VPC.
type holders struct {
	*view
	addresses []ledger.Address
	// exact shows the addresses themselves, and near also the delegated prefixes around them, by VPC.
	exact memo.Reads[struct{}, index]
	near  memo.Reads[string, index]
	// undescribed are the holders that those reads have shown, and whose names are not yet read.
	undescribed []string
}

func (n network) Holders(addresses []ledger.Address) entries.Holders {
	return &holders{view: n.view, addresses: addresses}
}

func (*holders) Seen(ledger.Address) (engine.Holder, bool) { return engine.Holder{}, false }

// Ask, if quick, asks only about the addresses themselves. To find a delegated prefix takes a list of the whole subnet.
func (h *holders) Ask(ctx context.Context, a ledger.Address, quick bool) (entries.Answer, error) {
	free := entries.Answer{Free: true, Partial: quick}
	var all index
	var err error
	if quick {
		all, err = h.exact.Get(struct{}{}, func() (index, error) {
			list, err := h.holdersOf(ctx, lists.Where(h.addresses, func(a ledger.Address) bool { return h.inThisRegion(a.Network) }))
			return h.shown(list.index()), err
		})
	} else if free, all, err = h.askVPC(ctx, a); free.Outside {
		return free, err
	}
	if holder, held := all.find(a); held {
		return entries.Answer{Holder: h.holder(holder)}, err
	}
	if a.IP.IsValid() {
		free.Evidence = "no interface in " + a.Network + " holds " + a.IP.String()
		if owner := h.ownerIfOther(a.Network); owner != "" {
			free.Evidence += ", as its owner, account " + owner + ", shows"
		}
	}
	return free, err
}

func (h *holders) shown(all index) index {
	for _, a := range h.addresses {
		if holder, held := all.find(a); held && h.inThisRegion(a.Network) && h.holder(holder).Account == "" {
			h.undescribed = append(h.undescribed, holder.ID)
		}
	}
	return all
}

// Identify reads all the holders that have been shown so far, which costs one call.
func (h *holders) Identify(ctx context.Context, _ ledger.Address, holder engine.Holder) (engine.Holder, error) {
	if err := h.describe(ctx, h.undescribed...); err != nil {
		return holder, err
	}
	if h.undescribed = nil; h.instances[holder.ID].present() {
		holder.Name = h.instances[holder.ID].tags["Name"]
	}
	return holder, nil
}
