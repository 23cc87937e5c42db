package sim

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// resource is the shape of every Resource Manager object. Each type fills in the properties that it has.
type resource struct {
	ID         string     `json:"id,omitempty"`
	Name       string     `json:"name,omitempty"`
	Etag       string     `json:"etag,omitempty"`
	Tags       Tags       `json:"tags,omitempty"`
	SKU        *sku       `json:"sku,omitempty"`
	Properties properties `json:"properties,omitzero"`
}

type sku struct {
	Name string `json:"name"`
	Tier string `json:"tier"`
}

type properties struct {
	State             string      `json:"provisioningState,omitempty"`
	OrchestrationMode string      `json:"orchestrationMode,omitempty"`
	TimeCreated       time.Time   `json:"timeCreated,omitzero"`
	ScaleSet          *resource   `json:"virtualMachineScaleSet,omitempty"`
	NetworkProfile    *properties `json:"networkProfile,omitempty"`
	NICs              []resource  `json:"networkInterfaces,omitempty"`
	VM                *resource   `json:"virtualMachine,omitempty"`
	PrivateEndpoint   *resource   `json:"privateEndpoint,omitempty"`
	Configurations    []resource  `json:"ipConfigurations,omitempty"`
	PrivateAddress    string      `json:"privateIPAddress,omitempty"`
	Primary           bool        `json:"primary,omitempty"`
	MAC               string      `json:"macAddress,omitempty"`
	Allocation        string      `json:"privateIPAllocationMethod,omitempty"`
	Subnet            *resource   `json:"subnet,omitempty"`
	Pools             []resource  `json:"backendAddressPools,omitempty"`
	Rules             []resource  `json:"loadBalancingRules,omitempty"`
	Members           *[]resource `json:"loadBalancerBackendAddresses,omitempty"`
	References        []resource  `json:"backendIPConfigurations,omitempty"`
	Network           *resource   `json:"virtualNetwork,omitempty"`
	SyncMode          string      `json:"syncMode,omitempty"`
	Future            string      `json:"settingFromTheFuture,omitempty"`
	Address           string      `json:"ipAddress,omitempty"`
	AdminState        string      `json:"adminState,omitempty"`
	Subnets           []resource  `json:"subnets,omitempty"`
	Routes            []resource  `json:"routes,omitempty"`
	Prefix            string      `json:"addressPrefix,omitempty"`
	HopType           string      `json:"nextHopType,omitempty"`
	Hop               string      `json:"nextHopIpAddress,omitempty"`
}

func etag(version int) string { return fmt.Sprintf(`W/"%08d"`, version) }

func named(id string, p properties) resource {
	if p.State == "" {
		p.State = "Succeeded"
	}
	return resource{ID: id, Name: path.Base(id), Properties: p}
}

func (s *ScaleSet) json() resource {
	r := named(s.ID, properties{
		OrchestrationMode: map[bool]string{true: "Flexible", false: "Uniform"}[s.Flexible], TimeCreated: s.Created,
	})
	r.Tags = s.Tags
	return r
}

func (vm *VM) json() resource {
	r := named(vm.ID, properties{NetworkProfile: &properties{NICs: []resource{{ID: vm.NIC.ID}}}})
	r.Tags = vm.Tags
	if vm.Set != nil && vm.Set.Flexible {
		r.Properties.ScaleSet = &resource{ID: vm.Set.ID}
	}
	return r
}

func (a *Azure) nicJSON(n *NIC) resource {
	r := named(n.ID, properties{MAC: n.MAC})
	// The primary configuration need not come first.
	for _, address := range append(slices.Clone(n.Additional), n.Address) {
		r.Properties.Configurations = append(r.Properties.Configurations, resource{Properties: properties{
			PrivateAddress: address, Primary: address == n.Address, Allocation: map[bool]string{true: "Static", false: "Dynamic"}[n.Static],
			Subnet: &resource{ID: a.Network + "/subnets/nodes"},
		}})
	}
	r.Tags, r.Etag = n.Tags, etag(n.version)
	if n.VM != nil {
		// Azure gives IDs back in whichever case they were last written.
		r.Properties.VM = &resource{ID: strings.Replace(n.VM.ID, ResourceGroup, strings.ToUpper(ResourceGroup), 1)}
	}
	if n.PrivateEndpoint {
		r.Properties.PrivateEndpoint = &resource{ID: a.ID("Microsoft.Network/privateEndpoints", "registry")}
	}
	return r
}

func (a *Azure) networkJSON() json.RawMessage {
	var subnets []string
	for _, s := range a.Subnets {
		service := ""
		if s.Service != "" {
			service = "," + quote(s.Service) + `:[{"name":"service"}]`
		}
		subnets = append(subnets, fmt.Sprintf(`{"name":%q,"properties":{"addressPrefix":%q%s}}`, s.Name, s.Range, service))
	}
	return fmt.Appendf(nil, `{"id":%q,"properties":{"addressSpace":{"addressPrefixes":["10.240.0.0/16"]},"subnets":[%s]}}`, a.Network,
		strings.Join(subnets, ","))
}

func (b *Balancer) state() string { return map[bool]string{true: "Updating"}[b.Updating] }

func (a *Azure) poolJSON(p *Pool) resource {
	members := []resource{}
	for _, e := range p.Entries {
		members = append(members, resource{Name: e.Name, Properties: properties{Address: e.Address, AdminState: e.AdminState}})
	}
	r := named(p.ID, properties{
		State: p.Balancer.state(), Members: &members, Network: &resource{ID: a.Network}, SyncMode: p.SyncMode, Future: p.Future,
		Rules: []resource{{ID: p.Balancer.ID + "/loadBalancingRules/https"}},
	})
	for _, ref := range p.References {
		r.Properties.References = append(r.Properties.References, resource{ID: ref})
	}
	r.Etag = etag(p.Balancer.version)
	return r
}

func (a *Azure) balancerJSON(b *Balancer) resource {
	r := named(b.ID, properties{State: b.state()})
	r.Tags = b.Tags
	r.Etag = etag(b.version)
	r.SKU = &sku{b.SKU, b.Tier}
	for _, p := range b.Pools {
		r.Properties.Pools = append(r.Properties.Pools, a.poolJSON(p))
	}
	return r
}

func (t *AzureRouteTable) routeJSON(route Route) resource {
	r := named(t.ID+"/routes/"+route.Name, properties{Prefix: route.Prefix, HopType: "VirtualAppliance", Hop: route.Hop})
	r.Etag = etag(t.version)
	return r
}

func (a *Azure) tableJSON(t *AzureRouteTable) resource {
	r := named(t.ID, properties{Subnets: []resource{{ID: a.Network + "/subnets/nodes"}}})
	r.Tags, r.Etag = t.Tags, etag(t.version)
	for _, route := range t.Routes {
		r.Properties.Routes = append(r.Properties.Routes, t.routeJSON(route))
	}
	return r
}
