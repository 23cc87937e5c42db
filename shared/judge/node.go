package judge

import (
	"strings"

	"cloudjanitor/shared/text"
)

// Node is the facts about a Kubernetes Node and the machine that its provider ID names.
type Node struct {
	Name, ProviderID string
	Ready            bool
	// HangsOn names the finalizers that its deletion waits for, if that has begun.
	HangsOn string
	// Machine is zero if this place cannot say what became of it.
	Machine Owner
}

// Verdict reports a Node whose machine is gone.
func (n Node) Verdict() Verdict {
	switch {
	case n.Machine.Fate == 0 && !n.Ready:
		return notJudged("Nodes that are not Ready, and whose provider ID names no machine of the places that were read")
	case !n.Machine.gone():
		return fine()
	}
	v := report("the Node is still registered, but its machine "+n.Machine.Label+" "+n.Machine.State,
		"Against that cluster, run "+n.kubectl("delete")+".")
	if n.HangsOn != "" {
		v.Reason += ", and its deletion hangs on the finalizer " + n.HangsOn
		v.Advice = "Deleting it again does not help. Find out why the finalizer's controller has not finished. To drop the finalizer, " +
			"run against that cluster " +
			n.kubectl("patch", "--type", "merge", "--patch", `{"metadata":{"finalizers":null}}`) + "."
	}
	return v.with("its provider ID is " + n.ProviderID)
}

func (n Node) kubectl(verb string, flags ...string) string {
	command := []string{"kubectl", verb, "node"}
	if strings.HasPrefix(n.Name, "-") {
		return text.Command(append(append(command, flags...), "--", n.Name)...) // or a name such as --all would be a flag
	}
	return text.Command(append(append(command, n.Name), flags...)...)
}
