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
	"cloudjanitor/shared/ledger"
)

// Lists are filtered by role without a sign of it. They show what lives, and never that something is gone.

type scaleSet struct {
	id       armid.ID
	flexible bool
	prefix   string
	created  time.Time
}

func newScaleSet(id armid.ID, s *armcompute.VirtualMachineScaleSet) scaleSet {
	props := value(s.Properties)
	return scaleSet{
		id: id, flexible: strings.EqualFold(string(value(props.OrchestrationMode)), "Flexible"), created: value(props.TimeCreated).UTC(),
		prefix: cmp.Or(value(value(value(props.VirtualMachineProfile).OSProfile).ComputerNamePrefix), id.Name()),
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
	// loose is set for a NIC that is attached to nothing and belongs to no service.
	loose *armnetwork.Interface
}

type nicAddress struct {
	ledger.Address
	subnet string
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
	for _, config := range props.IPConfigurations {
		c := value(value(config).Properties)
		ip, err := netip.ParseAddr(value(c.PrivateIPAddress))
		if subnet, ok := armid.Parse(value(value(c.Subnet).ID)); ok && err == nil {
			made.addresses = append(made.addresses, nicAddress{ledger.Address{Network: subnet.Top().Key(), IP: ip}, subnet.Key()})
		}
	}
	return made
}

func (n nic) holder(a nicAddress) engine.Holder {
	return engine.Holder{ID: cmp.Or(n.machine, n.id.Key()), Name: cmp.Or(n.node, n.id.Name()), Network: a.Network}
}

func (p *place) listSets(ctx context.Context) ([]scaleSet, error) {
	return everyPage(ctx, p.typed.ScaleSets.NewListAllPager(nil), func(page armcompute.VirtualMachineScaleSetsClientListAllResponse) []scaleSet {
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

// listMembers maps each Flexible set's key to the names of its VMs, which share its resource group.
func (p *place) listMembers(ctx context.Context) (map[string][]string, error) {
	type member struct{ set, vm string }
	list, err := everyPage(ctx, p.typed.VMs.NewListAllPager(nil), func(page armcompute.VirtualMachinesClientListAllResponse) (found []member) {
		for _, vm := range page.Value {
			if set := value(value(value(vm.Properties).VirtualMachineScaleSet).ID); set != "" {
				found = append(found, member{strings.ToLower(set), strings.ToLower(value(vm.Name))})
			}
		}
		return found
	})
	members := map[string][]string{}
	for _, m := range list {
		members[m.set] = append(members[m.set], m.vm)
	}
	for _, names := range members {
		slices.Sort(names)
	}
	return members, err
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
	all := &inventory{held: map[ledger.Address]engine.Holder{}}
	all.sets, all.setsErr = p.listSets(ctx)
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
