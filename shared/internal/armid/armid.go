// Package armid parses Azure resource IDs without linking an Azure SDK.
package armid

import (
	"path"
	"slices"
	"strings"
)

// The resource types that the janitor reads, as Type gives them.
const (
	ScaleSet     = "microsoft.compute/virtualmachinescalesets"
	Instance     = ScaleSet + "/virtualmachines"
	VM           = "microsoft.compute/virtualmachines"
	LoadBalancer = "microsoft.network/loadbalancers"
	Pool         = LoadBalancer + "/backendaddresspools"
	Interface    = "microsoft.network/networkinterfaces"
	Network      = "microsoft.network/virtualnetworks"
	RouteTable   = "microsoft.network/routetables"
	PrivateZone  = "microsoft.network/privatednszones"
	GatewayPool  = "microsoft.network/applicationgateways/backendaddresspools"
)

// ID is a resource in a resource group. Its parts keep the letter case that they came in.
type ID struct {
	Subscription, Group, Provider string
	// Path alternates types and names: virtualMachineScaleSets, web, virtualMachines, 3.
	Path []string
}

// Parse reads /subscriptions/S/resourceGroups/G/providers/P/type/name and any children, in any letter case.
func Parse(text string) (ID, bool) {
	p := strings.Split(strings.Trim(text, "/"), "/")
	if len(p) < 8 || len(p)%2 != 0 ||
		!strings.EqualFold(p[0], "subscriptions") || !strings.EqualFold(p[2], "resourceGroups") || !strings.EqualFold(p[4], "providers") {
		return ID{}, false
	}
	for _, part := range p {
		// A dot segment would let an event steer a request to another resource.
		if part == "" || part == "." || part == ".." {
			return ID{}, false
		}
	}
	return ID{Subscription: p[1], Group: p[3], Provider: p[5], Path: p[6:]}, true
}

// Type is the lower-case resource type, children included. It is empty for the zero ID.
func (id ID) Type() string {
	kind := id.Provider
	for i := 0; i < len(id.Path); i += 2 {
		kind += "/" + id.Path[i]
	}
	return strings.ToLower(kind)
}

// IsMachine reports whether it is a scale set, one of its instances or a VM.
func (id ID) IsMachine() bool { return slices.Contains([]string{ScaleSet, Instance, VM}, id.Type()) }

// Name is the last name of the path.
func (id ID) Name() string {
	if len(id.Path) == 0 {
		return ""
	}
	return id.Path[len(id.Path)-1]
}

// Top is the outermost resource: a pool's load balancer, an instance's scale set.
func (id ID) Top() ID { return id.Ancestor(1) }

// Ancestor keeps the first levels of the path.
func (id ID) Ancestor(levels int) ID {
	n := min(2*levels, len(id.Path))
	id.Path = id.Path[:n:n]
	return id
}

// Child names a resource inside this one.
func (id ID) Child(kind, name string) ID {
	id.Path = append(id.Path[:len(id.Path):len(id.Path)], kind, name)
	return id
}

func (id ID) String() string {
	return "/subscriptions/" + id.Subscription + "/resourceGroups/" + id.Group + "/providers/" + id.Provider + "/" +
		strings.Join(id.Path, "/")
}

// Key is the spelling to compare and store: Azure ignores case, and returns whichever was last written.
func (id ID) Key() string { return strings.ToLower(id.String()) }

// ShortName gives "balancer/pool" for a pool's ID, and the last part of any other path.
func ShortName(resource string) string {
	id, ok := Parse(resource)
	if !ok {
		return path.Base(resource)
	}
	var names []string
	for pair := range slices.Chunk(id.Path, 2) {
		names = append(names, pair[1])
	}
	return strings.Join(names, "/")
}
