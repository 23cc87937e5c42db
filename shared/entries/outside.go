package entries

import (
	"context"
	"net/netip"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// An entry may point outside its own network, at a machine of another of the place's. Nothing shows that it means that one,
// so it is only ever reported.

// Elsewhere is the machine that last had some digits in any of the place's networks.
type Elsewhere struct {
	// Machine is nil if none did. It is one that lives if there is such a one: ranges can overlap, and the entry may well mean that.
	Machine *ledger.Machine
	Address ledger.Address
}

// FindElsewhere goes by the ledger alone. It passes over the dead machines of the entry's own networks.
func FindElsewhere(records *ledger.Ledger, networks, own []string, ip netip.Addr) (found Elsewhere) {
	for _, network := range networks {
		a := ledger.Address{Network: network, IP: ip}
		if m := records.LastToHave(a); m != nil && m.Alive() {
			return Elsewhere{m, a}
		} else if m != nil && !slices.Contains(own, network) {
			found = Elsewhere{m, a}
		}
	}
	return found
}

// Describe reads what became of the machine, and whether its address is free.
func (e Elsewhere) Describe(ctx context.Context, network Network) (owner judge.Owner, free bool, err error) {
	e.Machine.Pin() // nothing else says whose the entry was
	holders := network.Holders([]ledger.Address{e.Address})
	if _, held := holders.Seen(e.Address); held || !network.Covers(e.Address.Network) {
		return owner, false, nil
	}
	fate, err := network.Fate(ctx, e.Machine.ID)
	if err != nil {
		return owner, false, err
	}
	answer, err := holders.Ask(ctx, e.Address, false)
	// A network that was deleted with its machines has no subnet left.
	return fate.Owner, answer.Free || answer.Outside, err
}

// judgeOutside hands over a failing entry that points outside its network at a dead machine's address, and reports whether it is one.
// Only a sweep knows of every machine that may have the address.
func (l *lister[C, E, Facts]) judgeOutside(ctx context.Context, c *Container[C], e *Entry[E]) bool {
	if l.Failing == nil || !l.pass.Sweep || l.lacksMachines || !e.IP.IsValid() {
		return false
	}
	last := FindElsewhere(l.ledger, l.networks(), nil, e.IP)
	if last.Machine == nil {
		return false
	}
	if l.unsettled[c.Resource] = true; last.Machine.Alive() {
		return false
	}
	if last.Machine.Pin(); !l.Failing(e) {
		return false
	}
	f := &Found[C, E]{Container: c, Entry: e}
	f.Thing = c.thing(e.Item)
	f.Owner = last.Machine.ID
	owner, free, err := last.Describe(ctx, l.network)
	if err == nil && !free {
		return false
	}
	f.Facts = judge.Address{IP: e.IP, Outside: true, Owner: owner, OwnersNetwork: l.pass.ShortName(last.Address.Network)}
	facts, _ := l.Facts(ctx, f)
	l.add(engine.Candidate[Facts]{Thing: f.Thing, Facts: facts, Unread: err, ManagedBy: f.ManagedBy, Evidence: f.Evidence})
	return true
}
