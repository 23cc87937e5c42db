package azure

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/journal"
)

// removedValue is what the journal keeps: the set with that value alone, and the linked networks in which the address had to be free.
type removedValue struct {
	Set      recordSet `json:"set"`
	Networks []string  `json:"networks"`
}

func (zones) Prior(value dns.Value, freeIn []string) (json.RawMessage, error) {
	var set recordSet
	if err := json.Unmarshal(value.Record.Text, &set); err != nil {
		return nil, err
	}
	return json.Marshal(removedValue{set.keeping(value.Is), freeIn})
}

func removingValues(p *place) engine.Remedy {
	return engine.Remedy{
		ResourcesPerRecheck: 20, MaxChangesPerWrite: maxMembers, LastLook: p.whoHoldsInLinkedNetworks, Remove: p.removeValues,
		Restore: engine.ForOne(p.restoreValue),
		ItemsLeft: func(changes []journal.Change) int {
			rest, _ := withoutValues(changes) // Remove reports a snapshot that does not open
			return len(rest.values())
		},
		Present: func(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
			r, err := p.readRecord(ctx, changes[0].Resource)
			return dns.Present(r, changes), err
		},
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			id, _ := recordID(changes[0].Resource)
			tags, tagsErr := p.zoneTags(ctx, id.Top().String())
			set, err := p.setToRestoreInto(ctx, changes[0])
			return engine.Look{Tags: dns.Protection(tags, set.record(id))}, errors.Join(tagsErr, err)
		},
	}
}

func (p *place) whoHoldsInLinkedNetworks(ctx context.Context, changes []journal.Change) (engine.Look, error) {
	var inEach []journal.Change
	for _, c := range changes {
		removed, err := journal.PriorOf[removedValue](c)
		if err != nil {
			return engine.Look{}, err
		}
		for _, c.Address.Network = range removed.Networks {
			inEach = append(inEach, c)
		}
	}
	return p.whoHolds(ctx, inEach)
}

// withoutValues returns the set that the recheck read, as the changes would leave it.
func withoutValues(changes []journal.Change) (rest recordSet, err error) {
	err = json.Unmarshal(changes[0].Snapshot, &rest)
	return rest.keeping(func(v string) bool { return !dns.Removes(changes, v) }), err
}

func (p *place) removeValues(ctx context.Context, proven []engine.Proven) error {
	changes := engine.Changes(proven)
	rest, err := withoutValues(changes)
	if err != nil {
		return engine.NotAttempted(err)
	}
	err = p.writeSet(ctx, changes[0].Resource, ifUnchanged(changes[0].Snapshot), rest)
	if r, refused := errors.AsType[*engine.Refusal](err); refused && r.Kind == engine.Barred {
		r.Advice = "Ask whoever owns the restriction to remove the value."
	}
	return err
}

// writeSet deletes a set that has no value left.
func (p *place) writeSet(ctx context.Context, resource string, when condition, set recordSet) error {
	id, _ := recordID(resource)
	if len(set.values()) == 0 {
		return p.homeOf(resource).send(ctx, http.MethodDelete, id.String(), when, nil)
	}
	body, err := json.Marshal(recordSet{Properties: set.Properties})
	if err != nil {
		return engine.NotAttempted(err)
	}
	return p.homeOf(resource).send(ctx, http.MethodPut, id.String(), when, body)
}

func (p *place) restoreValue(ctx context.Context, c journal.Change) error {
	removed, err := journal.PriorOf[removedValue](c)
	if err != nil {
		return engine.NotAttempted(err)
	}
	id, _ := recordID(c.Resource)
	return engine.AfterConflicts(func() error {
		switch now, err := p.setToRestoreInto(ctx, c); {
		case err != nil:
			return engine.NotAttempted(err)
		case now.ID == "":
			return p.writeSet(ctx, c.Resource, ifAbsent(), removed.Set)
		case slices.Contains(now.record(id).Values, c.Address.IP):
			return nil
		default:
			now.Properties.A = append(now.Properties.A, removed.Set.Properties.A...)
			now.Properties.AAAA = append(now.Properties.AAAA, removed.Set.Properties.AAAA...)
			return p.writeSet(ctx, c.Resource, condition{"If-Match", now.Etag}, now)
		}
	})
}

// setToRestoreInto returns one without an ID for a set that is to be made again.
func (p *place) setToRestoreInto(ctx context.Context, c journal.Change) (recordSet, error) {
	id, _ := recordID(c.Resource)
	now, err := p.readSet(ctx, id)
	switch {
	case err != nil:
	case now.ID == "":
		err = dns.MayRecreate(c)
	case now.Properties.AutoRegistered:
		err = errors.New("the name is now one that Azure has registered for a machine")
	}
	return now, err
}
