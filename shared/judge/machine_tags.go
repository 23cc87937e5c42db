package judge

import (
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
)

// InFleet reports whether the tags say that something else launched the instance as one of many, and looks after it.
func InFleet(tags map[string]string) bool {
	return hasKey(tags, "aws:autoscaling:", "aws:ec2:fleet-id", "aws:ec2spot:", "aws:elasticmapreduce:", "aws:batch:", "awsbatchservicetag",
		"elasticbeanstalk:", "eks:nodegroup-name", "alpha.eksctl.io/nodegroup-name", "karpenter.sh/", "karpenter.k8s.aws/")
}

// OfKarpenter reports whether the tags are those of an instance that Karpenter has launched. People put karpenter.sh/discovery on anything.
func OfKarpenter(tags map[string]string) bool {
	return hasKey(tags, "karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.sh/provisioner-name")
}

// ClustersOf adds to the owning clusters the one that EKS's or Karpenter's own tag names.
func ClustersOf(tags map[string]string) []string {
	named := lists.Pick([]string{"eks:eks-cluster-name", "karpenter.sh/managed-by"}, func(key string) (string, bool) {
		return tags[key], tags[key] != ""
	})
	return lists.Distinct(append(OwningClusters(tags), named...))
}

// TaggedAsNode reports whether the tags of a machine, or of its NIC, show a Kubernetes node. Azure allows no slash in a key.
func TaggedAsNode(tags map[string]string) bool {
	return hasKey(tags, "kubernetes.io/cluster/", "kubernetescluster", "sigs.k8s.io/cluster-api-provider-aws/cluster/",
		"eks:", "aws:eks:", "alpha.eksctl.io/", "karpenter.",
		"kubernetes.io_cluster", "kubernetes.io-cluster-", "sigs.k8s.io_cluster-api-provider-azure_cluster_", "aks-managed-")
}

// MadeByCNI reports whether the description of an interface on AWS is one that a CNI gives to those that it makes for pods.
func MadeByCNI(description string) bool {
	return strings.HasPrefix(description, "aws-K8S-") || strings.HasPrefix(description, "Cilium-CNI")
}

// hasKey reports whether a key starts with one of the prefixes, which are in lower case.
func hasKey(tags map[string]string, prefixes ...string) bool {
	for key := range tags {
		key = strings.ToLower(key)
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return true
		}
	}
	return false
}
