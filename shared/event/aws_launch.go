package event

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

type trailRequest struct {
	InstancesSet        set[trailInstance]
	TagSpecificationSet set[tagSpecification]
	PrivateIPAddress    string
	IPv6AddressesSet    set[trailAddress]
	NetworkInterfaceSet set[trailInterface]
}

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
	NetworkInterfaceID                                                    string
	VPCID                                                                 string
	PrivateIPAddress                                                      string
	PrivateIPAddressesSet, IPv6AddressesSet, IPv4PrefixSet, IPv6PrefixSet set[trailAddress]
}

// trailAddress is an item of any of those sets, each of which has its own name for it.
type trailAddress struct{ PrivateIPAddress, IPv6Address, IPv4Prefix, IPv6Prefix string }

func (a trailAddress) text() string {
	return cmp.Or(a.PrivateIPAddress, a.IPv6Address, a.IPv4Prefix, a.IPv6Prefix)
}

type tag struct{ Key, Value string }

type tagSpecification struct {
	ResourceType string
	Tags         set[tag]
}

// launch gives what it could read even with an error: one odd address should not lose the others.
func (i trailInstance) launch(requestedTags []tag, requested map[netip.Prefix]bool) (*Launch, error) {
	// A response need not repeat the request's tags.
	tags := lists.ToMap(slices.Concat(requestedTags, i.TagSet), func(t tag) (string, string) { return t.Key, t.Value })
	launch := &Launch{
		Name: text.Clip(tags["Name"], maxName), Holdings: []Holding{}, Node: judge.TaggedAsNode(tags), InFleet: judge.InFleet(tags),
		Tags: tags,
	}
	launch.Primary = parsePrefix(cmp.Or(i.PrivateIPAddress, i.IPv6Address)).Addr()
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
				if requested[h.Prefix] {
					launch.Requested = append(launch.Requested, h.Prefix.Addr())
				}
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

func (r trailRequest) tags() []tag {
	for _, specification := range r.TagSpecificationSet {
		if specification.ResourceType == "instance" {
			return specification.Tags
		}
	}
	return nil
}

// addresses are those that the request names, as opposed to those that EC2 then picked.
func (r trailRequest) addresses() map[netip.Prefix]bool {
	named := append(lists.FlatMap(r.NetworkInterfaceSet, trailInterface.addresses), r.PrivateIPAddress)
	return lists.Set(append(named, lists.Map(r.IPv6AddressesSet, trailAddress.text)...), parsePrefix)
}

func (n trailInterface) addresses() []string {
	all := slices.Concat(n.PrivateIPAddressesSet, n.IPv6AddressesSet, n.IPv4PrefixSet, n.IPv6PrefixSet)
	return append([]string{n.PrivateIPAddress}, lists.Map(all, trailAddress.text)...)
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
