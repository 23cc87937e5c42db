package aws

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

type (
	addressCandidate = engine.Candidate[judge.Address]
	groupContainer   = entries.Container[group]
	foundTarget      = entries.Found[group, target]
)

func deadTargets() rule[judge.Address] {
	return rule[judge.Address]{
		Name: "dead-targets", On: []event.Kind{event.Appeared, event.Leaving, event.Gone, event.Changed}, PinsNothing: true,
		List: listTargets, Judge: judge.Address.Verdict, Remedy: deregistering,
	}
}

// targetGroups is one pass's reads of them.
type targetGroups struct {
	*view
	tags map[string]tagged
	// registered has what a backfill has found in CloudTrail, by finding ID.
	registered map[string]time.Time
}

func listTargets(ctx context.Context, v *view, add func(addressCandidate)) error {
	g := targetGroups{v, map[string]tagged{}, map[string]time.Time{}}
	return entries.List(ctx, v.focus, network{v}, entries.Source[group, target, judge.Address]{
		All: g.all, ByID: g.byARN, Entries: g.targetsIn, Facts: g.facts, Tags: g.tagsOf, History: g.history,
		Failing:  func(e *entries.Entry[target]) bool { return e.Data.health == types.TargetHealthStateEnumUnhealthy },
		ListedAs: func(arn string) (string, bool) { return arn, isGroup(arn) },
		Whole:    engine.Thing{Resource: engine.PlaceName(v.place), Name: v.account + " in " + v.region},
		Serving: func(c *groupContainer, e *entries.Entry[target]) string {
			return judge.Work{Targets: []judge.Target{e.Data.asWork(c.Resource)}}.Lasting()
		},
		Savings: entries.Savings[group]{LeavesToRecheck: true, PrefetchTags: g.prefetchTags, OneByOne: &entries.OneByOne[group]{
			Noun: "target group", SkippedAs: "skippedTargetGroups", UnplacedDeath: v.unplacedDeath, Near: g.near,
			RecentlyDead: v.recentlyDead,
		}},
	}, add)
}

func (g targetGroups) containers(groups []group, err error) ([]groupContainer, error) {
	g.pass.Count("targetGroups", 0)
	return lists.Map(groups, func(g group) groupContainer {
		return groupContainer{Resource: g.arn, Name: shortName(g.arn), Part: g.vpc, Data: g}
	}), err
}

func (g targetGroups) all(ctx context.Context) ([]groupContainer, error) {
	return g.containers(g.groups(ctx))
}

func (g targetGroups) byARN(ctx context.Context, arns []string) ([]groupContainer, error) {
	return g.containers(g.groupsByARN(ctx, arns))
}

func (g targetGroups) near(ctx context.Context, wanted func(vpc string) bool, most int) ([]groupContainer, bool, error) {
	near := func(all []group) []group { return lists.Where(all, func(g group) bool { return wanted(g.vpc) }) }
	all, whole, err := g.listGroups(ctx, func(soFar []group) bool { return len(near(soFar)) > most })
	if !whole || len(near(all)) > most {
		return nil, false, err
	}
	found, err := g.containers(near(all), err)
	return found, true, err
}

func (g targetGroups) targetsIn(ctx context.Context, c *groupContainer) ([]entries.Entry[target], error) {
	rows, err := g.targetsWithDraining(ctx, c.Resource)
	if err == nil {
		g.pass.Count("targetGroups", 1)
	}
	return lists.Map(registered(rows), func(t target) entries.Entry[target] {
		port := sdk.ToInt32(t.Port)
		e := entries.Entry[target]{Item: t.item(), IP: t.ip, Network: c.Part, Beyond: t.outside(), Data: t}
		if t.ip.IsValid() {
			e.Port, e.OnGroupsPort = port, port == c.Data.port
		} else {
			e.Machine = t.ID
		}
		if t.healthy() || t.health == types.TargetHealthStateEnumInitial {
			e.Answers = string(t.health)
		}
		return e
	}), err
}

func (g targetGroups) facts(_ context.Context, f *foundTarget) (judge.Address, bool) {
	t := f.Entry.Data
	f.Facts.Commands.Provider = t.deregisterCommand(g.region, f.Resource)
	f.ManagedBy, f.Evidence = controllerOf(g.tags[f.Resource].tags), append(f.Evidence, "the target's health is "+string(t.health))
	f.Team = g.pass.TeamOf(g.tags[f.Resource].tags)
	f.Facts.OfPods = isOfPods(g.tags[f.Resource].tags)
	if at := g.registered[g.pass.ID(f.Thing)]; !at.IsZero() {
		f.Facts.Registered, f.Evidence = true, append(f.Evidence, "CloudTrail shows it registered at "+text.Time(at))
	}
	t.VPCOwner = g.ownerIfOther(f.Entry.Network)
	f.Proof.Change.Prior, _ = json.Marshal(t) // strings and a number always encode
	return f.Facts, true
}

// prefetchTags reads those of the load balancers only where they matter, which is to a removal.
func (g targetGroups) prefetchTags(ctx context.Context, forRemoval, forReport []*groupContainer) {
	groups := lists.Map(forRemoval, func(c *groupContainer) group { return c.Data })
	groups = append(groups, lists.Map(forReport, func(c *groupContainer) group { return group{arn: c.Resource} })...)
	maps.Copy(g.tags, g.readTags(ctx, groups))
}

func (g targetGroups) tagsOf(ctx context.Context, c *groupContainer) ([]engine.Tags, error) {
	if slices.ContainsFunc(append([]string{c.Resource}, c.Data.balancers...), func(arn string) bool {
		_, read := g.tags[arn]
		return !read
	}) {
		g.prefetchTags(ctx, []*groupContainer{c}, nil)
	}
	return c.Data.tagsIn(g.tags)
}
