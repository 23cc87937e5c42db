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
	// Label names it for people, and Name tells its replacement from a stranger.
	Label, Name string
	// State says its fate in words, as in "is terminated".
	State string
}

func (o Owner) gone() bool { return o.Fate > Exists }

// Holder is what holds an address now. The zero value is nothing.
type Holder struct {
	Label, Name string
	// IsOwner says that it is the owner itself, and IsOwnersInterface that it is a network interface which the owner had.
	IsOwner, IsOwnersInterface bool
}

// Obstacle is something that stands in the way, with what a person can do about it. The zero value is none.
type Obstacle struct{ Why, Advice string }

// Address is the facts about an entry that sends traffic to an address: whose it was, whether that machine is dead, and who holds it now.
type Address struct {
	// IP is invalid for an entry that names its machine by ID.
	IP     netip.Addr
	Owner  Owner
	Holder Holder
	// Outside says that the address is not one of the network's own.
	Outside bool
	// Doubt is why a holder could go unseen. Hidden says that this holds for every address of the network.
	Doubt  Obstacle
	Hidden bool
	// ReadOnly is why the entry may not be edited.
	ReadOnly Obstacle
	// Answers is the health of a target that passes its checks, or has not failed them yet.
	Answers            string
	RemoveUnattributed bool
}

// Replaced reports whether a machine with the owner's name has taken over its address, and so its entry.
func (a Address) Replaced() bool {
	return a.Holder.Name != "" && strings.EqualFold(a.Holder.Name, a.Owner.Name) && !a.Holder.IsOwner && !a.Holder.IsOwnersInterface
}

// Verdict removes an entry only if nothing holds its address, and its owner is gone or none is asked for.
func (a Address) Verdict() Verdict {
	held, readOnly, doubt := a.Holder.Label != "", a.ReadOnly.Why != "", a.Doubt.Why != ""
	switch {
	case a.Outside, held && readOnly:
		return fine()
	case held && a.Owner.gone():
		return a.heldAfterOwner().leftBy(a.Owner)
	case a.Owner.gone():
		return a.leftByOwner().leftBy(a.Owner)
	case held, readOnly:
		return fine()
	case doubt && a.Hidden && a.Owner.Fate != Exists:
		return report("its addresses cannot be judged: "+a.Doubt.Why, a.Doubt.Advice)
	case doubt:
		return fine()
	case a.Owner.Fate == Exists:
		return report("nothing holds "+a.IP.String()+", but its machine "+a.Owner.Label+" exists", "If the machine has a new address, remove this entry by hand.")
	}
	return a.unattributed()
}

func (a Address) heldAfterOwner() (v Verdict) {
	belonged := a.IP.String() + " belonged to " + a.Owner.Label
	switch {
	case a.Replaced():
		return fine()
	case a.Holder.IsOwner:
		v = Verdict{Kind: Wait, Reason: a.Owner.Label + " is not listed as alive, but its interface still holds " + a.IP.String(), Advice: LaterRun}
	case a.Holder.IsOwnersInterface:
		v = report(belonged+", whose interface "+a.Holder.Label+" has outlived it and still holds the address",
			"Attach the interface to a replacement, or delete it; the janitor then removes the entry.")
	default:
		v = report(belonged+" and has been reused by "+a.Holder.Label+", so traffic may reach the wrong machine",
			"If the new holder should not get this traffic, remove the entry by hand.")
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
		return v.but("whether it is free cannot be known: "+a.Doubt.Why, a.Doubt.Advice)
	case a.ReadOnly.Why != "":
		return v.but(a.ReadOnly.Why, a.ReadOnly.Advice)
	case a.Owner.Fate == Dead:
		return v // health lags behind a death
	}
	return a.unlessItAnswers(v)
}

func (a Address) unattributed() Verdict {
	v := Verdict{Kind: Remove, Unattributed: true, Reason: "nothing holds " + a.IP.String() + ", and no dead machine is known to have left it here"}
	if a.RemoveUnattributed {
		return a.unlessItAnswers(v.with("unattributed is set to remove"))
	}
	v.Kind = Report
	v.Advice = "It may be set aside for a machine to come, or be left over from before the janitor. " +
		"The setting unattributed: remove clears such entries after the grace."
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
