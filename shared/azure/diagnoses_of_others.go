package azure

import (
	"regexp"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// These explain a failure for which another resource is to blame. Only Azure's message names that one.

// firstOtherResource returns the first resource that a message names, other than the one that failed.
func firstOtherResource(failed armid.ID, message string) (armid.ID, bool) {
	named := lists.Pick(regexp.MustCompile(`(?i)/subscriptions/[^\s,;'"]+`).FindAllString(message, -1), func(word string) (armid.ID, bool) {
		id, isID := armid.Parse(strings.TrimRight(word, ".)]"))
		return id, isID && id.Key() != failed.Key()
	})
	if len(named) == 0 {
		return armid.ID{}, false
	}
	return named[0], true
}

// waitsForFailedResource is the one "try again" that no wait cures.
func waitsForFailedResource(id armid.ID, c event.Cause) (diagnosis, bool) {
	if !mentions(c, "referencedresourcenotprovisioned", "in failed state") {
		return diagnosis{}, false
	}
	const cure = "Waiting does not help. Writing it back unchanged clears that state"
	other, named := firstOtherResource(id, c.Message)
	if !named {
		return diagnosis{
			cause: c.Code, reason: "a resource that it uses is in the state Failed (" + c.Message + ")", advice: cure + ".",
		}, true
	}
	failed := other.Top()
	command := []string{"az", "resource", "update", "--ids", failed.String()}
	switch instance := other.Ancestor(2); {
	case failed.Type() == armid.Interface:
		command = []string{"az", "network", "nic", "update", "--ids", failed.String()}
	case instance.Type() == armid.Instance:
		command = []string{"az", "vmss", "update-instances", "--ids", failed.String(), "--instance-ids", instance.Name()}
		failed = instance
	}
	name := armid.ShortName(failed.String())
	return diagnosis{
		cause: "waits for " + strings.ToLower(name), reason: "it uses " + name + ", which is in the state Failed",
		advice: cure + "; to do so, run " + text.Command(command...) + ".",
	}, true
}

// stillInUse explains a delete that failed, and names what holds the resource.
func stillInUse(id armid.ID, c event.Cause) (diagnosis, bool) {
	known := map[string]struct{ reason, advice string }{
		"nicinuse": {"the NIC is still attached", "Delete its VM, or detach it, and then delete the NIC again."},
		"publicipaddresscannotbedeleted": {
			"the public IP is still in use", "Take it off the NIC, load balancer or gateway that has it, and then delete it again.",
		},
		"inusesubnetcannotbedeleted": {
			"the subnet is still in use", "Delete what is in it, or move that to another subnet, and then delete it again.",
		},
		"loadbalancerinusebyvirtualmachinescaleset": {
			"a scale set still names the load balancer",
			"Take its pools out of that scale set's model, update the instances, and then delete it again.",
		},
	}[strings.ToLower(c.Code)]
	if known.reason == "" || mentions(c, "marked for deletion") {
		return diagnosis{}, false
	}
	d := diagnosis{cause: c.Code, reason: known.reason + " (" + c.Code + ")", advice: known.advice}
	holder, named := firstOtherResource(id, c.Message)
	switch {
	case mentions(c, "serviceassociationlink") || mentions(c, "resourcenavigationlink"):
		d.reason = strings.TrimSpace("the subnet is held by the service link "+holder.Name()) + " (" + c.Code + ")"
		d.advice = "Only the service that made the link can remove it. Disconnect the app, " +
			"container group or other service from the subnet. " +
			"If that is deleted already, make one again under its name, connect it and disconnect it, or open a support case."
	case !named:
	case holder.Top().Type() == armid.Interface && strings.EqualFold(c.Code, "InUseSubnetCannotBeDeleted"):
		d.reason += ": it holds the NIC " + holder.Top().Name()
		d.advice = "Delete that NIC, or whatever has it, and then delete the subnet again. " +
			"leaked-interfaces finds the NICs that nothing has."
	default:
		d.reason += ": Azure names " + holder.Top().Path[0] + "/" + holder.Top().Name()
	}
	return d, true
}
