package hostile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
)

// awsTruth is what the generator knows that it made.
type awsTruth struct {
	*game
	r      *sim.Region
	other  *sim.VPC
	table  *sim.RouteTable
	nodes  []*sim.Instance
	twins  []*twins
	leaks  map[*sim.Interface]*sim.Instance
	serial int
	// rumoured instances have had a forged death, and recorded ones a launch record, which may arrive at any time.
	rumoured, recorded map[*sim.Instance]bool
	// witnessed targets were seen by a clean sweep with this holder alive, and mourned instances were seen dead by one.
	witnessed map[*sim.Target]*sim.Instance
	mourned   map[*sim.Instance]bool
	// byHand targets were registered when no dead machine could be blamed for them.
	byHand map[*sim.Target]stamp
}

// twins are two launches that look alike. lookAlike says why the spare one is no duplicate, if it is none.
type twins struct {
	keeper, spare *sim.Instance
	untagged      bool
	lookAlike     string
	machine       *sim.Machine
	ready         *sim.Node
	// fineAt is when a clean sweep last saw each as no duplicate.
	fineAt map[*sim.Instance]time.Time
}

const (
	protectTag = "Janitor:Protect"
	claimTag   = "janitor:claimed"
)

func newAWSTruth(g *game) *awsTruth {
	g.OnAWS()
	t := &awsTruth{
		game: g, r: g.AWS, other: g.AWS.AddVPC("10.0.0.0/16"), leaks: map[*sim.Interface]*sim.Instance{}, rumoured: map[*sim.Instance]bool{},
		recorded: map[*sim.Instance]bool{}, witnessed: map[*sim.Target]*sim.Instance{}, mourned: map[*sim.Instance]bool{}, byHand: map[*sim.Target]stamp{},
	}
	if g.sharedVPC {
		t.other.Owner = "444455556666"
	} else {
		g.Config.AWS.VPCs = []string{t.r.VPC.ID}
	}
	t.r.AddGroup("web", 443)
	t.r.AddGroup("elsewhere", 443).VPC = t.other
	t.table = t.r.AddRouteTable(map[string]string{})
	for n := range 2 {
		t.launch(n, 1)
	}
	g.Wait(5 * time.Minute)
	return t
}

// Few addresses, so that they are reused often. Each has a /28 of its own.
func address(n int) string { return fmt.Sprintf("10.0.1.%d", 5+16*(n%5)) }

func (t *awsTruth) next() int {
	t.serial++
	return t.serial
}

// spareAddress is one that nothing else ever has.
func (t *awsTruth) spareAddress() string {
	n := t.next()
	return fmt.Sprintf("10.0.%d.%d", 100+n/200, 10+n%200)
}

// freeAddress prefers one that a target still points at.
func (t *awsTruth) freeAddress(vpc *sim.VPC, n int) string {
	var free []string
	for i := range 5 {
		if a := address(i); t.r.Holder(vpc, a) == nil {
			if free = append(free, a); slices.Contains(t.group(vpc).Members(), a) {
				free = append(free, a, a)
			}
		}
	}
	if free == nil {
		return ""
	}
	return pick(n, free...)
}

func (t *awsTruth) group(vpc *sim.VPC) *sim.Group {
	return t.r.Groups[map[bool]int{false: 1}[vpc == t.r.VPC]]
}

func (t *awsTruth) start(vpc *sim.VPC, name string, luck int, addresses ...string) *sim.Instance {
	i := t.r.LaunchIn(vpc, name, addresses...)
	i.UserData = "join as " + i.ID
	t.touch(i.Interfaces[0].ID)
	if t.emit(luck, t.r.StateChange(i, "running")); luck%5 == 0 {
		t.recorded[i] = true
		t.emit(luck, t.r.LaunchRecord(i))
	}
	return i
}

func (t *awsTruth) launch(a, b int) string {
	vpc := pick(b, t.r.VPC, t.r.VPC, t.r.VPC, t.r.VPC, t.r.VPC, t.other)
	at := t.freeAddress(vpc, a)
	if at == "" {
		return ""
	}
	i := t.start(vpc, fmt.Sprint("node-", t.next()), a, at)
	t.nodes = append(t.nodes, i)
	t.group(vpc).Register(at, pick(b/6, 443, 443, 8443))
	return fmt.Sprint(i.ID, " is launched at ", at, " and registered in ", t.group(vpc).Name)
}

func (t *awsTruth) kill(i *sim.Instance, luck int) string {
	t.r.Terminate(i)
	t.touch("dead " + i.ID)
	t.emit(luck, t.r.StateChange(i, "terminated"))
	return i.ID + " is killed"
}

// onNode makes a move that needs a node which is not dead.
func onNode(do func(t *awsTruth, i *sim.Instance, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		alive := slices.DeleteFunc(slices.Clone(g.aws.nodes), func(i *sim.Instance) bool { return !i.Died.IsZero() })
		if len(alive) == 0 {
			return ""
		}
		return do(g.aws, pick(a, alive...), b)
	}
}

func awsMoves() []move {
	return append(twinMoves(),
		move{"launch", 3, func(g *game, a, b int) string { return g.aws.launch(a, b) }},
		move{"kill", 6, onNode((*awsTruth).kill)},
		move{"stop", 1, onNode(func(t *awsTruth, i *sim.Instance, _ int) string {
			i.State = map[string]string{"": "stopped"}[i.State]
			return i.ID + " is stopped or started"
		})},
		move{"replace", 1, onNode(func(t *awsTruth, i *sim.Instance, b int) string {
			t.kill(i, b)
			t.Wait(time.Second)
			heir := t.start(i.VPC, i.Tags["Name"], b, i.Address())
			t.nodes = append(t.nodes, heir)
			return i.ID + " is replaced in place by " + heir.ID
		})},
		move{"forge", 1, onNode(func(t *awsTruth, i *sim.Instance, _ int) string {
			t.rumoured[i], t.inbox = true, append(t.inbox, t.r.StateChange(i, "terminated"))
			return "a forged event says that " + i.ID + " is terminated"
		})},
		move{"register by ID", 1, onNode(func(t *awsTruth, i *sim.Instance, _ int) string {
			t.group(i.VPC).Register(i.ID, 443)
			return i.ID + " is registered by its ID"
		})},
		move{"leak", 2, onNode(func(t *awsTruth, i *sim.Instance, b int) string {
			n := t.r.LeakInterface(i, t.spareAddress())
			if t.leaks[n] = i; b%4 == 0 {
				n.Description = "AWS Lambda VPC ENI"
			}
			return n.ID + " (" + n.Description + ") is made for " + i.ID + " and not attached"
		})},
		move{"route", 2, onNode(func(t *awsTruth, i *sim.Instance, b int) string {
			destination := pick(b, "10.244.1.0/24", "10.244.2.0/24", "0.0.0.0/0", "10.244.0.0/15")
			t.table.Routes[destination] = i.Interfaces[0].ID
			t.touch("route " + destination)
			return destination + " is routed to " + i.ID
		})},
		move{"reuse", 3, func(g *game, a, b int) string { return g.aws.reuse(a, b) }},
		move{"by hand", 2, func(g *game, a, b int) string { return g.aws.registerByHand(a, b) }},
		move{"protect", 1, func(g *game, a, b int) string { return g.aws.protect(a, b) }},
	)
}

func (t *awsTruth) reuse(a, b int) string {
	vpc := pick(b/3, t.r.VPC, t.r.VPC, t.r.VPC, t.other)
	at := t.freeAddress(vpc, a)
	if at == "" {
		return ""
	}
	switch b % 3 {
	case 0:
		n := t.r.AddInterface(vpc, at)
		n.Managed, n.Owner = true, vpc.Owner
		t.touch(n.ID)
		return at + " is taken by an interface that AWS manages, of account " + n.Owner
	case 1:
		prefix := fmt.Sprintf("10.0.1.%d/28", 16*slices.IndexFunc([]int{0, 1, 2, 3, 4}, func(n int) bool { return address(n) == at }))
		i := t.start(vpc, fmt.Sprint("pods-", t.next()), 1+5*a, t.spareAddress(), prefix)
		t.nodes = append(t.nodes, i)
		return at + " is taken in the prefix " + prefix + " of " + i.ID
	}
	i := t.start(vpc, fmt.Sprint("stranger-", t.next()), a, at)
	t.nodes = append(t.nodes, i)
	return at + " is taken by " + i.ID
}

func (t *awsTruth) registerByHand(a, b int) string {
	g, at := t.r.Groups[0], pick(b, address(a), address(a), address(a), "10.0.50.50", "192.168.7.7")
	if slices.ContainsFunc(g.Targets, func(x *sim.Target) bool { return x.ID == at && x.Port == 443 && x.Deregistered.IsZero() }) {
		return ""
	}
	target := g.Register(at, 443)
	delete(t.witnessed, target)
	delete(t.byHand, target)
	if strings.HasPrefix(at, "192.") {
		target.Zone = "all"
	}
	blameless := target.Deregistered.IsZero() && t.removed[key(g.ARN, at+":443")] == nil && !slices.ContainsFunc(t.holders(g.VPC, at), func(n *sim.Interface) bool {
		return n.Instance != nil && (!t.mourned[n.Instance] || t.recorded[n.Instance])
	})
	if blameless {
		t.byHand[target] = t.tick()
	}
	return at + " is registered by hand"
}

func (t *awsTruth) protect(a, b int) string {
	things := map[string]sim.Tags{t.r.Groups[0].ARN: t.r.Groups[0].Tags, "the load balancer": t.r.BalancerTags, t.table.ID: t.table.Tags}
	names := []string{t.r.Groups[0].ARN, "the load balancer", t.table.ID}
	for _, n := range t.r.Interfaces {
		if t.leaks[n] != nil {
			things[n.ID], names = n.Tags, append(names, n.ID)
		}
	}
	return t.toggleProtection(pick(a, names...), things[pick(a, names...)], b)
}

func (g *game) toggleProtection(name string, tags sim.Tags, luck int) string {
	if _, on := tags[protectTag]; on {
		delete(tags, protectTag)
		return key(name, "") + "is no longer protected"
	}
	tags[protectTag] = pick(luck, "", "false", "forensics")
	g.touch("protect " + name)
	return key(name, "") + "is protected"
}
