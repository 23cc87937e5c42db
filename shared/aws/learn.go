package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// loadLedger comes before any read of the cloud. The other way round, a machine launched in between would look unlisted.
func (v *view) loadLedger(ctx context.Context) error {
	if v.pass.Sweep {
		return v.ledger.LoadAll(ctx)
	}
	return v.ledger.Load(ctx, v.inFocus()...)
}

// learn brings the ledger up to date for the focus. It returns false if the place turns out not to be in scope.
func (v *view) learn(ctx context.Context) (inScope bool) {
	for _, signal := range v.pass.SignalsOf(event.Appeared) {
		v.learnLaunch(signal)
	}
	if v.pass.Sweep {
		v.unreadable = v.listAll(ctx)
	} else {
		v.unreadable = v.describe(ctx, v.inFocus()...)
	}
	// A finding that is asked about was made here, so the policy is news to whoever asks.
	if v.leftOutByPolicy(v.unreadable) && len(v.pass.Refs) == 0 {
		v.pass.DenyPlace()
		return false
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
	return true
}

func (v *view) learnLaunch(signal event.Signal) {
	if signal.Launch == nil {
		return
	}
	launch := signal.Launch
	seen := ledger.Seen{
		ID: signal.Resource, Name: launch.Name, Born: signal.Time, Primary: launch.Primary, Requested: launch.Requested, Node: launch.Node,
		InFleet: launch.InFleet, Team: v.pass.TeamOf(launch.Tags),
	}
	for _, h := range launch.Holdings {
		seen.Holdings = append(seen.Holdings, ledger.Holding{Network: h.VPC, Prefix: h.Prefix, Interface: h.Interface})
		seen.Primary = cmp.Or(seen.Primary, h.Prefix.Addr())
	}
	ledger.MarkAdditional(seen.Holdings)
	// All of its addresses are recorded or none, because a later launch record adds nothing to a machine that has some.
	if slices.ContainsFunc(seen.Holdings, func(h ledger.Holding) bool { return v.Scope.HasVPC(h.Network) }) {
		v.ledger.Launched(seen)
	}
}

func (v *view) listAll(ctx context.Context) (err error) {
	if v.everyInstance, err = v.describeInstances(ctx, &ec2.DescribeInstancesInput{MaxResults: sdk.Int32(pageSize)},
		v.shareHoldings); err != nil {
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
	if m := v.ledger.Machine(i.id); m != nil && slices.EqualFunc(i.holdings, m.Holdings, ledger.Holding.SameAs) {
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
		if m := v.ledger.Machine(id); v.pass.Recheck && m != nil && !m.DiedAt.IsZero() {
			v.instances[id] = &instance{id: id, state: types.InstanceStateNameTerminated}
		} else if i := v.listedDead[id]; i != nil {
			v.recordInstance(id, i)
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

// recentlyDead names the terminated instances that EC2 still lists. To describe one then costs no further call.
func (v *view) recentlyDead(ctx context.Context) ([]string, error) {
	list, err := v.listInstances(ctx, filter("instance-state-name", string(types.InstanceStateNameTerminated)))
	v.listedDead = map[string]*instance{}
	for _, i := range list {
		if _, read := v.instances[i.id]; !read && i.terminated() {
			v.listedDead[i.id] = i
		}
	}
	return slices.Sorted(maps.Keys(v.listedDead)), err
}

// unplacedDeath dates the terminated instances that the ledger never saw. They do not say which VPC they were in.
func (v *view) unplacedDeath() (latest time.Time) {
	for _, i := range v.everyInstance {
		if i.terminated() && v.ledger.Machine(i.id) == nil && i.started.After(latest) {
			latest = i.started
		}
	}
	return latest.Add(readLag)
}

func (v *view) recordInstance(id string, i *instance) {
	m := v.ledger.Machine(id)
	if m != nil && !m.DiedAt.IsZero() {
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
			m = v.ledger.Dead(id, v.deaths[id])
			m.NoteShutDown(i.shutDown)
			m.NoteRoles(i.isNode(), i.inFleet())
			m.NoteTeam(v.pass.TeamOf(i.tags))
		}
	case m != nil || v.Scope.HasVPC(i.vpc):
		// An instance that is shutting down may already show no addresses.
		partial := i.state == types.InstanceStateNameShuttingDown || len(i.holdings) == 0
		m = v.ledger.Alive(ledger.Seen{
			ID: id, Name: i.tags["Name"], Holdings: i.holdings, Interfaces: i.adopted, Born: i.launched, Partial: partial,
			Primary: i.primary, Node: i.isNode(), InFleet: i.inFleet(), Team: v.pass.TeamOf(i.tags),
		})
		m.NoteWork(i.work().Lasting())
		v.shareHoldings(i)
		for _, thing := range i.attached {
			v.ledger.Attach(m, thing)
		}
	}
}
