package azure

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// poolMember is the facts about an IP entry or, if nicBased is set, about the NIC-based members of one scale set.
type poolMember struct {
	judge.Address
	nicBased *nicMembers
}

type poolCandidate = engine.Candidate[poolMember]

func stalePoolMembers() engine.Rule[*view, *place, poolMember] {
	return engine.Rule[*view, *place, poolMember]{
		Name: "stale-pool-members", On: []event.Kind{event.Gone, event.Changed},
		List: listPoolMembers, Remedy: purgingPools,
		Judge: func(m poolMember) judge.Verdict {
			if m.nicBased != nil {
				return m.nicBased.verdict()
			}
			return m.Verdict()
		},
	}
}

// poolReads is the reads that one pass makes about backend pools.
type poolReads struct {
	*view
	aks   *regexp.Regexp
	named *memo.Reads[string, []armid.ID]
	sweep *poolSweep
}

func listPoolMembers(ctx context.Context, v *view, add func(poolCandidate)) error {
	balancers, err := balancersFor(ctx, v)
	if err != nil {
		v.pass.Unknown(engine.Thing{Resource: "/subscriptions/" + v.subscription, Name: "the load balancers", Subjects: v.signalledIDs()}, err)
		v.pass.Fail(err, v.signalledIDs()...)
		return nil
	}
	r := poolReads{v, aksName(), &memo.Reads[string, []armid.ID]{}, v.beginPoolSweep(ctx)}
	read := map[string]bool{}
	v.pass.Count("loadBalancers", len(balancers))
	var inFocus []poolEntry
	var contents []ledger.Contents
	for _, b := range balancers {
		v.pass.Count("backendPools", len(b.pools))
		for _, p := range b.pools {
			if b.holdsAddresses() && !p.nicBased {
				read[p.id.Key()] = true
				entries, err := r.entriesInFocus(ctx, b, p)
				if err != nil {
					return err
				}
				inFocus = append(inFocus, entries...)
				contents = append(contents, ledger.Contents{Container: container(ledger.Backends, p.id), Entries: lists.Map(p.entries, entry.forLedger)})
			}
			if unjudged := !p.nicBased && p.size > len(p.entries) || len(p.entries) > 0 && !read[p.id.Key()]; unjudged && v.pass.Sweep {
				v.pass.PassOver(thing(p.id, ""), "pools, or parts of them, that are not plain addresses of a Standard, Regional load balancer")
			}
		}
	}
	if err := v.ledger.Observe(ctx, contents...); err != nil {
		return err
	}
	finished := r.judgeEntries(ctx, inFocus, add)
	for _, b := range balancers {
		for _, p := range b.pools {
			if read[p.id.Key()] {
				r.noteChecked(p)
			}
			r.listReferences(ctx, b, p, add)
		}
	}
	// Every pool has been observed, however few of their entries have been judged.
	v.markSwept(ledger.Backends, armid.Pool, read)
	if !finished {
		*v.pass.ResumePoint() = r.sweep.point
		v.pass.Stop()
		v.pass.Cover(engine.TheRest(), engine.NotLookedAt)
	}
	return nil
}

func balancersFor(ctx context.Context, v *view) ([]balancer, error) {
	if v.pass.Sweep || len(v.signalled) > 0 {
		return v.allBalancers(ctx)
	}
	var balancers []balancer
	read := map[string]bool{}
	for _, r := range v.pass.RuleRefs() {
		id, ok := v.inScope(r.Resource)
		if !ok || id.Type() != armid.Pool || read[id.Key()] {
			continue
		}
		read[id.Key()] = true
		if b, err := v.readBalancer(ctx, id); err != nil {
			v.pass.Unknown(thing(id, ""), err)
		} else {
			balancers = append(balancers, b)
		}
	}
	return balancers, nil
}

// poolEntry is an entry with where it lies.
type poolEntry struct {
	entry
	balancer *balancer
	pool     *pool
}

// entriesInFocus returns the entries that the pass is about, and loads the records of those who held their addresses.
func (r poolReads) entriesInFocus(ctx context.Context, b balancer, p pool) ([]poolEntry, error) {
	v, key := r.view, p.id.Key()
	var inFocus []poolEntry
	var addresses []ledger.Address
	for _, e := range p.entries {
		asked := v.pass.Asked(key, e.IP.String())
		if v.pass.Sweep || asked || !v.pass.Recheck && r.isSignalled(e) {
			inFocus = append(inFocus, poolEntry{e, &b, &p})
			addresses = append(addresses, e.Address)
		}
		if asked && !v.pass.Recheck && len(r.ledger.Holders(e.Address)) == 0 {
			// A plan or a follow-up says that the address has no owner. Only the whole ledger can confirm that.
			if err := r.ledger.LoadAll(ctx); err != nil {
				return nil, err
			}
		}
	}
	return inFocus, r.ledger.LoadLatestHolders(ctx, addresses)
}

func (r poolReads) judgeEntry(ctx context.Context, e poolEntry) poolCandidate {
	c := poolCandidate{Thing: thing(e.pool.id, e.IP.String()), Tags: e.balancer.protection()}
	c.Subjects = append(r.ledger.HolderIDs(e.Address), r.signalledSetsNamed(e.entry)...)
	c.Unread = r.addFacts(ctx, &c, *e.balancer, *e.pool, e.entry)
	return c
}

func (r poolReads) noteChecked(p pool) {
	if r.pass.Sweep || len(p.entries) == 0 {
		return
	}
	for _, m := range r.ledger.Machines() {
		if len(m.Holdings) > 0 && m.Holdings[0].Network == p.entries[0].Network {
			r.ledger.Checked(m, container(ledger.Backends, p.id))
		}
	}
}

// isSignalled reports whether an event leads to the entry, by its address or by its name.
func (r poolReads) isSignalled(e entry) bool {
	return len(r.ledger.Holders(e.Address)) > 0 || len(r.signalledSetsNamed(e)) > 0
}

func (r poolReads) signalledSetsNamed(e entry) (sets []string) {
	name, _, ok := splitNodeName(e.name)
	for key, id := range r.signalled {
		if ok && id.Type() == armid.ScaleSet && strings.EqualFold(id.Name(), name) {
			sets = append(sets, key)
		}
	}
	slices.Sort(sets)
	return sets
}
