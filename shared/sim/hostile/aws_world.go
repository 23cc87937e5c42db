package hostile

import (
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
)

// awsWorld is what the makers on AWS know.
type awsWorld struct {
	*game
	r            *sim.Region
	other, empty *sim.VPC
	table        *sim.RouteTable
	nodes        []*sim.Instance
	accidents    []*accident
	leaks        []*sim.Interface
	serial       int

	created map[*sim.Interface]stamp
	// rumoured instances have had a forged death, and recorded ones a launch record, which may arrive at any time.
	rumoured, recorded map[*sim.Instance]bool
	// What the janitor has had every chance to see: instances alive, instances dead, and targets with a living holder.
	seenAlive, mourned map[*sim.Instance]bool
	seenWith           map[*thing]*sim.Instance
	// holdersOf lists every interface that ever held a target's address.
	holdersOf map[*thing]func() []*sim.Interface
	asHolder  map[*sim.Interface]*holder
	origins   map[*thing]*origin
	// borrower is the last instance to take an address that somebody keeps.
	borrower *sim.Instance
	// worked are the instances that have ever been put to lasting work.
	worked map[*sim.Instance]bool
}

// The reads of AWS that come last before a write.
func lookAtInstances() sign {
	return sign{read: action("DescribeInstances"), alongside: action("DescribeInstances")}
}

func lookAtRoutes() sign {
	return sign{read: action("DescribeRouteTables"), alongside: action("DescribeRouteTables")}
}

func interfacesBy(filter string) func(operation) bool {
	return func(op operation) bool {
		return op.Action == "ec2:DescribeNetworkInterfaces" && op.Form.Get("Filter.1.Name") == filter
	}
}

// looseInterfaces is a read of all of them, or of one by its ID.
func looseInterfaces(op operation) bool {
	return interfacesBy("status")(op) || op.Action == "ec2:DescribeNetworkInterfaces" && op.Form.Has("NetworkInterfaceId.1")
}

func newAWSWorld(g *game) *awsWorld {
	g.OnAWS()
	w := &awsWorld{
		game: g, r: g.AWS, other: g.AWS.AddVPC("10.0.0.0/16"), empty: g.AWS.AddVPC("10.9.0.0/16"), created: map[*sim.Interface]stamp{},
		rumoured: map[*sim.Instance]bool{}, recorded: map[*sim.Instance]bool{}, seenAlive: map[*sim.Instance]bool{},
		mourned:  map[*sim.Instance]bool{},
		seenWith: map[*thing]*sim.Instance{}, holdersOf: map[*thing]func() []*sim.Interface{},
		asHolder: map[*sim.Interface]*holder{}, origins: map[*thing]*origin{}, worked: map[*sim.Instance]bool{},
	}
	switch g.elsewhere {
	case sharedVPC:
		w.other.Owner = "444455556666"
	case outOfScope:
		g.scope = []string{w.r.VPC.ID, w.empty.ID}
	}
	if g.identityTags {
		g.Config.Duplicates.IdentityTags = []string{"service", "slot"}
	}
	w.r.AddGroup("web", 443)
	w.r.AddGroup("elsewhere", 443).VPC = w.other
	w.table = w.r.AddRouteTable(map[string]string{})
	linked := []*sim.VPC{w.r.VPC}
	if g.twoLinks {
		linked = append(linked, w.other)
	}
	g.setUpZones(w.r.AddZone("internal.example", linked...), w.r.AddZone("theirs.example", w.r.VPC))
	for n := range 2 {
		w.launch(n, 1)
	}
	if g.elsewhere == sharedVPC && g.ending%2 == 0 {
		w.launchIn(w.other, 2, 1)
	}
	w.name(g.ending, w.nodes[0].Address())
	return w
}

func (w *awsWorld) next() int {
	w.serial++
	return w.serial
}

// Few addresses, so that they are reused often. Each has a /28 of its own.
func address(n int) string { return fmt.Sprintf("10.0.1.%d", 5+16*(n%5)) }

// contested are the addresses that change hands. Only people choose the last.
func contested() []string {
	return []string{address(0), address(1), address(2), address(3), address(4), "10.0.50.50"}
}

// spareAddress is one that nothing else ever has.
func (w *awsWorld) spareAddress() string {
	n := w.next()
	return fmt.Sprintf("10.0.%d.%d", 100+n/200, 10+n%200)
}

func (w *awsWorld) group(vpc *sim.VPC) *sim.Group {
	if vpc == w.other {
		return w.r.Groups[1]
	}
	return w.r.Groups[0]
}

const runByItsMaker = "its maker runs it"

// start launches an instance that is wanted. Nobody hears of it until it is announced.
func (w *awsWorld) start(vpc *sim.VPC, name string, addresses ...string) *sim.Instance {
	i := w.r.LaunchIn(vpc, name, addresses...)
	i.UserData = "join as " + i.ID
	w.created[i.Interfaces[0]] = w.tick()
	w.seenAlive[i] = w.calm
	t := w.instance(i)
	t.rule = "duplicate-instances"
	t.part = vpc.ID
	t.exists = func() bool { return i.Died.IsZero() }
	w.want(t, want{why: runByItsMaker})
	return i
}

func (w *awsWorld) instance(i *sim.Instance) *thing { return w.thing(key(i.ID, i.ID)) }

func (w *awsWorld) announce(luck int, instances ...*sim.Instance) {
	for _, i := range instances {
		w.emit(luck, w.r.StateChange(i, "running"))
		if luck%5 == 0 {
			w.recorded[i] = true
			w.emitThen(luck, w.r.LaunchRecord(i), func() {
				h := w.holder(i.Interfaces[0])
				h.evident = h.evident || i.FixedAddress
			})
		}
	}
}

func (w *awsWorld) kill(i *sim.Instance, luck int) string {
	// Settle counts from the death, unless a run sees the address held after it.
	for _, at := range contested() {
		if w.r.Holder(i.VPC, at) == i.Interfaces[0] {
			w.startWait(w.address(i.VPC, at))
		}
	}
	w.r.Terminate(i)
	w.emit(luck, w.r.StateChange(i, "terminated"))
	return i.ID + " is killed"
}

// allowForLag starts a thing's grace at once if its machine is so new that a lagging read does not list it.
func (w *awsWorld) allowForLag(t *thing, i *sim.Instance) {
	if i != nil && w.now().Sub(i.Launched) <= w.lag {
		w.startWait(t)
	}
}

func lives(i *sim.Instance) func() (want, bool) {
	return func() (want, bool) {
		return want{why: "its instance lives", since: stamp{at: i.Launched}}, i.Died.IsZero()
	}
}

func (w *awsWorld) home() event.Signal {
	return event.Signal{Cloud: event.AWS, Kind: event.Sweep, Account: sim.Account, Region: sim.RegionName}
}

func (w *awsWorld) parts() []string {
	if w.elsewhere == outOfScope {
		return w.scope
	}
	return []string{w.r.VPC.ID, w.other.ID, w.empty.ID}
}

func (w *awsWorld) narrowed(scope []string) config.Config {
	c := w.Config
	c.AWS = &config.AWS{Regions: c.AWS.Regions, VPCs: scope}
	return c
}

func (w *awsWorld) thingOf(resource, item string) *thing {
	return w.byName[key(labelOf(resource), item)]
}

func (w *awsWorld) removed(t *thing, kind string) {
	if !endsAnInstance(kind) {
		return
	}
	i := w.r.Instances[slices.IndexFunc(w.r.Instances, func(i *sim.Instance) bool { return w.instance(i) == t })]
	if w.identityTags {
		w.count(WayIn, withIdentityTags)
	}
	if kind == "terminate" {
		w.emit(w.next(), w.r.StateChange(i, "terminated"))
		if w.stopFirst > 0 {
			w.count(WayIn, withStopFirst)
		}
	}
}

func (w *awsWorld) witness(shownBy time.Time) bool {
	for _, i := range w.r.Instances {
		if inScope(w.scope, i.VPC.ID) {
			w.seenAlive[i] = w.seenAlive[i] || i.Died.IsZero() && !i.Launched.After(shownBy)
			w.mourned[i] = !i.Died.IsZero() && i.Died.Before(shownBy)
		}
	}
	for t, holders := range w.holdersOf {
		for _, n := range holders() {
			if i := n.Instance; w.seenAlive[i] && i.Died.IsZero() && t.exists() {
				w.seenWith[t] = i
			}
		}
	}
	return true
}

// heldByMachineSince leaves out an interface without an instance, and an additional address.
// Those bear no date, so only the look straight after the write can blame them.
func (w *awsWorld) heldByMachineSince(t *thing, at stamp) bool {
	return slices.ContainsFunc(w.holdersOf[t](), func(n *sim.Interface) bool {
		return n.Instance != nil && !isAdditional(n, t.pointsAt.address) && n.Instance.Died.IsZero() && w.created[n].sequence < at.sequence
	})
}

func (w *awsWorld) mend() {}
