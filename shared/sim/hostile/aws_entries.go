package hostile

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"cloudjanitor/shared/sim"
)

// origin is the truth about the latest registration of a target, or the making of a DNS value.
type origin struct {
	// madeFor held the address then, or has replaced what did.
	madeFor *sim.Interface
	// inDoubt says that something makes the entry look older than that machine.
	// heard ends the doubt: a run has had the registration's event.
	inDoubt, heard bool
}

// holders returns every interface that ever held the address, oldest first.
func (w *awsWorld) holders(vpc *sim.VPC, address string) []*sim.Interface {
	ip := netip.MustParseAddr(address)
	return slices.DeleteFunc(slices.Clone(w.r.Interfaces), func(n *sim.Interface) bool {
		return n.VPC != vpc || !slices.ContainsFunc(n.Prefixes, func(p netip.Prefix) bool { return p.Contains(ip) })
	})
}

func (w *awsWorld) holder(n *sim.Interface) *holder {
	if n != nil && w.asHolder[n] == nil {
		w.asHolder[n] = &holder{}
	}
	return w.asHolder[n]
}

func isAdditional(n *sim.Interface, address string) bool {
	return slices.Contains(n.Prefixes[1:], netip.MustParsePrefix(address+"/32"))
}

// address is the thing that stands for one, and is wanted while something holds it.
func (w *awsWorld) address(vpc *sim.VPC, address string) *thing {
	t := w.thing(key(vpc.ID, address))
	if t.inUse != nil {
		return t
	}
	t.part, t.address, t.waitsUntilUsed = vpc.ID, address, true
	t.holder = func() *holder { return w.holder(w.r.Holder(vpc, address)) }
	t.inUse = func() (want, bool) {
		n := w.r.Holder(vpc, address)
		look := interfacesBy("addresses.private-ip-address")
		shownBy := sign{read: look, alongside: look, lags: true}
		if n != nil && !slices.Contains(n.Prefixes, netip.MustParsePrefix(address+"/32")) {
			shownBy = sign{read: interfacesBy("subnet-id"), shared: true, lags: true} // EC2 has no filter for prefixes
		}
		return want{why: addressHeld, since: w.created[n], shownBy: shownBy}, n != nil
	}
	t.misdated = func() bool {
		return slices.ContainsFunc(w.holders(vpc, address), func(n *sim.Interface) bool { return w.rumoured[n.Instance] })
	}
	return t
}

// register adds a target that nothing but its machine makes wanted.
func (w *awsWorld) register(g *sim.Group, id string, port int) (*sim.Target, *thing) {
	t := w.thing(key(g.ARN, net.JoinHostPort(id, strconv.Itoa(port))))
	from := &origin{inDoubt: t.exists != nil}
	if t.exists == nil || !t.exists() {
		t.made = w.tick()
		t.endWish()
		delete(w.seenWith, t)
	}
	target := g.Register(id, port)
	w.emitThen(w.sequence*7, w.r.RegistrationOn(g, id, port), func() {
		from.heard = true
		if kept := t.wish(); kept != nil && w.origins[t] == from && from.madeFor == nil {
			kept.wish.heard = true
		}
	})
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
	w.pointAt(t, g.VPC, id)
	w.noteOrigin(t, g.VPC, from)
	t.shareWish()
	t.inUse, t.provable = t.pointsAt.inUse, func() bool { return canBeSeen && w.ownerIsKnown(t) }
	return target, t
}

func (w *awsWorld) pointAt(t *thing, vpc *sim.VPC, address string) {
	t.pointsAt = w.address(vpc, address)
	w.holdersOf[t] = func() []*sim.Interface { return w.holders(vpc, address) }
	if n := w.r.Holder(vpc, address); n != nil {
		w.allowForLag(t, n.Instance)
	}
}

func (w *awsWorld) noteOrigin(t *thing, vpc *sim.VPC, from *origin) {
	n := w.r.Holder(vpc, t.pointsAt.address)
	// EC2 dates only a primary address. A read that lags can show the entry before it shows any other.
	from.inDoubt = from.inDoubt || n != nil && w.lag > 0 && n.Prefixes[0].Addr().String() != t.pointsAt.address
	from.madeFor, w.origins[t] = n, from
}

// handOver gives a replacement the entries that the janitor knows to have been its predecessor's.
func (w *awsWorld) handOver(old, replacement *sim.Instance) {
	for t, from := range w.origins {
		known := w.calm || w.seenWith[t] == old
		if from.madeFor == old.Interfaces[0] && t.pointsAt.address == old.Address() && known && (from.heard || !from.inDoubt) {
			from.madeFor = replacement.Interfaces[0]
		}
	}
}

// ownerIsKnown reports whether the janitor has had the chance to learn whose entry it was, or has been told not to care.
func (w *awsWorld) ownerIsKnown(t *thing) bool {
	holders, from := w.holdersOf[t](), w.origins[t]
	if len(holders) == 0 || holders[len(holders)-1].Instance == nil {
		return false
	}
	n := holders[len(holders)-1]
	if w.holder(n).evident || n.Instance.FixedAddress || t.removal != nil && (!w.created[n].at.After(t.removal.at) || !t.removal.recorded) {
		return false
	}
	// Where the address had an earlier holder, an entry of a machine that was never seen looks as if it was added after that one's end.
	if w.removeUnattributed && t.removal == nil && !w.calm && t.rule != dnsRule && from.madeFor == n && !t.wished &&
		(w.seenAlive[n.Instance] || len(holders) == 1) {
		return t.made.at.Before(n.Instance.Died)
	}
	seenAlive := w.seenAlive[n.Instance] && t.made.at.Before(n.Instance.Died) && !w.weekPassed
	return from.madeFor == n && (!from.inDoubt || from.heard && !w.weekPassed) && (seenAlive || w.seenWith[t] == n.Instance)
}

func (w *awsWorld) reserveAddress(t *thing) {
	holders := w.holdersOf[t]()
	mourned := !slices.ContainsFunc(holders, func(n *sim.Interface) bool {
		i := n.Instance
		return !n.Deleted.IsZero() && !w.holder(n).evident && (!w.mourned[i] || !w.seenAlive[i] && (w.recorded[i] || w.backfills))
	})
	// With every event on time, the registration is known to have come after each death.
	w.reserve(t, mourned || w.calm && t.rule != dnsRule, lastFreed(holders))
}

func (w *awsWorld) putBack(t *thing) {
	t.made = w.tick()
	if w.holdersOf[t] == nil {
		w.want(t, want{why: putBackByUndo, shownBy: map[bool]sign{true: lookAtInstances()}[t.rule == "duplicate-instances"]})
		return
	}
	again := &wish{seen: true}
	// To a lagging read, a machine that has only just died held the address after the undo.
	if w.now().Sub(lastFreed(w.holdersOf[t]())) <= w.lag {
		again.past = keptForSuccessor
	}
	w.origins[t] = &origin{}
	w.makeWish(t, putBackByUndo, again)
}

// lastFreed is when the last of those that have let go of the address did so.
func lastFreed(holders []*sim.Interface) (at time.Time) {
	for _, n := range holders {
		if n.Deleted.After(at) {
			at = n.Deleted
		}
	}
	return at
}
