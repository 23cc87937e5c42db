package engine

import (
	"net/netip"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/ledger"
)

// The judgements that target groups and backend pools share.

// Unattributed judges a free address that no known machine left behind.
func (s *Survey) Unattributed(f Finding, ip netip.Addr, proof Proof) Finding {
	reason := "nothing holds " + ip.String() + ", and no dead machine is known to have left it here"
	f.Owner, f.ownerless = "", true
	if s.Config.Unattributed == config.Remove {
		proof.Direct = false
		return f.Proven(reason, proof).With("unattributed is set to remove")
	}
	return f.As(Reported, reason, "It may be set aside for a machine to come. If it is left over from before the janitor, "+
		"backfill may find its owner, and unattributed: remove (--unattributed remove) clears it after the grace.")
}

// Reused judges a dead owner's entry whose address has a new holder. A replacement under the owner's name is in order.
func Reused(f Finding, ip netip.Addr, owner, holder Holder) (finding Finding, replaced bool) {
	if holder.Name != "" && strings.EqualFold(holder.Name, owner.Name) {
		return f, true
	}
	return f.As(Reported, ip.String()+" belonged to "+owner.Label()+" and has been reused by "+holder.Label()+", so traffic may reach the wrong machine",
		"If the new holder should not get this traffic, remove the entry by hand."), false
}

// HolderOf describes a machine of the ledger.
func HolderOf(m *ledger.Machine) Holder { return Holder{ID: m.ID, Name: m.Name} }
