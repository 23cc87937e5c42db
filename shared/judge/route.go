package judge

import (
	"fmt"
	"net/netip"
	"slices"

	"cloudjanitor/shared/text"
)

// Route is the facts about a route.
type Route struct {
	// Destination is invalid for a prefix list or a service tag.
	Destination netip.Prefix
	PodCIDRs    []netip.Prefix
	// Dead says in words that its next hop is gone, and is empty if it is not.
	Dead string
	// NotToDeadMachine says that the hop which Dead speaks of is something else than a machine that is known to be gone.
	NotToDeadMachine bool
	// NotJudged, if Dead is empty, is as in Verdict.
	NotJudged string
	// Delete is the command that deletes it by hand.
	Delete string
	// MissingFor, in place of all else, is a node that has no route though its neighbours have.
	MissingFor string
}

// Verdict removes only one node's route. Without a wider one, which is an appliance's,
// its traffic would follow the default route and so bypass the appliance.
func (r Route) Verdict() Verdict {
	if r.MissingFor != "" {
		return report("no route leads to the node "+r.MissingFor+", so its pods cannot be reached from other nodes",
			"The cluster makes these routes. Look for a failed write to the table under failed-operations, and run "+
				text.Command("kubectl", "describe", "node", r.MissingFor)+".")
	}
	destination, podCIDRs := r.Destination, r.PodCIDRs
	widest := 22
	if destination.Addr().Is6() {
		widest = 64
	}
	byHand := "Point it at the replacement. If there is none, and its traffic may follow the table's other routes, run " + r.Delete + "."
	verdict := Verdict{Kind: Remove, Reason: r.Dead}
	whole := slices.IndexFunc(podCIDRs, func(pods netip.Prefix) bool {
		return pods.Overlaps(destination) && destination.Bits() <= pods.Bits()
	})
	switch {
	case r.Dead == "":
		return notJudged(r.NotJudged)
	case r.NotToDeadMachine || !destination.IsValid():
		return report(r.Dead, byHand)
	case destination.Bits() < widest:
		return verdict.but(fmt.Sprintf("%s is wider than /%d, so it is no single node's route", destination, widest),
			"It is likely an appliance's. "+byHand)
	case whole >= 0:
		return verdict.but(fmt.Sprintf("%s takes in all of the pod range %s, so it is no single node's route",
			destination, podCIDRs[whole]),
			"It is likely an appliance's. "+byHand)
	case slices.ContainsFunc(podCIDRs, destination.Overlaps):
		return verdict.with("its destination, " + destination.String() + ", is one node's part of podCIDRs")
	}
	objection := "its destination is not in podCIDRs"
	if len(podCIDRs) == 0 {
		objection = "podCIDRs is not set, so the janitor cannot tell a node's route from an appliance's"
	}
	verdict = verdict.but(objection, "If it is a node's, put the pods' range in podCIDRs to have such routes removed. "+byHand)
	verdict.LacksSetting = true
	return verdict
}
