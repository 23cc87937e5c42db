package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Disk is a managed disk. It is unattached once its VM is gone.
type Disk struct {
	ID, SKU string
	GiB     int
	Tags    Tags
	VM      *VM
	// State, if set, is shown in place of Attached or Unattached.
	State string
}

// PublicIP is a Standard, static address. It is idle once its NIC is gone.
type PublicIP struct {
	ID, Address string
	NIC         *NIC
	NATGateway  bool
}

// Gateway is an Application Gateway with one pool, named web.
type Gateway struct {
	ID       string
	Tags     Tags
	Backends []string
}

// AddDisk makes a Premium disk, attached to the VM if there is one.
func (a *Azure) AddDisk(name string, gib int, vm *VM) *Disk {
	d := &Disk{ID: a.ID("Microsoft.Compute/disks", name), SKU: "Premium_LRS", GiB: gib, Tags: Tags{}, VM: vm}
	a.Disks = append(a.Disks, d)
	return d
}

// AddPublicIP makes one, on the NIC if there is one.
func (a *Azure) AddPublicIP(name, address string, n *NIC) *PublicIP {
	p := &PublicIP{ID: a.ID("Microsoft.Network/publicIPAddresses", name), Address: address, NIC: n}
	a.PublicIPs = append(a.PublicIPs, p)
	return p
}

// AddGateway makes one in the network.
func (a *Azure) AddGateway(name string, backends ...string) *Gateway {
	g := &Gateway{ID: a.ID("Microsoft.Network/applicationGateways", name), Tags: Tags{}, Backends: backends}
	a.Gateways = append(a.Gateways, g)
	return g
}

func shown[T, Shown any](all []T, show func(T) Shown) (list []Shown) {
	for _, thing := range all {
		list = append(list, show(thing))
	}
	return list
}

func tagsJSON(tags Tags) []byte {
	text, _ := json.Marshal(tags) // strings always encode
	return text
}

func (a *Azure) diskJSON(d *Disk) json.RawMessage {
	state, vm := "Unattached", ""
	if slices.Contains(a.VMs, d.VM) {
		state, vm = "Attached", d.VM.ID
		// It ends in a Uniform instance's name, not in its number.
		if set, number, _ := strings.Cut(vm, "/virtualMachines/"); strings.Contains(set, "/virtualMachineScaleSets/") {
			vm = set + "/virtualMachines/" + path.Base(set) + "_" + number
		}
	}
	return fmt.Appendf(nil, `{"id":%q,"managedBy":%q,"tags":%s,"sku":{"name":%q},"properties":{"diskState":%q,"diskSizeGB":%d}}`,
		d.ID, vm, tagsJSON(d.Tags), d.SKU, cmp.Or(d.State, state), d.GiB)
}

func (a *Azure) publicIPJSON(p *PublicIP) json.RawMessage {
	user := ""
	if slices.Contains(a.NICs, p.NIC) {
		user = fmt.Sprintf(`,"ipConfiguration":{"id":%q}`, p.NIC.ID+"/ipConfigurations/ipconfig1")
	} else if p.NATGateway {
		user = fmt.Sprintf(`,"natGateway":{"id":%q}`, a.ID("Microsoft.Network/natGateways", "outbound"))
	}
	return fmt.Appendf(nil, `{"id":%q,"sku":{"name":"Standard"},"properties":{"ipAddress":%q,"publicIPAllocationMethod":"Static"%s}}`, p.ID,
		p.Address, user)
}

func (a *Azure) gatewayJSON(g *Gateway) json.RawMessage {
	backends := shown(g.Backends, func(address string) string { return `{"ipAddress":` + quote(address) + `}` })
	return fmt.Appendf(nil, `{"id":%q,"tags":%s,"properties":{"gatewayIPConfigurations":[{"properties":{"subnet":{"id":%q}}}],`+
		`"backendAddressPools":[{"name":"web","properties":{"backendAddresses":[%s]}}]}}`, g.ID, tagsJSON(g.Tags),
		a.Network+"/subnets/gateway", strings.Join(backends, ","))
}
