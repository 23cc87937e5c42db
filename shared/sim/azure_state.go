package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ResourceGroup holds everything but the virtual network, which is in a group of its own.
const ResourceGroup = "MC_prod_westeurope"

// Azure is one subscription. Deleted things are taken out of its lists.
type Azure struct {
	Subscription string
	// OtherSubscriptions maps the IDs of those that share its management group to their states. They can only be listed.
	OtherSubscriptions map[string]string
	world              *World
	// Group is where new resources are made.
	Group string
	// Network is the one virtual network. It may be moved to another subscription, of which nothing else is modelled.
	Network string
	// Subnets starts with the nodes' own, 10.240.0.0/17.
	Subnets   []*Subnet
	Sets      []*ScaleSet
	VMs       []*VM
	NICs      []*NIC
	Balancers []*Balancer
	Tables    []*AzureRouteTable
	Zones     []*Zone
	Disks     []*Disk
	PublicIPs []*PublicIP
	Gateways  []*Gateway
	Activity  []Operation
	// OtherNetworks have the same subnets as Network. Each maps to the addresses that are held in it.
	OtherNetworks map[string][]string
	// Hidden are the IDs that a role keeps out of lists and answers 403 for, with all that is inside them.
	Hidden map[string]bool
	// Lag is how long something new is missing from lists, and LogLag from the activity log.
	Lag, LogLag time.Duration
	// Apps are function apps' settings, by resource ID.
	Apps map[string]map[string]string

	operations []bool
}

// Subnet is one of the network's. Live addresses of a service in it are on no NIC, so the network calls them available.
type Subnet struct {
	Name, Range string
	// Service is the subnet's property that shows the service, such as delegations, if one does.
	Service string
}

// ScaleSet is a virtual machine scale set.
type ScaleSet struct {
	ID, Name string
	Flexible bool
	Created  time.Time
	Tags     Tags
	next     int
}

// VM is a virtual machine, or an instance of a Uniform scale set.
type VM struct {
	ID, Node string
	Set      *ScaleSet
	NIC      *NIC
	Tags     Tags
}

// NIC is a network interface. Address is its primary one.
type NIC struct {
	ID, Address string
	Additional  []string
	// MAC is given when a VM first starts on it.
	MAC                     string
	VM                      *VM
	Tags                    Tags
	Static, PrivateEndpoint bool
	// ReservedUntil makes a delete fail until then.
	Created, ReservedUntil time.Time
	version                int
}

// Balancer is a load balancer. Its pools share its ETag.
type Balancer struct {
	ID, SKU, Tier string
	Tags          Tags
	Updating      bool
	Pools         []*Pool
	version       int
}

// Pool is a backend pool behind a load-balancing rule.
type Pool struct {
	ID       string
	Balancer *Balancer
	Entries  []PoolEntry
	// References are NIC-based members.
	References []string
	SyncMode   string
	// Future is a setting that no SDK model knows. A PUT that lacks it resets it.
	Future string
}

// PoolEntry is an IP-based member.
type PoolEntry struct{ Name, Address, AdminState string }

// AzureRouteTable is used by the one subnet.
type AzureRouteTable struct {
	ID      string
	Tags    Tags
	Routes  []Route
	version int
}

// Route leads to a virtual appliance.
type Route struct{ Name, Prefix, Hop string }

// AddSubscription adds one that is modelled in full, with a network of its own.
func (w *World) AddSubscription(id string) *Azure {
	w.subscriptions[id] = newAzure(w, id)
	return w.subscriptions[id]
}

func newAzure(w *World, subscription string) *Azure {
	a := &Azure{
		Subscription: subscription, world: w, Group: "network",
		Hidden: map[string]bool{}, OtherNetworks: map[string][]string{}, Apps: map[string]map[string]string{},
	}
	a.Network, a.Group = a.ID("Microsoft.Network/virtualNetworks", "prod-vnet"), ResourceGroup
	a.Subnets = []*Subnet{{Name: "nodes", Range: "10.240.0.0/17"}}
	return a
}

func (a *Azure) now() time.Time { return a.world.Clock.Now() }

// ID names a resource in the current group.
func (a *Azure) ID(kind, name string) string {
	return "/subscriptions/" + a.Subscription + "/resourceGroups/" + a.Group + "/providers/" + kind + "/" + name
}

// AddScaleSet makes a Uniform set with an instance for each address.
func (a *Azure) AddScaleSet(name string, addresses ...string) *ScaleSet {
	s := &ScaleSet{ID: a.ID("Microsoft.Compute/virtualMachineScaleSets", name), Name: name, Created: a.now()}
	a.Sets = append(a.Sets, s)
	for _, address := range addresses {
		a.ScaleOut(s, address)
	}
	return s
}

// ScaleOut adds an instance.
func (a *Azure) ScaleOut(s *ScaleSet, address string) *VM {
	n := s.next
	s.next++
	if s.Flexible {
		vm := a.AddVM(fmt.Sprintf("%s_%08x", s.Name, n+0xa1b2), address)
		vm.Set = s
		return vm
	}
	digits := strconv.FormatInt(int64(n), 36)
	vm := &VM{ID: fmt.Sprint(s.ID, "/virtualMachines/", n), Node: s.Name + strings.Repeat("0", 6-len(digits)) + digits, Set: s}
	vm.NIC = &NIC{ID: vm.ID + "/networkInterfaces/" + s.Name, Address: address, VM: vm, Created: a.now()}
	a.VMs = append(a.VMs, vm)
	a.NICs = append(a.NICs, vm.NIC)
	return vm
}

// AddNIC makes a NIC that is attached to nothing, tagged as the cluster's.
func (a *Azure) AddNIC(name, address string) *NIC {
	n := &NIC{
		ID: a.ID("Microsoft.Network/networkInterfaces", name), Address: address, Created: a.now(),
		Tags: Tags{"kubernetes.io_cluster." + ClusterID: "owned"},
	}
	a.NICs = append(a.NICs, n)
	return n
}

// Touch changes the ETag, as any write to the NIC does.
func (n *NIC) Touch() { n.version++ }

// AddVM makes a VM and its NIC.
func (a *Azure) AddVM(name, address string) *VM {
	return a.Attach(name, a.AddNIC(name+"-nic", address))
}

// Attach makes a VM on a NIC that exists.
func (a *Azure) Attach(name string, n *NIC) *VM {
	n.VM = &VM{ID: a.ID("Microsoft.Compute/virtualMachines", name), Node: name, NIC: n}
	n.MAC = "00-0D-3A-00-00-01"
	n.version++
	a.VMs = append(a.VMs, n.VM)
	return n.VM
}

// Members returns a scale set's machines.
func (a *Azure) Members(s *ScaleSet) []*VM {
	return where(a.VMs, func(vm *VM) bool { return vm.Set == s })
}

// DeleteVM removes a machine. Only a scale set's takes its NIC along.
func (a *Azure) DeleteVM(vm *VM) Operation {
	a.VMs, vm.NIC.VM = slices.DeleteFunc(a.VMs, func(other *VM) bool { return other == vm }), nil
	vm.NIC.version++
	if vm.Set != nil {
		a.DeleteNIC(vm.NIC)
	}
	if vm.Set != nil && !vm.Set.Flexible {
		// A scale-in names the set, which lives on, and not the instance.
		return a.Log(vm.Set.ID, "delete/action", "", "")
	}
	return a.Log(vm.ID, "delete", "", "")
}

// DeleteNIC removes a NIC.
func (a *Azure) DeleteNIC(n *NIC) {
	a.NICs = slices.DeleteFunc(a.NICs, func(other *NIC) bool { return other == n })
}

// DeleteScaleSet removes a set with its machines.
func (a *Azure) DeleteScaleSet(s *ScaleSet) Operation {
	logged := len(a.Activity)
	for _, vm := range a.Members(s) {
		a.DeleteVM(vm)
	}
	a.Sets = slices.DeleteFunc(a.Sets, func(other *ScaleSet) bool { return other == s })
	a.Activity = a.Activity[:logged]
	return a.Log(s.ID, "delete", "", "")
}

// Holder returns the NIC that truly holds an address, or nil.
func (a *Azure) Holder(address string) *NIC {
	return first(a.NICs, func(n *NIC) bool { return n.Address == address || slices.Contains(n.Additional, address) })
}

// VM returns the machine with an ID, or nil.
func (a *Azure) VM(id string) *VM {
	return first(a.VMs, func(vm *VM) bool { return strings.EqualFold(vm.ID, id) })
}

func first[T any](list []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i]
	}
	return nil
}

// AddBalancer makes a Standard, Regional load balancer.
func (a *Azure) AddBalancer(name string) *Balancer {
	b := &Balancer{ID: a.ID("Microsoft.Network/loadBalancers", name), SKU: "Standard", Tier: "Regional", Tags: Tags{}}
	a.Balancers = append(a.Balancers, b)
	return b
}

// AddPool makes an IP-based pool with an entry for each machine, under its node's name.
func (b *Balancer) AddPool(name string, members ...*VM) *Pool {
	p := &Pool{ID: b.ID + "/backendAddressPools/" + name, Balancer: b}
	b.Pools = append(b.Pools, p)
	for _, vm := range members {
		p.Join(vm.Node, vm.NIC.Address)
	}
	return p
}

// Touch changes the ETag, as any write to the load balancer does.
func (b *Balancer) Touch() { b.version++ }

// Join adds an entry. As with the cloud provider, an address that is there keeps its old name.
func (p *Pool) Join(name, address string) {
	if !slices.Contains(p.Addresses(), address) {
		p.Entries = append(p.Entries, PoolEntry{Name: name, Address: address})
		p.Balancer.Touch()
	}
}

// Addresses returns the entries' addresses, sorted.
func (p *Pool) Addresses() []string {
	var list []string
	for _, e := range p.Entries {
		list = append(list, e.Address)
	}
	slices.Sort(list)
	return list
}

// AddRouteTable makes a table.
func (a *Azure) AddRouteTable(name string, routes ...Route) *AzureRouteTable {
	t := &AzureRouteTable{ID: a.ID("Microsoft.Network/routeTables", name), Tags: Tags{}, Routes: routes}
	a.Tables = append(a.Tables, t)
	return t
}

// Set adds a route or replaces the one of its name.
func (t *AzureRouteTable) Set(r Route) {
	t.Routes = append(slices.DeleteFunc(t.Routes, func(old Route) bool { return old.Name == r.Name }), r)
	t.version++
}

// Touch changes the ETag, which the table shares with its routes.
func (t *AzureRouteTable) Touch() { t.version++ }

// Names returns the routes' names, sorted.
func (t *AzureRouteTable) Names() []string {
	var names []string
	for _, r := range t.Routes {
		names = append(names, r.Name)
	}
	slices.Sort(names)
	return names
}
