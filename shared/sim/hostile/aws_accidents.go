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

// byStoppingIt is the number that picks that way to lose a keeper.
const byStoppingIt = 0

func onAccident(do func(w *awsWorld, p *accident, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		both := slices.DeleteFunc(slices.Clone(g.aws.accidents), func(p *accident) bool {
			return !p.keeper.Running() || !p.spare.Died.IsZero()
		})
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
		{name: startTheSpare, weight: 6, needs: func(s settings) bool { return s.stopFirst > 0 },
			do: onAccident(func(w *awsWorld, p *accident, b int) string {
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
	for _, i := range both {
		if w.stopFirst > 0 && b%11 == 10 {
			i.Type = "m6id.large"
			w.want(w.instance(i), want{why: "a stop would wipe its instance store", onlyForbids: true})
		}
	}
	if p.machine != nil && b%3 == 0 {
		// A machine controller registers each launch before it knows which will join.
		target, _ := w.register(w.r.Groups[0], p.spare.ID, 6443)
		target.Health = "unhealthy"
	}
	for _, i := range both {
		w.instance(i).provable = func() bool { return i == p.spare && !w.worked[i] && w.canBeProven(p) }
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
