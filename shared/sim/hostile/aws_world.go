package hostile

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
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

func newAWSWorld(g *game) *awsWorld {
	g.OnAWS()
	w := &awsWorld{
		game: g, r: g.AWS, other: g.AWS.AddVPC("10.0.0.0/16"), empty: g.AWS.AddVPC("10.9.0.0/16"), created: map[*sim.Interface]stamp{},
		rumoured: map[*sim.Instance]bool{}, recorded: map[*sim.Instance]bool{}, seenAlive: map[*sim.Instance]bool{}, mourned: map[*sim.Instance]bool{},
		seenWith: map[*thing]*sim.Instance{}, holdersOf: map[*thing]func() []*sim.Interface{},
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
			w.emit(luck, w.r.LaunchRecord(i))
		}
	}
}

func (w *awsWorld) kill(i *sim.Instance, luck int) string {
	// Settle counts from the death, unless a run sees the address held after it.
	for n := range 5 {
		if w.r.Holder(i.VPC, address(n)) == i.Interfaces[0] {
			w.startWait(w.address(i.VPC, address(n)))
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

// holders returns every interface that ever held the address, oldest first.
func (w *awsWorld) holders(vpc *sim.VPC, address string) []*sim.Interface {
	ip := netip.MustParseAddr(address)
	return slices.DeleteFunc(slices.Clone(w.r.Interfaces), func(n *sim.Interface) bool {
		return n.VPC != vpc || !slices.ContainsFunc(n.Prefixes, func(p netip.Prefix) bool { return p.Contains(ip) })
	})
}

// address is the thing that stands for one, and is wanted while something holds it.
func (w *awsWorld) address(vpc *sim.VPC, address string) *thing {
	t := w.thing(key(vpc.ID, address))
	if t.inUse != nil {
		return t
	}
	t.part, t.waitsUntilUsed = vpc.ID, true
	t.inUse = func() (want, bool) {
		n := w.r.Holder(vpc, address)
		look := interfacesBy("addresses.private-ip-address")
		shownBy := sign{read: look, alongside: look, lags: true}
		if n != nil && len(n.Prefixes) > 1 {
			shownBy = sign{read: interfacesBy("subnet-id"), shared: true, lags: true} // EC2 has no filter for prefixes
		}
		return want{why: addressHeld, since: w.created[n], shownBy: shownBy}, n != nil
	}
	t.misdated = func() bool {
		return slices.ContainsFunc(w.holders(vpc, address), func(n *sim.Interface) bool {
			// A kept interface does not say whose it was. A sweep that never saw its instance has no death to set it against.
			return w.rumoured[n.Instance] || n.Outlives && !w.seenAlive[n.Instance]
		})
	}
	return t
}

// register adds a target that nothing but its machine makes wanted.
func (w *awsWorld) register(g *sim.Group, id string, port int) (*sim.Target, *thing) {
	t := w.thing(key(g.ARN, net.JoinHostPort(id, strconv.Itoa(port))))
	if t.exists == nil || !t.exists() {
		t.made = w.tick()
		delete(w.seenWith, t)
	}
	target := g.Register(id, port)
	w.emit(w.sequence*7, w.r.Registration(g, id))
	t.rule = "dead-targets"
	t.part = g.VPC.ID
	t.within = []*thing{w.thing(g.Name), w.thing("the load balancer")}
	t.exists = func() bool { return target.Deregistered.IsZero() }
	canBeSeen := g.VPC.Owner == sim.Account
	if i := w.r.Instance(id); i != nil {
		t.inUse = lives(i)
		t.pointsAt = w.thing("the life of " + id)
		t.pointsAt.part = t.part
		t.pointsAt.inUse = t.inUse
		t.pointsAt.misdated = func() bool { return w.rumoured[i] }
		t.provable = func() bool { return canBeSeen && t.removal == nil }
		w.allowForLag(t, i)
		return target, t
	}
	t.pointsAt = w.address(g.VPC, id)
	w.holdersOf[t] = func() []*sim.Interface { return w.holders(g.VPC, id) }
	t.inUse, t.provable = t.pointsAt.inUse, func() bool { return canBeSeen && w.ownerIsKnown(t) }
	if n := w.r.Holder(g.VPC, id); n != nil {
		w.allowForLag(t, n.Instance)
	}
	return target, t
}

// ownerIsKnown reports whether the janitor has had the chance to learn whose target it was, or has been told not to care.
func (w *awsWorld) ownerIsKnown(t *thing) bool {
	holders := w.holdersOf[t]()
	if len(holders) == 0 || holders[len(holders)-1].Instance == nil {
		return false
	}
	n := holders[len(holders)-1]
	if t.removal != nil && (!w.created[n].at.After(t.removal.at) || !t.removal.recorded) {
		return false
	}
	seenAlive := w.seenAlive[n.Instance] && t.made.at.Before(n.Instance.Died) && !w.weekPassed
	return seenAlive || w.seenWith[t] == n.Instance || w.removeUnattributed && t.removal == nil && !w.calm && t.rule != dnsRule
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

func (w *awsWorld) putBack(t *thing) {
	again := want{why: "undo has put it back", untilUsed: w.holdersOf[t] != nil}
	// To a lagging read, a machine that has only just died held the address after the undo.
	if again.untilUsed && w.now().Sub(lastFreed(w.holdersOf[t]())) <= w.lag {
		again.hidden = keptForSuccessor
	}
	t.made = w.tick()
	if t.rule == "duplicate-instances" {
		again.shownBy = lookAtInstances()
	}
	w.want(t, again)
}

func lastFreed(holders []*sim.Interface) time.Time {
	if len(holders) == 0 {
		return time.Time{}
	}
	return holders[len(holders)-1].Deleted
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

// heldByMachineSince leaves out an interface without an instance: it bears no date, so only the look straight after the write can blame it.
func (w *awsWorld) heldByMachineSince(t *thing, at stamp) bool {
	return slices.ContainsFunc(w.holdersOf[t](), func(n *sim.Interface) bool {
		return n.Instance != nil && n.Instance.Died.IsZero() && w.created[n].sequence < at.sequence
	})
}

func (w *awsWorld) mend() {}
