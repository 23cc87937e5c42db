package hostile

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/sim"
)

// pair is two instances that somebody launched alike, and meant to. A claim names the first.
type pair struct {
	*awsWorld
	claimed, other *sim.Instance
	luck           int
}

// The ways in which the first of a pair is claimed.
type claim int

const (
	asUsual claim = iota
	byTag
	byMachine
	byNobody
)

// lookAlike is one reason for which people launch instances that look like an accident. Most differ from one in a single way.
type lookAlike struct {
	name  string
	claim claim
	make  func(pair)
	needs func(settings) bool
}

func hasTwoClusters(s settings) bool { return s.secondCluster }

func everyLookAlike() []lookAlike {
	return []lookAlike{
		{name: "a counted fleet with one Name", make: func(p pair) {
			third := p.another()
			pick(p.luck, func() {}, func() { third.State = "stopped" }, func() { third.Subnet = "subnet-0b" })()
		}},
		{name: "a fleet whose tagging failed", make: func(p pair) {
			p.other.Tags = sim.Tags{}
			p.another().Tags = pick(p.luck, sim.Tags{}, sim.Tags{"Name": "sibling"})
		}},
		{name: "a pair that nothing claims", claim: byNobody, make: pair.perhapsUntagged},
		{name: "a pair of which each is claimed", make: func(p pair) {
			if !p.liveCluster {
				p.other.Tags[claimTag] = "true"
				return
			}
			p.perhapsUntagged()
			p.Cluster.AddMachine(p.other.ID, p.other.ProviderID(), "Running")
		}},
		{name: "the instance of a Machine that is still being made", claim: byMachine, make: func(p pair) {
			p.Cluster.AddMachine(p.other.ID, "", "Provisioning")
			if p.luck%2 == 0 {
				p.other.Tags = sim.Tags{}
			} else {
				p.Cluster.Machines[len(p.Cluster.Machines)-2].Name += "-x7k2p" // the instances bear their pool's name
			}
		}},
		{
			name: "tags that come late", make: func(p pair) {
				p.other.Tags, p.other.Tagged = sim.Tags{"team": "data"}, p.now().Add(4*time.Minute)
			},
		},
		{name: "two plain instances", make: func(p pair) {
			p.other.Tags = (sim.Tags{})
			if p.luck%2 == 0 {
				p.claimed.Profile, p.other.Profile = "", ""
			} else {
				p.claimed.UserData, p.other.UserData = "", ""
			}
		}},
		{name: "a hot standby, a NAT instance or a Node without a Machine", make: func(p pair) {
			jobs := slices.DeleteFunc(p.jobs(), func(j job) bool { return j.onlySweepsSee || j.why == runsPods && !p.knowsTheMachines() })
			pick(p.luck, jobs...).begin(p.other, p.luck/len(jobs))
		}},
		{name: "a standby that fails its health checks until it is promoted", claim: byTag, make: func(p pair) {
			target, _ := p.register(p.r.Groups[0], p.other.Address(), 5432)
			target.Health = "unhealthy"
		}},
		{name: "a standby firewall", claim: byTag, make: func(p pair) { p.claimed.Forwards, p.other.Forwards = true, true }},
		{name: "the stand-in for a stopped instance", make: func(p pair) { p.perhapsUntagged(); p.claimed.State = "stopped" }},
		{name: "blue and green, or a restored backup", make: func(p pair) {
			p.perhapsUntagged()
			*pick(p.luck/3, &p.other.Image, &p.other.UserData) += "b"
		}},
		{name: "a trial of another type or profile", make: func(p pair) {
			p.perhapsUntagged()
			*pick(p.luck/3, &p.other.Type, &p.other.Profile) += "b"
		}},
		{name: "a copy in another subnet or security group", make: func(p pair) {
			p.perhapsUntagged()
			*pick(p.luck/3, &p.other.Subnet, &p.other.SecurityGroup) = "another"
		}},
		{name: "a copy made later", make: func(p pair) {
			p.perhapsUntagged()
			backdate(p.claimed, p.claimed.Launched.Sub(p.other.Launched)+5*time.Minute+time.Second)
			p.claimed.Restarted = p.now()
		}},
		{name: "members of an Auto Scaling group", make: func(p pair) {
			p.claimed.Tags["aws:autoscaling:groupName"] = "web"
			p.other.Tags["aws:autoscaling:groupName"] = "web"
		}},
		{name: "two from one request", make: func(p pair) { p.perhapsUntagged(); p.other.Reservation = p.claimed.Reservation }},
		{name: "a copy that was given a tag of its own", make: func(p pair) {
			if p.other.Tags["role"] = "replica"; p.luck%2 == 0 {
				p.claimed.Tags["role"] = "primary"
			}
		}},
		{name: "a copy with a data volume", make: func(p pair) { p.perhapsUntagged(); p.other.Devices = []string{"/dev/sdf"} }},
		{name: "a count of two in Terraform", make: func(p pair) { p.other.Token = "terraform-" + p.other.ID }},
		{name: "a persistent Spot request", make: func(p pair) { p.other.Spot = "persistent" }},
		{name: "one name in two clusters or slots", make: func(p pair) {
			switch {
			case !p.identityTags:
				p.other.Tags = sim.Tags{"Name": p.other.Tags["Name"], "kubernetes.io/cluster/" + secondClusterID: "owned"}
			case p.luck%2 == 0:
				p.other.Tags["slot"] = "b"
			default:
				delete(p.claimed.Tags, "slot")
				delete(p.other.Tags, "slot")
			}
		}},
		{name: "an instance that has moved to another cluster", needs: hasTwoClusters, make: func(p pair) {
			second := p.Clusters[secondClusterID+".simulator.invalid"]
			if p.luck%2 == 0 {
				second.AddMachine(p.other.ID, p.other.ProviderID(), "Running")
			} else {
				second.AddNode(p.other.ID, p.other.ProviderID(), true)
			}
		}},
		{name: "the instance of a Machine that the file lacks", claim: byMachine, needs: settings.fileAlone, make: func(p pair) {
			own := p.Cluster.Machines[len(p.Cluster.Machines)-1]
			// It is in a namespace that is not saved.
			p.notInFile = append(p.notInFile, p.Cluster.AddMachine(p.other.ID, p.other.ProviderID(), "Running"))
			pick(p.luck,
				func() { p.other.Tags = sim.Tags{} },
				func() { own.Name += "-x7k2p" },
				func() { p.claimed.Tags[claimTag], p.notInFile = "true", append(p.notInFile, own) })()
		}},
		{name: "a replacement that is newer than the file", claim: byMachine, needs: func(s settings) bool {
			return s.fileAlone() && s.staleFile
		}, make: func(p pair) {
			backdate(p.claimed, 10*time.Second)
			p.saveMachines(p.now().Add(-5 * time.Second))
			p.Cluster.Machines[len(p.Cluster.Machines)-1].ProviderID = p.other.ProviderID()
			p.instance(p.claimed).release(runByItsMaker)
		}},
		{name: "an idle copy", make: pair.cannotBeTold},
		{name: "an idle sibling whose tagging failed", claim: byTag, make: func(p pair) {
			p.other.Tags = sim.Tags{}
			p.cannotBeTold()
		}},
	}
}

func awsLookAlikes() (moves []move) {
	for _, l := range everyLookAlike() {
		needs := func(s settings) bool {
			return (l.claim != byMachine || s.hasMachines()) && (l.needs == nil || l.needs(s))
		}
		weight := 1
		if l.needs != nil {
			weight = 3
		}
		moves = append(moves, move{name: l.name, weight: weight, needs: needs, do: onAWS(l.launch)})
	}
	return moves
}

func (l lookAlike) launch(w *awsWorld, a, b int) string {
	before := len(w.r.Instances)
	both := w.launchAlike(2)
	p := pair{w, both[a%2], both[1-a%2], b}
	switch {
	case l.claim == byNobody:
	case l.claim == byTag || !w.hasMachines():
		p.claimed.Tags[claimTag] = "true"
	default:
		w.Cluster.AddMachine(p.claimed.Tags["Name"], p.claimed.ProviderID(), "Running")
	}
	l.make(p)
	w.announce(1+5*a, w.r.Instances[before:]...)
	return fmt.Sprintf("%s and %s are launched alike on purpose: %s (variant %d)", p.claimed.ID, p.other.ID, l.name, b)
}

// another launches a third.
func (p pair) another() *sim.Instance {
	i := p.start(p.r.VPC, "", p.spareAddress())
	i.Image = p.claimed.Image
	i.UserData = p.claimed.UserData
	i.Tags = maps.Clone(p.claimed.Tags)
	delete(i.Tags, claimTag)
	return i
}

func (p pair) perhapsUntagged() {
	if p.luck%3 == 0 {
		p.other.Tags = sim.Tags{}
	}
}

// cannotBeTold names the situation. Half of the people in it have read the manual, and set the protect tag.
func (p pair) cannotBeTold() {
	t := p.instance(p.other)
	p.want(t, want{why: runByItsMaker, hidden: idleCopy})
	if p.luck%2 == 0 {
		p.toggleProtection(t, p.other.Tags, p.luck, sign{})
	}
}
