package azure

import (
	"cmp"
	"context"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

const refreshAction = "refresh"

// referencedSets returns the scale sets that a pool's NIC-based members belong to, each once.
func (p pool) referencedSets() []armid.ID {
	sets := lists.Where(lists.Map(p.references, armid.ID.Top), func(top armid.ID) bool { return top.Type() == armid.ScaleSet })
	return lists.Map(lists.GroupBy(sets, armid.ID.Key), func(same []armid.ID) armid.ID { return same[0] })
}

// nicMembers is the facts about the NIC-based members that one scale set has in a pool.
type nicMembers struct {
	set                 string
	outOfReach, repair  string
	deleted, mayRefresh bool
}

// verdict can at most ask for a refresh.
// No client can remove such members, and nothing shows that a PUT which changes nothing makes Azure do it.
func (m nicMembers) verdict() judge.Verdict {
	reason := "the pool still lists NICs of the deleted scale set " + m.set
	switch {
	case m.outOfReach != "":
		return judge.Verdict{Kind: judge.Report, Reason: "the pool's members cannot be judged: " + m.outOfReach, Advice: grantElsewhere}
	case !m.deleted:
		return judge.Verdict{Kind: judge.Fine}
	case !m.mayRefresh:
		return judge.Verdict{Kind: judge.Report, Reason: reason + ", and Azure lets no client edit such members", Advice: m.repair}
	}
	return judge.Verdict{
		Kind: judge.Remove, Direct: true, Reason: reason, Evidence: []string{
			"azure.refresh is set, so the janitor writes the load balancer back unchanged, once",
		},
	}
}

func (v *view) listReferences(ctx context.Context, b balancer, p pool, add func(poolCandidate)) {
	for _, set := range p.referencedSets() {
		facts := &nicMembers{set: set.Name(), repair: repair(b), mayRefresh: v.Scope.Refresh && !p.automatic}
		c := poolCandidate{Thing: v.tagged(p.id, set.Name(), plain(b.tags)), Facts: poolMember{nicBased: facts}, Tags: b.protection()}
		if c.Owner = set.Key(); !v.focus.Concerns(c.Thing) {
			continue
		}
		dead, err := v.gone(ctx, set)
		facts.outOfReach, c.Unread = v.unreadableElsewhere(set.String(), err)
		if dead != nil {
			facts.deleted, c.Evidence = true, []string{dead.evidence}
			c.Proof = engine.Proof{
				SettlesFrom: dead.DiedAt, OwnerLastAliveAt: dead.LastAliveAt(ledger.Address{}), OneShot: true,
				BusyReason: cmp.Or(b.busy, p.busy),
				Change:     journal.Change{Action: refreshAction, Final: true, Snapshot: b.text},
			}
		}
		add(c)
	}
}

func refreshCommand(balancer armid.ID) []string {
	return []string{"az", "network", "lb", "update", "--ids", balancer.String()}
}

func repair(b balancer) string {
	return "It may take a support case. An update that changes nothing is Microsoft's cure for a Failed load balancer, " +
		"and is not known to drop members: " + text.Command(refreshCommand(b.id)...) + "."
}
