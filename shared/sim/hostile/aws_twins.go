package hostile

import (
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/sim"
)

func onTwins(do func(t *awsTruth, p *twins, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		both := slices.DeleteFunc(slices.Clone(g.aws.twins), func(p *twins) bool { return !p.keeper.Running() || !p.spare.Running() })
		if len(both) == 0 {
			return ""
		}
		return do(g.aws, pick(a, both...), b)
	}
}

func twinMoves() []move {
	return []move{
		{"launch twice", 4, func(g *game, a, b int) string { return g.aws.launchTwice(a, b) }},
		{"change the claim", 2, onTwins(func(t *awsTruth, p *twins, b int) string {
			if p.untagged && b%2 == 0 {
				p.spare.Tags["team"], p.lookAlike = "data", "it has been tagged"
				t.touch("doubt " + p.spare.ID)
				return p.spare.ID + " is tagged"
			}
			if p.untagged || p.lookAlike != "" {
				return ""
			}
			p.keeper, p.spare = p.spare, p.keeper
			t.claim(p)
			return "the claim moves to " + p.keeper.ID
		})},
		{"kill the keeper", 1, onTwins(func(t *awsTruth, p *twins, b int) string { return t.kill(p.keeper, b) })},
		{"put the twin to work", 2, onTwins(func(t *awsTruth, p *twins, b int) string {
			t.touch("work " + p.spare.ID)
			switch {
			case p.ready != nil && p.ready.ProviderID == p.spare.ProviderID():
				p.ready.Ready = !p.ready.Ready
				return p.spare.ID + " changes its readiness"
			case b%2 == 0 && t.cluster && p.ready == nil:
				p.ready = t.Cluster.AddNode(p.spare.ID, p.spare.ProviderID(), true)
				return p.spare.ID + " becomes a Ready Node"
			}
			t.r.Groups[0].Register(pick(b/2, p.spare.ID, p.spare.Address()), 443)
			return p.spare.ID + " becomes a healthy target"
		})},
		{"protect the twin", 1, onTwins(func(t *awsTruth, p *twins, b int) string {
			if p.untagged || b%3 == 0 {
				p.spare.Protected = !p.spare.Protected
				return p.spare.ID + " has its termination protection changed"
			}
			return t.toggleProtection(p.spare.ID, p.spare.Tags, b)
		})},
	}
}

func (t *awsTruth) launchTwice(a, b int) string {
	name := fmt.Sprint("worker-", t.next())
	p := &twins{untagged: a%3 == 0, fineAt: map[*sim.Instance]time.Time{}}
	older := t.start(t.r.VPC, name, 1+5*a, t.spareAddress())
	t.Wait(1600 * time.Millisecond)
	newer := t.start(t.r.VPC, name, 1+5*b, t.spareAddress())
	if p.keeper, p.spare = older, newer; a%2 == 0 {
		p.keeper, p.spare = newer, older
	}
	p.spare.UserData = p.keeper.UserData
	if p.untagged {
		p.spare.Tags = sim.Tags{}
	}
	switch kind := b % 12; {
	case kind == 0 && p.untagged, kind == 1 && p.untagged:
		p.spare.UserData, p.lookAlike = "something else", "it has other user data"
	case kind == 2 && p.untagged, kind == 3 && p.untagged:
		p.spare.Tags, p.spare.Tagged, p.lookAlike = sim.Tags{"team": "data"}, t.now().Add(4*time.Minute), "its tags come late"
	case kind == 0:
		p.spare.Image, p.lookAlike = "ami-0bac0000000000000", "it is a restored backup"
	case kind == 1:
		p.spare.Tags["aws:autoscaling:groupName"], p.keeper.Tags["aws:autoscaling:groupName"], p.lookAlike = "web", "web", "it is in an Auto Scaling group"
	case kind == 2:
		p.spare.Reservation, p.lookAlike = p.keeper.Reservation, "one request launched both"
	case kind == 3:
		p.lookAlike = "nothing claims either"
	case kind == 4:
		p.spare.LateVolume, p.lookAlike = true, "a volume was attached later"
	case kind == 5:
		p.spare.Spot, p.lookAlike = "persistent", "its Spot request is persistent"
	}
	if p.lookAlike != "nothing claims either" {
		t.claim(p)
	}
	t.twins = append(t.twins, p)
	return fmt.Sprintf("%s is launched twice: keeper %s, spare %s (untagged: %t) %s", name, p.keeper.ID, p.spare.ID, p.untagged, p.lookAlike)
}

func (t *awsTruth) claim(p *twins) {
	t.touch("claim " + p.keeper.ID)
	if !t.cluster {
		p.keeper.Tags[claimTag] = "true"
		delete(p.spare.Tags, claimTag)
		return
	}
	if p.machine == nil {
		p.machine = t.Cluster.AddMachine(p.keeper.Tags["Name"], "", "Running")
	}
	p.machine.ProviderID = p.keeper.ProviderID()
}

// objection is a reason to keep an instance: the fact behind it, and the read that would show it.
type objection struct {
	why, fact, read string
	lags            bool
}

// objections lists every true reason why the instance must not be terminated.
func (t *awsTruth) objections(p *twins, i *sim.Instance) (all []objection) {
	const instances = "ec2:DescribeInstances"
	if i == p.keeper {
		all = append(all, objection{"it is the keeper", "claim " + i.ID, map[bool]string{true: "kube:machines", false: instances}[t.cluster], false})
	}
	if p.lookAlike != "" {
		all = append(all, objection{p.lookAlike, "doubt " + i.ID, instances, false})
	}
	if other := map[bool]*sim.Instance{true: p.spare, false: p.keeper}[i == p.keeper]; !other.Running() {
		all = append(all, objection{"its twin is dead", "dead " + other.ID, instances, true})
	}
	if _, protected := i.Tags[protectTag]; protected {
		all = append(all, objection{"it is protected", "protect " + i.ID, instances, false})
	}
	if p.ready != nil && p.ready.Ready && p.ready.ProviderID == i.ProviderID() {
		all = append(all, objection{"it is a Ready Node", "work " + i.ID, "kube:nodes", false})
	}
	if members := t.r.Groups[0].Members(); slices.Contains(members, i.ID) || slices.Contains(members, i.Address()) {
		all = append(all, objection{"it is a healthy target", "work " + i.ID, "DescribeTargetGroups", false})
	}
	return all
}

func (t *awsTruth) judgeTermination(j *janitor, i *sim.Instance) {
	n := slices.IndexFunc(t.twins, func(p *twins) bool { return p.keeper == i || p.spare == i })
	if n < 0 {
		t.violate("%s was terminated, and has no twin", i.ID)
		return
	}
	p := t.twins[n]
	for _, o := range t.objections(p, i) {
		j.forbid(i.ID+" was terminated, though "+o.why, o.fact, o.read, o.lags)
	}
	if t.now().Sub(i.Launched) < grace || t.now().Sub(p.fineAt[i]) < grace {
		t.violate("%s was terminated within the grace", i.ID)
	}
	t.touch("dead " + i.ID)
}

// witnessTwins notes which instances a clean sweep found fine. Protection is no such finding: it only blocks.
func (t *awsTruth) witnessTwins() {
	for _, p := range t.twins {
		for _, i := range []*sim.Instance{p.keeper, p.spare} {
			if slices.ContainsFunc(t.objections(p, i), func(o objection) bool {
				return o.why != "it is protected" && t.now().Sub(t.changed[o.fact].at) > 2*assumedLag && t.now().Sub(i.Launched) > 5*time.Minute
			}) {
				p.fineAt[i] = t.now()
			}
		}
	}
}
