package aws

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

const (
	// fewGroups is how many groups an event may read for a machine that is newer than the last sweep.
	fewGroups = 25
	// A run reads this many groups before it checks its deadline, and a sweep gives up if all of them fail.
	firstGroups = 25
)

// readGroupsInFocus reads the groups that the pass is about, and hands them to use. ELB has no look-up by address, so an event goes by the ledger.
func (v *view) readGroupsInFocus(ctx context.Context, use func([]group) error) error {
	switch {
	case v.unreadable != nil:
		v.markTargetsUnknown(v.unreadable)
		return v.unreadable
	case v.pass.Sweep:
		return v.sweepGroups(ctx, use)
	}
	dead := v.deadInFocus()
	named, err := v.ledger.Registrations(ctx, dead)
	var groups []group
	if err == nil {
		groups, err = v.groupsFor(ctx, dead, named)
	}
	if err != nil {
		v.markTargetsUnknown(err)
		v.pass.Fail(err, v.subjectsOfFailure(dead)...)
		return nil
	}
	var read []group
	for n, g := range groups {
		if !v.pass.Recheck && v.outOfTime(n) {
			v.postpone(g, dead)
		} else if v.readOrReport(ctx, g, v.mayBeIn(g, dead, named)) {
			read = append(read, g)
		}
	}
	if err := use(read); err != nil {
		return err
	}
	for _, m := range dead {
		m.SetHandledEarly(false)
		for _, g := range read {
			v.ledger.Checked(m, g.container())
		}
	}
	return nil
}

// targetsOnRecord returns the targets that the ledger has for a machine.
func targetsOnRecord(m *ledger.Machine) []engine.Thing {
	return lists.FlatMap(lists.Where(slices.Sorted(maps.Keys(m.Listed)), isGroup), func(arn string) []engine.Thing {
		return lists.Map(m.Listed[arn], func(item string) engine.Thing { return group{arn: arn}.thing(item, m.ID) })
	})
}

func (v *view) targetsAskedAbout() []engine.Thing {
	return lists.Map(v.pass.RuleRefs(), func(r event.Ref) engine.Thing { return group{arn: r.Resource}.thing(r.Item, r.Owner) })
}

func resourcesOf(things []engine.Thing) []string {
	return lists.Map(things, func(t engine.Thing) string { return t.Resource })
}

func (v *view) outOfTime(groupsTried int) bool {
	return groupsTried >= firstGroups && v.pass.OutOfTime(math.MaxInt)
}

// postpone leaves what the run knows of in a group to a follow-up.
func (v *view) postpone(g group, dead []*ledger.Machine) {
	for _, m := range dead {
		for _, item := range m.Listed[g.arn] {
			v.pass.Postpone(g.thing(item, m.ID))
		}
	}
	for _, r := range v.pass.Refs {
		if r.Resource == g.arn {
			v.pass.Postpone(g.thing(r.Item, r.Owner))
		}
	}
}

// deadInFocus returns the machines that a signal is about and that are not alive. A launch that EC2 does not list yet is not one.
func (v *view) deadInFocus() []*ledger.Machine {
	dead := map[string]*ledger.Machine{}
	for _, signal := range v.pass.Signals {
		m, i := v.ledger.Machine(signal.Resource), v.instances[signal.Resource]
		if m != nil && (i.terminated() || i == nil && signal.Kind != event.Appeared) {
			dead[m.ID] = m
		}
	}
	return slices.SortedFunc(maps.Values(dead), func(a, b *ledger.Machine) int { return strings.Compare(a.ID, b.ID) })
}

func (v *view) subjectsOfFailure(dead []*ledger.Machine) []string {
	ids := lists.Map(dead, func(m *ledger.Machine) string { return m.ID })
	return append(ids, resourcesOf(v.targetsAskedAbout())...)
}

// markTargetsUnknown shows which targets a failed read leaves open, as far as the ledger knows them.
func (v *view) markTargetsUnknown(err error) {
	if v.pass.Sweep {
		v.pass.Unknown(engine.Thing{Resource: engine.PlaceName(v.place), Name: v.account + " in " + v.region}, err)
	}
	for _, id := range slices.Sorted(maps.Keys(v.deaths)) {
		if m := v.ledger.Machine(id); m != nil && !m.Alive() {
			for _, t := range targetsOnRecord(m) {
				v.pass.Unknown(t, err)
			}
		}
	}
}

// listedGroups names the groups that references or the dead machines' records lead to.
// In a burst the first run to open a group clears it, and the events and follow-ups that come after need not read it again.
func (v *view) listedGroups(ctx context.Context, dead []*ledger.Machine) ([]string, error) {
	byMayBeDone := map[bool][]engine.Thing{v.pass.Routine: v.targetsAskedAbout()}
	for _, m := range dead {
		byMayBeDone[m.HandledEarly] = append(byMayBeDone[m.HandledEarly], targetsOnRecord(m)...)
	}
	left, err := v.pass.NotJustRemoved(ctx, byMayBeDone[true])
	return resourcesOf(append(byMayBeDone[false], left...)), err
}

// groupsFor returns the groups that may point at the dead machines: those on record, those that RegisterTargets events
// have named and, for a machine that is newer than the last sweep, all of its VPC's if they are few.
func (v *view) groupsFor(ctx context.Context, dead []*ledger.Machine, named map[*ledger.Machine][]string) ([]group, error) {
	arns, err := v.listedGroups(ctx, dead)
	if err != nil {
		return nil, err
	}
	unsweptVPCs, anyVPC := map[string]bool{}, false
	for _, m := range dead {
		// A group that has been read since the death can show nothing new.
		arns = append(arns, lists.Where(named[m], func(arn string) bool { return !slices.Contains(m.Checked, arn) })...)
		if !v.ledger.SweptFor(m, ledger.Backends) {
			anyVPC = anyVPC || len(m.Holdings) == 0
			for _, h := range m.Holdings {
				unsweptVPCs[h.Network] = true
			}
		}
	}
	var groups []group
	if anyVPC || len(unsweptVPCs) > 0 {
		near := func(all []group) []group {
			return lists.Where(v.inScope(all), func(g group) bool { return anyVPC || unsweptVPCs[g.vpc] })
		}
		all, whole, err := v.listGroups(ctx, func(sofar []group) bool { return len(near(sofar)) > fewGroups })
		if err != nil {
			return nil, err
		}
		if groups = near(all); !whole || len(groups) > fewGroups {
			groups = nil
			v.pass.Note("a machine that died is newer than the last sweep, and its VPC has too many target groups to read for one event; the next sweep covers those that no event has named for it")
		}
	}
	arns = slices.DeleteFunc(arns, func(arn string) bool { return slices.ContainsFunc(groups, func(g group) bool { return g.arn == arn }) })
	others, err := v.groupsByARN(ctx, arns)
	return append(groups, others...), err
}

// mayBeIn names the dead machines whose events must be delivered again if the group cannot be read.
func (v *view) mayBeIn(g group, dead []*ledger.Machine, named map[*ledger.Machine][]string) []string {
	return lists.Pick(dead, func(m *ledger.Machine) (string, bool) {
		return m.ID, m.Listed[g.arn] != nil || slices.Contains(named[m], g.arn) || !v.ledger.SweptFor(m, ledger.Backends)
	})
}

func (v *view) readOrReport(ctx context.Context, g group, subjects []string) bool {
	_, err := v.targetsOf(ctx, g.arn)
	if err != nil {
		f := g.thing("", "")
		f.Subjects = subjects
		v.pass.Unknown(f, err)
	}
	return err == nil
}
