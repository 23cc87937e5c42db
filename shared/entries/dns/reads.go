package dns

import (
	"context"
	"time"

	"cloudjanitor/shared/engine"
)

// reads makes each read of a zone once for all the places that need it. It is safe for concurrent use.
type reads struct {
	service Service
	pass    *engine.Pass
}

// severalAccounts reports whether a zone and its machines can be in different accounts.
func (r reads) severalAccounts() bool { return len(r.service.Accounts()) > 1 }

func (r reads) zones(ctx context.Context, account string) ([]Zone, error) {
	zones, _, err := engine.ReadOnce(r.pass, "zones of "+account, func() ([]Zone, error) { return r.service.Zones(ctx, account) })
	return zones, err
}

func (r reads) link(ctx context.Context, zone Zone) (Zone, error) {
	search := ThisRegion
	if r.pass.Recheck {
		search = EveryRegion
	} else if r.pass.Sweep {
		search = RegionsInScope
	}
	linked, _, err := once(ctx, r.pass, "links of "+zone.Key, zone.Account != r.pass.Account(), func() ([]Zone, error) {
		linked, err := r.service.Link(ctx, zone, search)
		return []Zone{linked}, err
	})
	if err != nil {
		return zone, err
	}
	return linked[0], nil
}

// records also says when they were read.
func (r reads) records(ctx context.Context, zone Zone) ([]Record, time.Time, error) {
	forOthers := zone.Account != r.pass.Account() || zone.Public && r.severalAccounts() || zone.seen != nil && zone.seen.inOtherPlaces
	return once(ctx, r.pass, "records of "+zone.Key, forOthers, func() ([]Record, error) { return r.service.Records(ctx, zone) })
}

// once stores a list only if places of other runs are known to need it.
func once[Item any](
	ctx context.Context, pass *engine.Pass, key string, forOthers bool, read func() ([]Item, error),
) ([]Item, time.Time, error) {
	if forOthers {
		return engine.ListOnce(ctx, pass, key, read)
	}
	return engine.ReadOnce(pass, key, read)
}
