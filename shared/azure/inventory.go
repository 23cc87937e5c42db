package azure

import (
	"cmp"
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Lists are filtered by role without a sign of it. They show what lives, and never that something is gone.

type scaleSet struct {
	id       armid.ID
	flexible bool
	prefix   string
	created  time.Time
	tags     map[string]*string
}

func newScaleSet(id armid.ID, s *armcompute.VirtualMachineScaleSet) scaleSet {
	props := value(s.Properties)
	return scaleSet{
		id: id, flexible: strings.EqualFold(string(value(props.OrchestrationMode)), "Flexible"), created: value(props.TimeCreated).UTC(),
		prefix: cmp.Or(value(value(value(props.VirtualMachineProfile).OSProfile).ComputerNamePrefix), id.Name()), tags: s.Tags,
	}
}

// A Uniform node's name ends in its instance number, in six base-36 digits.
const nodeDigits = 6

func (s scaleSet) nodeName(instance string) string {
	n, err := strconv.ParseUint(instance, 10, 64)
	if err != nil {
		return s.id.Name() + "_" + instance
	}
	digits := strconv.FormatUint(n, 36)
	return strings.ToLower(s.prefix) + strings.Repeat("0", max(0, nodeDigits-len(digits))) + digits
}

func splitNodeName(name string) (set, instance string, ok bool) {
	cut := len(name) - nodeDigits
	// No scale set has had the 1.6 million instances that it takes to use the first two digits, and many a word would fit them.
	if cut < 1 || !strings.HasPrefix(name[cut:], "00") {
		return "", "", false
	}
	n, err := strconv.ParseUint(name[cut:], 36, 64)
	return strings.ToLower(name[:cut]), strconv.FormatUint(n, 10), err == nil
}

func aksName() *regexp.Regexp { return regexp.MustCompile(`^aks-[a-z0-9]+-\d+-vmss$`) }

type nic struct {
	id armid.ID
	// machine is the key of the attached VM or instance, and node its name.
	machine, node string
	addresses     []nicAddress
	// primary is its machine's own address, if this is that machine's primary NIC. ofNode says that its tags are a Kubernetes node's.
	primary netip.Addr
	ofNode  bool
	// tags are its own or, since a Uniform instance's NIC has none, its scale set's.
	tags map[string]*string
	// loose is set for a NIC that is attached to nothing and belongs to no service.
	loose *armnetwork.Interface
}

type nicAddress struct {
	ledger.Address
	subnet string
	// static and additional are as in ledger.Holding.
	static, additional bool
}

func newNIC(n *armnetwork.Interface, set *scaleSet) nic {
	props := value(n.Properties)
	var made nic
	made.id, _ = armid.Parse(value(n.ID))
	machine, attached := armid.Parse(value(value(props.VirtualMachine).ID))
	if set != nil && !attached {
		machine, attached = made.id.Ancestor(2), true
	}
	switch {
	case attached && set != nil:
		made.machine = machine.Key()
		made.node = set.nodeName(machine.Name())
	case attached:
		made.machine = machine.Key()
		made.node = strings.ToLower(machine.Name())
	case props.VirtualMachine == nil && props.PrivateEndpoint == nil && props.PrivateLinkService == nil && len(props.HostedWorkloads) == 0:
		made.loose = n
	}
	if made.tags = n.Tags; set != nil {
		made.tags = set.tags
	}
	made.ofNode = set != nil || judge.TaggedAsNode(plain(n.Tags))
	// With one configuration, or one NIC, Azure need not say that it is the primary.
	primary := max(0, slices.IndexFunc(props.IPConfigurations, func(c *armnetwork.InterfaceIPConfiguration) bool {
		return value(value(value(c).Properties).Primary)
	}))
	for i, config := range props.IPConfigurations {
		c := value(value(config).Properties)
		ip, err := netip.ParseAddr(value(c.PrivateIPAddress))
		subnet, ok := armid.Parse(value(value(c.Subnet).ID))
		if !ok || err != nil {
			continue
		}
		made.addresses = append(made.addresses, nicAddress{
			Address: ledger.Address{Network: subnet.Top().Key(), IP: ip}, subnet: subnet.Key(),
			static: strings.EqualFold(string(value(c.PrivateIPAllocationMethod)), "Static"), additional: i != primary && ip.Is4(),
		})
		if i == primary && (props.Primary == nil || *props.Primary) {
			made.primary = ip
		}
	}
	return made
}

func (n nic) holder(a nicAddress) engine.Holder {
	return engine.Holder{ID: cmp.Or(n.machine, n.id.Key()), Name: cmp.Or(n.node, n.id.Name()), Network: a.Network, Primary: n.primary}
}

func (p *place) listSets(ctx context.Context) ([]scaleSet, error) {
	return everyPage(ctx, p.typed.ScaleSets.NewListAllPager(nil),
		func(page armcompute.VirtualMachineScaleSetsClientListAllResponse) []scaleSet {
			return lists.Pick(page.Value, func(s *armcompute.VirtualMachineScaleSet) (scaleSet, bool) {
				id, here := p.here(value(s.ID))
				return newScaleSet(id, s), here
			})
		})
}

func convertNICs(list []*armnetwork.Interface, set *scaleSet) []nic {
	return lists.Map(list, func(n *armnetwork.Interface) nic { return newNIC(n, set) })
}

// listNICs reads the NICs of VMs, Flexible sets and services. Those of Uniform sets are not among them.
func (p *place) listNICs(ctx context.Context) ([]nic, error) {
	return everyPage(ctx, p.typed.Interfaces.NewListAllPager(nil), func(page armnetwork.InterfacesClientListAllResponse) []nic {
		return convertNICs(page.Value, nil)
	})
}

func (p *place) listSetNICs(ctx context.Context, set scaleSet) ([]nic, error) {
	pager := p.typed.Interfaces.NewListVirtualMachineScaleSetNetworkInterfacesPager(set.id.Group, set.id.Name(), nil)
	nics, err := everyPage(ctx, pager, func(page armnetwork.InterfacesClientListVirtualMachineScaleSetNetworkInterfacesResponse) []nic {
		return convertNICs(page.Value, &set)
	})
	if notFound(err) {
		return nil, nil // deleted since it was listed
	}
	return nics, err
}

// listedVM is what a NIC does not say of its VM. set is the key of its Flexible scale set, if it has one.
type listedVM struct {
	key, name, set string
	isNode         bool
	tags           map[string]string
}

func newListedVM(vm *armcompute.VirtualMachine) listedVM {
	set := strings.ToLower(value(value(value(vm.Properties).VirtualMachineScaleSet).ID))
	tags := plain(vm.Tags)
	return listedVM{strings.ToLower(value(vm.ID)), strings.ToLower(value(vm.Name)), set, set != "" || judge.TaggedAsNode(tags), tags}
}

func (p *place) listVMs(ctx context.Context) ([]listedVM, error) {
	return everyPage(ctx, p.typed.VMs.NewListAllPager(nil), func(page armcompute.VirtualMachinesClientListAllResponse) []listedVM {
		return lists.Map(page.Value, newListedVM)
	})
}

// needsVM reports whether only the VM can say whose an address of the NIC is: a pod's on a node, or one that floats.
func (n nic) needsVM() bool {
	return n.machine != "" && !n.ofNode && slices.ContainsFunc(n.addresses, func(a nicAddress) bool { return a.additional && !a.static })
}

func memberID(set armid.ID, name string) armid.ID {
	set.Path = []string{"virtualMachines", name}
	return set
}

// inventory is everything in the subscription that could be seen to hold an address. With err set, some lists are missing from it.
type inventory struct {
	sets             []scaleSet
	nics             []nic
	held             map[ledger.Address]engine.Holder
	setsErr, nicsErr error
	err              error
}

func (p *place) readInventory(ctx context.Context) *inventory {
	sets, err := p.listSets(ctx)
	return p.inventoryOf(ctx, sets, err)
}

// inventoryOf follows a list of the scale sets.
func (p *place) inventoryOf(ctx context.Context, sets []scaleSet, setsErr error) *inventory {
	all := &inventory{held: map[ledger.Address]engine.Holder{}, sets: sets, setsErr: setsErr}
	all.nics, all.nicsErr = p.listNICs(ctx)
	all.err = cmp.Or(all.setsErr, all.nicsErr)
	for _, set := range all.sets {
		if !set.flexible {
			nics, err := p.listSetNICs(ctx, set)
			all.nics = append(all.nics, nics...)
			all.err = cmp.Or(all.err, err)
		}
	}
	for _, n := range all.nics {
		for _, a := range n.addresses {
			all.held[a.Address] = n.holder(a)
		}
	}
	return all
}
