package catalog

const (
	elb     = "elasticloadbalancing:"
	compute = "Microsoft.Compute/"
	network = "Microsoft.Network/"

	instances   = "ec2:DescribeInstances"
	interfaces  = "ec2:DescribeNetworkInterfaces"
	subnets     = "ec2:DescribeSubnets"
	routeTables = "ec2:DescribeRouteTables"
	groups      = elb + "DescribeTargetGroups"
	targets     = elb + "DescribeTargetHealth"
	elasticIPs  = "ec2:DescribeAddresses"
	changeZone  = "route53:ChangeResourceRecordSets"

	scaleSets    = compute + "virtualMachineScaleSets/read"
	scaleSetVMs  = compute + "virtualMachineScaleSets/virtualMachines/read"
	scaleSetNICs = compute + "virtualMachineScaleSets/networkInterfaces/read"
	vms          = compute + "virtualMachines/read"
	nics         = network + "networkInterfaces/read"
	balancers    = network + "loadBalancers/read"
	networks     = network + "virtualNetworks/read"
	availability = network + "virtualNetworks/checkIpAddressAvailability/read"
	publicIPs    = network + "publicIPAddresses/read"
	privateZones = network + "privateDnsZones/"
	// operations follows a write. It is a read of the whole subscription, so it cannot be in a role that covers only some groups.
	operations = network + "locations/operations/read"
)

// Rules lists the rules of both clouds.
func Rules() []Rule {
	return []Rule{{
		Name: "dead-targets", Finds: "A target of a dead instance", Proof: "Direct or indirect", OfEntries: true,
		AWS: Access{
			Read: []string{instances, interfaces, subnets, groups, targets, elb + "DescribeTags"},
			Write: Write{
				Action: "deregister", Reversible: true, Help: "Deregister the targets of dead instances.",
				Permission: elb + "DeregisterTargets", Undo: elb + "RegisterTargets", Sample: "targetgroup/any/0000000000000000",
			},
		},
	}, {
		Name: "stale-pool-members", Finds: "A pool entry of a deleted machine", Proof: "Direct", OfEntries: true,
		Azure: Access{
			Read: []string{
				scaleSets, scaleSetVMs, scaleSetNICs, vms, nics, balancers, network + "loadBalancers/backendAddressPools/read", networks,
				availability, operations,
			},
			Write: Write{
				Action: "remove entry", Reversible: true, Help: "Remove the entries of deleted machines from IP-based backend pools.",
				Permission: network + "loadBalancers/backendAddressPools/write",
				Linked: []string{
					network + "virtualNetworks/joinLoadBalancer/action", network + "virtualNetworks/subnets/joinLoadBalancer/action",
				},
			},
			Option: Option{Setting: "azure.refresh", Parameter: "refreshLoadBalancers", Write: Write{
				Action: "refresh", Help: "With enforceStalePoolMembers, write a load balancer back unchanged when a NIC-based pool names " +
					"a deleted scale set. It sets azure.refresh.",
				Permission: network + "loadBalancers/write",
				Linked: []string{
					network + "publicIPAddresses/join/action", network + "publicIPPrefixes/join/action",
					network + "virtualNetworks/subnets/join/action",
				},
			}},
		},
	}, {
		Name: "duplicate-instances", Finds: "A second launch of one machine", Proof: "Always waits `grace`",
		AWS: Access{
			Read: []string{
				instances, interfaces, subnets, routeTables, groups, targets, elb + "DescribeLoadBalancers", "ec2:DescribeInstanceTypes",
				"ec2:DescribeSpotInstanceRequests",
			},
			Write: Write{
				Action: "terminate", Terminates: true,
				Help: "Stop proven duplicate instances, and terminate them after duplicates.stopFirst, " +
					"which is 24 hours unless it is set.",
				Permission: "ec2:TerminateInstances", Further: []string{"ec2:StopInstances"},
				Reads: []string{"ec2:DescribeInstanceAttribute"},
				Undo:  "ec2:StartInstances", UndoStarts: true, Sample: "instance/i-00000000000000000",
			},
		},
	}, {
		Name: "leaked-interfaces", Finds: "An interface whose machine is gone or never came", Proof: "Indirect",
		AWS: Access{
			Read: []string{instances, interfaces, subnets},
			Write: Write{
				Action: "delete", Help: "Delete the interfaces that the VPC CNI, or one of interfaces.makers, left behind. " +
					"This cannot be undone.",
				Permission: "ec2:DeleteNetworkInterface", Sample: "network-interface/eni-00000000000000000",
			},
		},
		Azure: Access{
			Read: []string{nics, vms, operations},
			Write: Write{
				Action: "delete", Help: "Delete the NICs of VMs that were never made. This cannot be undone.",
				Permission: network + "networkInterfaces/delete",
			},
		},
	}, {
		Name: "stale-routes", Finds: "A pod route to nowhere", Proof: "Indirect",
		AWS: Access{
			Read: []string{instances, interfaces, routeTables},
			// EC2 takes no route to an interface that is gone, so undo can seldom put one back.
			Write: Write{
				Action: "delete route", Help: "Delete blackhole routes inside the configuration's podCIDRs.",
				Permission: "ec2:DeleteRoute", Undo: "ec2:CreateRoute", Sample: "route-table/rtb-00000000000000000",
			},
		},
		Azure: Access{
			Read: []string{scaleSets, scaleSetNICs, nics, networks, availability, network + "routeTables/read", operations},
			Write: Write{
				Action: "delete route", Reversible: true, Help: "Delete routes to nowhere inside the configuration's podCIDRs.",
				Permission: network + "routeTables/routes/delete",
			},
		},
	}, {
		Name: "empty-pools", Finds: "A pool that gets traffic and has no member",
		Azure: Access{Read: []string{balancers, scaleSets}},
	}, {
		Name: "orphan-nodes", Finds: "A Node whose machine is gone",
		AWS: Access{Read: []string{instances}}, Azure: Access{Read: []string{scaleSets, scaleSetVMs, vms}},
	}, {
		Name: "failed-operations", Finds: "A failed compute or network write or delete, with its fix",
		Azure: Access{Read: []string{"Microsoft.Insights/eventtypes/values/read"}},
	}, {
		Name: "stale-dns-records", Finds: "A DNS value of a dead machine", Proof: "Direct or indirect", Optional: true, OfEntries: true,
		SpansAccounts: true,
		AWS: Access{
			Read: []string{
				instances, interfaces, subnets, elasticIPs, "ec2:DescribeRegions",
				"route53:GetHostedZone", "route53:ListHostedZones", "route53:ListResourceRecordSets", "route53:ListTagsForResource",
				"route53profiles:ListProfileAssociations", "route53profiles:ListProfileResourceAssociations",
				"route53profiles:ListProfiles",
			},
			Write: Write{
				Action: "remove value", Reversible: true,
				Help:       "Remove the addresses of dead instances from the A and AAAA records of DnsZones.",
				Permission: changeZone, Undo: changeZone, OnZones: true,
			},
		},
		Azure: Access{
			Read: []string{
				scaleSets, scaleSetVMs, scaleSetNICs, vms, nics, networks, availability, publicIPs,
				privateZones + "read", privateZones + "virtualNetworkLinks/read", privateZones + "ALL/read",
				privateZones + "A/read", privateZones + "AAAA/read", privateZones + "TXT/read", network + "dnszones/read",
				network + "dnszones/A/read",
			},
			Write: Write{
				Action: "remove value", Reversible: true,
				Help:       "Remove the addresses of deleted machines from the A and AAAA records of the configuration's dns.zones.",
				Permission: privateZones + "A/write",
				Further:    []string{privateZones + "A/delete", privateZones + "AAAA/write", privateZones + "AAAA/delete"}, OnZones: true,
			},
		},
	}, {
		Name: "orphan-disks", Finds: "A disk that is attached to nothing, with its cost", Optional: true,
		AWS:   Access{Read: []string{instances, "ec2:DescribeVolumes"}},
		Azure: Access{Read: []string{scaleSets, scaleSetVMs, vms, compute + "disks/read"}},
	}, {
		Name: "idle-addresses", Finds: "A public address that nothing uses, with its cost", Optional: true,
		AWS: Access{Read: []string{instances, elasticIPs}}, Azure: Access{Read: []string{vms, nics, publicIPs}},
	}, {
		Name: "deleted-clusters", Finds: "All that a deleted Kubernetes cluster has left, with its cost", Optional: true,
		AWS: Access{Read: []string{
			instances, interfaces, subnets, groups, targets, elb + "DescribeLoadBalancers", elb + "DescribeTags",
			"ec2:DescribeSecurityGroups", "ec2:DescribeVolumes", "eks:ListClusters",
		}},
	}, {
		Name: "stale-gateway-members", Finds: "An Application Gateway backend of a deleted machine", Optional: true,
		Azure: Access{
			Read: []string{scaleSets, scaleSetVMs, scaleSetNICs, vms, nics, networks, availability, network + "applicationGateways/read"},
		},
	}}
}
