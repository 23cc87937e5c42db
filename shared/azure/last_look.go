package azure

import (
	"context"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// fewAddresses is the most for which a last look asks the network again, one call each.
const fewAddresses = 10

// whoHolds is the last look. For many addresses it reads the lists: asking one by one would leave the first answer old by the write.
// The lists show nothing of another subscription's network, so that is asked however many there are.
func (p *place) whoHolds(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	changes = lists.Where(changes, func(c journal.Change) bool { return c.Address.IP.IsValid() })
	holders := map[string]engine.Holder{}
	if len(changes) <= fewAddresses || slices.ContainsFunc(changes, func(c journal.Change) bool { return p.elsewhere(c.Address.Network) }) {
		for _, c := range changes {
			answer, err := p.checkAddress(ctx, c.Address)
			if err != nil {
				return engine.Look{}, err
			}
			if !answer.free {
				holders[c.ID] = entries.UnnamedHolder()
			}
		}
		if len(holders) == 0 {
			return engine.Look{}, nil
		}
	}
	all := p.readInventory(ctx)
	if all.err != nil && len(holders) == 0 {
		return engine.Look{}, all.err
	}
	for _, c := range changes {
		if h, held := all.held[c.Address]; held {
			holders[c.ID] = h
		}
	}
	return engine.Look{Held: holders}, nil
}
