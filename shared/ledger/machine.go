package ledger

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/judge"
)

// Machine is what is remembered of an instance, a VM or a scale set.
type Machine struct {
	// ID is an instance ID, or an Azure resource ID in lower case.
	ID       string    `json:"id"`
	Name     string    `json:"name,omitempty"`
	Holdings []Holding `json:"holdings,omitempty"`
	// Team is what its tags last named. They are gone with it, and what it leaves behind may have none.
	Team string `json:"team,omitempty"`
	// Primary is its own address, which a replacement has too. Requested are the addresses that its launch request named.
	Primary   netip.Addr   `json:"primary,omitzero"`
	Requested []netip.Addr `json:"requested,omitempty"`
	// Node is set once anything has shown it to be a Kubernetes node, and InFleet a member of an Auto Scaling group or the like.
	Node    bool `json:"node,omitempty"`
	InFleet bool `json:"inFleet,omitempty"`
	// SignOfWork is the first sign that a run saw of it at work, in words. It is never terminated after that.
	SignOfWork string `json:"worked,omitempty"`
	// Passed maps what it held to whoever was seen holding it afterwards.
	Passed map[netip.Prefix]string `json:"passed,omitempty"`
	// Interfaces are the Azure NICs that were ever seen attached to it, or the AWS interfaces that it took over from another instance.
	Interfaces []string `json:"interfaces,omitempty"`
	// InterfacesGone is set once a sweep has found none of them left behind.
	// Until then only this record shows that one may be kept for a rebuild.
	InterfacesGone bool `json:"interfacesGone,omitempty"`
	// Had maps the disks and public addresses that it was seen with to since when. Those do not say whose they were.
	Had map[string]time.Time `json:"had,omitempty"`
	// Members are the VMs of a Flexible scale set, whose IDs do not show the set.
	Members []string `json:"members,omitempty"`
	// Listed maps a target group, pool, route table or DNS record to its items that point at the machine.
	Listed map[string][]string `json:"listed,omitempty"`
	// Checked are the containers read since MissingSince, beyond those that the last sweep covers.
	Checked []string `json:"checked,omitempty"`

	// FirstSeenAt is when the ledger first heard of it.
	FirstSeenAt time.Time `json:"known"`
	// BornAt is when this life of the machine began, if that is known: Azure reuses IDs.
	BornAt time.Time `json:"born,omitzero"`
	// MissingSince is when a run first found it dead or unlisted.
	MissingSince time.Time `json:"ended,omitzero"`
	// DiedAt is set on direct proof alone.
	DiedAt time.Time `json:"died,omitzero"`
	// AuditLogEndAt is when the audit log, as the janitor read it there itself, says that it was told to end.
	AuditLogEndAt time.Time `json:"logged,omitzero"`
	// ShutDownAt is when EC2 says that its shutdown began.
	ShutDownAt time.Time `json:"shutDown,omitzero"`
	// Freed is about its addresses in its own network, and FreedElsewhere about the same digits in others.
	Freed          freedTimes `json:"freed,omitempty"`
	FreedElsewhere freedTimes `json:"freedElsewhere,omitempty"`
	// Announced is set while it is known only from a launch record, and no read has shown it.
	Announced bool `json:"announced,omitempty"`
	// AnnouncedPromptly says that the launch record came within an hour of the launch. An older one is only history.
	AnnouncedPromptly bool `json:"announcedPromptly,omitempty"`
	// ConfirmedAt is when a read last showed it alive after it had been unknown, only announced, or missing.
	ConfirmedAt time.Time `json:"confirmed,omitzero"`
	// HandledEarly is set from when a run met its targets in a group that was open for another machine, until its own event comes.
	HandledEarly bool `json:"ahead,omitempty"`
	// Pinned keeps a dead machine's record while a rule still needs it.
	Pinned bool `json:"pinned,omitempty"`

	// alive and wanted are what this run has seen and asked for.
	alive, wanted bool
	revision      string
	// loaded is the record before this run's first change to it, and is nil while there has been none.
	loaded *Machine
}

// Holding is an address (as a full-length prefix) or a delegated prefix in a VPC or virtual network.
type Holding struct {
	Network   string       `json:"network"`
	Prefix    netip.Prefix `json:"prefix"`
	Interface string       `json:"interface,omitempty"`
	// Since is when the machine was first known to have it. NotBefore, if it gained it later in life, is when a sweep last saw it without.
	Since     time.Time `json:"since"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Additional is an IPv4 address beside its interface's primary one. Static is Azure's word for one that a person assigned.
	Additional bool `json:"additional,omitempty"`
	Static     bool `json:"static,omitempty"`
}

// SameAs reports whether a read shows the holding as it is on record. A read gives no dates.
func (h Holding) SameAs(other Holding) bool {
	h.Since, h.NotBefore = other.Since, other.NotBefore
	return h == other
}

// MarkAdditional sets Additional from the order of the holdings, in which each interface's primary address comes before its others.
func MarkAdditional(holdings []Holding) {
	hasPrimary := map[string]bool{}
	for i := range holdings {
		if h := &holdings[i]; h.Prefix.IsSingleIP() && h.Prefix.Addr().Is4() {
			h.Additional, hasPrimary[h.Interface] = hasPrimary[h.Interface], true
		}
	}
}

// Address is an address in one network. The same digits in another network are another machine.
type Address struct {
	Network string     `json:"network"`
	IP      netip.Addr `json:"ip"`
}

// Key spells the address for use in a record's name.
func (a Address) Key() string { return a.IP.String() + " " + a.Network }

// Single is the prefix that holds one address.
func Single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

// Alive reports whether this run has seen the machine alive.
func (m *Machine) Alive() bool { return m.alive }

// Label names the machine for people.
func (m *Machine) Label() string { return Label(m.ID, m.Name) }

// Label gives "i-0abc (web-0)", or what there is of it.
func Label(id, name string) string {
	switch {
	case name == "":
		return id
	case id == "" || id[0] == '/':
		return name
	}
	return id + " (" + name + ")"
}

// Slot is what a replacement of the machine would share with it.
func (m *Machine) Slot() judge.Slot { return judge.Slot{Name: m.Name, Primary: m.Primary} }

// AsSuccessor describes the machine as the later holder of another's address.
func (m *Machine) AsSuccessor() judge.Successor {
	return judge.Successor{Slot: m.Slot(), InFleet: m.InFleet}
}

// OnlyHistory reports whether no read has shown the machine alive, and its launch record was old when it came.
func (m *Machine) OnlyHistory() bool { return m.Announced && !m.AnnouncedPromptly }

func (m *Machine) onAzure() bool { return strings.HasPrefix(m.ID, "/") }

// fillIn derives what a record lacks if it was stored before the ledger kept primary addresses. The next read of the machine corrects it.
func (m *Machine) fillIn() {
	if m.Primary.IsValid() || len(m.Holdings) == 0 {
		return
	}
	m.Primary = m.Holdings[0].Prefix.Addr()
	m.Node = m.Node || strings.Contains(m.ID, "/virtualmachinescalesets/")
	MarkAdditional(m.Holdings)
}

// Holding returns the machine's holding that covers the address.
func (m *Machine) Holding(a Address) (Holding, bool) {
	if m == nil {
		return Holding{}, false
	}
	for _, h := range m.Holdings {
		if h.Network == a.Network && h.Prefix.Contains(a.IP) {
			return h, true
		}
	}
	return Holding{}, false
}

// LastAliveAt is the latest time at which the machine is known to have had the address or, for the zero address, to have lived.
// It is zero if there is none.
func (m *Machine) LastAliveAt(a Address) time.Time {
	if m == nil {
		return time.Time{}
	}
	h, held := m.Holding(a)
	if !held && a.IP.IsValid() {
		return time.Time{} // a life under the same ID at another address says nothing of this one
	}
	return latest(h.Since, m.BornAt, m.ConfirmedAt)
}

// PassedTo names who held the address after this machine, or is empty.
func (m *Machine) PassedTo(ip netip.Addr) string {
	for _, p := range covering(ip) {
		if holder := m.Passed[p]; holder != "" {
			return holder
		}
	}
	return ""
}

// covering lists the prefixes by which an address can be held: itself, and the one size that EC2 delegates.
func covering(ip netip.Addr) [2]netip.Prefix {
	bits := 28
	if ip.Is6() {
		bits = 80
	}
	return [2]netip.Prefix{Single(ip), netip.PrefixFrom(ip, bits).Masked()}
}

// expires keeps a record for as long as the machine lives, something points at it or a NIC of it may be left, and a week more.
func (m *Machine) expires(now time.Time) time.Time {
	if m.MissingSince.IsZero() || m.Pinned || len(m.Listed) > 0 || len(m.Interfaces) > 0 && !m.InterfacesGone {
		return time.Time{}
	}
	return now.Add(keptAfterDeath)
}

// compact drops the spare room that decoding leaves, and keeps one copy of each name. A node has dozens of addresses on few interfaces.
func compact(holdings []Holding) []Holding {
	for i := 1; i < len(holdings); i++ {
		h, before := &holdings[i], holdings[i-1]
		if h.Network == before.Network {
			h.Network = before.Network
		}
		if h.Interface == before.Interface {
			h.Interface = before.Interface
		}
	}
	return slices.Clone(holdings)
}
