package demo

import (
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

func sharedNetwork(story *Story) {
	story.Background = "A team's nodes run in a VPC that the network account shares, and the DNS account has their name. Two die, " +
		"and a third account's database takes the address of one. Only the VPC's owner can see that."
	s := stage.New("dead-targets", "stale-dns-records").OnAWS()
	s.Config.AWS.Organization = &config.Organization{Role: "cloud-janitor"}
	member := func(account string) *sim.Region { return s.AddMember(account, "", sim.RegionName) }
	network, team, other := member("222233334444"), member("444455556666"), member("777788889999")
	vpc := network.VPC.ShareWith(team, other)
	const reused = "10.0.1.6"
	addresses := []string{"10.0.1.5", reused, "10.0.1.7"}
	for n, address := range addresses {
		team.LaunchIn(vpc, fmt.Sprint("search-", n), address)
	}
	group, zone := team.AddGroup("search", 443, addresses...), s.AWS.AddZone("internal.example", vpc)
	group.VPC, s.Config.DNS.Zones = vpc, []string{zone.ID}
	zone.Add("search", addresses...)
	state := func() []string {
		return []string{
			"the target group search, in " + team.Account + ": " + strings.Join(group.Members(), " "),
			"search." + zone.Name + ", in " + sim.Account + ": " + strings.Join(zone.Values("search"), " "),
		}
	}
	s.Scan()
	s.Wait(time.Hour)

	story.Before = state()
	team.Terminate(team.Instances[0])
	team.Terminate(team.Instances[1])
	s.Wait(time.Second)
	other.LaunchIn(vpc, "database-0", reused)
	story.later(s, story.deliver(s, team.StateChange(team.Instances[0], "terminated")), reused)
	story.After = state()
}

func centralIngress(story *Story) {
	story.Background = "A load balancer in an ingress VPC sends traffic to a node in another VPC, which its own group lists too. " +
		"The node dies."
	story.Limit = "The ingress group's target could as well mean a machine on premises, so it is reported and never removed."
	s := stage.New("dead-targets").OnAWS()
	node, other := s.AWS.Launch("shop-0", "10.0.1.5"), s.AWS.Launch("shop-1", "10.0.1.6")
	s.AWS.AddGroup("shop", 443, node.Address(), other.Address())
	edge := s.AWS.AddGroup("edge", 443, node.Address())
	edge.VPC, edge.Targets[0].Zone = s.AWS.AddVPC("172.16.0.0/16"), "all"
	s.Scan()
	s.Wait(time.Hour)

	story.Before = members(s)
	s.AWS.Terminate(node)
	story.later(s, story.deliver(s, s.AWS.StateChange(node, "terminated")), edge.Name)
	story.After = members(s)
}

func deletedCluster(story *Story) {
	story.Background = "An EKS cluster is deleted before its controllers could tidy up. Karpenter's node runs on, " +
		"and a load balancer and a claim's volume go on costing money. Another cluster is only scaled to zero."
	story.Limit = "None of this could be put back, so the janitor gives the commands and runs none."
	s := stage.New().OnAWS()
	s.Config.Include = []string{"deleted-clusters", "orphan-disks"}
	const owned = "kubernetes.io/cluster/"
	s.AWS.Launch("", "10.0.1.10").Tags = sim.Tags{
		owned + "trial": "owned", "eks:eks-cluster-name": "trial", "karpenter.sh/nodepool": "spot",
	}
	s.AWS.AddBalancer("k8s-trial-ingress", sim.Tags{"elbv2.k8s.aws/cluster": "trial"})
	s.AWS.AddSecurityGroup(sim.Tags{owned + "trial": "owned"})
	s.AWS.AddVolume(500, nil).Tags = sim.Tags{owned + "trial": "owned", "CSIVolumeName": "pvc-1"}
	s.AWS.AddVolume(100, nil).Tags = sim.Tags{owned + "nightly": "owned", "Name": "nightly-cache"}
	s.AWS.EKSClusters = []string{"nightly"}
	s.Wait(7 * 24 * time.Hour)
	state := func() []string {
		return []string{
			"EKS lists: " + strings.Join(s.AWS.EKSClusters, " "),
			fmt.Sprintf("instances: %d, load balancers: %d, volumes: %d", len(s.AWS.Instances), len(s.AWS.Balancers), len(s.AWS.Volumes)),
		}
	}

	story.Before = state()
	r := s.Sweep()
	story.Events = []string{"A sweep. " + report.Total(r)}
	story.conclude(r, "nightly")
	story.After = state()
}
