package judge

import (
	"fmt"
)

// Unused is the facts about a disk or a public address that nothing is attached to.
type Unused struct {
	// What describes it, as in "the 500 GiB gp3 volume".
	What string
	// Last is the machine that last had it, if one is known.
	Last Owner
	// OfClaim marks the disk of a Kubernetes volume claim, which is unattached whenever no pod mounts it.
	OfClaim bool
	// New says that it was made too lately to have been attached.
	New         bool
	MonthlyCost float64
	// Caution says what deleting it would lose, and Delete is the command.
	Caution, Delete string
}

// Verdict only reports: data and public addresses cannot be put back.
func (u Unused) Verdict() Verdict {
	if u.OfClaim {
		return notJudged("unattached disks of Kubernetes volume claims, which a pod may yet mount")
	} else if u.New {
		return notJudged("unattached disks that are younger than the grace")
	}
	v := report(u.What+" is attached to nothing", u.Caution+" If it is not wanted, run "+u.Delete+".")
	switch {
	case u.Last.gone():
		v.Reason += "; it was left by " + u.Last.Label + ", which " + u.Last.State
		v.Machine = u.Last.Label
	case u.Last.Fate == Exists:
		v.Reason += "; it was last on " + u.Last.Label + ", which still exists"
	}
	if v.MonthlyCost = u.MonthlyCost; v.MonthlyCost == 0 {
		return v.with("the janitor has no price for this kind")
	}
	v.Reason += fmt.Sprintf("; it costs about $%.2f a month", v.MonthlyCost)
	return v.with("the estimate is from " + PriceBasis)
}

// OfClaim reports whether a disk's tags show that Kubernetes made it for a volume claim.
func OfClaim(tags map[string]string) bool {
	return hasKey(tags, "csivolumename", "ebs.csi.aws.com/cluster", "kubernetes.io/created-for/",
		"kubernetes.io-created-for-", "k8s-azure-created-by")
}
