package aws

import (
	"cmp"
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// view is one pass's reads. Each is made once, and teaches the ledger what it shows.
type view struct {
	*place
	pass     *engine.Pass
	ledger   *ledger.Ledger
	clusters *kube.View

	// instances has nil for one that EC2 was asked about and does not list.
	instances map[string]*instance
	// everyInstance is the sweep's list.
	everyInstance []*instance
	// unreadable is set when the first read of instances failed. No rule can do without it, so it is not tried again.
	unreadable error
	// deaths are the earliest times that gone events give.
	deaths map[string]time.Time

	// incidental are the terminated instances that the pass has met in groups which it read for others.
	incidental map[string]bool

	allGroups memo.Reads[struct{}, []group]
	targets   memo.Reads[string, []target]
	vpcs      memo.Reads[string, vpc]
	elastic   memo.Reads[struct{}, []types.Address]
}

func newView(p *place, pass *engine.Pass) *view {
	return &view{place: p, pass: pass, ledger: pass.Ledger, clusters: p.Clusters.View(), instances: map[string]*instance{}, deaths: engine.Deaths(pass.Signals)}
}

// inFocus names the instances that the signals and references are about.
func (v *view) inFocus() []string {
	signalled := lists.Map(v.pass.Signals, func(signal event.Signal) string { return signal.Resource })
	referred := lists.FlatMap(v.pass.Refs, func(r event.Ref) []string { return []string{r.Owner, r.Item} })
	return lists.Where(lists.SortedSet(append(signalled, referred...)), isInstanceID)
}

// concerns reports whether the pass is about a thing: by a sweep, by a reference, or by its owner's death.
func (v *view) concerns(t engine.Thing) bool {
	_, announced := v.deaths[t.Owner]
	return v.pass.Sweep || announced || v.pass.Asked(t.Resource, t.Item)
}

// loadLedger comes before any read of the cloud. The other way round, a machine launched in between would look unlisted.
func (v *view) loadLedger(ctx context.Context) error {
	if v.pass.Sweep {
		return v.ledger.LoadAll(ctx)
	}
	return v.ledger.Load(ctx, v.inFocus()...)
}

func (v *view) learn(ctx context.Context) {
	for _, signal := range v.pass.SignalsOf(event.Appeared) {
		learnLaunch(v.place, v.ledger, signal)
	}
	v.learnRegistrations(ctx)
	if v.pass.Sweep {
		v.unreadable = v.listAll(ctx)
	} else {
		v.unreadable = v.describe(ctx, v.inFocus()...)
	}
	if v.unreadable != nil {
		v.pass.Fail(v.unreadable)
	}
	for _, signal := range v.pass.Signals {
		// EC2's reads can lag behind its events, in both directions.
		i := v.instances[signal.Resource]
		behind := signal.Kind == event.Gone && (i.running() || i != nil && i.state == types.InstanceStateNameShuttingDown) ||
			signal.Kind == event.Appeared && i == nil
		if behind && v.unreadable == nil {
			v.pass.AgainIfRecent(signal)
		}
	}
}

// learnRegistrations makes no call to the cloud: a controller can register thousands of targets an hour.
func (v *view) learnRegistrations(ctx context.Context) {
	var all []ledger.Registration
	var groups []string
	for _, signal := range v.pass.SignalsOf(event.Registered) {
		all = append(all, ledger.Registration{Container: signal.Resource, Target: signal.Target, At: signal.Time})
		groups = append(groups, signal.Resource)
	}
	if err := v.ledger.NoteRegistrations(ctx, all); err != nil {
		v.pass.Fail(err, lists.SortedSet(groups)...)
	}
}

func learnLaunch(p *place, records *ledger.Ledger, signal event.Signal) {
	if signal.Launch == nil {
		return
	}
	seen := ledger.Seen{ID: signal.Resource, Name: signal.Launch.Name, Born: signal.Time}
	for _, h := range signal.Launch.Holdings {
		seen.Holdings = append(seen.Holdings, ledger.Holding{Network: h.VPC, Prefix: h.Prefix, Interface: h.Interface})
	}
	// All of its addresses or none: a record that has some is never given the rest.
	if slices.ContainsFunc(seen.Holdings, func(h ledger.Holding) bool { return p.Scope.HasVPC(h.Network) }) {
		records.Launched(seen)
	}
}

func (v *view) listAll(ctx context.Context) (err error) {
	if v.everyInstance, err = v.describeInstances(ctx, &ec2.DescribeInstancesInput{MaxResults: sdk.Int32(pageSize)}, v.shareHoldings); err != nil {
		return err
	}
	v.pass.Count("instances", len(lists.Where(v.everyInstance, func(i *instance) bool { return v.Scope.HasVPC(i.vpc) })))
	for _, i := range v.everyInstance {
		v.recordInstance(i.id, i)
	}
	for _, m := range v.ledger.Machines() {
		if _, listed := v.instances[m.ID]; !listed {
			v.recordInstance(m.ID, nil)
		}
	}
	return nil
}

// shareHoldings drops an instance's list of addresses for the ledger's, if they agree. Those lists are most of a sweep's memory.
func (v *view) shareHoldings(i *instance) {
	same := func(a, b ledger.Holding) bool {
		return a.Prefix == b.Prefix && a.Network == b.Network && a.Interface == b.Interface
	}
	if m := v.ledger.Machine(i.id); m != nil && slices.EqualFunc(i.holdings, m.Holdings, same) {
		i.holdings = m.Holdings
	}
}

// describe reads the instances that this pass has not read yet.
func (v *view) describe(ctx context.Context, ids ...string) error {
	if v.unreadable != nil {
		return v.unreadable
	}
	ids = slices.DeleteFunc(lists.SortedSet(ids), func(id string) bool {
		_, read := v.instances[id]
		return read || !isInstanceID(id)
	})
	if len(ids) == 0 {
		return nil
	}
	if err := v.ledger.Load(ctx, ids...); err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		// Termination is final, so a recheck spends no call on it.
		if m := v.ledger.Machine(id); v.pass.Recheck && m != nil && !m.Died.IsZero() {
			v.instances[id] = &instance{id: id, state: types.InstanceStateNameTerminated}
		}
		return v.instances[id] != nil
	})
	found, err := v.instancesByID(ctx, ids)
	if err != nil {
		return err
	}
	v.pass.Count("instances", len(found))
	for _, id := range ids {
		v.recordInstance(id, found[id])
	}
	return nil
}

// refreshHolders reads what became of the machines that the ledger has these addresses on, or that took them since the last sweep.
func (v *view) refreshHolders(ctx context.Context, addresses []ledger.Address) error {
	if err := v.ledger.LoadLatestHolders(ctx, addresses); err != nil {
		return err
	}
	return v.describe(ctx, v.ledger.HolderIDs(addresses...)...)
}

func (v *view) recordInstance(id string, i *instance) {
	m := v.ledger.Machine(id)
	if m != nil && !m.Died.IsZero() {
		// Neither a lagging read nor EC2's forgetting it undoes a termination that was read.
		i = cmp.Or(i, &instance{id: id})
		i.state = types.InstanceStateNameTerminated
	}
	v.instances[id] = i
	switch {
	case i == nil:
		v.ledger.Unlisted(id)
	case i.terminated():
		if _, announced := v.deaths[id]; m != nil || announced {
			v.ledger.Dead(id, v.deaths[id])
		}
	case m != nil || v.Scope.HasVPC(i.vpc):
		// An instance that is shutting down may already show no addresses.
		partial := i.state == types.InstanceStateNameShuttingDown || len(i.holdings) == 0
		m = v.ledger.Alive(ledger.Seen{ID: id, Name: i.tags["Name"], Holdings: i.holdings, Born: i.launched, Partial: partial})
		v.shareHoldings(i)
		for _, thing := range i.attached {
			v.ledger.Attach(m, thing)
		}
	}
}

// owner says what became of an instance. One that has not been described counts as existing.
func (v *view) owner(id string) judge.Owner {
	owner := judge.Owner{Fate: judge.Exists, Label: id}
	m := v.ledger.Machine(id)
	if m != nil {
		owner.Label, owner.Name = m.Label(), m.Name
	}
	switch i, read := v.instances[id]; {
	case read && i == nil && v.ledger.EndedLongAgo(m):
		owner.Fate = judge.LongGone
		owner.State = "was terminated at " + text.Time(m.Logged) + ", as CloudTrail shows"
	case read && i == nil:
		owner.Fate, owner.State = judge.Unlisted, "is no longer listed by EC2"
	case i.terminated():
		owner.Fate, owner.State = judge.Dead, "is terminated"
	}
	return owner
}

// checkVPCs says which of the VPCs in scope are here. One whose target groups have outlived it counts.
func (v *view) checkVPCs(ctx context.Context) {
	for _, id := range v.Scope.VPCs {
		here := slices.ContainsFunc(v.everyInstance, func(i *instance) bool { return i.vpc == id })
		if !here {
			network, err := v.vpc(ctx, id)
			if here = network.owner != ""; err == nil && !here {
				var groups []group
				groups, err = v.groups(ctx)
				here = slices.ContainsFunc(groups, func(g group) bool { return g.vpc == id })
			}
			if err != nil {
				v.pass.Note("whether " + id + " is in " + v.region + " could not be read: " + err.Error())
				here = true
			}
		}
		v.pass.Expect("the VPC "+id, here)
	}
}

// groups returns all of the region's, in scope or not.
func (v *view) groups(ctx context.Context) ([]group, error) {
	return v.allGroups.Get(struct{}{}, func() ([]group, error) {
		groups, _, err := v.listGroups(ctx, nil)
		return groups, err
	})
}

func (v *view) targetsOf(ctx context.Context, arn string) ([]target, error) {
	rows, err := v.targetsWithDraining(ctx, arn)
	return registered(rows), err
}

// targetsWithDraining includes the targets that are draining.
func (v *view) targetsWithDraining(ctx context.Context, arn string) ([]target, error) {
	return v.targets.Get(arn, func() ([]target, error) { return v.readTargets(ctx, arn) })
}

func (v *view) vpc(ctx context.Context, id string) (vpc, error) {
	return v.vpcs.Get(id, func() (vpc, error) { return v.readVPC(ctx, id) })
}
