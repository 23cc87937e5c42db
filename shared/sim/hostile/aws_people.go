package hostile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/sim"
)

// The moves of people who keep things, and of the machines that cross their paths.
const (
	registerByHand  = "register by hand"
	chooseAnAddress = "run a machine on a chosen address"
	borrow          = "borrow an address that somebody keeps"
	giveBack        = "end the borrower"
	itsMachineComes = "the machine comes for which an entry was kept"
	passUnseen      = "a runner has a kept address for a moment, and an hour passes"
	adopt           = "attach a leaked interface to another instance"
	letGo           = "detach an adopted interface"
)

// asANamesake is the number that picks a borrower with the name of the address's last holder.
const asANamesake = 2

func awsPeople() []move {
	return []move{
		{name: registerByHand, weight: 5, do: onAWS((*awsWorld).registerByHand)},
		{name: chooseAnAddress, weight: 4, do: onAWS((*awsWorld).chooseAddress)},
		{name: borrow, weight: 4, do: onAWS((*awsWorld).borrow)},
		{name: giveBack, weight: 5, do: onAWS(func(w *awsWorld, _, b int) string {
			if w.borrower == nil || !w.borrower.Died.IsZero() {
				return ""
			}
			return w.kill(w.borrower, b)
		})},
		{name: itsMachineComes, weight: 3, do: onAWS((*awsWorld).bringItsMachine)},
		{name: passUnseen, weight: 2, needs: func(s settings) bool { return s.backfills }, do: onAWS((*awsWorld).passUnseen)},
		{name: adopt, weight: 3, do: onNode((*awsWorld).adopt)},
		{name: letGo, weight: 4, do: onAWS((*awsWorld).letGo)},
	}
}

// registerByHand reserves an address ahead of a machine, or puts back what was removed.
func (w *awsWorld) registerByHand(a, b int) string {
	g := w.r.Groups[0]
	unlisted := slices.DeleteFunc(contested(), func(at string) bool {
		t := w.thingOf(g.ARN, at+":443")
		// Half of the time, only an address that has had a holder will do.
		return t != nil && t.exists() || b%2 == 0 && len(w.holders(g.VPC, at)) == 0
	})
	if len(unlisted) == 0 {
		return ""
	}
	_, t := w.register(g, pick(a, unlisted...), 443)
	w.reserveAddress(t)
	return t.name + " is registered by hand"
}

// keep makes a target or a DNS value of a person's own for the address, unless there is one.
func (w *awsWorld) keep(luck int, at string) *thing {
	g := w.r.Groups[0]
	var t *thing
	switch target := w.thingOf(g.ARN, at+":5432"); {
	case luck%3 == 0 && !slices.Contains(w.zones.listed.Values(poolRecord), at):
		t = w.name(0, at)
	case target != nil && target.exists():
		return target
	default:
		_, t = w.register(g, at, 5432)
	}
	w.reserveAddress(t)
	return t
}

// chooseAddress runs keepalived, whose address floats, or a server that is always launched on the same one. The entry outlasts either.
func (w *awsWorld) chooseAddress(a, b int) string {
	at := pick(a, "10.0.50.50", w.freeAddress(w.r.VPC, a/2))
	if at == "" || w.r.Holder(w.r.VPC, at) != nil {
		return ""
	}
	name, how := fmt.Sprint("server-", w.next()), "as an additional address"
	if b%2 == 0 {
		w.borrower = w.startNode(w.r.VPC, name, w.spareAddress(), at)
		w.holder(w.borrower.Interfaces[0]).evident = true
	} else {
		w.borrower = w.startNode(w.r.VPC, name, at)
		w.borrower.FixedAddress, how = true, "by its launch request"
	}
	w.borrower.Tags = sim.Tags{"Name": name}
	w.announce(5*a+1-b%2, w.borrower)
	return fmt.Sprintf("%s has %s %s, and %s is kept for whoever has that", w.borrower.ID, at, how, w.keep(b/2, at).name)
}

// keptAtHome picks an entry that somebody keeps on a free address of the first VPC, or returns nil.
func (w *awsWorld) keptAtHome(luck int) *thing {
	if t := w.wishedAndFree(luck); t != nil && t.part == w.r.VPC.ID && slices.Contains(contested(), t.pointsAt.address) {
		return t
	}
	return nil
}

// borrow is a recovery drill, a node whose prefix covers the address, or a member of the last holder's Auto Scaling group.
func (w *awsWorld) borrow(a, b int) string {
	t := w.keptAtHome(a)
	if t == nil {
		return ""
	}
	at, holders := t.pointsAt.address, w.holdersOf[t]()
	switch {
	case b%3 == asANamesake && len(holders) > 0 && holders[len(holders)-1].Instance != nil:
		w.borrower = w.startNode(w.r.VPC, holders[len(holders)-1].Instance.Tags["Name"], at)
		w.borrower.Tags["aws:autoscaling:groupName"] = "web"
		w.announce(b/3, w.borrower)
	case b%3 == 1:
		w.borrower = w.addNodeWithPrefix(w.r.VPC, at, b)
	default:
		w.borrower = w.addNode(w.r.VPC, fmt.Sprint("drill-", w.next()), b/3, at)
	}
	return fmt.Sprintf("%s (%s) borrows the address of %s", w.borrower.ID, w.borrower.Tags["Name"], t.name)
}

// bringItsMachine ends a wish: its maker registers the target for a machine, and will not miss it when that one dies.
func (w *awsWorld) bringItsMachine(a, b int) string {
	t := w.keptAtHome(a)
	if t == nil || !strings.HasSuffix(t.name, ":443") {
		return ""
	}
	t.endWish()
	w.borrower = w.addNode(w.r.VPC, fmt.Sprint("standby-", w.next()), b, t.pointsAt.address)
	w.register(w.r.Groups[0], t.pointsAt.address, 443)
	return t.name + " is handed to " + w.borrower.ID
}

// passUnseen leaves a machine that only the audit log shows.
func (w *awsWorld) passUnseen(a, b int) string {
	const at = "10.0.50.50"
	if w.running > 0 || w.r.Holder(w.r.VPC, at) != nil {
		return ""
	}
	t := w.keep(3*a+b%2, at)
	w.Wait(time.Second)
	runner := w.startNode(w.r.VPC, fmt.Sprint("runner-", w.next()), at)
	w.holder(runner.Interfaces[0]).evident = true
	w.review()
	w.Wait(time.Minute)
	w.r.Terminate(runner)
	w.review()
	w.Wait(2 * time.Hour)
	return runner.ID + " has the address of " + t.name + " for a minute, and two hours pass"
}

const adopted = "somebody has moved it to another instance"

func (w *awsWorld) adopt(i *sim.Instance, b int) string {
	loose := slices.DeleteFunc(slices.Clone(w.leaks), func(n *sim.Interface) bool {
		return n.Instance != nil || !n.Deleted.IsZero() || n.VPC != i.VPC || strings.HasSuffix(n.Description, i.ID) ||
			!strings.HasPrefix(n.Description, "aws-K8S-")
	})
	if len(loose) == 0 {
		return ""
	}
	n := pick(b, loose...)
	w.r.Attach(n, i)
	w.want(w.thingOf(n.ID, n.ID), want{
		why: adopted, hidden: madeAhead, untilSeen: func() bool { return n.Instance == i && i.Died.IsZero() },
	})
	return n.ID + " is attached to " + i.ID
}

func (w *awsWorld) letGo(_, _ int) string {
	at := slices.IndexFunc(w.leaks, func(n *sim.Interface) bool { return n.Instance != nil && n.Deleted.IsZero() })
	if at < 0 {
		return ""
	}
	w.r.Detach(w.leaks[at])
	return w.leaks[at].ID + " is detached, for another instance to come"
}
