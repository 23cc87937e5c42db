package azure

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/ledger"
)

// view is one pass's reads. Each is made once, and what it shows is recorded in the ledger.
type view struct {
	machines
	networks
	pass     *engine.Pass
	focus    *entries.Focus
	clusters *kube.View

	// signalled are the scale sets, and the VMs that are not known to live, that the signals are about.
	signalled map[string]armid.ID

	wholeInventory *inventory
	allSets        memo.Reads[struct{}, []scaleSet]
	balancers      memo.Reads[struct{}, []balancer]
	plainNICs      memo.Reads[struct{}, []nic]
	allVMs         memo.Reads[struct{}, []listedVM]
	logs           memo.Reads[string, *activity]
	public         memo.Reads[struct{}, []publicIP]
}

func newView(p *place, pass *engine.Pass) *view {
	return &view{
		machines: machines{
			place: p, ledger: pass.Ledger, deaths: engine.Deaths(pass.Signals), shown: map[string]listedVM{}, teamOf: pass.TeamOf,
		},
		networks: networks{home: p}, pass: pass, clusters: p.Clusters.View(), signalled: map[string]armid.ID{},
	}
}

// learn brings the ledger up to date for the focus. It returns only the ledger's own errors:
// a failed read of the cloud is met again by each rule that depends on it.
func (v *view) learn(ctx context.Context) error {
	if v.pass.Sweep {
		if err := v.ledger.LoadAll(ctx); err != nil {
			return err
		}
		if all := v.inventory(ctx); all.err != nil {
			v.pass.Fail(all.err)
		}
	}
	var owners []string
	for _, r := range v.pass.Refs {
		if id, ok := v.here(r.Owner); ok {
			owners = append(owners, id.Key(), id.Top().Key())
		}
	}
	if err := v.ledger.Load(ctx, owners...); err != nil {
		return err
	}
	done := map[string]bool{}
	for _, signal := range v.pass.SignalsOf(event.Gone, event.Changed) {
		id, _ := v.here(signal.Resource)
		if !id.IsMachine() {
			continue
		}
		if err := v.followSignal(ctx, signal, id, !done[id.Top().Key()]); err != nil {
			v.pass.Fail(err, signal.Resource)
		}
		done[id.Top().Key()] = true
	}
	return nil
}

// inventory reads the whole subscription's machines, once.
func (v *view) inventory(ctx context.Context) *inventory {
	if v.wholeInventory != nil {
		return v.wholeInventory
	}
	all := v.readInventory(ctx)
	v.wholeInventory = all
	v.pass.Count("scaleSets", len(all.sets))
	v.pass.Count("networkInterfaces", len(all.nics))
	_, _ = v.allSets.Get(struct{}{}, func() ([]scaleSet, error) { return all.sets, all.setsErr })
	err := v.remember(ctx, all.nics, all.sets)
	if err == nil && (slices.ContainsFunc(all.sets, func(s scaleSet) bool { return s.flexible }) ||
		slices.ContainsFunc(all.nics, nic.needsVM)) {
		err = v.rememberVMs(ctx, all.sets)
	}
	if all.err == nil {
		all.err = err
	}
	if all.err == nil && v.pass.Sweep {
		v.noteAbsences(all.nics)
	}
	return all
}

// rememberVMs records which VMs are nodes, and which belong to each Flexible set. Those share its resource group.
func (v *view) rememberVMs(ctx context.Context, sets []scaleSet) error {
	vms, err := v.allVMs.Get(struct{}{}, func() ([]listedVM, error) { return v.listVMs(ctx) })
	if err != nil {
		return err
	}
	members := map[string][]string{}
	for _, vm := range vms {
		members[vm.set] = append(members[vm.set], vm.name)
		if m := v.ledger.Machine(vm.key); m != nil {
			m.NoteRoles(vm.isNode, false)
			m.NoteTeam(cmp.Or(v.teamOf(vm.tags), v.pass.TeamOfMachine(vm.set)))
		}
	}
	for _, set := range sets {
		v.ledger.Machine(set.id.Key()).SetMembers(lists.SortedSet(members[set.id.Key()]))
	}
	return nil
}

// noteAbsences follows a complete inventory. It takes no account of scope or rules, so a narrowed run keeps what a later one needs.
func (v *view) noteAbsences(nics []nic) {
	loose := lists.ToMap(nics, func(n nic) (string, bool) { return n.id.Key(), n.loose != nil })
	for _, m := range v.ledger.Machines() {
		if !m.Alive() {
			v.ledger.Unlisted(m.ID)
			m.NoteInterfacesLeft(loose)
		}
	}
}

func (v *view) scaleSets(ctx context.Context) ([]scaleSet, error) {
	return v.allSets.Get(struct{}{}, func() ([]scaleSet, error) {
		sets, err := v.listSets(ctx)
		for _, set := range sets {
			v.listed(set)
		}
		return sets, err
	})
}

// deadInFocus returns the machines that the signals have led to, and that are not known to live.
func (v *view) deadInFocus() []*ledger.Machine {
	if len(v.signalled) == 0 {
		return nil
	}
	return slices.DeleteFunc(v.ledger.Machines(), (*ledger.Machine).Alive)
}

// fate says what became of a machine of the ledger.
func (v *view) fate(ctx context.Context, m *ledger.Machine) (judge.Owner, error) {
	if m.Alive() {
		return judge.Owner{Fate: judge.Exists, Label: cmp.Or(m.Name, armid.ShortName(m.ID))}, nil
	}
	owner, err := newNetwork(v).Fate(ctx, m.ID)
	return owner.Owner, err
}

// count adds to what the report says was read.
func (v *view) count(kind string, n int) { v.pass.Count(kind, n) }

func (v *view) signalledIDs() []string { return slices.Sorted(maps.Keys(v.signalled)) }

// signalledInGroup reports whether a signal is about a scale set or VM of the resource group.
func (v *view) signalledInGroup(group string) bool {
	for _, id := range v.signalled {
		if strings.EqualFold(id.Group, group) {
			return true
		}
	}
	return false
}
