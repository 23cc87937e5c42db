package judge

import "time"

// Interface is the facts about a network interface that is attached to nothing.
type Interface struct {
	// Maker is the controller that made it for Owner, in words. Without one, Owner is the machine that it was last seen on.
	Maker string
	// Unlisted is the maker's name, if interfaces.makers would have to list it and does not.
	Unlisted string
	Owner    Owner
	// Wanted says that the owner's Machine exists and has not failed, and Failed that it has.
	Wanted, Failed bool
	// WasOn names a machine that it was once attached to, where that is unusual for a leak.
	WasOn  string
	Static bool
	// ElasticIP is one that somebody has put on it.
	ElasticIP string
	// Trunk is the interface that a pod's branch interface hangs on.
	Trunk     string
	TrunkGone bool
	// FileSaved is the time of a --machines file that stands in for its cluster.
	FileSaved, Now time.Time
	// Delete is the command that deletes it by hand.
	Delete string
}

// Verdict keeps an interface for as long as its machine exists or may yet come: controllers make the interface first.
func (n Interface) Verdict() Verdict {
	v := Verdict{
		Kind: Remove, Machine: n.Owner.Label, Direct: n.Owner.Fate == LongGone,
		Reason: "it is attached to nothing, and " + n.Maker + " made it for " + n.Owner.Label + ", which " + n.Owner.State,
	}
	byHand := "If nobody is rebuilding the machine, run " + n.Delete + "."
	switch doubt := FileDoubt(n.FileSaved, time.Time{}, n.Now); {
	case n.TrunkGone:
		return report("it is a pod's branch interface, attached to nothing, and its trunk "+n.Trunk+" is gone",
			"It holds an address, and keeps its subnet and security groups from being deleted. To delete it, run "+n.Delete+".")
	case n.Owner.Fate == 0 && n.WasOn != "":
		return report("it is attached to nothing, and was once attached to "+n.WasOn, "It may have been kept on purpose. "+byHand)
	case n.Owner.Fate == 0 && n.Trunk == "":
		return notJudged("loose interfaces that no known controller made and no known machine had")
	case !n.Owner.gone():
		return fine()
	case n.Wanted:
		v = v.but("its Machine exists and has not failed, so the VM may yet come",
			"If that Machine is stuck, delete it in its cluster; the NIC then goes too.")
		v.ShownAfterGrace = true
		return v
	case n.Maker == "":
		return report("it is attached to nothing, and has outlived "+n.Owner.Label+", which "+n.Owner.State,
			"It may have been kept on purpose. "+byHand).leftBy(n.Owner)
	case n.WasOn != "":
		return v.but("it was once attached to "+n.WasOn, byHand)
	case n.ElasticIP != "":
		return v.but("it has the Elastic IP "+n.ElasticIP, byHand)
	case n.Static:
		return v.but("it has a static address", byHand)
	case doubt != "":
		return v.but(doubt, "Save the machines again, and run again.")
	case !n.Failed && !n.FileSaved.IsZero():
		return v.but("a --machines file may list only some Machines, so it cannot show that none is making that VM", byHand)
	case n.Unlisted != "":
		return v.but("interfaces.makers does not list "+n.Unlisted,
			"To have such interfaces deleted, add "+n.Unlisted+" to interfaces.makers. For this one, run "+n.Delete+".")
	}
	return v
}
