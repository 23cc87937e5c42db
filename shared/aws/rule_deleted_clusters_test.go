package aws_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func ownedByOld() sim.Tags { return sim.Tags{"kubernetes.io/cluster/old": "owned"} }

// oldCluster is one thing of each kind that the cluster "old" has left.
type oldCluster struct {
	*stage.Stage
	node           *sim.Instance
	group          *sim.Group
	volume         *sim.Volume
	loose          *sim.Interface
	nodes, control *sim.SecurityGroup
}

func newOldCluster() oldCluster {
	s := stage.New().OnAWS()
	s.Config.Include = []string{"deleted-clusters"}
	c := oldCluster{
		Stage: s, node: s.AWS.Launch("", "10.0.1.10"), group: s.AWS.AddGroup("k8s-old-web", 443), volume: s.AWS.AddVolume(500, nil),
	}
	c.node.Tags = sim.Tags{"eks:cluster-name": "old", "aws:autoscaling:groupName": "eks-old; reboot"}
	c.group.Tags, c.volume.Tags = sim.Tags{"elbv2.k8s.aws/cluster": "old"}, ownedByOld()
	s.AWS.AddBalancer("k8s-old-ingress", c.group.Tags)
	s.AWS.Classic["a1b2"], s.AWS.ClassicTags["a1b2"] = []*sim.Instance{c.node}, ownedByOld()
	c.loose = s.AWS.AddInterface(s.AWS.VPC, "10.0.2.10")
	c.loose.Tags["cluster.k8s.amazonaws.com/name"] = "old"
	c.nodes = s.AWS.AddSecurityGroup(ownedByOld())
	c.control = s.AWS.AddSecurityGroup(sim.Tags{"aws:eks:cluster-name": "old"}, c.nodes)
	c.nodes.Admits = []*sim.SecurityGroup{c.nodes, c.control}
	s.Wait(24 * time.Hour)
	return c
}

func TestADeletedClustersRemainsAreOneFindingWithCommandsInAnOrderThatWorks(t *testing.T) {
	t.Parallel()
	c := newOldCluster()
	c.PageSize, c.Config.Include = 1, []string{"deleted-clusters", "orphan-disks"}
	r := c.Sweep()
	f := expect.Find(t, r, engine.Reported, c.node.ID, "k8s-old-ingress", "a1b2", "k8s-old-web", c.loose.ID, c.volume.ID, c.nodes.ID)
	expect.Equal(t, "findings", len(r.Findings), 1)
	expect.Equal(t, "item", f.Item, "old")
	expect.Equal(t, "cost", f.MonthlyCost, 74.68)
	var steps []string
	for _, step := range regexp.MustCompile(`(?:^|&& )aws \S+ (?:wait )?(\S+)`).FindAllStringSubmatch(f.Command, -1) {
		steps = append(steps, step[1])
	}
	expect.Equal(t, "steps", steps, []string{
		"delete-auto-scaling-group", "terminate-instances", "instance-terminated", "delete-load-balancer", "load-balancers-deleted",
		"delete-load-balancer", "delete-target-group", "delete-network-interface", "delete-volume",
		"revoke-security-group-ingress", "revoke-security-group-ingress", "delete-security-group", "delete-security-group",
	})
	expect.Mentions(t, f.Command, "'--auto-scaling-group-name=eks-old; reboot'")
	simtest.Untouched(t, c.Stage)
}

func TestAClusterWithAnySignOfLifeIsNotReportedAsDeleted(t *testing.T) {
	t.Parallel()
	untagged := func(c oldCluster) *sim.Instance { return c.AWS.Launch("", "10.0.3.3") }
	for name, sign := range map[string]func(oldCluster){
		"EKS lists it":     func(c oldCluster) { c.AWS.EKSClusters = []string{"other", "old"} },
		"it is configured": func(c oldCluster) { c.Config.Clusters = []config.Cluster{{ID: "old"}} },
		"a stopped instance": func(c oldCluster) {
			i := untagged(c)
			i.Tags, i.State = ownedByOld(), "stopped"
		},
		"an instance that it shares": func(c oldCluster) { untagged(c).Tags = sim.Tags{"kubernetes.io/cluster/old": "shared"} },
		"an instance out of scope": func(c oldCluster) {
			c.AWS.LaunchIn(c.AWS.AddVPC("10.9.0.0/16"), "", "10.9.0.9").Tags = ownedByOld()
			c.Config.AWS.VPCs = []string{c.AWS.VPC.ID}
		},
		"a healthy target":          func(c oldCluster) { c.group.Register(c.node.Address(), 443) },
		"its volume is in use":      func(c oldCluster) { c.volume.Instance = untagged(c) },
		"its interface is in use":   func(c oldCluster) { c.AWS.Attach(c.loose, untagged(c)) },
		"a Classic balancer serves": func(c oldCluster) { c.AWS.Classic["a1b2"] = []*sim.Instance{untagged(c)} },
		"it is being installed":     func(c oldCluster) { c.AWS.AddBalancer("api", ownedByOld()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newOldCluster()
			c.PageSize = 1
			sign(c)
			for _, f := range c.Scan().Findings {
				if f.Rule == "deleted-clusters" {
					t.Errorf("%s: %s", f.Outcome, f.Reason)
				}
			}
		})
	}
}

func TestTheCommandsLeaveAloneWhatIsProtectedSharedOrReferredTo(t *testing.T) {
	t.Parallel()
	c := newOldCluster()
	c.volume.Tags["Janitor:Protect"] = ""
	c.loose.Tags["kubernetes.io/cluster/new"] = "owned"
	c.AWS.EKSClusters = []string{"new"}
	database := c.AWS.AddSecurityGroup(nil, c.nodes)
	shared := c.AWS.AddSecurityGroup(sim.Tags{"kubernetes.io/cluster/old": "shared"})
	f := expect.Find(t, c.Scan(), engine.Reported, "has the tag janitor:protect", "of the cluster new", "a rule of "+database.ID)
	for _, spared := range []string{c.volume.ID, c.loose.ID, database.ID, shared.ID, "delete-security-group --group-id " + c.nodes.ID} {
		if strings.Contains(f.Command, spared) {
			t.Errorf("the commands have %s: %s", spared, f.Command)
		}
	}
}

func TestTheCommandsDeleteNothingThatWouldTakeAProtectedThingWithIt(t *testing.T) {
	t.Parallel()
	for want, protect := range map[string]func(oldCluster){
		"deleting that would end": func(c oldCluster) {
			sibling := c.AWS.Launch("", "10.0.1.11")
			sibling.Tags = maps.Clone(c.node.Tags)
			sibling.Tags["janitor:protect"] = ""
		},
		"its end would delete": func(c oldCluster) {
			c.AWS.Attach(c.loose, c.node)
			c.loose.Outlives, c.loose.Tags["janitor:protect"] = false, ""
		},
	} {
		c := newOldCluster()
		c.volume.Instance = c.node
		protect(c)
		c.Wait(time.Hour)
		f := expect.Find(t, c.Scan(), engine.Reported, want, c.volume.ID+" alone: it is attached to "+c.node.ID)
		if regexp.MustCompile(`autoscaling|terminate-instances|delete-volume`).MatchString(f.Command) {
			t.Errorf("%s: the commands are %s", want, f.Command)
		}
	}
}

func TestNoClusterIsCalledDeletedOnAReadThatFailed(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"eks:ListClusters", "DescribeInstances", "DescribeTags", "DescribeTargetHealth", "DescribeVolumes"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			c := newOldCluster()
			c.Fail(t, call, 0, sim.Denied())
			r := c.Scan()
			expect.Equal(t, "reports", r.Count(engine.Reported), 0)
			expect.Mentions(t, strings.Join(r.Errors, "\n"), call)
		})
	}
}
