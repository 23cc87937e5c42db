package aws

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// suspectTarget is one that no live instance accounts for.
type suspectTarget struct {
	group
	target
	pointer
}

// suspectTargets records the groups' contents in the ledger, and returns the targets in focus that no live instance accounts for.
func (v *view) suspectTargets(ctx context.Context, groups []group) ([]suspectTarget, error) {
	v.findOtherDead(ctx, groups)
	var all []suspectTarget
	var addresses []ledger.Address
	var ids []string
	for _, g := range groups {
		targets, _ := v.targetsOf(ctx, g.arn)
		for _, t := range targets {
			if t.outside() {
				v.pass.PassOver(g.thing(t.item(), ""), judge.OutsideNetwork)
				continue
			}
			e := t.entry(g)
			if v.pass.Sweep || len(v.pointedAt(e)) > 0 || v.pass.Asked(g.arn, e.Item) {
				e.Address.Network = g.vpc
				all = append(all, suspectTarget{g, t, pointer{containerID: g.arn, Entry: e}})
				ids = append(ids, e.Machine)
				if t.ip.IsValid() && !v.pass.Sweep {
					addresses = append(addresses, e.Address)
				}
			}
		}
	}
	if err := v.ledger.LoadLatestHolders(ctx, addresses); err != nil {
		return nil, err
	}
	if !v.pass.Recheck && slices.ContainsFunc(addresses, func(a ledger.Address) bool { return len(v.ledger.Holders(a)) == 0 }) {
		// A plan or a follow-up says that the address has no owner. Only the whole ledger can confirm that.
		if err := v.ledger.LoadAll(ctx); err != nil {
			return nil, err
		}
	}
	if err := v.describe(ctx, append(ids, v.ledger.HolderIDs(addresses...)...)...); err != nil {
		return nil, err
	}
	if v.pass.ReadsHistory() {
		if err := v.lookUpRegistrations(ctx, all); err != nil {
			return nil, err
		}
	}
	err := v.ledger.Observe(ctx, lists.Map(groups, func(g group) ledger.Contents {
		targets, _ := v.targetsOf(ctx, g.arn)
		return ledger.Contents{Container: g.container(), Entries: lists.Map(targets, func(t target) ledger.Entry { return t.entry(g) })}
	})...)
	if err != nil {
		return nil, err
	}

	var suspects []suspectTarget
	for _, t := range all {
		v.noteServing(t)
		switch {
		case v.pass.Recheck && !v.pass.Asked(t.arn, t.item()):
		case v.isAccountedFor(&t) && !v.pass.IsRequested(t.arn, t.item()):
			v.pass.Cover(engine.Thing{Resource: t.arn, Item: t.item()}, engine.Fine)
		default:
			suspects = append(suspects, t)
		}
	}
	return suspects, nil
}

// isAccountedFor finds the target's owner among the dead, and reports whether a live instance accounts for it.
func (v *view) isAccountedFor(t *suspectTarget) bool {
	if !t.ip.IsValid() {
		if v.instances[t.ID].terminated() {
			v.ledger.Dead(t.ID, v.deaths[t.ID])
		}
		t.Owner = v.ledger.Machine(t.ID)
		t.Last = t.Owner
		return v.owner(t.ID).Fate == judge.Exists
	}
	t.Whose = v.ledger.Whose(t.arn, t.Entry)
	return t.Owner == nil && t.Last != nil && t.Last.Alive()
}

// noteServing remembers a healthy target of any instance, since nothing says yet which will later be taken for a twin.
func (v *view) noteServing(t suspectTarget) {
	if !t.healthy() {
		return
	}
	for _, m := range v.pointedAt(t.Entry) {
		if m.Alive() && m.Worked == "" {
			m.NoteWork(judge.Work{Targets: []judge.Target{t.asWork(t.arn)}}.Lasting())
		}
	}
}

// pointedAt returns the loaded machines that an entry may be for.
func (v *view) pointedAt(e ledger.Entry) []*ledger.Machine {
	if m := v.ledger.Machine(e.Machine); m != nil {
		return []*ledger.Machine{m}
	}
	return v.ledger.Holders(e.Address)
}

// findOtherDead brings into an event's run the other terminated instances that its groups point at, so that a burst writes each group once.
// If they cannot be read, they are left to their own events.
func (v *view) findOtherDead(ctx context.Context, groups []group) {
	if v.pass.Sweep || v.pass.Recheck || !v.pass.Routine && len(v.deadInFocus()) == 0 {
		return
	}
	var others []ledger.Entry
	for _, g := range groups {
		targets, _ := v.targetsOf(ctx, g.arn)
		for _, t := range targets {
			if e := t.entry(g); !t.outside() && len(v.pointedAt(e)) == 0 && !v.pass.Asked(g.arn, e.Item) {
				others = append(others, e)
			}
		}
	}
	if len(others) == 0 {
		return
	}
	list, err := v.listInstances(ctx, filter("instance-state-name", string(types.InstanceStateNameTerminated)))
	terminated := map[string]*instance{}
	for _, i := range list {
		if _, read := v.instances[i.id]; !read && i.terminated() {
			terminated[i.id] = i
		}
	}
	if err == nil {
		err = v.ledger.Load(ctx, slices.Sorted(maps.Keys(terminated))...)
	}
	if err != nil {
		v.pass.Note("other dead targets in the same groups are left to their own events: " + err.Error())
		return
	}
	v.incidental = map[string]bool{}
	for _, e := range others {
		for _, m := range v.pointedAt(e) {
			if i := terminated[m.ID]; i != nil {
				m.SetHandledEarly(m.HandledEarly || m.Died.IsZero())
				v.incidental[m.ID] = true
				v.recordInstance(m.ID, i)
			}
		}
	}
}
