package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
)

// twinWindow is how close together the two launches of an untagged twin and its keeper must be.
const twinWindow = 5 * time.Minute

// identity says which machine an instance is meant to be.
type identity struct {
	// words describe it, and are equal for twins.
	words string
	vpc   string
	// tag and value are one part of it, by which EC2 can be asked for the others.
	tag, value string
}

func (i *instance) clusterIDs() []string {
	var ids []string
	for key, value := range i.tags {
		if id, ok := strings.CutPrefix(key, "kubernetes.io/cluster/"); ok && id != "" && value == "owned" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (i *instance) identity(settings config.Duplicates) (identity, bool) {
	if clusters := i.clusterIDs(); len(clusters) > 0 {
		for _, tag := range []string{"MachineName", "Name"} {
			if value := i.tags[tag]; strings.TrimSpace(value) != "" {
				return identity{tag + "=" + quoted(value) + " in cluster " + strings.Join(clusters, ", "), i.vpc, tag, value}, true
			}
		}
	}
	var parts []string
	for _, tag := range settings.IdentityTags {
		if strings.TrimSpace(i.tags[tag]) == "" {
			return identity{}, false
		}
		parts = append(parts, tag+"="+quoted(i.tags[tag]))
	}
	if len(parts) == 0 {
		return identity{}, false
	}
	return identity{strings.Join(parts, ", "), i.vpc, settings.IdentityTags[0], i.tags[settings.IdentityTags[0]]}, true
}

// quoted keeps one value from reading as two.
func quoted(value string) string {
	if strings.ContainsAny(value, `,=" `) {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return value
}

// inFleet reports whether something else launched the instance as one of many, and looks after it.
func (i *instance) inFleet() bool {
	marks := []string{
		"aws:autoscaling:", "aws:ec2:fleet-id", "aws:ec2spot:", "aws:elasticmapreduce:", "aws:batch:", "AWSBatchServiceTag", "elasticbeanstalk:",
		"eks:nodegroup-name", "alpha.eksctl.io/nodegroup-name", "karpenter.sh/", "karpenter.k8s.aws/",
	}
	for key := range i.tags {
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(key, mark) }) {
			return true
		}
	}
	return i.managed
}

// twins sorts running instances into those that could be each other's duplicates.
type twins struct {
	byIdentity map[identity][]*instance
	// byShape holds the instances that have an identity, as keepers for untagged ones.
	byShape map[shape][]*instance
}

func sortTwins(all []*instance, settings config.Duplicates) twins {
	t := twins{map[identity][]*instance{}, map[shape][]*instance{}}
	for _, i := range all {
		if id, ok := i.identity(settings); ok && i.running() && !i.inFleet() {
			t.byIdentity[id], t.byShape[i.shape] = append(t.byIdentity[id], i), append(t.byShape[i.shape], i)
		}
	}
	return t
}

// launchedWith returns the instances that an untagged one may be a second launch of, nearest in time first.
func (t twins) launchedWith(stray *instance) []*instance {
	if stray.shape.profile == "" || stray.launched.IsZero() {
		return nil
	}
	apart := func(i *instance) time.Duration { return i.launched.Sub(stray.launched).Abs() }
	near := slices.DeleteFunc(slices.Clone(t.byShape[stray.shape]), func(i *instance) bool {
		return i.reservation == stray.reservation || apart(i) > twinWindow
	})
	slices.SortFunc(near, func(a, b *instance) int { return cmp.Or(cmp.Compare(apart(a), apart(b)), cmp.Compare(a.id, b.id)) })
	return near
}

// twinSubjects returns the instances to judge, and all that they must be compared with.
func twinSubjects(ctx context.Context, v *view, s *engine.Survey) (subjects, company []*instance, err error) {
	if v.blind != nil || s.Sweep {
		return v.everyInstance, v.everyInstance, v.blind
	}
	asked := map[string]bool{}
	for _, g := range s.Of(event.Appeared, event.Changed) {
		asked[g.Resource] = true
	}
	for _, r := range s.Mine() {
		asked[r.Item] = true
	}
	values, shapes := map[string][]string{}, map[shape]bool{}
	for _, id := range slices.Sorted(maps.Keys(asked)) {
		i := v.instances[id]
		if i == nil {
			continue
		}
		switch who, named := i.identity(s.Config.Duplicates); {
		case !i.running() || i.inFleet() || !v.Scope.HasVPC(i.vpc):
		case named:
			values[who.tag] = append(values[who.tag], literal(who.value))
		case len(i.tags) == 0 && i.shape.profile != "":
			shapes[shape{image: i.shape.image, kind: i.shape.kind, subnet: i.shape.subnet}] = true
		}
		subjects = append(subjects, i)
	}
	var queries [][]types.Filter
	for _, tag := range slices.Sorted(maps.Keys(values)) {
		for chunk := range slices.Chunk(distinct(values[tag]), maxFilterValues) {
			queries = append(queries, []types.Filter{filter("tag:"+tag, chunk...)})
		}
	}
	for _, sh := range slices.SortedFunc(maps.Keys(shapes), func(a, b shape) int { return cmp.Compare(a.subnet+a.image+a.kind, b.subnet+b.image+b.kind) }) {
		queries = append(queries, []types.Filter{filter("subnet-id", sh.subnet), filter("image-id", sh.image), filter("instance-type", sh.kind)})
	}
	latest := map[string]*instance{}
	for _, filters := range queries {
		found, err := v.listInstances(ctx, filters...)
		if err != nil {
			return subjects, nil, err
		}
		for _, i := range found {
			// A narrower read may not have shown the rest of its reservation.
			i.batched = i.batched || latest[i.id] != nil && latest[i.id].batched
			latest[i.id] = i
		}
	}
	company = slices.SortedFunc(maps.Values(latest), func(a, b *instance) int { return cmp.Compare(a.id, b.id) })
	// The later read counts. A launch also speaks for the twins that were there before it.
	involved := map[identity]bool{}
	for n, i := range subjects {
		subjects[n] = cmp.Or(latest[i.id], i)
		if who, named := i.identity(s.Config.Duplicates); named && !s.Recheck {
			involved[who] = true
		}
	}
	for _, i := range company {
		if who, _ := i.identity(s.Config.Duplicates); involved[who] && !asked[i.id] {
			subjects = append(subjects, i)
		}
	}
	return subjects, company, nil
}
