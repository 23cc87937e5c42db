package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
)

type clusterCandidate = engine.Candidate[judge.Cluster]

func deletedClusters() rule[judge.Cluster] {
	return rule[judge.Cluster]{Name: "deleted-clusters", List: listClusters, Judge: judge.Cluster.Verdict, PinsNothing: true}
}

// clusterReads is one pass's reads of what clusters have made.
type clusterReads struct {
	*view
	// attached has the volumes and interfaces that are in use. Live clusters have very many, so they are read only if one looks gone.
	attached memo.Reads[struct{}, map[string][]remnant]
	// securityGroups are all of the region's, since any may refer to a cluster's.
	securityGroups []securityGroup
}

func listClusters(ctx context.Context, v *view, add func(clusterCandidate)) error {
	if v.unreadable != nil {
		return v.unreadable
	}
	r := &clusterReads{view: v}
	all, err := r.readRemnants(ctx)
	if err != nil {
		return err
	}
	// EKS comes last, so that a cluster which is made meanwhile is listed before anything of it is seen.
	inEKS, err := everyPage(ctx, eks.NewListClustersPaginator(v.eks(), &eks.ListClustersInput{Include: []string{"all"}}),
		func(page *eks.ListClustersOutput) []string { return page.Clusters })
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for _, i := range lists.Where(v.everyInstance, (*instance).present) {
		for _, name := range judge.ClustersThatRun(i.tags) {
			running[name] = running[name] || !judge.TiedToEKS(i.tags, name)
		}
	}
	byName := byCluster(all)
	v.pass.Count("clusters", len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := clusterCandidate{
			Thing: engine.Thing{Resource: v.arn("eks", "cluster/"+name), Name: "cluster " + name, Item: name},
			Facts: judge.Cluster{Name: name, InEKS: slices.Contains(inEKS, name), Configured: v.isConfigured(name), InUse: running[name]},
		}
		if f := c.Facts; !f.InEKS && !f.Configured && !f.InUse {
			if !v.hasRemnantInScope(c.Thing, byName[name]) {
				continue
			}
			c.Team = r.pass.TeamOf(lists.Map(byName[name], func(one remnant) map[string]string { return one.tags })...)
			c.Read = func(ctx context.Context, c *clusterCandidate) (err error) {
				c.Facts, err = r.describeCluster(ctx, name, byName[name])
				return err
			}
		}
		add(c)
	}
	return nil
}

// hasRemnantInScope goes by the cluster's other things for its volumes, which lie in no VPC.
func (v *view) hasRemnantInScope(cluster engine.Thing, remnants []remnant) bool {
	vpcs := lists.Pick(remnants, func(one remnant) (string, bool) { return one.vpc, one.vpc != "" })
	if len(v.Scope.VPCs) == 0 || slices.ContainsFunc(vpcs, v.Scope.HasVPC) {
		return true
	}
	if v.pass.Cover(cluster, engine.NotLookedAt); len(vpcs) == 0 {
		v.pass.PassOver(cluster, "clusters that have left only volumes, which lie in no VPC")
	}
	return false
}

func (v *view) isConfigured(cluster string) bool {
	return slices.ContainsFunc(v.pass.Config.Clusters, func(c config.Cluster) bool { return strings.EqualFold(c.ID, cluster) })
}

func byCluster(all []remnant) map[string][]remnant {
	byName := map[string][]remnant{}
	for _, r := range all {
		for _, name := range judge.ClustersThatMade(r.tags) {
			byName[name] = append(byName[name], r)
		}
	}
	return byName
}

// describeCluster looks for the signs of life that cost a call, in scope or not.
func (r *clusterReads) describeCluster(ctx context.Context, name string, remnants []remnant) (judge.Cluster, error) {
	facts := judge.Cluster{Name: name}
	attached, err := r.attached.Get(struct{}{}, func() (map[string][]remnant, error) {
		all, err := r.readAttachable(ctx, "in-use")
		return byCluster(all), err
	})
	if err != nil {
		return facts, err
	}
	remnants = slices.Concat(remnants, attached[name])
	own := lists.Set(remnants, func(one remnant) string { return one.id })
	for _, one := range remnants {
		works := func(id string) bool {
			// An unlisted instance that has something attached is a new one. A Classic load balancer goes on naming dead ones.
			return !own[id] && (r.instances[id].present() || r.instances[id] == nil && one.kind != kindBalancer)
		}
		facts.InUse = facts.InUse || slices.ContainsFunc(one.usedBy, works)
		facts.New = facts.New || r.Clock.Now().Sub(one.created) < r.pass.Config.Grace
		for n := 0; n < len(one.groups) && !facts.InUse; n++ {
			targets, err := r.targetsWithDraining(ctx, one.groups[n])
			if err != nil {
				return facts, err
			}
			facts.InUse = slices.ContainsFunc(targets, target.healthy)
		}
	}
	inScope := lists.Where(remnants, func(one remnant) bool { return one.vpc == "" || r.Scope.HasVPC(one.vpc) })
	slices.SortStableFunc(inScope, func(a, b remnant) int { return cmp.Compare(a.kind, b.kind) })
	for i, one := range inScope {
		r.ofDeletedCluster[one.id] = !facts.InUse && !facts.New
		inScope[i].Kind, inScope[i].Kept = one.kind.String(), r.pass.ProtectedBy(one.tags)
		if others := lists.Where(judge.ClustersThatMade(one.tags), func(n string) bool { return n != name }); len(others) > 0 {
			inScope[i].Kept = "it also has the tags of the cluster " + others[0]
		}
	}
	keepDependents(inScope)
	facts.Remnants = lists.Map(inScope, func(one remnant) judge.Remnant { return one.Remnant })
	facts.Delete, facts.Obstacles = r.teardown(lists.Where(inScope, func(one remnant) bool { return one.Kept == "" }))
	return facts, nil
}
