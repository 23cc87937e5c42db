package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/entries/dns"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// view is one pass's reads. Each is made once, and what it shows is recorded in the ledger.
type view struct {
	*place
	pass     *engine.Pass
	ledger   *ledger.Ledger
	focus    *entries.Focus
	clusters *kube.View

	// instances has nil for one that EC2 was asked about and does not list.
	instances map[string]*instance
	// everyInstance is the sweep's list.
	everyInstance []*instance
	// unreadable is set when the first read of instances failed. No rule can do without it, so it is not tried again.
	unreadable error
	// deaths are the earliest times that gone events give.
	deaths map[string]time.Time

	// listedDead are those that a list of terminated instances has shown, and that the pass has not asked about.
	listedDead map[string]*instance

	// linked has the VPCs of the zones that the pass has read. askedIn has the place that was asked about each VPC's interfaces.
	linked  map[string]dns.Network
	askedIn map[string]*place

	// namedInDNS maps the addresses and host names in the zones that the pass has read to a record that has each.
	// zoneUnread is the first failure to read one.
	namedInDNS map[string]string
	zoneUnread error

	// ofDeletedCluster has the IDs that a finding about a cluster lists, so that none is priced twice.
	ofDeletedCluster map[string]bool

	allGroups memo.Reads[struct{}, []group]
	targets   memo.Reads[string, []target]
	vpcs      memo.Reads[string, vpc]
	// othersVPCs are by account and ID.
	othersVPCs memo.Reads[[2]string, vpc]
	allVPCs    memo.Reads[struct{}, map[string]vpc]
	elastic    memo.Reads[struct{}, []types.Address]
}

func newView(p *place, pass *engine.Pass) *view {
	return &view{
		place: p, pass: pass, ledger: pass.Ledger, clusters: p.Clusters.View(), deaths: engine.Deaths(pass.Signals),
		instances: map[string]*instance{}, namedInDNS: map[string]string{}, ofDeletedCluster: map[string]bool{},
		linked: map[string]dns.Network{}, askedIn: map[string]*place{},
	}
}

// inFocus names the instances that the signals and references are about.
func (v *view) inFocus() []string {
	signalled := lists.Map(v.pass.Signals, func(signal event.Signal) string { return signal.Resource })
	referred := lists.FlatMap(v.pass.Refs, func(r event.Ref) []string { return []string{r.Owner, r.Item} })
	return lists.Where(lists.SortedSet(append(signalled, referred...)), isInstanceID)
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

// fate says what became of an instance, and reads that if the pass has not. To read many in one call, describe them first.
func (v *view) fate(ctx context.Context, id string) (judge.Owner, error) {
	if _, read := v.instances[id]; !read {
		if err := v.describe(ctx, id); err != nil {
			return judge.Owner{}, err
		}
	}
	owner := judge.Owner{Fate: judge.Exists, Label: id}
	m := v.ledger.Machine(id)
	if m != nil {
		owner.Label = m.Label()
	}
	switch i, read := v.instances[id]; {
	case read && i == nil && v.ledger.EndedLongAgo(m):
		owner.Fate = judge.LongGone
		owner.State = "was terminated at " + text.Time(m.AuditLogEndAt) + ", as CloudTrail shows"
	case read && i == nil:
		owner.Fate, owner.State = judge.Unlisted, "is no longer listed by EC2"
	case i.terminated():
		owner.Fate, owner.State = judge.Dead, "is terminated"
	}
	return owner, nil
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

func (v *view) targetsWithDraining(ctx context.Context, arn string) ([]target, error) {
	return v.targets.Get(arn, func() ([]target, error) { return v.readTargets(ctx, arn) })
}

// vpc shares one list of the region's subnets in a sweep, which needs that anyway.
func (v *view) vpc(ctx context.Context, id string) (vpc, error) {
	if v.pass.Sweep {
		networks, err := v.everyVPC(ctx)
		return networks[id], err
	}
	return v.vpcs.Get(id, func() (vpc, error) { return v.readVPC(ctx, id) })
}

func (v *view) everyVPC(ctx context.Context) (map[string]vpc, error) {
	return v.allVPCs.Get(struct{}{}, func() (map[string]vpc, error) { return v.readVPCs(ctx) })
}

// everyVPCID adds the VPCs of the instances: one whose subnets are no longer shared with this account can still hold some.
func (v *view) everyVPCID(ctx context.Context) ([]string, error) {
	networks, err := v.everyVPC(ctx)
	inUse := lists.Pick(v.everyInstance, func(i *instance) (string, bool) { return i.vpc, i.vpc != "" })
	return lists.SortedSet(slices.AppendSeq(inUse, maps.Keys(networks))), err
}
