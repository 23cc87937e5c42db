package engine

import (
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// The judgements that the rules of both clouds share.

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

// OrphanNode is the finding for a Node whose machine is gone.
func OrphanNode(cluster, node, providerID, fate string) Finding {
	command := []string{"kubectl", "delete", "node", node}
	if strings.HasPrefix(node, "-") {
		command = slices.Insert(command, 3, "--") // or a name such as --all would be a flag
	}
	return OfCluster(cluster, node).With("its provider ID is "+providerID).
		As(Reported, "the Node is still registered, but "+fate, "Against that cluster, run "+text.Command(command...)+".")
}

// OfCluster starts a finding about a cluster, or one of its objects.
func OfCluster(cluster, item string) Finding {
	return Finding{Resource: "cluster/" + cluster, Name: "cluster " + cluster, Item: item}
}
