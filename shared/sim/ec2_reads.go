package sim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

func ec2Operation(name string) operation {
	switch name {
	case "DescribeInstances":
		return describeInstances
	case "DescribeNetworkInterfaces":
		return describeInterfaces
	case "DescribeSubnets":
		return describeSubnets
	case "DescribeRouteTables":
		return describeRouteTables
	case "DescribeInstanceAttribute":
		return describeAttribute
	case "DescribeSpotInstanceRequests":
		return describeSpotRequests
	case "DescribeInstanceTypes":
		return describeTypes
	case "DescribeRegions":
		return describeRegions
	case "DescribeVolumes":
		return describeVolumes
	case "DescribeSecurityGroups":
		return describeSecurityGroups
	case "DescribeAddresses":
		return describeElasticIPs
	}
	return ec2Write(name)
}

func (q *query) tagSet(tags Tags) {
	each(&q.document, "tagSet", "item", slices.Sorted(maps.Keys(tags)), func(key string) {
		q.set("key", key)
		q.set("value", tags[key])
	})
}

func describeInstances(q *query) *Fault {
	found, fault := selected(q, where(q.Instances, func(i *Instance) bool { return i.listedAt(q.at) }),
		func(i *Instance, filter string) ([]string, bool) {
			switch filter {
			case "instance-id":
				return one(i.ID)
			case "instance-state-name":
				return one(i.stateAt(q.at))
			case "image-id":
				return one(i.Image)
			case "instance-type":
				return one(i.Type)
			case "subnet-id":
				return one(map[bool]string{false: i.subnet()}[by(i.Died, q.at)])
			}
			return tagField(i.tagsAt(q.at), filter)
		})
	var reservations []string
	members := map[string][]*Instance{}
	for _, i := range found {
		if members[i.Reservation] = append(members[i.Reservation], i); len(members[i.Reservation]) == 1 {
			reservations = append(reservations, i.Reservation)
		}
	}
	each(&q.document, "reservationSet", "item", reservations, func(id string) {
		q.set("reservationId", id)
		each(&q.document, "instancesSet", "item", members[id], q.instance)
	})
	return fault
}

func (q *query) instance(i *Instance) {
	state := i.stateAt(q.at)
	q.set("instanceId", i.ID)
	q.set("imageId", i.Image)
	q.set("instanceType", i.Type)
	q.in("instanceState", func() { q.set("name", state) })
	// LaunchTime is the latest start, not the first.
	q.set("launchTime", stamp(cmp.Or(i.Restarted, i.Launched)))
	q.tagSet(i.tagsAt(q.at))
	q.set("clientToken", i.Token)
	if state == "terminated" {
		q.set("reason", i.Died.UTC().Format("User initiated (2006-01-02 15:04:05 GMT)"))
	}
	if state == "terminated" || state == "shutting-down" {
		return // with no address, VPC or interface
	}
	q.set("vpcId", i.VPC.ID)
	q.set("subnetId", i.subnet())
	q.set("privateIpAddress", i.Address())
	q.set("sourceDestCheck", strconv.FormatBool(!i.Forwards))
	q.set("rootDeviceType", map[bool]string{true: "instance-store", false: "ebs"}[i.InstanceStore])
	q.set("rootDeviceName", "/dev/xvda")
	if i.Spot != "" {
		q.set("spotInstanceRequestId", "sir-"+i.ID)
	}
	if i.Profile != "" {
		q.in("iamInstanceProfile", func() { q.set("arn", "arn:aws:iam::"+q.Account+":instance-profile/"+i.Profile) })
	}
	each(&q.document, "groupSet", "item", []string{cmp.Or(i.SecurityGroup, "sg-0c0ffee0")}, func(id string) { q.set("groupId", id) })
	each(&q.document, "networkInterfaceSet", "item", i.Interfaces, q.networkInterface)
	volumes := where(q.Volumes, func(v *Volume) bool { return v.Instance == i })
	if i.LateVolume {
		volumes = append(volumes, &Volume{ID: "vol-" + i.ID[2:], Created: i.Launched.Add(5 * time.Minute)})
	}
	q.in("blockDeviceMapping", func() {
		for _, v := range volumes {
			q.device("/dev/xvdba", v.ID, v.Created, false)
		}
		for n, device := range i.Devices {
			q.device(device, fmt.Sprint("vol-", n, i.ID[3:]), i.Launched, true)
		}
	})
}

func (q *query) device(name, volume string, attached time.Time, goesWithInstance bool) {
	q.in("item", func() {
		q.set("deviceName", name)
		q.in("ebs", func() {
			q.set("volumeId", volume)
			q.set("attachTime", stamp(attached))
			q.set("deleteOnTermination", strconv.FormatBool(goesWithInstance))
		})
	})
}

// describeTypes gives an instance store to the families that EC2 marks with a d, and to the storage families.
func describeTypes(q *query) *Fault {
	each(&q.document, "instanceTypeSet", "item", q.list("InstanceType", ""), func(name string) {
		family, _, _ := strings.Cut(name, ".")
		q.set("instanceType", name)
		q.set("instanceStorageSupported", strconv.FormatBool(family[0] == 'i' || strings.Contains(family, "d")))
	})
	return nil
}

func (n *Interface) addresses(v6, prefixes bool) (list []string) {
	for _, p := range n.Prefixes {
		switch {
		case p.Addr().Is6() != v6 || p.IsSingleIP() == prefixes:
		case prefixes:
			list = append(list, p.String())
		default:
			list = append(list, p.Addr().String())
		}
	}
	return list
}

func (q *query) status(n *Interface) string {
	return map[bool]string{true: "in-use", false: "available"}[n.Managed || n.attachedAt(q.at)]
}

func (q *query) networkInterface(n *Interface) {
	q.set("networkInterfaceId", n.ID)
	q.set("vpcId", n.VPC.ID)
	q.set("subnetId", n.VPC.Subnet)
	q.set("ownerId", n.Owner)
	q.set("description", n.Description)
	q.set("status", q.status(n))
	q.set("privateIpAddress", n.Prefixes[0].Addr().String())
	for _, kind := range []struct {
		set, field   string
		v6, prefixes bool
	}{
		{"privateIpAddressesSet", "privateIpAddress", false, false}, {"ipv6AddressesSet", "ipv6Address", true, false},
		{"ipv4PrefixSet", "ipv4Prefix", false, true}, {"ipv6PrefixSet", "ipv6Prefix", true, true},
	} {
		if list := n.addresses(kind.v6, kind.prefixes); list != nil {
			each(&q.document, kind.set, "item", list, func(a string) { q.set(kind.field, a) })
		}
	}
	if n.PublicIP != "" {
		q.in("association", func() {
			q.set("publicIp", n.PublicIP)
			q.set("ipOwnerId", map[bool]string{true: n.Owner, false: "amazon"}[n.Elastic])
		})
	}
	if n.attachedAt(q.at) {
		q.in("attachment", func() {
			q.set("instanceId", n.Instance.ID)
			q.set("deviceIndex", strconv.Itoa(slices.Index(n.Instance.Interfaces, n)))
			q.set("attachTime", stamp(n.Created))
			q.set("deleteOnTermination", strconv.FormatBool(!n.Outlives))
		})
	}
}

func describeInterfaces(q *query) *Fault {
	// Every simulated account counts as a large one.
	narrow := []string{"attachment.instance-id", "group-id", "mac-address", "private-dns-name", "private-ip-address", "subnet-id", "vpc-id"}
	ids := q.list("NetworkInterfaceId", "")
	if len(ids) > 0 && q.form.Has("MaxResults") {
		return refused("InvalidParameterCombination", "IDs and MaxResults cannot be used together.")
	}
	if len(ids) == 0 && !q.form.Has("MaxResults") && !slices.ContainsFunc(q.list("Filter", ".Name"), func(name string) bool {
		return slices.Contains(narrow, name)
	}) {
		return refused("OperationNotPermitted", "The account has too many network interfaces for a request without pages.")
	}
	managed := q.form.Get("IncludeManagedResources") == "true"
	// In a shared VPC, only the owner sees the other accounts' interfaces.
	visible := func(n *Interface) bool {
		return (len(ids) == 0 || slices.Contains(ids, n.ID)) && n.existsAt(q.at) && (managed || !n.Managed) &&
			(n.Owner == q.Account || n.VPC.Owner == q.Account)
	}
	all := where(q.Interfaces, visible)
	for _, v := range where(q.VPCs, func(v *VPC) bool { return v.Owner == q.Account }) {
		for _, participant := range v.participants {
			all = append(all, where(participant.Interfaces, func(n *Interface) bool { return n.VPC == v && visible(n) })...)
		}
	}
	found, fault := selected(q, all, func(n *Interface, filter string) ([]string, bool) {
		switch filter {
		case "network-interface-id":
			return one(n.ID)
		case "vpc-id":
			return one(n.VPC.ID)
		case "subnet-id":
			return n.subnets(), true
		case "addresses.association.public-ip":
			return one(n.PublicIP)
		case "status":
			return one(q.status(n))
		case "description":
			return one(n.Description)
		case "addresses.private-ip-address", "ipv6-addresses.ipv6-address":
			return n.addresses(strings.HasPrefix(filter, "ipv6"), false), true
		case "attachment.instance-id":
			if n.attachedAt(q.at) {
				return one(n.Instance.ID)
			}
			return nil, true
		}
		return nil, false
	}, narrow...)
	if len(found) < len(ids) {
		return refused("InvalidNetworkInterfaceID.NotFound", "The interface does not exist")
	}
	each(&q.document, "networkInterfaceSet", "item", found, func(n *Interface) {
		q.networkInterface(n)
		q.tagSet(n.Tags)
	})
	return fault
}

func describeSubnets(q *query) *Fault {
	type subnet struct {
		*VPC
		id, cidr string
	}
	var all []subnet
	for _, v := range where(q.VPCs, func(v *VPC) bool { return !v.Deleted }) {
		for n, cidr := range v.Ranges {
			all = append(all, subnet{v, v.subnetOfRange(n), cidr})
		}
	}
	found, fault := selected(q, all, func(s subnet, filter string) ([]string, bool) { return []string{s.ID}, filter == "vpc-id" })
	each(&q.document, "subnetSet", "item", found, func(s subnet) {
		q.set("subnetId", s.id)
		q.set("vpcId", s.ID)
		q.set("ownerId", s.Owner)
		if !strings.Contains(s.cidr, ":") {
			q.set("cidrBlock", s.cidr)
			return
		}
		each(&q.document, "ipv6CidrBlockAssociationSet", "item", []string{s.cidr}, func(cidr string) {
			q.set("ipv6CidrBlock", cidr)
			q.in("ipv6CidrBlockState", func() { q.set("state", "associated") })
		})
	})
	return fault
}

// routeState calls a stopped instance's route a blackhole too.
func (q *query) routeState(hop string) string {
	if n := q.Interface(hop); n != nil && n.attachedAt(q.at) && n.Instance.State == "" {
		return "active"
	}
	return "blackhole"
}

func describeRouteTables(q *query) *Fault {
	found, fault := selected(q, slices.Clone(q.Tables), func(t *RouteTable, filter string) (states []string, known bool) {
		switch filter {
		case "route-table-id":
			return one(t.ID)
		case "vpc-id":
			return one(t.VPC.ID)
		}
		for _, hop := range t.Routes {
			states = append(states, q.routeState(hop))
		}
		return states, filter == "route.state"
	})
	each(&q.document, "routeTableSet", "item", found, func(t *RouteTable) {
		q.set("routeTableId", t.ID)
		q.set("vpcId", t.VPC.ID)
		q.set("ownerId", t.VPC.Owner)
		q.tagSet(t.Tags)
		each(&q.document, "routeSet", "item", slices.Sorted(maps.Keys(t.Routes)), func(destination string) {
			hop := t.Routes[destination]
			switch {
			case strings.HasPrefix(destination, "pl-"):
				q.set("destinationPrefixListId", destination)
			case strings.Contains(destination, ":"):
				q.set("destinationIpv6CidrBlock", destination)
			default:
				q.set("destinationCidrBlock", destination)
			}
			q.set("state", q.routeState(hop))
			q.set(map[bool]string{true: "networkInterfaceId", false: "natGatewayId"}[strings.HasPrefix(hop, "eni-")], hop)
			if n := q.Interface(hop); n != nil && n.attachedAt(q.at) {
				q.set("instanceId", n.Instance.ID)
			}
		})
	})
	return fault
}

func describeAttribute(q *query) *Fault {
	i, name := q.byID[q.form.Get("InstanceId")], q.form.Get("Attribute")
	if i == nil || !i.listedAt(q.at) {
		return refused("InvalidInstanceID.NotFound", "The instance ID does not exist")
	}
	values := map[string]string{
		"userData":              base64.StdEncoding.EncodeToString([]byte(i.UserData)),
		"disableApiTermination": strconv.FormatBool(i.Protected), "disableApiStop": strconv.FormatBool(i.StopProtected),
	}
	q.in(name, func() { q.set("value", values[name]) })
	return nil
}

func describeSpotRequests(q *query) *Fault {
	i := q.byID[strings.TrimPrefix(q.form.Get("SpotInstanceRequestId.1"), "sir-")]
	if i == nil {
		return refused("InvalidSpotInstanceRequestID.NotFound", "The request does not exist")
	}
	each(&q.document, "spotInstanceRequestSet", "item", []string{i.Spot}, func(kind string) { q.set("type", kind) })
	return nil
}
