package judge

import (
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
)

// Maker is a controller that makes network interfaces, with the marks by which its own are known.
type Maker struct {
	// Setting is its name in interfaces.makers. It is empty for one that needs no listing.
	Setting, Words string
	onAzure        bool
	// pattern matches an interface's description on AWS and its name on Azure. Its group is the machine, unless machineTag names that.
	pattern    *regexp.Regexp
	machineTag string
	// cluster, if set, must find a cluster in the tags, whose keys it is given in lower case.
	cluster func(tags map[string]string) string
}

// Makers are all that the janitor knows.
type Makers []Maker

// KnownMakers compiles the table. The first row that fits counts.
func KnownMakers() Makers {
	pattern := regexp.MustCompile
	return Makers{
		{Words: "the VPC CNI", pattern: pattern(`^aws-K8S-()`), machineTag: "node.k8s.amazonaws.com/instance_id"},
		{Setting: "cilium", Words: "Cilium", pattern: pattern(`^Cilium-CNI \((i-[0-9a-f]+)\)$`)},
		{Words: "the machine controller", onAzure: true, pattern: pattern(`(?i)^(.+)-nic(?:-\d+)?$`), cluster: openShiftOrClusterAPI},
		{Setting: "gardener", Words: "Gardener", onAzure: true, pattern: pattern(`(?i)^(.+)-nic$`), cluster: gardenerCluster},
		{Setting: "karpenter", Words: "Karpenter", onAzure: true, pattern: pattern(`(?i)^(aks-.+)$`), cluster: karpenterCluster},
	}
}

// OptionalMakers lists what interfaces.makers may hold.
func OptionalMakers() []string {
	return lists.Pick(KnownMakers(), func(m Maker) (string, bool) { return m.Setting, m.Setting != "" })
}

// Made says who made an interface, and for which machine. The zero value is nobody that the janitor knows.
type Made struct {
	Maker
	Machine, Cluster string
}

// Of reads an interface's description on AWS, or its name on Azure, and its tags.
func (all Makers) Of(onAzure bool, label string, tags map[string]string) Made {
	lowered := make(map[string]string, len(tags))
	for key, value := range tags {
		lowered[strings.ToLower(key)] = value
	}
	for _, m := range all {
		match := m.pattern.FindStringSubmatch(label)
		if m.onAzure != onAzure || match == nil {
			continue
		}
		made := Made{Maker: m, Machine: match[1]}
		if m.machineTag != "" {
			made.Machine = tags[m.machineTag]
		}
		if m.cluster != nil {
			made.Cluster = m.cluster(lowered)
		}
		if made.Machine != "" && (m.cluster == nil || made.Cluster != "") {
			return made
		}
	}
	return Made{}
}

// Interface starts the facts about what was made. listed is interfaces.makers.
func (m Made) Interface(listed []string) Interface {
	n := Interface{Maker: m.Words}
	if m.Cluster != "" {
		n.Maker += " of cluster " + m.Cluster
	}
	if !slices.Contains(listed, m.Setting) {
		n.Unlisted = m.Setting
	}
	return n
}

// afterPrefix returns the rest of a key that starts with one of the prefixes, if its value is wanted.
func afterPrefix(tags map[string]string, wanted func(value string) bool, prefixes ...string) (rest string) {
	for key, value := range tags {
		for _, prefix := range prefixes {
			if after, has := strings.CutPrefix(key, prefix); has && wanted(strings.ToLower(value)) {
				rest = max(rest, after)
			}
		}
	}
	return rest
}

func openShiftOrClusterAPI(tags map[string]string) string {
	return afterPrefix(tags, func(value string) bool { return value == "owned" },
		"kubernetes.io_cluster.", "kubernetes.io-cluster-", "kubernetes.io_cluster_", "sigs.k8s.io_cluster-api-provider-azure_cluster_")
}

func gardenerCluster(tags map[string]string) string {
	notShared := func(value string) bool { return value != "shared" }
	if afterPrefix(tags, notShared, "kubernetes.io-role-") == "" {
		return ""
	}
	return afterPrefix(tags, notShared, "kubernetes.io-cluster-")
}

func karpenterCluster(tags map[string]string) string {
	// AKS makes and names these itself, so the NIC's name need not be its VM's.
	if _, byAKS := tags["karpenter.azure.com_aksmachine_nodeclaim"]; byAKS {
		return ""
	}
	return tags["karpenter.azure.com_cluster"]
}
