package hostile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/sim"
)

// job is one way to use an instance. begin returns the read that shows it and, if it can end, how it does.
type job struct {
	why   string
	begin func(i *sim.Instance, luck int) (shownBy sign, stop func())
	// leavesNothing is for one after which the instance is as unwanted as before. onlySweepsSee is for one that no event's run reads.
	leavesNothing, onlySweepsSee bool
}

func (w *awsWorld) putToWork(p *accident, b int) string {
	if !p.spare.Running() || p.offWork != nil {
		return ""
	}
	jobs := w.jobs()
	i, job := p.spare, jobs[b%len(jobs)]
	shownBy, stop := job.begin(i, b/len(jobs))
	t, atWork := w.instance(i), true
	// A second job of one kind is a want of its own.
	why := fmt.Sprintf("%s (job %d)", job.why, w.next())
	if !job.onlySweepsSee {
		w.want(t, want{why: why, shownBy: shownBy})
	}
	if !job.leavesNothing {
		w.worked[i] = true
		w.want(t, want{why: "it has served: " + why, hidden: idleCopy, untilSeen: func() bool {
			return atWork && i == p.spare && i.Running() && w.canBeProven(p) && !w.machinesFile
		}})
	}
	if stop != nil {
		p.offWork = func() { stop(); t.release(why); atWork = false }
	}
	return i.ID + " is put to work: " + job.why
}

// The numbers that pick a job.
const (
	onTrial = 1
	asANode = 9
)

const runsPods = "it runs pods"

// serve registers the instance on a port of its own, in a group of its VPC or of a peered one.
func (w *awsWorld) serve(i *sim.Instance, luck int, health string) (sign, func()) {
	g, id := w.r.Groups[0], pick(luck, i.ID, i.Address())
	if luck%3 == 2 {
		g, id = w.r.Groups[1], i.Address()
	}
	target, t := w.register(g, id, 1000+w.next())
	if g.VPC != i.VPC {
		target.Zone, target.Health = "all", "healthy"
		w.want(t, want{why: "a machine beyond the VPC serves it"})
	}
	target.Health = cmp.Or(health, target.Health)
	return sign{read: func(op operation) bool { return action("DescribeTargetHealth")(op) && op.Target == g.ARN }}, func() {
		target.Deregistered = w.now()
	}
}

func (w *awsWorld) jobs() []job {
	jobs := []job{
		{why: "it serves as a target", begin: func(i *sim.Instance, luck int) (sign, func()) { return w.serve(i, luck, "") }},
		{
			why: "it is tried as a target", leavesNothing: true, begin: func(i *sim.Instance, luck int) (sign, func()) {
				return w.serve(i, luck, "initial")
			},
		},
		{why: "it carries a route", begin: func(i *sim.Instance, _ int) (sign, func()) {
			destination := fmt.Sprintf("172.16.%d.0/24", w.next()%256)
			w.table.Routes[destination] = i.Interfaces[0].ID
			return sign{read: action("DescribeRouteTables")}, func() { delete(w.table.Routes, destination) }
		}},
		{why: "it answers at an Elastic IP", begin: func(i *sim.Instance, _ int) (sign, func()) {
			i.Interfaces[0].PublicIP, i.Interfaces[0].Elastic = "203.0.113.7", true
			return lookAtInstances(), func() { i.Interfaces[0].PublicIP = "" }
		}},
		{why: "it holds a database's volume", begin: func(i *sim.Instance, _ int) (sign, func()) {
			i.LateVolume = true
			return lookAtInstances(), nil
		}},
		{why: "it is behind a Classic load balancer", begin: func(i *sim.Instance, _ int) (sign, func()) {
			w.r.Classic[i.ID] = []*sim.Instance{i}
			return sign{read: action("DescribeLoadBalancers")}, func() { delete(w.r.Classic, i.ID) }
		}},
		{why: "it has a second interface", begin: func(i *sim.Instance, _ int) (sign, func()) {
			n := w.r.AddInterface(i.VPC, w.spareAddress())
			w.r.Attach(n, i)
			return lookAtInstances(), func() { w.r.Detach(n); n.Deleted = w.now() }
		}},
		{why: "somebody has stopped it for an upgrade, and started it", begin: func(i *sim.Instance, _ int) (sign, func()) {
			backdate(i, max(0, 40*time.Second-w.now().Sub(i.Launched))) // a launch and a stop take their time
			w.r.Start(i)
			return lookAtInstances(), nil
		}},
		{why: "clients find it by name", onlySweepsSee: true, begin: func(i *sim.Instance, _ int) (sign, func()) {
			record := w.zones.unlisted.Add(fmt.Sprint("db-", w.next()), i.Address())
			return sign{}, func() { record.Values = []string{onPremises} }
		}},
	}
	if !w.hasMachines() {
		return jobs
	}
	return append(jobs, job{why: runsPods, begin: func(i *sim.Instance, luck int) (sign, func()) {
		node := w.Cluster.AddNode(i.ID, i.ProviderID(), luck%2 == 0)
		if luck%3 == 0 {
			node.ProviderID, node.Address = "", i.Address() // a kubelet may register without one
		}
		return readOfCluster("nodes"), func() {
			w.Cluster.Nodes = slices.DeleteFunc(w.Cluster.Nodes, func(n *sim.Node) bool { return n == node })
		}
	}})
}
