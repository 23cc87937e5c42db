package judge

import (
	"net/netip"
	"strings"
)

// Fate is what has become of a machine.
type Fate int

// The fates. The zero value is for no machine at all.
const (
	Exists Fate = iota + 1
	// Unlisted is indirect proof: a new instance is unlisted for a while too.
	Unlisted
	// LongGone is unlisted, with its end in the audit log over an hour ago.
	LongGone
	Dead
)

// Owner is the machine that a thing was made for.
type Owner struct {
	Fate Fate
	// Label names it for people.
	Label string
	// State says its fate in words, as in "is terminated".
	State string
}

func (o Owner) gone() bool { return o.Fate > Exists }

// HolderFacts are about what holds an address now. The zero value is nothing.
type HolderFacts struct {
	Label string
	// IsOwner says that it is the owner itself, and IsOwnersInterface that it is a network interface which the owner had.
	IsOwner, IsOwnersInterface bool
	// IsReplacement says that it has taken the owner's place, and so its entry.
	IsReplacement bool
}

// Unowned says why an entry has no owner. The zero value is for an address that no machine is known to have held.
type Unowned struct {
	// LastHolder names what last held the address, and Why what shows that the entry was not made for it.
	LastHolder, Why string
	// OnPurpose is as in Ownership. It outlasts the record of the last holder.
	OnPurpose bool
}

// Commands are those that advice about an entry can give, each between backticks.
type Commands struct {
	// Remove is the janitor's own, which needs the address to be free. Provider is the cloud's, which checks nothing.
	Remove, Provider string
}

// Obstacle is something that stands in the way, with what a person can do about it. The zero value is none.
type Obstacle struct{ Why, Advice string }

// Address is the facts about an entry that sends traffic to an address: whose it was, whether that machine is dead, and who holds it now.
type Address struct {
	// IP is invalid for an entry that names its machine by ID.
	IP      netip.Addr
	Owner   Owner
	Unowned Unowned
	Holder  HolderFacts
	// Outside says that the address is not one of the network's own.
	// OwnersNetwork is then set for an entry that fails its checks, if Owner had the address in that network and it is free there.
	Outside       bool
	OwnersNetwork string
	// Doubt is why a holder could go unseen. Hidden says that this holds for every address of the network.
	Doubt  Obstacle
	Hidden bool
	// ReadOnly is why the entry may not be edited.
	ReadOnly Obstacle
	// Answers is the health of a target that passes its checks, or has not failed them yet.
	Answers            string
	RemoveUnattributed bool
	// OfPods says that the entry lies in a group that a controller fills with pods, which are no machines and so own nothing.
	OfPods bool
	// Registered says that the audit log shows when the entry was made.
	Registered bool
	// OnRequest says that a person has asked for this very entry to be removed.
	OnRequest bool
	// HistoryUnread says that the audit log, which this run has not read, may show an owner.
	HistoryUnread bool
	Commands      Commands
}

// OutsideNetwork describes, as Verdict.NotJudged does, the entries whose holder could be anywhere.
const OutsideNetwork = "addresses outside their network's subnets, as in a peer or on premises"

// Verdict removes an entry only if nothing holds its address, and its owner is gone or none is asked for.
func (a Address) Verdict() Verdict {
	held, readOnly, doubt := a.Holder.Label != "", a.ReadOnly.Why != "", a.Doubt.Why != ""
	switch {
	case a.OnRequest:
		return a.requested()
	case a.Outside && a.OwnersNetwork != "" && a.Owner.gone():
		return report("it fails its health checks, and "+a.IP.String()+" was the address in "+a.OwnersNetwork+" of "+a.Owner.Label+
			", which "+a.Owner.State+"; but it points outside its own network, so it may mean another machine with that address",
			a.adviseProvider("If it meant that machine")).leftBy(a.Owner)
	case a.Outside:
		return notJudged(OutsideNetwork)
	case held && readOnly:
		return fine()
	case held && a.Owner.gone():
		return a.heldAfterOwner().leftBy(a.Owner)
	case a.Owner.gone():
		return a.leftByOwner().leftBy(a.Owner)
	case held:
		return fine()
	case readOnly && a.Owner.Fate != Exists:
		return notJudged("entries that no client may edit, and that no known machine had")
	case readOnly:
		return fine()
	case doubt && a.Hidden && a.Owner.Fate != Exists:
		return report("its addresses cannot be judged: "+a.Doubt.Why, a.Doubt.Advice)
	case doubt && a.Owner.Fate != Exists:
		return notJudged("addresses of which the network cannot say whether they are free, and that no known machine had")
	case doubt:
		return fine()
	case a.Owner.Fate == Exists:
		return report("nothing holds "+a.IP.String()+", but its machine "+a.Owner.Label+" exists",
			"If the machine has a new address, run "+a.Commands.Remove+".")
	}
	return a.unattributed()
}

// requested takes a person's word in place of an owner. The address must be free all the same.
func (a Address) requested() Verdict {
	v := Verdict{Kind: Remove, OnRequest: true, Reason: "its removal was asked for"}
	switch {
	case a.ReadOnly.Why != "":
		return v.but(a.ReadOnly.Why, a.ReadOnly.Advice)
	case a.Holder.Label != "":
		return v.but(a.Holder.Label+" holds "+a.IP.String(), a.adviseProvider("If that should not get this traffic"))
	case a.Doubt.Why != "":
		return a.inDoubt(v)
	case a.Outside:
		return v.but("it lies outside the network, where the janitor cannot see what holds it", a.adviseProvider("If nothing needs it"))
	case !a.IP.IsValid() && !a.Owner.gone():
		return v.but("the instance "+a.Owner.Label+" exists", a.adviseProvider("If that should not get this traffic"))
	case a.Answers != "":
		return v.but("the target is "+a.Answers+", so something may answer there",
			"Once its health checks fail, run "+a.Commands.Remove+".")
	case a.IP.IsValid():
		v.Reason += ", and nothing holds " + a.IP.String()
	}
	return v
}

// adviseProvider is for what janitor remove refuses.
func (a Address) adviseProvider(condition string) string {
	if a.Commands.Provider == "" {
		return condition + ", take the entry out with the provider's own tools."
	}
	return condition + ", run " + a.Commands.Provider + "."
}

func (a Address) inDoubt(v Verdict) Verdict {
	return v.but("whether it is free cannot be known: "+a.Doubt.Why,
		strings.TrimSpace(a.Doubt.Advice+" "+a.adviseProvider("If you know that nothing has the address")))
}

func (a Address) heldAfterOwner() (v Verdict) {
	belonged := a.IP.String() + " belonged to " + a.Owner.Label
	switch {
	case a.Holder.IsReplacement:
		return fine()
	case a.Holder.IsOwner:
		v = Verdict{
			Kind: Wait, Reason: a.Owner.Label + " is not listed as alive, but its interface still holds " + a.IP.String(), Advice: LaterRun,
		}
	case a.Holder.IsOwnersInterface:
		v = report(belonged+", whose interface "+a.Holder.Label+" has outlived it and still holds the address",
			"Attach the interface to a replacement, or delete it; the janitor then removes the entry.")
	default:
		v = report(belonged+" and has been reused by "+a.Holder.Label+", so traffic may reach the wrong machine",
			a.adviseProvider("If the new holder should not get this traffic"))
	}
	return v.with(a.Holder.Label + " holds it now")
}

func (a Address) leftByOwner() Verdict {
	v := Verdict{Kind: Remove, Direct: a.Owner.Fate != Unlisted, Reason: "the instance " + a.Owner.Label + " " + a.Owner.State}
	if a.IP.IsValid() {
		v.Reason = a.IP.String() + " belonged to " + a.Owner.Label + ", which " + a.Owner.State
	}
	switch {
	case a.Doubt.Why != "":
		return a.inDoubt(v)
	case a.ReadOnly.Why != "":
		return v.but(a.ReadOnly.Why, a.ReadOnly.Advice)
	case a.Owner.Fate == Dead:
		return v // health lags behind a death
	}
	return a.unlessItAnswers(v)
}

func (a Address) unattributed() Verdict {
	v := Verdict{
		Kind: Remove, Unattributed: true, Reason: "nothing holds " + a.IP.String() + ", and no dead machine is known to have left it here",
	}
	switch last := a.Unowned; {
	case last.LastHolder != "":
		v.Reason = "nothing holds " + a.IP.String() + "; " + last.LastHolder + " had it last, but " + last.Why
	case last.OnPurpose:
		v.Reason = "nothing holds " + a.IP.String() + ", but an earlier run found that the entry was put there on purpose"
	}
	if a.RemoveUnattributed && !a.Unowned.OnPurpose {
		return a.unlessItAnswers(v.with("unattributed is set to remove"))
	}
	if a.OfPods && !a.Unowned.OnPurpose {
		v.Reason = "nothing holds " + a.IP.String() + ", and the Load Balancer Controller made this group for pods"
		return a.unlessItAnswers(v)
	}
	v.Kind, v.NothingKnown = Report, a.Unowned == (Unowned{}) && !a.Registered && a.Answers == ""
	v.LacksSetting = !a.Unowned.OnPurpose && a.Answers == ""
	v.Advice = "It may be set aside for a machine to come"
	if a.HistoryUnread && a.Unowned == (Unowned{}) {
		v.Advice += ", or be left from before the janitor, which janitor clean looks into"
	}
	v.Advice += ". If it is not wanted, run " + a.Commands.Remove + "."
	return v
}

func (a Address) unlessItAnswers(v Verdict) Verdict {
	if a.Answers != "" {
		v.Kind, v.Direct = Wait, false
		v.Reason += ", but the target is " + a.Answers + ", so something may answer there"
		v.Advice = "Nothing to do: the janitor goes on once its health checks fail."
	}
	return v
}
