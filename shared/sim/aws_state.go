package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Tags are a resource's tags.
type Tags map[string]string

// Region is one AWS account in one region.
type Region struct {
	world         *World
	Account, Name string
	// VPC is the first of VPCs.
	VPC        *VPC
	VPCs       []*VPC
	Instances  []*Instance
	Interfaces []*Interface
	Groups     []*Group
	Tables     []*RouteTable
	Volumes    []*Volume
	ElasticIPs []*ElasticIP
	// Classic maps the names of Classic load balancers to their instances.
	Classic map[string][]*Instance
	// Balancers are further load balancers, which no group is behind. ClassicTags are by the names of the Classic ones.
	Balancers      []*LoadBalancer
	ClassicTags    map[string]Tags
	SecurityGroups []*SecurityGroup
	// EKSClusters are the names that EKS lists.
	EKSClusters []string
	// UnfiledRegistrations keeps CloudTrail from finding RegisterTargets records by their group's ARN, which AWS does not promise.
	UnfiledRegistrations bool
	// Lag is how far EC2's reads are behind the truth.
	Lag time.Duration
	// BalancerTags are those of the one load balancer that every group is behind.
	BalancerTags Tags
	// RestrictedByOrganization makes IAM's simulator deny everything, as it does under an SCP whose conditions it misjudges.
	RestrictedByOrganization bool
	// Stacks are CloudFormation's, by name.
	Stacks map[string]Stack
	// Function, if set, is a deployed janitor.
	Function *Function

	trail []trailEvent
	byID  map[string]*Instance
	byARN map[string]*Group
}

// Stack is a deployed template.
type Stack struct{ Parameters, Outputs map[string]string }

// VPC is a network.
type VPC struct {
	// Subnet is the ID of the one in which instances are launched.
	ID, Subnet, Owner string
	// Ranges are those of its subnets. The VPC's own may be wider, and ELB takes no account of it.
	Ranges []string
	// Deleted leaves its target groups behind.
	Deleted bool

	region    string
	byAddress map[netip.Prefix][]*Interface
	// participants are the accounts that it is shared with.
	participants []*Region
}

// Instance is an EC2 instance. Launch gives one that looks like a cluster's worker.
type Instance struct {
	ID, Reservation                string
	Image, Type, Profile, UserData string
	VPC                            *VPC
	Tags                           Tags
	// Tagged is when the tags arrived.
	Launched, Tagged, Restarted, Died time.Time
	// State, if set, is shown in place of running: stopped, or shutting-down.
	State                                string
	Protected, StopProtected, LateVolume bool
	// Forwards turns its source/destination check off. InstanceStore is about its root: its Type may have other such disks.
	Forwards, InstanceStore bool
	// Token is its launch's client token, and Devices are the volumes that the launch asked for beside the root.
	Token   string
	Devices []string
	// FixedAddress says that its launch request named its primary address.
	FixedAddress bool
	// KeyDenied makes a start fall back to stopped, as it does when the caller may not use the key of its volumes.
	KeyDenied bool
	// HugeLaunch makes the record of its launch too large for CloudTrail, which then leaves out the response.
	HugeLaunch bool
	// Subnet and SecurityGroup, if set, take the place of those that all others have.
	Subnet, SecurityGroup string
	// Spot is one-time or persistent, for a Spot instance.
	Spot       string
	Interfaces []*Interface

	// pendingUntil ends the state that follows a start through the API.
	pendingUntil time.Time
}

// Interface is an ENI. Its first address is the primary one.
type Interface struct {
	ID, Description, Owner string
	VPC                    *VPC
	Prefixes               []netip.Prefix
	Tags                   Tags
	Instance               *Instance
	// PublicIP is lent by EC2 unless Elastic is set.
	PublicIP string
	Elastic  bool
	// Outlives keeps it when its instance dies. Managed ones are listed only on request.
	Outlives, Managed bool
	Created, Deleted  time.Time
}

// Group is a target group.
type Group struct {
	ARN, Name, Type string
	Port            int
	VPC             *VPC
	Tags            Tags
	Targets         []*Target

	region *Region
}

// Target is a registration.
type Target struct {
	ID, Zone string
	Port     int
	// Health, if set, is shown whatever the truth.
	Health       string
	Deregistered time.Time
}

// RouteTable maps destinations to the IDs of their next hops.
type RouteTable struct {
	ID     string
	VPC    *VPC
	Tags   Tags
	Routes map[string]string
}

const (
	// A terminated instance stays listed, and a deregistered target draining, for so long.
	listedAfterDeath = time.Hour
	drainTime        = 5 * time.Minute
	// A dead target passes for healthy until two checks have failed.
	healthLag = time.Minute
)

// Region returns an account's region, which starts with one VPC.
func (w *World) Region(account, name string) *Region {
	if w.regions[account+name] == nil {
		r := &Region{
			world: w, Account: account, Name: name, BalancerTags: Tags{}, Stacks: map[string]Stack{}, Classic: map[string][]*Instance{},
			ClassicTags: map[string]Tags{}, byID: map[string]*Instance{}, byARN: map[string]*Group{},
		}
		r.VPC, w.regions[account+name] = r.AddVPC("10.0.0.0/16", "2001:db8::/56"), r
	}
	return w.regions[account+name]
}

func (r *Region) now() time.Time { return r.world.Clock.Now() }

// AddVPC adds a network that this account owns.
func (r *Region) AddVPC(ranges ...string) *VPC {
	v := &VPC{ID: r.world.newID("vpc"), Subnet: r.world.newID("subnet"), Owner: r.Account, Ranges: ranges, region: r.Name}
	v.byAddress, r.VPCs = map[netip.Prefix][]*Interface{}, append(r.VPCs, v)
	return v
}

// ShareWith lets other accounts of the region launch in the VPC.
func (v *VPC) ShareWith(participants ...*Region) *VPC {
	for _, r := range participants {
		r.VPCs, v.participants = append(r.VPCs, v), append(v.participants, r)
	}
	return v
}

// Launch starts an instance in the first VPC.
func (r *Region) Launch(name string, addresses ...string) *Instance {
	return r.LaunchIn(r.VPC, name, addresses...)
}

// LaunchIn starts an instance with addresses and prefixes.
// With a name it is tagged as a machine of the cluster, and without one not at all.
func (r *Region) LaunchIn(vpc *VPC, name string, addresses ...string) *Instance {
	i := &Instance{
		ID: r.world.newID("i"), Reservation: r.world.newID("r"), VPC: vpc, Launched: r.now(), Tags: Tags{},
		Image: "ami-0c0ffee0c0ffee000", Type: "m5.metal", Profile: "worker", UserData: "join the cluster",
	}
	if name != "" {
		i.Tags = Tags{"Name": name, "kubernetes.io/cluster/" + ClusterID: "owned"}
	}
	n := r.AddInterface(vpc, addresses...)
	n.Instance, i.Interfaces = i, []*Interface{n}
	r.Instances, r.byID[i.ID] = append(r.Instances, i), i
	r.trail = append(r.trail, trailEvent{name: "RunInstances", instance: i, at: r.now(), subnets: n.subnets()})
	return i
}

// AddInterface makes an interface that is attached to nothing.
func (r *Region) AddInterface(vpc *VPC, addresses ...string) *Interface {
	n := &Interface{ID: r.world.newID("eni"), Owner: r.Account, VPC: vpc, Tags: Tags{}, Created: r.now()}
	for _, a := range addresses {
		r.Assign(n, a)
	}
	r.Interfaces = append(r.Interfaces, n)
	return n
}

// Attach gives an instance one more interface.
func (r *Region) Attach(n *Interface, to *Instance) {
	n.Instance, to.Interfaces = to, append(to.Interfaces, n)
}

// Detach takes a further interface off its instance.
func (r *Region) Detach(n *Interface) {
	n.Instance.Interfaces = slices.DeleteFunc(n.Instance.Interfaces, func(other *Interface) bool { return other == n })
	n.Instance = nil
}

// Assign gives an interface one more address or prefix.
func (r *Region) Assign(n *Interface, address string) {
	p, err := netip.ParsePrefix(address)
	if err != nil {
		ip := netip.MustParseAddr(address)
		p = netip.PrefixFrom(ip, ip.BitLen())
	}
	n.Prefixes = append(n.Prefixes, p)
	n.VPC.byAddress[p] = append(n.VPC.byAddress[p], n)
}

// LeakInterface makes what the VPC CNI leaves behind when its node dies between two calls.
func (r *Region) LeakInterface(owner *Instance, address string) *Interface {
	n := r.AddInterface(owner.VPC, address)
	n.Description, n.Tags["node.k8s.amazonaws.com/instance_id"] = "aws-K8S-"+owner.ID, owner.ID
	return n
}

// Terminate kills an instance and frees its addresses.
func (r *Region) Terminate(i *Instance) { r.end(i, "TerminateInstances") }

// Reclaim is how EC2 takes back a Spot instance.
func (r *Region) Reclaim(i *Instance) { r.end(i, "BidEvictedEvent") }

// ShutDown ends an instance from within, of which CloudTrail has no record.
func (r *Region) ShutDown(i *Instance) {
	r.Terminate(i)
	r.trail = r.trail[:len(r.trail)-1]
}

func (r *Region) end(i *Instance, loggedAs string) {
	if !i.Died.IsZero() {
		return
	}
	i.Died = r.now()
	for _, n := range i.Interfaces {
		if !n.Outlives {
			n.Deleted = r.now()
		}
	}
	r.trail = append(r.trail, trailEvent{name: loggedAs, instance: i, at: r.now()})
}

// Backdate moves a dead instance's whole life, and its records in CloudTrail with those of its registrations, into the past.
func (r *Region) Backdate(i *Instance, d time.Duration) {
	n := i.Interfaces[0]
	for _, at := range []*time.Time{&i.Launched, &i.Died, &n.Created, &n.Deleted} {
		*at = at.Add(-d)
	}
	for at, e := range r.trail {
		if e.instance == i {
			r.trail[at].at = e.at.Add(-d)
		}
	}
	slices.SortStableFunc(r.trail, func(a, b trailEvent) int { return a.at.Compare(b.at) })
}

// Start starts a stopped instance again.
func (r *Region) Start(i *Instance) { i.State, i.Restarted = "", r.now() }

// subnetOfRange names the subnet that has one of Ranges.
func (v *VPC) subnetOfRange(n int) string { return v.Subnet + strings.Repeat("a", n) }

// subnets names those of the interface's addresses.
func (n *Interface) subnets() (ids []string) {
	for i, addresses := range n.VPC.Ranges {
		if slices.ContainsFunc(n.Prefixes, netip.MustParsePrefix(addresses).Overlaps) {
			ids = append(ids, n.VPC.subnetOfRange(i))
		}
	}
	return ids
}

func (i *Instance) subnet() string { return cmp.Or(i.Subnet, i.VPC.Subnet) }

// Instance returns an instance by ID, alive or dead, or nil.
func (r *Region) Instance(id string) *Instance { return r.byID[id] }

// Group returns a target group by ARN, or nil.
func (r *Region) Group(arn string) *Group { return r.byARN[arn] }

// Holder returns the interface that truly holds an address, or nil.
func (r *Region) Holder(vpc *VPC, address string) *Interface {
	return r.holderAt(vpc, address, r.now())
}

func (r *Region) holderAt(vpc *VPC, address string, at time.Time) *Interface {
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return nil
	}
	for _, bits := range []int{ip.BitLen(), map[bool]int{true: 28, false: 80}[ip.Is4()]} {
		p := netip.PrefixFrom(ip, bits).Masked()
		for _, n := range vpc.byAddress[p] {
			if n.VPC == vpc && n.existsAt(at) && slices.Contains(n.Prefixes, p) {
				return n
			}
		}
	}
	return nil
}

func by(event, at time.Time) bool { return !event.IsZero() && !event.After(at) }

func (n *Interface) existsAt(at time.Time) bool { return by(n.Created, at) && !by(n.Deleted, at) }

func (n *Interface) attachedAt(at time.Time) bool {
	return n.Instance != nil && !by(n.Instance.Died, at)
}

func (i *Instance) listedAt(at time.Time) bool {
	return by(i.Launched, at) && !by(i.Died, at.Add(-listedAfterDeath))
}

func (i *Instance) stateAt(at time.Time) string {
	switch {
	case by(i.Died, at):
		return "terminated"
	case at.Before(i.pendingUntil) && by(i.Restarted, at):
		return "pending"
	case i.State != "":
		return i.State
	}
	return "running"
}

func (i *Instance) tagsAt(at time.Time) Tags {
	if i.Tagged.After(at) {
		return nil
	}
	return i.Tags
}

// Running reports the truth.
func (i *Instance) Running() bool { return i.Died.IsZero() && i.State == "" }

// Address is the instance's primary address.
func (i *Instance) Address() string { return i.Interfaces[0].Prefixes[0].Addr().String() }

// AddRouteTable makes a table in the first VPC.
func (r *Region) AddRouteTable(routes map[string]string) *RouteTable {
	t := &RouteTable{ID: r.world.newID("rtb"), VPC: r.VPC, Tags: Tags{}, Routes: routes}
	r.Tables = append(r.Tables, t)
	return t
}

// Interface returns an interface by ID, deleted or not, or nil.
func (r *Region) Interface(id string) *Interface {
	if i := slices.IndexFunc(r.Interfaces, func(n *Interface) bool { return n.ID == id }); i >= 0 {
		return r.Interfaces[i]
	}
	return nil
}
