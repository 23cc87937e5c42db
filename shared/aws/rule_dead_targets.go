package aws

import (
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

type addressCandidate = engine.Candidate[judge.Address]

func deadTargets() rule[judge.Address] {
	return rule[judge.Address]{
		Name: "dead-targets", PinsNothing: true, On: []event.Kind{event.Appeared, event.Leaving, event.Gone, event.Changed},
		List: listTargets, Judge: judge.Address.Verdict, Remedy: deregistering,
	}
}

// listTargets reads who holds each address after it has read the groups. In the other order,
// a machine that was launched and registered in between would look like a dead target.
func listTargets(ctx context.Context, v *view, add func(addressCandidate)) error {
	return v.readGroupsInFocus(ctx, func(groups []group) error {
		v.pass.Count("targetGroups", len(groups))
		targets, err := v.suspectTargets(ctx, groups)
		if err != nil {
			return err
		}
		holders := v.newHolderLookup(ctx, lists.Map(targets, func(t suspectTarget) pointer { return t.pointer }))
		candidates := make([]addressCandidate, len(targets))
		// Tags cost a call, so they are read only where there is something to say. Those of load balancers matter only to a removal.
		var tagged []group
		for i, t := range targets {
			candidates[i] = describeTarget(ctx, v, t, holders)
			if kind := finalVerdict(candidates[i]); kind == judge.Remove {
				tagged = append(tagged, t.group)
			} else if kind == judge.Report {
				tagged = append(tagged, group{arn: t.arn})
			}
		}
		tags := v.readTags(ctx, tagged)
		for i, c := range candidates {
			c.ManagedBy = controllerOf(tags[targets[i].arn].tags)
			if finalVerdict(c) == judge.Remove {
				c.Tags, c.Unread = targets[i].tagsIn(tags)
			}
			add(c)
		}
		return nil
	})
}

// finalVerdict is zero for a candidate that is unread, or is still to be rechecked.
func finalVerdict(c addressCandidate) judge.Kind {
	if c.Unread != nil || c.Proof.NeedsRecheck {
		return 0
	}
	return c.Facts.Verdict().Kind
}

func describeTarget(ctx context.Context, v *view, t suspectTarget, holders holderLookup) addressCandidate {
	c := holders.facts(ctx, t.pointer)
	c.Thing = t.thing(t.item(), c.Owner)
	c.Subjects = v.ledger.HolderIDs(t.Address)
	c.Incidental = v.incidental[c.Owner]
	v.pass.AddRequest(&c.Facts, c.Thing)
	c.Facts.Commands.Provider = t.deregisterCommand(v.region, t.arn)
	if t.healthy() || t.health == types.TargetHealthStateEnumInitial {
		c.Facts.Answers = string(t.health)
	}
	c.Evidence = append(c.Evidence, "the target's health is "+string(t.health))
	prior, _ := json.Marshal(t.target) // strings and a number always encode
	c.Proof.Change = journal.Change{Address: t.Address, Prior: prior}
	return c
}
