package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unique"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// instance is the little that the rules need of EC2's record, so that a sweep can hold tens of thousands.
type instance struct {
	id, vpc string
	state   types.InstanceStateName
	tags    map[string]string
	// launched is the first launch, and started the latest start. EC2's LaunchTime is the latter.
	launched, started time.Time
	// shutDown is when a terminated instance began to shut down, if EC2 says.
	shutDown time.Time
	primary  netip.Addr
	holdings []ledger.Holding
	// adopted are the interfaces that a CNI made for another instance.
	adopted []string
	// attached are its public addresses, and the volumes that would outlive it.
	attached    []string
	shape       judge.Shape
	reservation string
	// batched says that one request launched it together with others.
	batched, managed      bool
	spotRequest           string
	lateVolume, elasticIP string
	secondInterface       string
	// devices are the names of its volumes' devices.
	devices []string
	// forwards says that its source/destination check is off.
	forwards, instanceStore bool
	hasCNI, byTerraform     bool
}

func (i *instance) running() bool    { return i != nil && i.state == types.InstanceStateNameRunning }
func (i *instance) terminated() bool { return i != nil && i.state == types.InstanceStateNameTerminated }
func (i *instance) label() string    { return ledger.Label(i.id, i.tags["Name"]) }

// present is false for an instance that is unlisted, terminated or shutting down.
func (i *instance) present() bool {
	return i != nil && !i.terminated() && i.state != types.InstanceStateNameShuttingDown
}

func (i *instance) stopped() bool {
	return i.state == types.InstanceStateNameStopped || i.state == types.InstanceStateNameStopping
}

func (i *instance) inFleet() bool { return i.managed || judge.InFleet(i.tags) }

func (i *instance) isNode() bool { return i.hasCNI || judge.TaggedAsNode(i.tags) }

// startedAgain allows for the moment between a launch and the attachment of its interface. A stop and a start take longer.
func (i *instance) startedAgain() bool {
	return !i.launched.IsZero() && i.started.After(i.launched.Add(launchVolumes))
}

func (i *instance) hasTag(key string) bool {
	for other := range i.tags {
		if key != "" && strings.EqualFold(other, key) {
			return true
		}
	}
	return false
}

func (i *instance) addresses() []netip.Addr {
	return lists.Pick(i.holdings, func(h ledger.Holding) (netip.Addr, bool) { return h.Prefix.Addr(), h.Prefix.IsSingleIP() })
}

// A volume in the launch request is attached within seconds. One attached later was asked for by a workload or a person.
const launchVolumes = 30 * time.Second

func newInstance(r types.Reservation, in types.Instance) *instance {
	i := &instance{
		id: sdk.ToString(in.InstanceId), vpc: sdk.ToString(in.VpcId), tags: tagsOf(in.Tags), started: sdk.ToTime(in.LaunchTime).UTC(),
		reservation: sdk.ToString(r.ReservationId), batched: len(r.Instances) > 1 || sdk.ToInt32(in.AmiLaunchIndex) > 0,
		managed: in.Operator != nil && sdk.ToBool(in.Operator.Managed), spotRequest: sdk.ToString(in.SpotInstanceRequestId),
		shape:    judge.Shape{Image: sdk.ToString(in.ImageId), Type: string(in.InstanceType), Subnet: sdk.ToString(in.SubnetId)},
		forwards: in.SourceDestCheck != nil && !*in.SourceDestCheck, instanceStore: in.RootDeviceType == types.DeviceTypeInstanceStore,
	}
	if in.State != nil {
		i.state = in.State.Name
	}
	if i.terminated() {
		i.shutDown = transitionTime(sdk.ToString(in.StateTransitionReason))
	}
	i.primary, _ = netip.ParseAddr(sdk.ToString(cmp.Or(in.PrivateIpAddress, in.Ipv6Address)))
	i.byTerraform = strings.HasPrefix(sdk.ToString(in.ClientToken), "terraform-")
	if in.IamInstanceProfile != nil {
		i.shape.Profile = sdk.ToString(in.IamInstanceProfile.Arn)
	}
	groups := lists.Map(in.SecurityGroups, func(g types.GroupIdentifier) string { return sdk.ToString(g.GroupId) })
	i.shape.SecurityGroups = strings.Join(lists.SortedSet(groups), ",")
	for _, n := range in.NetworkInterfaces {
		i.addInterface(n)
	}
	ledger.MarkAdditional(i.holdings)
	i.holdings = slices.Clone(i.holdings) // without the room that append has left
	for _, b := range in.BlockDeviceMappings {
		i.devices = append(i.devices, unique.Make(sdk.ToString(b.DeviceName)).Value())
		if b.Ebs != nil && sdk.ToString(b.DeviceName) != sdk.ToString(in.RootDeviceName) &&
			sdk.ToTime(b.Ebs.AttachTime).After(i.launched.Add(launchVolumes)) {
			i.lateVolume = sdk.ToString(b.Ebs.VolumeId)
		}
		if b.Ebs != nil && !sdk.ToBool(b.Ebs.DeleteOnTermination) {
			i.attached = append(i.attached, sdk.ToString(b.Ebs.VolumeId))
		}
	}
	return i
}

func (i *instance) addInterface(n types.InstanceNetworkInterface) {
	id, description := sdk.ToString(n.NetworkInterfaceId), sdk.ToString(n.Description)
	if a := n.Attachment; a != nil && sdk.ToInt32(a.DeviceIndex) == 0 && sdk.ToInt32(a.NetworkCardIndex) == 0 {
		i.launched = sdk.ToTime(a.AttachTime).UTC()
	} else {
		i.secondInterface = id
	}
	if judge.MadeByCNI(description) {
		// One that was made for another instance does not make this one a node.
		if strings.Contains(description, i.id) {
			i.hasCNI = true
		} else {
			i.adopted = append(i.adopted, id)
		}
	}
	for _, a := range associations(n) {
		// EC2 merely lends the address that it gives at the launch.
		if sdk.ToString(a.IpOwnerId) != "amazon" {
			i.elasticIP = cmp.Or(i.elasticIP, sdk.ToString(cmp.Or(a.PublicIp, a.CarrierIp, a.CustomerOwnedIp)))
		}
		if ip := sdk.ToString(a.PublicIp); ip != "" {
			i.attached = append(i.attached, ip)
		}
	}
	for _, p := range instanceAddresses(n) {
		i.holdings = append(i.holdings, ledger.Holding{Network: sdk.ToString(n.VpcId), Prefix: p, Interface: id})
	}
}

// transitionTime reads "User initiated (2026-03-02 04:00:00 GMT)". It is zero for any other form.
func transitionTime(reason string) time.Time {
	_, rest, _ := strings.Cut(reason, "(")
	at, _ := time.Parse("2006-01-02 15:04:05 GMT)", rest)
	return at
}

func associations(n types.InstanceNetworkInterface) []*types.InstanceNetworkInterfaceAssociation {
	all := []*types.InstanceNetworkInterfaceAssociation{n.Association}
	for _, a := range n.PrivateIpAddresses {
		all = append(all, a.Association)
	}
	return slices.DeleteFunc(all, func(a *types.InstanceNetworkInterfaceAssociation) bool { return a == nil })
}

func instanceAddresses(n types.InstanceNetworkInterface) []netip.Prefix {
	return prefixes([]*string{n.PrivateIpAddress},
		lists.Map(n.PrivateIpAddresses, func(a types.InstancePrivateIpAddress) *string { return a.PrivateIpAddress }),
		lists.Map(n.Ipv6Addresses, func(a types.InstanceIpv6Address) *string { return a.Ipv6Address }),
		lists.Map(n.Ipv4Prefixes, func(p types.InstanceIpv4Prefix) *string { return p.Ipv4Prefix }),
		lists.Map(n.Ipv6Prefixes, func(p types.InstanceIpv6Prefix) *string { return p.Ipv6Prefix }))
}

// prefixes parses addresses and ranges, and drops blanks and repeats.
func prefixes(texts ...[]*string) []netip.Prefix {
	var list []netip.Prefix
	for _, t := range slices.Concat(texts...) {
		p, err := netip.ParsePrefix(sdk.ToString(t))
		if ip, notIP := netip.ParseAddr(sdk.ToString(t)); notIP == nil {
			p, err = ledger.Single(ip), nil
		}
		if err == nil && !slices.Contains(list, p.Masked()) {
			list = append(list, p.Masked())
		}
	}
	return list
}
