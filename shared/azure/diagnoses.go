package azure

import (
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/text"
)

// diagnosis is a failure's cause in plain words, with the fix.
type diagnosis struct {
	// cause tells one kind of failure from another on the same resource.
	cause, reason, advice, said string
	// quota names the one that was hit, which all of a subscription's resources in a region share.
	quota string
}

// diagnose returns false for a failure that has no known cause, or that only means "try again".
func diagnose(signal event.Signal) (diagnosis, bool) {
	id, _ := armid.Parse(signal.Resource)
	d, known := firstDiagnosis(id, signal.Failure.Causes,
		spotInAvailabilitySet, denyAssignment, missingPermission, waitsForFailedResource, stillInUse, byCode, quota, lock, policyDenial)
	if known {
		return d, true
	}
	for _, c := range slices.Backward(signal.Failure.Causes) {
		if find([]event.Cause{c}, tryAgainCodes()...) != nil {
			return diagnosis{}, false
		}
		if c.Code != "" || c.Message != "" {
			return diagnosis{
				cause: c.Code, reason: c.Code + " (" + c.Message + ")", said: c.Code + ": " + c.Message,
				advice: "For the whole entry, run " +
					text.Command("az", "monitor", "activity-log", "list", "--resource-id", signal.Resource, "--status", "Failed") + ".",
			}, true
		}
	}
	return diagnosis{}, false
}

// firstDiagnosis starts at the innermost cause, which is the most telling. The outer ones are mostly wrappers.
func firstDiagnosis(id armid.ID, causes []event.Cause, explainers ...func(armid.ID, event.Cause) (diagnosis, bool)) (diagnosis, bool) {
	for _, c := range slices.Backward(causes) {
		for _, explain := range explainers {
			if d, known := explain(id, c); known {
				d.said = c.Code + ": " + c.Message
				return d, true
			}
		}
	}
	return diagnosis{}, false
}

func tryAgainCodes() []string {
	return []string{
		"RetryableError", "RetryableErrorDueToAnotherOperation", "AnotherOperationInProgress",
		"CanceledAndSupersededDueToAnotherOperation", "Canceled",
		"OperationPreempted", "PreconditionFailed", "PreconditionFailedEtagMismatch", "NicReservedForAnotherVm",
		"ReferencedResourceNotProvisioned",
		"TooManyRequests", "SubscriptionRequestsThrottled", "ServiceUnavailable", "GatewayTimeout", "InternalServerError", "ServerTimeout",
	}
}

func mentions(c event.Cause, words ...string) bool {
	said := strings.ToLower(c.Code + " " + c.Message)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(said, word) })
}

func spotInAvailabilitySet(_ armid.ID, c event.Cause) (diagnosis, bool) {
	return diagnosis{
		cause: "Spot in an availability set", reason: "a Spot VM cannot be in an availability set",
		advice: "In a region without zones, older machine controllers put every VM in one. Upgrade the cluster, use a region with zones, " +
			"or take spotVMOptions out of the machine set. " +
			"leaked-interfaces removes the NICs that the attempts leave.",
	}, mentions(c, "spot", "availability set")
}

func missingPermission(_ armid.ID, c event.Cause) (diagnosis, bool) {
	d, parsed := parseDenial(c.Message)
	if !parsed || !mentions(c, "authorizationfailed") {
		return diagnosis{}, false
	}
	var lacks []string
	var commands [][]string
	for i, action := range d.actions {
		scope := d.scopes[min(i, len(d.scopes)-1)]
		lacks = append(lacks, action+" on "+scope)
		commands = append(commands, []string{
			"az", "role", "assignment", "create", "--assignee-object-id", d.principal, "--role", roleFor(action), "--scope", scope,
		})
	}
	return diagnosis{
		cause: "missing " + strings.Join(d.actions, ", "), reason: "the identity " + d.principal + " lacks " + strings.Join(lacks, " and "),
		advice: "If that identity should have the right, run " + text.Commands(slices.CompactFunc(commands, slices.Equal)...) + ".",
	}, true
}

// roleFor names a built-in role that has the action.
func roleFor(action string) string {
	switch lower := strings.ToLower(action); {
	case strings.HasPrefix(lower, "microsoft.network/"):
		return "Network Contributor"
	case strings.HasPrefix(lower, "microsoft.managedidentity/"):
		return "Managed Identity Operator"
	case strings.HasPrefix(lower, "microsoft.compute/virtualmachine"), strings.HasPrefix(lower, "microsoft.compute/availabilitysets/"):
		return "Virtual Machine Contributor"
	}
	return "Contributor"
}

func quota(id armid.ID, c event.Cause) (diagnosis, bool) {
	d := diagnosis{cause: "quota", quota: c.Code}
	usage := []string{"az", "vm", "list-usage"}
	cores := regexp.MustCompile(`(?i)\w+Family Cores|Total Regional Cores|LowPriorityCores`).FindString(c.Message)
	switch {
	case cores != "":
		d.quota, d.advice = cores, "Free some of it, take a size of another family, or ask for more."
	case strings.HasSuffix(c.Code, "PublicIPCountLimitReached"):
		d.quota, usage = "public IP addresses", []string{"az", "network", "list-usages"}
		d.advice = "Delete the public IPs that nothing uses, which idle-addresses finds, or ask for more."
	case strings.HasSuffix(c.Code, "LimitReached"):
		d.advice, usage = "Free some of it, or ask for more.", []string{"az", "network", "list-usages"}
	default:
		d.quota, d.advice = "", "Free some of it, or ask for more."
	}
	usage = append(usage, "--subscription", id.Subscription, "--output", "table")
	if region := regexp.MustCompile(`(?i)Location: (\w+)`).FindStringSubmatch(c.Message); region != nil && d.quota != "" {
		d.quota += " in " + strings.ToLower(region[1])
		usage = append(usage, "--location", region[1])
		d.advice += " To see it, run " + text.Command(usage...) + "."
	} else {
		d.advice += " To see it, add the region as --location to " + text.Command(usage...) + "."
	}
	d.reason = "the subscription's quota of " + d.quota + " does not allow it"
	if d.quota == "" {
		d.reason = "the subscription's quota does not allow it (" + c.Code + ": " + c.Message + ")"
	}
	return d, cores != "" || mentions(c, "quota") || strings.HasSuffix(c.Code, "LimitReached")
}

// byCode explains the failures whose code alone says what to do.
func byCode(_ armid.ID, c event.Cause) (diagnosis, bool) {
	const overconstrained = "Ask for less: another size, another zone or none, no Spot, or no proximity placement group."
	known := map[string]struct{ reason, advice string }{
		"allocationfailed": {"the region has no capacity for that size", "Take another size, or try again later."},
		"zonalallocationfailed": {
			"the zone has no capacity for that size", "Take another zone or another size, or try again later.",
		},
		"overconstrainedallocationrequest":      {"no hardware in the region meets all that was asked for", overconstrained},
		"overconstrainedzonalallocationrequest": {"no hardware in the zone meets all that was asked for", overconstrained},
		"skunotavailable": {
			"the size is not offered there, or its Spot capacity has run out", "Take another size, zone or region, or no Spot.",
		},
		"subnetisfull": {
			"the subnet has no free address",
			"Free addresses in the subnet, or use a larger one. Leaked NICs hold them, and leaked-interfaces finds those.",
		},
	}[strings.ToLower(c.Code)]
	if mentions(c, "marked for deletion") {
		known.reason = "the VM is marked for deletion"
		known.advice = "Repeat the VM's delete: Azure allows nothing else on it or its NIC until then."
	}
	return diagnosis{cause: c.Code, reason: known.reason + " (" + c.Code + ")", advice: known.advice}, known.reason != ""
}

func denyAssignment(_ armid.ID, c event.Cause) (diagnosis, bool) {
	return diagnosis{
		cause: "deny assignment", reason: "a deny assignment forbids it, whatever the caller's role",
		advice: "No role helps. Make the change through the cluster (AKS or Azure Red Hat OpenShift) or the deployment stack that " +
			"manages the resource group.",
	}, mentions(c, "denyassignment") || mentions(c, "deny assignment")
}

func lock(id armid.ID, c event.Cause) (diagnosis, bool) {
	return diagnosis{
		cause: "lock", reason: "a lock forbids it",
		advice: "To see whose it is, run " +
			text.Command("az", "lock", "list", "--subscription", id.Subscription, "--resource-group", id.Group) + ".",
	}, strings.EqualFold(c.Code, "ScopeLocked")
}

func policyDenial(id armid.ID, c event.Cause) (diagnosis, bool) {
	return diagnosis{
		cause: "policy", reason: "a policy forbids it",
		advice: "Meet the policy that Azure's message names, or ask for an exemption. To list them, run " +
			text.Command("az", "policy", "assignment", "list", "--subscription", id.Subscription, "--resource-group", id.Group,
				"--disable-scope-strict-match") + ".",
	}, strings.EqualFold(c.Code, "RequestDisallowedByPolicy")
}
