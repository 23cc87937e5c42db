package explain

import (
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

// subject is what someone asked to have explained: an address, or an ID or a name in any letter case.
type subject struct {
	word string
	ip   netip.Addr
	// owner is the machine behind a finding that was asked for by its ID.
	owner string
}

func newSubject(query string) subject {
	word := strings.ToLower(strings.TrimSpace(query))
	return subject{word: word, ip: addressIn(word)}
}

// addressIn reads an address with or without a port.
func addressIn(item string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(item); err == nil {
		return withPort.Addr().Unmap()
	}
	ip, _ := netip.ParseAddr(item)
	return ip.Unmap()
}

// matches compares whole names and whole parts of ARNs and resource IDs, so that 10.0.1.1 is not found in 10.0.1.10.
func (q subject) matches(candidates ...string) bool {
	return slices.ContainsFunc(candidates, func(c string) bool {
		c = strings.ToLower(c)
		return c != "" && (strings.HasPrefix(c+"/", q.word+"/") || strings.Contains("/"+c+"/", "/"+q.word+"/") ||
			strings.HasPrefix(c, q.word+":") ||
			q.ip.IsValid() && addressIn(c) == q.ip)
	})
}

func (q subject) matchesProof(ownerName string, c journal.Change) bool {
	return q.matches(ownerName) || q.ip.IsValid() && c.Address.IP == q.ip
}

func (q subject) matchesEntry(e journal.Entry) bool {
	return q.matches(e.ID, e.Resource, e.Name, e.Item, e.Owner) || q.matchesProof(e.OwnerName, e.Change)
}

func (q subject) matchesFinding(f engine.Finding) bool {
	return q.matches(append([]string{f.ID, f.Resource, f.Name, f.Item, f.Owner}, f.Subjects...)...) ||
		f.Proof != nil && q.matchesProof(f.Proof.OwnerSlot.Name, f.Proof.Change)
}

// learn widens a subject that was given as a finding's ID to that finding's address and machine.
func (q *subject) learn(f engine.Finding) {
	if f.ID == q.word && !q.ip.IsValid() {
		q.ip, q.owner = addressIn(f.Item), f.Owner
	}
}

// matchesMachine keeps to the place's scope, since the same address in another VPC is another machine's.
func (q subject) matchesMachine(m *ledger.Machine, place engine.Place) bool {
	inScope := func(h ledger.Holding) bool {
		return place.InScope(journal.Change{Resource: m.ID, Address: ledger.Address{Network: h.Network}})
	}
	if q.matches(m.ID, m.Name) || m.ID == q.owner {
		return len(m.Holdings) == 0 || slices.ContainsFunc(m.Holdings, inScope)
	}
	// A disk or a public address is the machine's in whichever network it is.
	_, had := m.Had[q.word]
	return slices.ContainsFunc(m.Holdings, func(h ledger.Holding) bool { return (had || h.Prefix.Contains(q.ip)) && inScope(h) })
}
