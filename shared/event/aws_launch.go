package event

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"cloudjanitor/shared/text"
)

type trailInstance struct {
	InstanceID          string
	LaunchTime          moment
	VPCID               string
	PrivateIPAddress    string
	IPv6Address         string
	TagSet              set[tag]
	NetworkInterfaceSet set[trailInterface]
}

type trailInterface struct {
	NetworkInterfaceID    string
	VPCID                 string
	PrivateIPAddress      string
	PrivateIPAddressesSet set[struct{ PrivateIPAddress string }]
	IPv6AddressesSet      set[struct{ IPv6Address string }]
	IPv4PrefixSet         set[struct{ IPv4Prefix string }]
	IPv6PrefixSet         set[struct{ IPv6Prefix string }]
}

type tag struct{ Key, Value string }

type tagSpecification struct {
	ResourceType string
	Tags         set[tag]
}

// launch gives what it could read even with an error: one odd address should not lose the others.
func (i trailInstance) launch(requestedName string) (*Launch, error) {
	launch := &Launch{Name: text.Clip(cmp.Or(nameIn(i.TagSet), requestedName), maxName), Holdings: []Holding{}}
	var failure error
	seen := map[Holding]bool{}
	hold := func(vpc, nic string, addresses ...string) {
		for _, address := range addresses {
			// An address outside any VPC, as in EC2-Classic, cannot be told from its namesakes.
			if address == "" || vpc == "" {
				continue
			}
			h := Holding{VPC: vpc, Interface: nic, Prefix: parsePrefix(address)}
			if err := h.check(); err != nil {
				failure = cmp.Or(failure, fmt.Errorf("address %s of instance %s: %w", quote(address), quote(i.InstanceID), err))
			} else if key := (Holding{VPC: vpc, Prefix: h.Prefix}); !seen[key] {
				seen[key] = true
				launch.Holdings = append(launch.Holdings, h)
			}
		}
	}
	// The interfaces go first, so that the copy of the primary address that is kept names its interface.
	for _, nic := range i.NetworkInterfaceSet {
		hold(cmp.Or(nic.VPCID, i.VPCID), nic.NetworkInterfaceID, nic.addresses()...)
	}
	hold(i.VPCID, "", i.PrivateIPAddress, i.IPv6Address)
	return launch, failure
}

// nameRequested is the fallback for a response that does not repeat the tags.
func nameRequested(specifications []tagSpecification) string {
	for _, specification := range specifications {
		if specification.ResourceType == "instance" {
			return nameIn(specification.Tags)
		}
	}
	return ""
}

func nameIn(tags []tag) string {
	for _, t := range tags {
		if t.Key == "Name" {
			return t.Value
		}
	}
	return ""
}

func (n trailInterface) addresses() []string {
	all := []string{n.PrivateIPAddress}
	for _, a := range n.PrivateIPAddressesSet {
		all = append(all, a.PrivateIPAddress)
	}
	for _, a := range n.IPv6AddressesSet {
		all = append(all, a.IPv6Address)
	}
	for _, p := range n.IPv4PrefixSet {
		all = append(all, p.IPv4Prefix)
	}
	for _, p := range n.IPv6PrefixSet {
		all = append(all, p.IPv6Prefix)
	}
	return all
}

// parsePrefix takes an address as a full-length prefix. It gives an invalid prefix for anything else.
func parsePrefix(s string) netip.Prefix {
	if strings.Contains(s, "/") {
		prefix, _ := netip.ParsePrefix(s)
		return prefix.Masked()
	}
	address, _ := netip.ParseAddr(s)
	return netip.PrefixFrom(address, address.BitLen())
}
