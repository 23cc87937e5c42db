package azure

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// fewAddresses can be asked about within a burst of calls, so that the first answer is still fresh at the write.
const fewAddresses = 20

// whoHolds is the last look. It asks the network about each address, unless the lists take fewer calls and so leave a fresher answer.
// The lists show nothing of another subscription's network, so that is asked however many there are.
func (p *place) whoHolds(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	changes = lists.Where(changes, func(c journal.Change) bool { return c.Address.IP.IsValid() })
	addresses := lists.Distinct(lists.Map(changes, func(c journal.Change) ledger.Address { return c.Address }))
	asks := len(addresses) <= fewAddresses || slices.ContainsFunc(addresses, func(a ledger.Address) bool { return p.elsewhere(a.Network) })
	listSets := sync.OnceValues(func() ([]scaleSet, error) { return p.listSets(ctx) })
	if !asks {
		all, err := listSets()
		asks = err != nil || len(lists.Where(all, func(s scaleSet) bool { return !s.flexible })) >= len(addresses)
	}
	holders := map[ledger.Address]engine.Holder{}
	if asks {
		for _, a := range addresses {
			answer, err := p.checkAddress(ctx, a)
			if err != nil {
				return engine.Look{}, err
			}
			if !answer.free {
				holders[a] = entries.UnnamedHolder()
			}
		}
		if len(holders) == 0 {
			return engine.Look{}, nil
		}
	}
	sets, err := listSets()
	all := p.inventoryOf(ctx, sets, err)
	if all.err != nil && len(holders) == 0 {
		return engine.Look{}, all.err
	}
	look := engine.Look{Held: map[string]engine.Holder{}}
	for _, c := range changes {
		if h := cmp.Or(all.held[c.Address], holders[c.Address]); h.ID != "" {
			look.Held[c.ID] = h
		}
	}
	return look, nil
}
