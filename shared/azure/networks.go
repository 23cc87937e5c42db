package azure

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/ledger"
)

// networks asks virtual networks about addresses. Unlike a list, their answer does not depend on what the janitor's role can see.
type networks struct {
	home    *place
	layouts memo.Reads[string, layout]
	answers memo.Reads[ledger.Address, availability]
}

// availability is what can be known of an address. With no doubt, one that is not free is held.
type availability struct {
	free bool
	// doubt says why the network cannot tell.
	doubt string
	// inNoSubnet and unreadable are two kinds of doubt.
	inNoSubnet, unreadable bool
}

// layout is a network's subnets, or why they cannot be known.
type layout struct {
	subnets    []subnet
	unreadable string
	// peers are the keys of the networks that it is peered with.
	peers []string
}

type subnet struct {
	ranges []netip.Prefix
	// doubt is set where the network calls live addresses available.
	doubt string
}

func newSubnet(s *armnetwork.Subnet) subnet {
	props, name := value(s.Properties), value(s.Name)
	var made subnet
	for _, text := range append(props.AddressPrefixes, props.AddressPrefix) {
		if p, err := netip.ParsePrefix(value(text)); err == nil {
			made.ranges = append(made.ranges, p)
		}
	}
	reserved := []string{"gatewaysubnet", "azurefirewallsubnet", "azurefirewallmanagementsubnet", "azurebastionsubnet", "routeserversubnet"}
	var kind string
	switch {
	case len(props.Delegations) > 0:
		kind = "is delegated to a service"
	case len(props.ServiceAssociationLinks)+len(props.ResourceNavigationLinks)+len(props.IPConfigurationProfiles) > 0:
		kind = "is linked to a service"
	case len(props.ApplicationGatewayIPConfigurations) > 0 || slices.Contains(reserved, strings.ToLower(name)):
		kind = "is a gateway's or a firewall's"
	default:
		return made
	}
	made.doubt = "its subnet " + name + " " + kind + ", where Azure calls live addresses available"
	return made
}

func (n *networks) layoutOf(ctx context.Context, network string) (layout, error) {
	return n.layouts.Get(network, func() (l layout, err error) {
		var model armnetwork.VirtualNetwork
		if _, err = n.home.get(ctx, network, &model); err != nil {
			l.unreadable, err = n.home.unreadableElsewhere(network, err)
		}
		l.subnets = lists.Map(value(model.Properties).Subnets, newSubnet)
		for _, peering := range value(model.Properties).VirtualNetworkPeerings {
			if peer, ok := armid.Parse(value(value(value(peering.Properties).RemoteVirtualNetwork).ID)); ok {
				l.peers = append(l.peers, peer.Key())
			}
		}
		return l, err
	})
}

// checkSubnet says whether the address lies in a subnet in which "available" can be trusted. It makes one call for each network.
func (n *networks) checkSubnet(ctx context.Context, a ledger.Address) (availability, error) {
	l, err := n.layoutOf(ctx, a.Network)
	if err != nil || l.unreadable != "" {
		return availability{doubt: l.unreadable, unreadable: true}, err
	}
	for _, s := range l.subnets {
		if slices.ContainsFunc(s.ranges, func(p netip.Prefix) bool { return p.Contains(a.IP) }) {
			return availability{doubt: s.doubt}, nil
		}
	}
	return inNoSubnet(a), nil
}

func inNoSubnet(a ledger.Address) availability {
	return availability{doubt: a.IP.String() + " is in no subnet of " + armid.ShortName(a.Network), inNoSubnet: true}
}

// askNetwork calls an address free only on an explicit "available: true", in a subnet where that means something.
func (n *networks) askNetwork(ctx context.Context, a ledger.Address) (availability, error) {
	return n.answers.Get(a, func() (availability, error) {
		if answer, err := n.checkSubnet(ctx, a); err != nil || answer.doubt != "" {
			return answer, err
		}
		return n.home.checkAddress(ctx, a)
	})
}

// checkAddress goes past the SDK's client, which is tied to one subscription.
func (p *place) checkAddress(ctx context.Context, a ledger.Address) (availability, error) {
	var result struct{ Available bool }
	query := urlOf(p.raw, a.Network+"/CheckIPAddressAvailability", networkAPI) + "&ipAddress=" + url.QueryEscape(a.IP.String())
	_, err := fetch(ctx, p.raw, http.MethodGet, query, &result)
	if err == nil {
		return availability{free: result.Available}, nil
	}
	if refused, answered := answerIn(err); notFound(err) || answered && refused.has("PrivateIPAddressNotInAnySubnet") {
		return inNoSubnet(a), nil
	}
	why, err := p.unreadableElsewhere(a.Network, err)
	return availability{doubt: why, unreadable: true}, err
}

func (p *place) elsewhere(resource string) bool {
	_, here := p.here(resource)
	return !here
}

// unreadableElsewhere turns a refused read of another subscription into a reason. No retry fixes that, and no deployment grants it.
// Any other error comes back as it is.
func (p *place) unreadableElsewhere(resource string, err error) (why string, _ error) {
	a, answered := answerIn(err)
	if !answered || !p.elsewhere(resource) ||
		!a.has("AuthorizationFailed", "SubscriptionNotFound", "InvalidAuthenticationTokenTenant", "InvalidSubscriptionId") {
		return "", err
	}
	id, _ := armid.Parse(resource)
	return id.Name() + " is in another subscription, " + id.Subscription + ", where the janitor cannot read it (" + a.causes[0].Code + ")",
		nil
}

func available(a ledger.Address) string {
	return "the virtual network " + armid.ShortName(a.Network) + " says that " + a.IP.String() + " is available"
}
