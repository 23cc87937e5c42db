package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

func deadMaster(story *Story) {
	story.Background = "Three control-plane nodes are registered by address in three target groups. One is deleted, " +
		"and AWS keeps its address in all three."
	s := stage.New("dead-targets").OnAWS()
	addresses := []string{"10.0.145.39", "10.0.178.16", "10.0.209.36"}
	var masters []*sim.Instance
	for n, address := range addresses {
		masters = append(masters, s.AWS.Launch(fmt.Sprint("prod-master-", n), address))
	}
	internal := s.AWS.AddGroup("api-internal", 6443, addresses...)
	s.AWS.AddGroup("api-external", 6443, addresses...)
	s.AWS.AddGroup("machine-config", 22623, addresses...)
	const byHand = "10.0.50.50"
	internal.Register(byHand, 6443)
	s.Scan()
	s.Wait(10 * time.Minute)

	story.Before = members(s)
	s.AWS.Terminate(masters[0])
	story.later(s, story.deliver(s, s.AWS.StateChange(masters[0], "terminated")), byHand)
	story.After = members(s)
}

func doubleLaunch(story *Story) {
	story.Background = "A machine set grows by one. EC2 does not list the new instance yet, so the controller launches a second. " +
		"The Machine ends up naming the newer one, and the older never joins."
	s := stage.New("duplicate-instances").OnAWS().WithCluster()
	launchTwice := func(name, subnet string) (older, newer *sim.Instance) {
		older = s.AWS.Launch(name, subnet+".10")
		s.Wait(1600 * time.Millisecond)
		newer = s.AWS.Launch(name, subnet+".11")
		s.Cluster.AddMachine(name, newer.ProviderID(), "Running")
		s.Cluster.AddNode(name, newer.ProviderID(), true)
		return older, newer
	}
	joined, _ := launchTwice("prod-worker-m2x8c", "10.0.2")
	s.Cluster.AddNode("ip-10-0-2-10", joined.ProviderID(), true)
	_, keeper := launchTwice("prod-worker-t7k4h", "10.0.1")
	state := func() (lines []string) {
		for _, i := range s.AWS.Instances {
			line := i.ID + " " + i.Tags["Name"] + map[bool]string{true: " running", false: " terminated"}[i.Running()]
			for _, m := range s.Cluster.Machines {
				line += map[bool]string{true: ", named by its Machine"}[m.ProviderID == i.ProviderID()]
			}
			lines = append(lines, line)
		}
		return lines
	}
	s.Wait(30 * time.Second)

	story.Before = state()
	story.later(s, story.deliver(s, s.AWS.StateChange(keeper, "running")), joined.ID)
	story.After = state()
}

func recoveryDrill(story *Story) {
	story.Background = "A standby's address is registered ahead of need. A recovery drill borrows it, " +
		"and ends on the night that a real node dies."
	s := stage.New("dead-targets").OnAWS()
	const standby = "10.0.50.50"
	node, other := s.AWS.Launch("db-0", "10.0.1.5"), s.AWS.Launch("db-1", "10.0.1.6")
	s.AWS.AddGroup("db", 5432, node.Address(), other.Address(), standby)
	s.Scan()
	s.Wait(time.Hour)
	drill := s.AWS.Launch("drill-db-0", standby)
	s.Scan()
	s.Wait(time.Hour)

	story.Before = members(s)
	s.AWS.Terminate(drill)
	story.deliver(s, s.AWS.StateChange(drill, "terminated"))
	s.AWS.Terminate(node)
	story.later(s, story.deliver(s, s.AWS.StateChange(node, "terminated")), standby)
	story.After = members(s)
}

func staleName(story *Story) {
	story.Background = "EC2 reclaims a Spot node. Its address stays in a private name, " +
		"a public name still points at the address that it gave back, " +
		"and its volume goes on costing money."
	s := stage.New("stale-dns-records").OnAWS()
	const reserved = "10.0.50.50"
	spot, live := s.AWS.Launch("cache-0", "10.0.1.5"), s.AWS.Launch("cache-1", "10.0.1.6")
	spot.Interfaces[0].PublicIP = "203.0.113.7"
	s.AWS.AddVolume(500, spot)
	private, public := s.AWS.AddZone("internal.example", s.AWS.VPC), s.AWS.AddZone("example.com")
	private.Add("cache", spot.Address(), live.Address())
	private.Add("cache-next", reserved)
	public.Add("status", spot.Interfaces[0].PublicIP)
	s.Config.Include, s.Config.DNS.Zones = []string{"orphan-disks"}, []string{private.ID}
	s.Scan()
	s.Wait(time.Hour)
	records := func() (lines []string) {
		for _, zone := range []*sim.Zone{private, public} {
			for _, r := range zone.Records {
				lines = append(lines, r.Label+"."+zone.Name+": "+strings.Join(r.Values, " "))
			}
		}
		return lines
	}

	story.Before = records()
	s.AWS.Reclaim(spot)
	story.later(s, story.deliver(s, s.AWS.StateChange(spot, "terminated")), reserved)
	story.After = records()
}

func firstClean(story *Story) {
	story.Background = "A node died last week, before any janitor ran. EC2 has forgotten it, " +
		"and only CloudTrail knows whose its address was."
	s := stage.New().OnAWS()
	const byHand = "10.0.50.50"
	dead, live := s.AWS.Launch("web-0", "10.0.1.5"), s.AWS.Launch("web-1", "10.0.1.6")
	s.AWS.AddGroup("web", 443, dead.Address(), live.Address(), byHand)
	s.AWS.AddGroup("metrics", 9100, dead.Address(), live.Address())
	s.Wait(time.Hour)
	s.AWS.Terminate(dead)
	s.Wait(7 * 24 * time.Hour)

	story.Before = members(s)
	ctx, e := context.Background(), s.Engine()
	review := e.Review(ctx, s.Time.Now().Add(-engine.AuditRetention), engine.Request{}, nil)
	r := e.Accept(ctx, review)
	story.Review = &review
	story.Undo = r.Undo
	story.Events = []string{"janitor clean. " + report.Total(r)}
	story.conclude(r, byHand)
	story.After = members(s)
}

func members(s *stage.Stage) (lines []string) {
	for _, g := range s.AWS.Groups {
		lines = append(lines, g.Name+": "+strings.Join(g.Members(), " "))
	}
	return lines
}
