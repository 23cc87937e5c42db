package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

const (
	membersField = "loadBalancerBackendAddresses"
	// maxMembers is above what a pool can hold, so that one PUT serves a pool.
	maxMembers = 10_000
	// askedAtATime addresses take about a minute at the default rate.
	askedAtATime = 150
)

// purgingPools rechecks each pool alone: the pools of a load balancer share one ETag, which every write changes.
func purgingPools(p *place) engine.Remedy {
	return engine.Remedy{
		ResourcesPerRecheck: 1, MaxChangesPerWrite: maxMembers, ChangesPerRecheck: askedAtATime, LastLook: p.whoHolds, Remove: p.purgePool,
		Present: p.inPool, Restore: p.rejoinPool, MaxChangesPerRestore: maxMembers,
		BeforeRestore: func(ctx context.Context, changes []journal.Change) (engine.Look, error) {
			id, _ := armid.Parse(changes[0].Resource)
			b, err := p.readBalancer(ctx, id)
			return engine.Look{Tags: b.protection()}, err
		},
	}
}

// poolText is a pool's JSON, opened just far enough to change its members. All else goes back as it came.
type poolText struct {
	whole, properties object
	members           []json.RawMessage
}

func openPool(text []byte) (t poolText, err error) {
	if err = json.Unmarshal(text, &t.whole); err == nil {
		err = json.Unmarshal(t.whole["properties"], &t.properties)
	}
	if list, present := t.properties[membersField]; err == nil && present {
		err = json.Unmarshal(list, &t.members)
	}
	return t, err
}

// editMembers returns the pool's JSON with other members.
// It always spells out the list: Azure may take a missing one to mean "leave as it is".
func editMembers(pool []byte, edit func([]json.RawMessage) []json.RawMessage) (edited []byte, err error) {
	t, err := openPool(pool)
	if err == nil {
		t.properties[membersField], err = json.Marshal(append([]json.RawMessage{}, edit(t.members)...))
	}
	if err == nil {
		t.whole["properties"], err = json.Marshal(t.properties)
	}
	if err == nil {
		edited, err = json.Marshal(t.whole)
	}
	if err != nil {
		return nil, engine.NotAttempted(fmt.Errorf("the pool's JSON cannot be edited: %w", err))
	}
	return edited, nil
}

// member is the part of an entry's JSON that tells it from the others.
type member struct {
	Name       string `json:"name"`
	Properties struct {
		IPAddress string `json:"ipAddress"`
	} `json:"properties"`
}

func readMember(text json.RawMessage) (name string, ip netip.Addr) {
	var m member
	if json.Unmarshal(text, &m) == nil {
		ip, _ = netip.ParseAddr(m.Properties.IPAddress)
	}
	return m.Name, ip
}

// memberTexts maps each address of a pool to its entry as it was read.
func memberTexts(text []byte) map[netip.Addr]json.RawMessage {
	texts := map[netip.Addr]json.RawMessage{}
	opened, _ := openPool(text) // a pool that does not open gives no entries, and its write is refused
	for _, m := range opened.members {
		_, ip := readMember(m)
		texts[ip] = m
	}
	return texts
}

// purge journals the entry alone, not its whole pool.
func purge(p pool, e entry) journal.Change {
	return journal.Change{Address: e.Address, Prior: p.memberText[e.IP], Snapshot: p.text}
}

func (p *place) purgePool(ctx context.Context, proven []engine.Proven) error {
	changes := engine.Changes(proven)
	first := changes[0]
	id, _ := armid.Parse(first.Resource)
	if first.Action == refreshAction {
		return withManualCommand(p.send(ctx, http.MethodPut, id.Top().String(), ifUnchanged(first.Snapshot), first.Snapshot),
			refreshCommand(id.Top())...)
	}
	toRemove := lists.Set(changes, func(c journal.Change) netip.Addr { return c.Address.IP })
	body, err := editMembers(first.Snapshot, func(members []json.RawMessage) []json.RawMessage {
		return slices.DeleteFunc(members, func(m json.RawMessage) bool {
			_, ip := readMember(m)
			return toRemove[ip]
		})
	})
	if err != nil {
		return err
	}
	err = p.send(ctx, http.MethodPut, first.Resource, ifUnchanged(first.Snapshot), body)
	if r, refused := errors.AsType[*engine.Refusal](err); refused && r.Kind == engine.Barred {
		r.AdviceFor = map[string]string{}
		for _, c := range changes {
			name, _ := readMember(c.Prior)
			r.AdviceFor[c.ID] = manualCommand(removeFromPool(id, name)...)
		}
	}
	return err
}

func removeFromPool(pool armid.ID, entry string) []string {
	return []string{
		"az", "network", "lb", "address-pool", "address", "remove", "--subscription", pool.Subscription,
		"--resource-group", pool.Group, "--lb-name", pool.Top().Name(), "--pool-name", pool.Name(), "--name", entry,
	}
}

func (p *place) inPool(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
	id, _ := armid.Parse(changes[0].Resource)
	now, err := p.readPool(ctx, id)
	if err != nil {
		return nil, err
	}
	sets := now.referencedSets()
	return journal.Present(changes, func(c journal.Change) bool {
		return c.Address.IP.IsValid() && now.memberText[c.Address.IP] != nil ||
			c.Action == refreshAction && slices.ContainsFunc(sets, func(set armid.ID) bool { return strings.EqualFold(set.Name(), c.Item) })
	}), nil
}

func (p *place) rejoinPool(ctx context.Context, changes []journal.Change) error {
	id, _ := armid.Parse(changes[0].Resource)
	return engine.AfterConflicts(func() error { return p.tryRejoin(ctx, id, changes) })
}

func (p *place) tryRejoin(ctx context.Context, id armid.ID, changes []journal.Change) error {
	now, err := p.readPool(ctx, id)
	if err == nil && now.text == nil {
		err = fmt.Errorf("the pool %s no longer exists", id.Name())
	}
	if err != nil {
		return engine.NotAttempted(err)
	}
	var missing []json.RawMessage
	taken := lists.Set(now.entries, func(e entry) string { return strings.ToLower(e.name) })
	for _, c := range lists.Where(changes, func(c journal.Change) bool { return now.memberText[c.Address.IP] == nil }) {
		name, _ := readMember(c.Prior)
		if name != "" && taken[strings.ToLower(name)] {
			return &engine.Refusal{Err: fmt.Errorf("the pool now has another entry named %s", name), OfSome: true}
		}
		missing, taken[strings.ToLower(name)] = append(missing, c.Prior), true
	}
	if len(missing) == 0 {
		return nil
	}
	body, err := editMembers(now.text, func(members []json.RawMessage) []json.RawMessage { return append(members, missing...) })
	if err != nil {
		return err
	}
	return p.send(ctx, http.MethodPut, changes[0].Resource, ifUnchanged(now.text), body)
}
