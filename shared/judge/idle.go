package judge

import "slices"

// Work is the facts that could show an instance at work. Each is empty if there is none of its kind.
type Work struct {
	// Earlier is the sign that an earlier run saw, in the words of Lasting.
	Earlier string
	// Node is its name as a Node of any cluster, Ready or not.
	Node string
	// Route is one that has it as the next hop, and DNSName a record that names it.
	Route, DNSName                         string
	ElasticIP, LateVolume, SecondInterface string
	// StartedAgain says that somebody has stopped and started it.
	StartedAgain bool
	// Forwards says that its source/destination check is off, as a NAT instance's or a firewall's is.
	Forwards bool
	Targets  []Target
	// Classic is a Classic load balancer that lists it.
	Classic string

	// PersistentSpot is a request that would launch another.
	PersistentSpot string
	// Stopped says that the janitor has stopped it. CannotStop says why it could not, if it is to be stopped first.
	Stopped    bool
	CannotStop string
	// FailedBefore names its targets that failed their checks before that stop. Any other fails only because of it.
	FailedBefore []string
}

// Target is a registration of the instance, by ID or by address.
type Target struct {
	// Name is the item with its group.
	Name, State string
}

// Lasting gives the first sign that spares the instance for good, or "". Its words follow "it is" and "it was".
// A target in any other state than healthy spares it only while that lasts.
func (w Work) Lasting() string {
	healthy := slices.IndexFunc(w.Targets, func(t Target) bool { return t.State == "healthy" })
	switch {
	case w.Node != "":
		return "the Node " + w.Node
	case w.Route != "":
		return "the next hop of " + w.Route
	case w.ElasticIP != "":
		return "the holder of the Elastic IP " + w.ElasticIP
	case w.LateVolume != "":
		return "using the volume " + w.LateVolume + ", which was attached after its launch"
	case w.SecondInterface != "":
		return "using a second interface, " + w.SecondInterface
	case w.StartedAgain:
		return "one that somebody has stopped and started again"
	case w.DNSName != "":
		return "named by the DNS record " + w.DNSName
	case healthy >= 0:
		return "the healthy target " + w.Targets[healthy].Name
	case w.Classic != "":
		return "behind the Classic load balancer " + w.Classic
	}
	return ""
}

// Idle upholds a verdict to remove a twin only if nothing shows it at work, and no run has seen it so.
func (t Twins) Idle(twin Verdict, keeper Instance, w Work) Verdict {
	// A machine controller registers each launch before it knows which will join. Anyone else's unhealthy target may be a standby.
	byMachine := keeper.Claim.Machine != ""
	switch {
	case w.Lasting() != "":
		return twin.but("it is "+w.Lasting(), t.byHand())
	case w.Earlier != "":
		return twin.but("a run has seen it at work: it was "+w.Earlier, t.byHand())
	case w.Forwards && !byMachine:
		return twin.but("its source/destination check is off, as a standby NAT instance's or firewall's is", t.byHand())
	}
	balanced := "is behind no load balancer"
	for _, target := range w.Targets {
		failing := target.State == "unhealthy"
		if w.Stopped {
			failing = (failing || target.State == "unused") && slices.Contains(w.FailedBefore, target.Name)
		}
		if !failing || !byMachine {
			return twin.but("it is the registered target "+target.Name+", where it is "+target.State, t.byHand())
		}
		balanced = "passes no health check"
	}
	switch {
	case w.PersistentSpot != "":
		return twin.but("its persistent Spot request "+w.PersistentSpot+" would launch another",
			"Cancel that request, and then run "+t.Terminate+".")
	case w.CannotStop != "":
		return twin.but("a duplicate is stopped first, and "+w.CannotStop+" cannot be stopped without loss", t.byHand())
	}
	return twin.with("no run has seen it at work: it " + balanced + ", is no Node and no route's next hop, " +
		"has no Elastic IP, second interface or volume attached after its launch, and was never started again")
}
