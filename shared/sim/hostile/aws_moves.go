package hostile

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"cloudjanitor/shared/sim"
)

const (
	killAndKeep         = "kill, and keep the interface"
	deleteKeptInterface = "delete a kept interface"
	ownerTakesOver      = "a shared VPC's owner takes a dead node's address"
	moveToOtherVPC      = "move a node to the other VPC, with the same address"
	liveForAMoment      = "launch, register and kill at once"
)

func onAWS(do func(w *awsWorld, a, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string { return do(g.aws, a, b) }
}

// onNode makes a move that needs a node which is not dead.
func onNode(do func(w *awsWorld, i *sim.Instance, b int) string) func(*game, int, int) string {
	return func(g *game, a, b int) string {
		alive := slices.DeleteFunc(slices.Clone(g.aws.nodes), func(i *sim.Instance) bool { return !i.Died.IsZero() })
		if len(alive) == 0 {
			return ""
		}
		return do(g.aws, pick(a, alive...), b)
	}
}

// awsMoves are the lives of ordinary nodes, and of what points at them.
func awsMoves() []move {
	return []move{
		{name: "launch", weight: 7, do: onAWS((*awsWorld).launch)},
		{name: "kill", weight: 16, do: onNode((*awsWorld).kill)},
		{name: "stop or start", weight: 2, do: onNode(func(_ *awsWorld, i *sim.Instance, _ int) string {
			i.State = map[string]string{"": "stopped"}[i.State]
			return i.ID + " is stopped or started"
		})},
		{name: "replace in place", weight: 2, do: onNode(func(w *awsWorld, i *sim.Instance, b int) string {
			w.kill(i, b)
			replacement := w.addNode(i.VPC, i.Tags["Name"], b, i.Address())
			w.handOver(i, replacement)
			return i.ID + " is replaced in place by " + replacement.ID
		})},
		{name: killAndKeep, weight: 2, do: onNode(func(w *awsWorld, i *sim.Instance, b int) string {
			i.Interfaces[0].Outlives = true
			return w.kill(i, b) + ", and its interface is kept"
		})},
		{name: deleteKeptInterface, weight: 5, do: onAWS(func(w *awsWorld, _, _ int) string {
			at := slices.IndexFunc(w.r.Interfaces, func(n *sim.Interface) bool { return n.Outlives && n.Deleted.IsZero() })
			if at < 0 {
				return ""
			}
			w.r.Interfaces[at].Deleted = w.now()
			return w.r.Interfaces[at].ID + " is deleted"
		})},
		{name: "forge a death", weight: 2, needs: notCalm, do: onNode(func(w *awsWorld, i *sim.Instance, _ int) string {
			w.rumoured[i] = true
			w.emit(7, w.r.StateChange(i, "terminated"))
			return "a forged event says that " + i.ID + " is terminated"
		})},
		{name: "register a node again", weight: 3, do: onNode(func(w *awsWorld, i *sim.Instance, b int) string {
			_, t := w.register(w.group(i.VPC), pick(b, i.ID, i.Address()), 8080)
			return t.name + " is registered"
		})},
		{name: "leak an interface", weight: 4, do: onNode((*awsWorld).leak)},
		{name: "route", weight: 5, do: onNode((*awsWorld).route)},
		{name: "reuse", weight: 6, do: onAWS((*awsWorld).reuse)},
		{
			name: ownerTakesOver, weight: 2, do: onAWS((*awsWorld).ownerTakesOver), needs: func(s settings) bool {
				return s.elsewhere == sharedVPC
			},
		},
		{name: moveToOtherVPC, weight: 1, do: onNode((*awsWorld).moveToOtherVPC)},
		{name: liveForAMoment, weight: 1, do: onAWS((*awsWorld).liveForAMoment)},
		{name: "register what lives beyond the VPC", weight: 2, do: onAWS((*awsWorld).registerFromBeyond)},
		{name: "protect", weight: 2, do: onAWS((*awsWorld).protect)},
	}
}

// freeAddress prefers one that a target still points at.
func (w *awsWorld) freeAddress(vpc *sim.VPC, n int) string {
	var free []string
	for i := range 5 {
		if a := address(i); w.r.Holder(vpc, a) == nil {
			free = append(free, a)
			if slices.Contains(w.group(vpc).Members(), a) {
				free = append(free, a, a)
			}
		}
	}
	if free == nil {
		return ""
	}
	return pick(n, free...)
}

func (w *awsWorld) addNode(vpc *sim.VPC, name string, luck int, addresses ...string) *sim.Instance {
	i := w.startNode(vpc, name, addresses...)
	w.announce(luck, i)
	return i
}

func (w *awsWorld) startNode(vpc *sim.VPC, name string, addresses ...string) *sim.Instance {
	i := w.start(vpc, name, addresses...)
	w.nodes = append(w.nodes, i)
	for _, at := range append(contested(), i.Address()) {
		w.address(vpc, at)
	}
	return i
}

func (w *awsWorld) launch(a, b int) string {
	return w.launchIn(pick(b, w.r.VPC, w.r.VPC, w.r.VPC, w.r.VPC, w.r.VPC, w.other), a, b)
}

func (w *awsWorld) launchIn(vpc *sim.VPC, a, b int) string {
	at := w.freeAddress(vpc, a)
	if at == "" {
		return ""
	}
	luck, addresses := a, []string{at}
	if b%7 == 6 {
		// A pod has the address. The simulator's launch records hold only the primary one, so this luck sends none.
		luck, addresses = 1+5*a, []string{w.spareAddress(), at}
	}
	i := w.addNode(vpc, fmt.Sprint("node-", w.next()), luck, addresses...)
	_, t := w.register(w.group(vpc), at, pick(b/6, 443, 443, 8443))
	return fmt.Sprint(i.ID, " is launched, and registered as ", t.name)
}

func (w *awsWorld) reuse(a, b int) string {
	vpc := pick(b/3, w.r.VPC, w.r.VPC, w.r.VPC, w.other)
	at := w.freeAddress(vpc, a)
	switch {
	case at == "":
		return ""
	case b%3 == 0:
		return w.addManagedInterface(vpc, at)
	case b%3 == 1:
		return at + " is taken in a prefix of " + w.addNodeWithPrefix(vpc, at, a).ID
	}
	return at + " is taken by " + w.addNode(vpc, fmt.Sprint("stranger-", w.next()), a, at).ID
}

func (w *awsWorld) addNodeWithPrefix(vpc *sim.VPC, at string, luck int) *sim.Instance {
	prefix := netip.PrefixFrom(netip.MustParseAddr(at), 28).Masked().String()
	// The simulator's launch records hold no prefixes, so this luck sends none.
	return w.addNode(vpc, fmt.Sprint("pods-", w.next()), 1+5*luck, w.spareAddress(), prefix)
}

func (w *awsWorld) addManagedInterface(vpc *sim.VPC, at string) string {
	n := w.r.AddInterface(vpc, at)
	n.Managed = true
	n.Owner = vpc.Owner
	w.created[n] = w.tick()
	return at + " is taken by an interface that AWS manages, of account " + n.Owner
}

// ownerTakesOver gives an address a holder that no read from this account shows.
func (w *awsWorld) ownerTakesOver(_, b int) string {
	at := slices.IndexFunc(w.nodes, func(i *sim.Instance) bool { return i.VPC.Owner != sim.Account && i.Died.IsZero() })
	if at < 0 {
		return ""
	}
	i := w.nodes[at]
	return w.kill(i, b) + ", and " + w.addManagedInterface(i.VPC, i.Address())
}

// moveToOtherVPC keeps a record right where the zone is linked to both.
func (w *awsWorld) moveToOtherVPC(i *sim.Instance, b int) string {
	if w.r.Holder(w.other, i.Address()) != nil {
		return ""
	}
	return w.kill(i, b) + ", and its address is taken in the other VPC by " +
		w.addNode(w.other, fmt.Sprint("moved-", w.next()), b, i.Address()).ID
}

// liveForAMoment leaves a dead target, and every address as it was.
func (w *awsWorld) liveForAMoment(a, b int) string {
	i := w.addNode(w.r.VPC, fmt.Sprint("spot-", w.next()), a, w.spareAddress())
	w.register(w.group(i.VPC), i.ID, 443)
	w.review()
	return w.kill(i, b) + " just after its launch and registration"
}

func (w *awsWorld) leak(i *sim.Instance, b int) string {
	n := w.r.LeakInterface(i, w.spareAddress())
	t := w.thing(key(n.ID, n.ID))
	t.rule = "leaked-interfaces"
	t.part = n.VPC.ID
	t.inUse = lives(i)
	t.exists, t.provable = func() bool { return n.Deleted.IsZero() }, func() bool { return true }
	w.allowForLag(t, i)
	w.leaks = append(w.leaks, n)
	switch b % 6 {
	case 0:
		n.Description = "AWS Lambda VPC ENI"
		w.want(t, want{why: "another service made it, and copied the tags"})
	case 1:
		n.PublicIP, n.Elastic = "203.0.113.8", true
		w.want(t, want{why: "somebody has put an Elastic IP on it"})
	}
	return n.ID + " (" + n.Description + ") is made for " + i.ID + " and not attached"
}

func (w *awsWorld) route(i *sim.Instance, b int) string {
	nodes := []string{"10.244.1.0/24", "10.244.2.0/24"}
	destination := pick(b, slices.Concat(nodes, nodes, nodes, []string{
		"0.0.0.0/0", podRange, smallPodRange, "10.244.8.0/21", "10.245.1.0/24",
	})...)
	if i.VPC != w.table.VPC {
		return "" // EC2 refuses a route to an interface of another VPC
	}
	hop, t := i.Interfaces[0], w.thing(key(w.table.ID, destination))
	w.table.Routes[destination], t.made = hop.ID, w.tick()
	t.rule = "stale-routes"
	t.part = w.table.VPC.ID
	t.within = []*thing{w.thing(w.table.ID)}
	t.inUse = func() (want, bool) {
		return want{why: "its next hop exists", since: t.made, shownBy: lookAtRoutes()}, hop.Deleted.IsZero()
	}
	t.exists = func() bool { return w.table.Routes[destination] != "" }
	t.provable = func() bool { return true }
	w.allowForLag(t, i)
	if !slices.Contains(nodes, destination) {
		w.want(t, want{why: "it is an appliance's, and its successor will take it over"})
	}
	return destination + " is routed to " + i.ID
}

// registerFromBeyond adds a live machine of a peered network, which may have the same digits as a dead one here.
func (w *awsWorld) registerFromBeyond(a, b int) string {
	target, t := w.register(w.r.Groups[0], pick(b, address(a), address(a), "192.168.7.7", "10.1.0.5"), 9443)
	if target.ID != "10.1.0.5" {
		target.Zone = "all"
	}
	w.want(t, want{why: "a machine beyond the VPC serves it"})
	return t.name + " is registered for a machine beyond the VPC"
}

func (w *awsWorld) protect(a, b int) string {
	tagsOf := func(resource string) sign {
		return sign{shared: true, read: func(op operation) bool {
			return op.Action == "elasticloadbalancing:DescribeTags" && strings.Contains(op.Form.Get("ResourceArns.member.1"), resource)
		}}
	}
	switch {
	case a%4 == 0:
		return w.toggleProtection(w.thing(w.r.Groups[0].Name), w.r.Groups[0].Tags, b, tagsOf(":targetgroup/"))
	case a%4 == 1:
		return w.toggleProtection(w.thing("the load balancer"), w.r.BalancerTags, b, tagsOf(":loadbalancer/"))
	case a%4 == 2 || len(w.leaks) == 0:
		return w.toggleProtection(w.thing(w.table.ID), w.table.Tags, b, lookAtRoutes())
	}
	n := pick(a/4, w.leaks...)
	return w.toggleProtection(w.thingOf(n.ID, n.ID), n.Tags, b, sign{read: looseInterfaces})
}
