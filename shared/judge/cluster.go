package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

const clusterTagPrefix = "kubernetes.io/cluster/"

func eksClusterTags() []string {
	return []string{"eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name"}
}

// clusterNameTags have a cluster's name as their value.
func clusterNameTags() []string {
	return append(eksClusterTags(), "elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name", "io.cilium/cluster-name")
}

// ClusterTagKeys are the keys by which ClustersThatMade goes, as patterns for EC2's filters.
func ClusterTagKeys() []string { return append(clusterNameTags(), clusterTagPrefix+"*") }

func valuesOf(tags map[string]string, keys ...string) []string {
	return lists.Pick(keys, func(key string) (string, bool) { return tags[key], tags[key] != "" })
}

// ClustersThatMade names the clusters that a thing on AWS was made for. One that is only shared with a cluster outlives it on purpose.
func ClustersThatMade(tags map[string]string) []string {
	names := valuesOf(tags, clusterNameTags()...)
	for key, value := range tags {
		if name, is := strings.CutPrefix(key, clusterTagPrefix); is && name != "" && value == "owned" {
			names = append(names, name)
		}
	}
	return lists.Where(lists.SortedSet(names), func(name string) bool { return tags[clusterTagPrefix+name] != "shared" })
}

// ClustersThatRun names the clusters that an instance may be part of. Any mention counts, since it is taken as a sign of life.
func ClustersThatRun(tags map[string]string) []string {
	names := valuesOf(tags, append(clusterNameTags(), "KubernetesCluster")...)
	for key := range tags {
		if name, is := strings.CutPrefix(key, clusterTagPrefix); is {
			names = append(names, name)
		}
	}
	return lists.SortedSet(names)
}

// TiedToEKS reports whether EKS's own tags tie an instance to the cluster. Such instances are what outlives an EKS cluster.
func TiedToEKS(tags map[string]string, cluster string) bool {
	return slices.Contains(valuesOf(tags, eksClusterTags()...), cluster)
}

// Remnant is one thing that carries a cluster's tags.
type Remnant struct {
	// Kind is as in "target group", and Label names the thing.
	Kind, Label string
	// MonthlyCost is an estimate. Unpriced marks a thing that costs money, and that the table of prices lacks.
	MonthlyCost float64
	Unpriced    bool
	// Kept says why the commands leave it alone, if they do.
	Kept string
}

// Cluster is the facts about a cluster that some things' tags name.
type Cluster struct {
	Name string
	// InEKS says that EKS lists it, and Configured that the configuration does.
	InEKS, Configured bool
	// InUse says that it has an instance or a healthy target, or that an instance which is none of its remnants uses one of them.
	InUse bool
	// New says that one of its remnants is younger than the grace. An installer makes load balancers before machines.
	New      bool
	Remnants []Remnant
	// Delete are the commands that delete the remnants, in order. Obstacles are what would stop one of them.
	Delete    [][]string
	Obstacles []string
}

// Verdict only reports: none of this can be put back.
func (c Cluster) Verdict() Verdict {
	switch {
	case c.InEKS || c.Configured || c.InUse || len(c.Remnants) == 0:
		return fine()
	case c.New:
		return notJudged("clusters with no instance that have made something within the grace")
	}
	v := Verdict{Kind: Report, Evidence: []string{"EKS does not list it, it is not configured, and nothing shows it at work"}}
	var counts []string
	unpriced := map[string]bool{}
	for _, same := range lists.GroupBy(c.Remnants, func(r Remnant) string { return r.Kind }) {
		counts = append(counts, text.Count(len(same), same[0].Kind))
		v.Evidence = append(v.Evidence, same[0].Kind+"s: "+strings.Join(lists.Map(same, func(r Remnant) string { return r.Label }), ", "))
	}
	for _, r := range c.Remnants {
		if v.MonthlyCost += r.MonthlyCost; r.Unpriced {
			unpriced[r.Kind+"s"] = true
		}
		if r.Kept != "" {
			v.Evidence = append(v.Evidence, "the commands leave "+r.Label+" alone: "+r.Kept)
		}
	}
	v.Reason = "the cluster " + c.Name + " is gone, and has left " + strings.Join(counts, ", ")
	if v.MonthlyCost = Cents(v.MonthlyCost); v.MonthlyCost > 0 {
		v.Reason += fmt.Sprintf("; they cost about $%.2f a month", v.MonthlyCost)
		v.Evidence = append(v.Evidence, "the estimate is from "+PriceBasis)
	}
	if len(unpriced) > 0 {
		v.Reason += "; the janitor has no price for some " + strings.Join(slices.Sorted(maps.Keys(unpriced)), " and ")
	}
	v.Evidence = append(v.Evidence, c.Obstacles...)
	v.Advice = "Check that the cluster does not run in another account or region, and take a snapshot of any volume whose data is wanted."
	if len(c.Delete) > 0 {
		v.Advice += " A security group can stay in use for some minutes; scan again for what is then left. To delete them for good, run " +
			text.Commands(c.Delete...) + "."
	}
	return v
}
