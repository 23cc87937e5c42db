package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
)

// lookAlikes finds the instances that one must be compared with. A sweep has them all, and any other run asks EC2.
type lookAlikes struct {
	from       *view
	byIdentity map[judge.Identity][]*instance
	// byShape holds each list in the order of first launches.
	byShape map[judge.Shape][]*instance
	// untagged has those of byShape that have no tags.
	untagged   memo.Reads[judge.Shape, []*instance]
	identities map[*instance]judge.Identity
	// inBatch remembers what one read showed of a reservation, since a narrower read may not show the rest of it.
	inBatch map[string]bool
}

func newLookAlikes(v *view) lookAlikes {
	l := lookAlikes{
		from: v, byIdentity: map[judge.Identity][]*instance{}, byShape: map[judge.Shape][]*instance{}, inBatch: map[string]bool{},
		identities: map[*instance]judge.Identity{},
	}
	for _, i := range v.everyInstance {
		if !i.present() {
			continue
		}
		if who := l.identityOf(i); who.Exists() {
			l.byIdentity[who] = append(l.byIdentity[who], i)
		}
		l.byShape[i.shape] = append(l.byShape[i.shape], i)
	}
	for _, list := range l.byShape {
		slices.SortFunc(list, byLaunch)
	}
	return l
}

func byLaunch(a, b *instance) int {
	return cmp.Or(a.launched.Compare(b.launched), cmp.Compare(a.id, b.id))
}

func (l *lookAlikes) identityOf(i *instance) judge.Identity {
	who, known := l.identities[i]
	if !known {
		who = judge.IdentityOf(i.tags, i.vpc, l.from.pass.Config.Duplicates.IdentityTags)
		l.identities[i] = who
	}
	return who
}

func (l *lookAlikes) withIdentityOf(i *instance) []*instance { return l.byIdentity[l.identityOf(i)] }

func (l *lookAlikes) withIdentitiesOf(some []*instance) []*instance {
	return lists.FlatMap(lists.Distinct(lists.Map(some, l.identityOf)), func(who judge.Identity) []*instance { return l.byIdentity[who] })
}

func (l *lookAlikes) factsOf(i *instance) judge.Instance {
	return judge.Instance{
		ID: i.id, Label: i.label(), Identity: l.identityOf(i), Untagged: len(i.tags) == 0, Running: i.running(),
		InFleet: i.inFleet(), InBatch: i.batched || l.inBatch[i.id], Launched: i.launched, Started: i.started, Shape: i.shape,
		Devices: i.devices, ByTerraform: i.byTerraform, Tags: i.tags,
	}
}

// subjects returns the instances to judge. Those of other VPCs are left out, and what is stored about them is left as it is.
func (l *lookAlikes) subjects(ctx context.Context) ([]*instance, error) {
	v := l.from
	inScope := func(i *instance) bool { return i != nil && (i.vpc == "" || v.Scope.HasVPC(i.vpc)) }
	if v.pass.Sweep {
		return lists.Where(v.everyInstance, inScope), nil
	}
	asked := v.askedAbout()
	if v.pass.Recheck {
		// The pass's first read of them is older than the target groups' by now.
		fresh, err := v.instancesByID(ctx, asked)
		if err != nil {
			return nil, err
		}
		for _, id := range asked {
			v.recordInstance(id, fresh[id])
		}
	}
	subjects := lists.Where(lists.Map(asked, func(id string) *instance { return v.instances[id] }), inScope)
	slices.SortFunc(subjects, byLaunch)
	if err := l.readSameIdentity(ctx, subjects); err != nil || v.pass.Recheck {
		return subjects, err
	}
	// The earlier of two twins may be the unwanted one, so a launch has those judged too. Of two reads of one instance, the later counts.
	byID := lists.ToMap(append(subjects, l.withIdentitiesOf(subjects)...), func(i *instance) (string, *instance) { return i.id, i })
	return slices.SortedFunc(maps.Values(byID), byLaunch), nil
}

func (v *view) askedAbout() []string {
	signalled := lists.Map(v.pass.SignalsOf(event.Appeared, event.Changed), func(signal event.Signal) string { return signal.Resource })
	referred := lists.Map(v.pass.RuleRefs(), func(r event.Ref) string { return r.Item })
	return lists.Where(lists.SortedSet(append(signalled, referred...)), isInstanceID)
}

// lookAlikesOf returns the instance's look-alikes, or none if it can have no twin.
func (l *lookAlikes) lookAlikesOf(ctx context.Context, i *instance) ([]*instance, error) {
	sameIdentity := lists.Where(l.withIdentityOf(i), func(other *instance) bool { return other.id != i.id })
	if len(i.tags) > 0 && len(sameIdentity) != 1 || len(i.tags) == 0 && i.shape.Profile == "" {
		return sameIdentity, nil
	}
	siblings, err := l.launchedNear(ctx, i)
	if err != nil {
		return nil, err
	}
	alike := slices.Concat(siblings, sameIdentity)
	if len(i.tags) == 0 {
		keepers := lists.Where(siblings, func(other *instance) bool {
			return l.identityOf(other).Exists() && l.factsOf(other).LaunchedLike(l.factsOf(i))
		})
		if err := l.readSameIdentity(ctx, keepers); err != nil || len(keepers) == 0 {
			return nil, err
		}
		alike = append(alike, l.withIdentitiesOf(keepers)...)
	}
	slices.SortStableFunc(alike, byLaunch)
	return slices.CompactFunc(alike, func(a, b *instance) bool { return a.id == b.id }), nil
}

// launchedNear returns the others of the instance's shape that could be twins of it, or of its keeper.
func (l *lookAlikes) launchedNear(ctx context.Context, i *instance) ([]*instance, error) {
	if _, read := l.byShape[i.shape]; !read && !l.from.pass.Sweep {
		found, err := l.list(ctx, filter("subnet-id", i.shape.Subnet), filter("image-id", i.shape.Image),
			filter("instance-type", i.shape.Type))
		if err != nil {
			return nil, err
		}
		l.byShape[i.shape] = slices.DeleteFunc(found, func(other *instance) bool { return other.shape != i.shape })
	}
	all := l.byShape[i.shape]
	if len(i.tags) > 0 {
		// One that has tags and another identity is nothing to it.
		all, _ = l.untagged.Get(i.shape, func() ([]*instance, error) {
			return lists.Where(all, func(other *instance) bool { return len(other.tags) == 0 }), nil
		})
	}
	from, _ := slices.BinarySearchFunc(all, &instance{launched: i.launched.Add(-2 * judge.LaunchWindow)}, byLaunch)
	var near []*instance
	for _, other := range all[from:] {
		if other.launched.Sub(i.launched) > 2*judge.LaunchWindow {
			break
		}
		if other.id != i.id {
			near = append(near, other)
		}
	}
	return near, nil
}

// readSameIdentity asks for all that have the identities of these instances, many identities in one call.
func (l *lookAlikes) readSameIdentity(ctx context.Context, instances []*instance) error {
	wanted, values := map[judge.Identity][]*instance{}, map[string][]string{}
	for _, i := range instances {
		who := l.identityOf(i)
		if _, read := l.byIdentity[who]; who.Exists() && i.present() && !i.inFleet() && !read && !l.from.pass.Sweep {
			wanted[who], values[who.Tag] = nil, append(values[who.Tag], literal(who.Value))
		}
	}
	met := map[string]bool{}
	for _, tag := range slices.Sorted(maps.Keys(values)) {
		found, err := byValues("tag:"+tag, values[tag], func(f types.Filter) ([]*instance, error) { return l.list(ctx, f) })
		if err != nil {
			return err
		}
		for _, i := range found {
			who := l.identityOf(i)
			if sameIdentity, asked := wanted[who]; asked && !met[i.id] {
				wanted[who], met[i.id] = append(sameIdentity, i), true
			}
		}
	}
	maps.Copy(l.byIdentity, wanted)
	return nil
}

func (l *lookAlikes) list(ctx context.Context, filters ...types.Filter) ([]*instance, error) {
	found, err := l.from.listInstances(ctx, filters...)
	for _, i := range found {
		l.inBatch[i.id] = l.inBatch[i.id] || i.batched
	}
	slices.SortFunc(found, byLaunch)
	return lists.Where(found, (*instance).present), err
}
