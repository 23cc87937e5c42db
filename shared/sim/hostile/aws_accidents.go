package hostile

import (
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/sim"
)

const claimTag = "janitor:claimed"

// accident is a controller's one launch, made twice. It uses the keeper, and has forgotten the spare.
type accident struct {
	keeper, spare *sim.Instance
	machine       *sim.Machine
	// offWork ends the spare's work, if that can be done.
	offWork func()
}

const (
	launchTwice     = "launch twice by accident"
	moveTheClaim    = "the controller takes the other of its two"
	loseTheKeeper   = "the controller loses its keeper"
	putToWork       = "put the spare to work"
	takeOffWork     = "take the spare off work"
	protectTheSpare = "protect the spare"
	startTheSpare   = "start the stopped spare"
)

func onAccident(do func(w *awsWorld, p *accident, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		both := slices.DeleteFunc(slices.Clone(g.aws.accidents), func(p *accident) bool { return !p.keeper.Running() || !p.spare.Died.IsZero() })
		if len(both) == 0 {
			return ""
		}
		return do(g.aws, pick(a, both...), b)
	}
}

func accidentMoves() []move {
	return []move{
		{name: launchTwice, weight: 12, do: onAWS((*awsWorld).launchTwice)},
		{name: moveTheClaim, weight: 5, do: onAccident(func(w *awsWorld, p *accident, _ int) string {
			if p.machine == nil && len(p.spare.Tags) == 0 {
				return ""
			}
			w.instance(p.keeper).release(runByItsMaker)
			p.keeper, p.spare, p.offWork = p.spare, p.keeper, nil
			w.useKeeper(p)
			return "the controller takes " + p.keeper.ID + " in place of " + p.spare.ID
		})},
		{name: loseTheKeeper, weight: 2, do: onAccident(func(w *awsWorld, p *accident, b int) string {
			shownBy := lookAtInstances()
			shownBy.lags = b%3 > 0
			w.want(w.instance(p.spare), want{why: "it is all that its controller has left", shownBy: shownBy})
			if shownBy.lags {
				return w.kill(p.keeper, b)
			}
			p.keeper.State = "stopped"
			return p.keeper.ID + " is stopped"
		})},
		{name: putToWork, weight: 5, do: onAccident((*awsWorld).putToWork)},
		{name: takeOffWork, weight: 4, do: onAccident(func(_ *awsWorld, p *accident, _ int) string {
			if p.offWork == nil {
				return ""
			}
			p.offWork()
			p.offWork = nil
			return p.spare.ID + " is idle again"
		})},
		{name: protectTheSpare, weight: 2, do: onAccident((*awsWorld).protectTheSpare)},
		{name: startTheSpare, weight: 6, needs: func(s settings) bool { return s.stopFirst > 0 }, do: onAccident(func(w *awsWorld, p *accident, b int) string {
			if p.spare.Running() {
				return ""
			}
			w.want(w.instance(p.spare), want{why: "somebody has started it again", shownBy: lookAtInstances()})
			w.r.Start(p.spare)
			if b%2 == 0 {
				p.spare.State = "stopped"
				return p.spare.ID + " is started by hand, and stopped for the night"
			}
			return p.spare.ID + " is started by hand"
		})},
	}
}

// launchAlike starts instances that differ in nothing, two seconds apart. No other call of it gives the same image.
func (w *awsWorld) launchAlike(n int) []*sim.Instance {
	serial := w.next()
	all := make([]*sim.Instance, n)
	for at := range all {
		i := w.start(w.r.VPC, fmt.Sprint("worker-", serial), w.spareAddress())
		i.Image = fmt.Sprintf("ami-0%016x", serial)
		i.UserData = "join the cluster"
		all[at] = i
		backdate(i, time.Duration(n-1-at)*2*time.Second)
		if w.identityTags {
			i.Tags = sim.Tags{"Name": i.Tags["Name"], "service": i.Tags["Name"], "slot": "a"}
		}
	}
	return all
}

func backdate(i *sim.Instance, d time.Duration) {
	i.Launched = i.Launched.Add(-d)
	i.Interfaces[0].Created = i.Interfaces[0].Created.Add(-d)
}

func (w *awsWorld) launchTwice(a, b int) string {
	both := w.launchAlike(2)
	p := &accident{keeper: both[a%2], spare: both[1-a%2]}
	if w.hasMachines() {
		p.machine = w.Cluster.AddMachine(p.keeper.Tags["Name"], "", "Running")
	}
	if a%3 == 0 {
		p.spare.Tags = sim.Tags{}
	}
	w.instance(p.spare).release(runByItsMaker)
	w.useKeeper(p)
	if p.machine != nil && b%3 == 0 {
		// A machine controller registers each launch before it knows which will join.
		target, _ := w.register(w.r.Groups[0], p.spare.ID, 6443)
		target.Health = "unhealthy"
	}
	for _, i := range both {
		w.instance(i).provable = func() bool { return i == p.spare && w.canBeProven(p) }
	}
	w.accidents = append(w.accidents, p)
	w.announce(1+5*b, both...)
	return fmt.Sprintf("a controller launches twice: it uses %s, and forgets %s (with %d tags)", p.keeper.ID, p.spare.ID, len(p.spare.Tags))
}

func (w *awsWorld) useKeeper(p *accident) {
	shownBy := lookAtInstances()
	if p.machine != nil {
		p.machine.ProviderID = p.keeper.ProviderID()
		shownBy = readOfCluster("machines")
	} else {
		p.keeper.Tags[claimTag] = "true"
		delete(p.spare.Tags, claimTag)
	}
	w.want(w.instance(p.keeper), want{why: runByItsMaker, shownBy: shownBy})
}

// canBeProven reports whether the controller has left enough behind to show its accident.
func (w *awsWorld) canBeProven(p *accident) bool {
	beingMade := slices.ContainsFunc(w.Cluster.Machines, func(m *sim.Machine) bool { return m.ProviderID == "" })
	switch {
	case !p.keeper.Running() || p.keeper.Tags["Name"] == "" || !w.knowsTheMachines():
		return false
	case p.spare.Tags["Name"] == "":
		return len(p.spare.Tags) == 0 && !beingMade && !w.fileAlone()
	}
	return true
}

func (w *awsWorld) putToWork(p *accident, b int) string {
	if !p.spare.Running() || p.offWork != nil {
		return ""
	}
	jobs := w.jobs()
	job := jobs[b%len(jobs)]
	shownBy, stop := job.begin(p.spare, b/len(jobs))
	t := w.instance(p.spare)
	// A second job of one kind is a want of its own.
	why := fmt.Sprintf("%s (job %d)", job.why, w.next())
	w.want(t, want{why: why, shownBy: shownBy})
	if stop != nil {
		p.offWork = func() { stop(); t.release(why) }
	}
	return p.spare.ID + " is put to work: " + job.why
}

// job is one way to use an instance. begin returns the read that shows it and, if it can end, how it does.
type job struct {
	why   string
	begin func(i *sim.Instance, luck int) (shownBy sign, stop func())
}

// asANode is the number that picks the job of running pods.
const asANode = 4

func (w *awsWorld) jobs() []job {
	jobs := []job{
		{"it serves as a target", func(i *sim.Instance, luck int) (sign, func()) {
			g, id := w.r.Groups[0], pick(luck, i.ID, i.Address())
			if luck%3 == 2 {
				g, id = w.r.Groups[1], i.Address()
			}
			target, t := w.register(g, id, 1000+w.next())
			if g.VPC != i.VPC {
				target.Zone, target.Health = "all", "healthy"
				w.want(t, want{why: "a machine beyond the VPC serves it"})
			}
			return sign{read: func(op operation) bool { return action("DescribeTargetHealth")(op) && op.Target == g.ARN }}, func() { target.Deregistered = w.now() }
		}},
		{"it carries a route", func(i *sim.Instance, _ int) (sign, func()) {
			destination := fmt.Sprintf("172.16.%d.0/24", w.next()%256)
			w.table.Routes[destination] = i.Interfaces[0].ID
			return sign{read: action("DescribeRouteTables")}, func() { delete(w.table.Routes, destination) }
		}},
		{"it answers at an Elastic IP", func(i *sim.Instance, _ int) (sign, func()) {
			i.Interfaces[0].PublicIP, i.Interfaces[0].Elastic = "203.0.113.7", true
			return lookAtInstances(), func() { i.Interfaces[0].PublicIP = "" }
		}},
		{"it holds a database's volume", func(i *sim.Instance, _ int) (sign, func()) {
			i.LateVolume = true
			return lookAtInstances(), nil
		}},
	}
	if !w.hasMachines() {
		return jobs
	}
	return append(jobs, job{"it runs pods", func(i *sim.Instance, luck int) (sign, func()) {
		node := w.Cluster.AddNode(i.ID, i.ProviderID(), luck%2 == 0)
		if luck%3 == 0 {
			node.ProviderID, node.Address = "", i.Address() // a kubelet may register without one
		}
		return readOfCluster("nodes"), func() {
			w.Cluster.Nodes = slices.DeleteFunc(w.Cluster.Nodes, func(n *sim.Node) bool { return n == node })
		}
	}})
}

func (w *awsWorld) protectTheSpare(p *accident, b int) string {
	const why = "it has termination protection"
	t := w.instance(p.spare)
	if b%3 > 0 {
		return w.toggleProtection(t, p.spare.Tags, b, lookAtInstances())
	}
	if p.spare.Protected = !t.release(why); p.spare.Protected {
		w.want(t, want{why: why, onlyForbids: true, shownBy: sign{read: action("DescribeInstanceAttribute")}})
	}
	return p.spare.ID + " has its termination protection changed"
}
