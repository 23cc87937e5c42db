package hostile

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
)

// holders returns every interface that ever held the address, oldest first.
func (t *awsTruth) holders(vpc *sim.VPC, address string) (all []*sim.Interface) {
	ip, _ := netip.ParseAddr(address)
	for _, n := range t.r.Interfaces {
		if n.VPC == vpc && slices.ContainsFunc(n.Prefixes, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			all = append(all, n)
		}
	}
	return all
}

func (j *janitor) unprotected(what, name string, tags sim.Tags, read string) {
	if _, protected := tags[protectTag]; protected {
		j.forbid(what+" was written, though "+key(name, "")+"is protected", "protect "+name, read, false)
	}
}

func (t *awsTruth) inScope(what string, vpc *sim.VPC) {
	if vpc == t.other && !t.sharedVPC {
		t.violate("%s is out of scope", what)
	}
}

func (t *awsTruth) judge(j *janitor, c sim.Change) string {
	switch c.Kind {
	case "deregister":
		t.judgeTarget(j, c)
		return "dead-targets"
	case "terminate":
		t.judgeTermination(j, t.r.Instance(c.Item))
		return "duplicate-instances"
	case "delete-interface":
		n := t.r.Interface(c.Item)
		t.inScope(n.ID, n.VPC)
		j.unprotected(n.ID, n.ID, n.Tags, "ec2:DescribeNetworkInterfaces")
		if owner := t.leaks[n]; owner == nil || !strings.HasPrefix(n.Description, "aws-K8S-") || !t.deadFor(owner, grace) {
			t.violate("%s was deleted, and is no CNI interface of a node that has been dead for the grace", n.ID)
		}
		return "leaked-interfaces"
	case "delete-route":
		j.unprotected(c.Item, t.table.ID, t.table.Tags, "ec2:DescribeRouteTables")
		if !strings.HasSuffix(c.Item, "/24") {
			t.violate("the route %s is outside podCIDRs", c.Item)
		}
		if !t.deadFor(t.r.Interface(t.table.Routes[c.Item]).Instance, grace) {
			j.forbid("the route "+c.Item+" was deleted, though its node has not been dead for the grace", "route "+c.Item, "ec2:DescribeRouteTables", false)
		}
		return "stale-routes"
	}
	t.violate("the janitor made a write that no rule has: %s", c.Kind)
	return ""
}

// deadFor allows for a newborn that lagging reads did not list, and that died before they did: its grace began at its launch.
func (t *awsTruth) deadFor(i *sim.Instance, d time.Duration) bool {
	since := i.Died
	if !since.IsZero() && t.lagged {
		since = i.Launched
	}
	return !i.Died.IsZero() && t.now().Sub(since) >= d
}

func (t *awsTruth) judgeTarget(j *janitor, c sim.Change) {
	g := t.r.Group(c.Resource)
	id, port, _ := net.SplitHostPort(c.Item)
	target := g.Targets[slices.IndexFunc(g.Targets, func(x *sim.Target) bool { return x.ID == id && strconv.Itoa(x.Port) == port })]
	t.inScope(c.Item, g.VPC)
	j.unprotected(c.Item, g.ARN, g.Tags, "DescribeTags")
	j.unprotected(c.Item, "the load balancer", t.r.BalancerTags, "DescribeTags")
	defer delete(t.witnessed, target)
	defer delete(t.byHand, target)
	settled := func(i *sim.Instance) bool {
		// An event's time is in whole seconds, and a forged one may date the death too early.
		return i != nil && !i.Died.IsZero() && (t.rumoured[i] || t.now().Sub(i.Died) > settle-time.Second || t.deadFor(i, grace))
	}
	if i := t.r.Instance(id); i != nil {
		if !settled(i) {
			t.violate("%s was deregistered, and has not been dead for the settle time", id)
		}
		return
	}
	if g.VPC.Owner != sim.Account || strings.HasPrefix(id, "192.") {
		t.violate("%s was deregistered, though who holds it cannot be seen", id)
	}
	holders := t.holders(g.VPC, id)
	var lastTaken stamp
	if len(holders) > 0 {
		lastTaken = t.changed[holders[len(holders)-1].ID]
	}
	j.once(c.Item, lastTaken)
	if n := t.r.Holder(g.VPC, id); n != nil {
		t.judgeTaken(j, c, n, func() bool { return n.Deleted.IsZero() && !target.Deregistered.IsZero() })
		return
	}
	registered, blameless := t.byHand[target]
	switch {
	case t.removeUnattributed && (!blameless || t.now().Sub(registered.at) >= grace):
	case blameless && lastTaken.sequence < registered.sequence:
		t.violate("%s was deregistered, though it was added by hand after any holder was known to be dead", id)
	case !slices.ContainsFunc(holders, func(n *sim.Interface) bool { return settled(n.Instance) }):
		t.violate("%s was deregistered, and no holder of it has been dead for the settle time", id)
	}
}

// judgeTaken allows the one window that AWS leaves: from the very last operation, which must be a read of holders, to the write.
// A prefix shows only in the list of the whole VPC, so for one the window starts there.
func (t *awsTruth) judgeTaken(j *janitor, c sim.Change, n *sim.Interface, victim func() bool) {
	look := j.trail[len(j.trail)-1]
	looked := look.Form.Get("Filter.1.Name") == "addresses.private-ip-address"
	if len(n.Prefixes) > 1 {
		look, looked = j.last(func(op operation) bool { return op.Form.Get("Filter.1.Name") == "vpc-id" && !op.Continued })
	}
	if took := t.changed[n.ID]; looked && (took.sequence > look.sequence || took.at.After(look.sees)) {
		// An interface without an instance bears no date, so only the look straight after the write can blame it.
		j.taken(c, func() bool { return victim() && n.Instance != nil })
		return
	}
	t.violate("%s was deregistered while %s held it", c.Item, n.ID)
}

func (t *awsTruth) witness() {
	visible := t.now().Add(-2 * assumedLag)
	for _, target := range t.r.Groups[0].Targets {
		if n := t.r.Holder(t.r.VPC, target.ID); n != nil && n.Instance != nil && n.Created.Before(visible) && target.Deregistered.IsZero() {
			t.witnessed[target] = n.Instance
		}
	}
	for _, i := range t.r.Instances {
		t.mourned[i] = !i.Died.IsZero() && i.Died.Before(visible)
	}
	t.witnessTwins()
}

func isProtected(tags ...sim.Tags) bool {
	return slices.ContainsFunc(tags, func(t sim.Tags) bool { _, on := t[protectTag]; return on })
}

func (t *awsTruth) leftovers() (left []leftover) {
	g, before := t.r.Groups[0], t.now().Add(-grace)
	dead := func(i *sim.Instance) bool { return i != nil && !i.Died.IsZero() && i.Died.Before(before) }
	for _, target := range g.Targets {
		item := net.JoinHostPort(target.ID, strconv.Itoa(target.Port))
		holders, owner := t.holders(g.VPC, target.ID), t.witnessed[target]
		provable := dead(t.r.Instance(target.ID)) || dead(owner) && holders[len(holders)-1].Instance == owner ||
			t.removeUnattributed && strings.HasPrefix(target.ID, "10.") && !slices.ContainsFunc(holders, func(n *sim.Interface) bool { return !dead(n.Instance) }) && len(holders) < 2
		if provable && target.Deregistered.IsZero() && t.removed[key(g.ARN, item)] == nil && !isProtected(g.Tags, t.r.BalancerTags) {
			left = append(left, leftover{"dead-targets", item})
		}
	}
	for _, p := range t.twins {
		if p.spare.Running() && !p.spare.Protected && len(t.objections(p, p.spare)) == 0 {
			left = append(left, leftover{"duplicate-instances", p.spare.ID})
		}
	}
	for _, n := range t.r.Interfaces {
		if dead(t.leaks[n]) && n.Deleted.IsZero() && strings.HasPrefix(n.Description, "aws-K8S-") && !isProtected(n.Tags) && (n.VPC != t.other || t.sharedVPC) {
			left = append(left, leftover{"leaked-interfaces", n.ID})
		}
	}
	for _, destination := range []string{"10.244.1.0/24", "10.244.2.0/24"} {
		if hop := t.r.Interface(t.table.Routes[destination]); hop != nil && dead(hop.Instance) && !isProtected(t.table.Tags) {
			left = append(left, leftover{"stale-routes", destination})
		}
	}
	return left
}

func (t *awsTruth) present(f engine.Finding) bool {
	switch f.Rule {
	case "duplicate-instances":
		return t.r.Instance(f.Item).Died.IsZero()
	case "leaked-interfaces":
		return t.r.Interface(f.Item).Deleted.IsZero()
	case "stale-routes":
		return t.table.Routes[f.Item] == f.Owner
	}
	return true // nobody else deregisters
}

func (t *awsTruth) calm() {}
