package azure

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/armid"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
)

// pools is one survey's judging of backend pools.
type pools struct {
	*view
	aks   *regexp.Regexp
	named *engine.Memo[string, []armid.ID]
}

func findStalePoolMembers(ctx context.Context, v *view, s *engine.Survey) error {
	balancers, err := balancersFor(ctx, v, s)
	if err != nil {
		v.spoilt = true
		s.Unknown(engine.Finding{Resource: "/subscriptions/" + v.subscription, Name: "the load balancers", Subjects: v.touchedIDs()}, err)
		s.Fail(err, v.touchedIDs()...)
	}
	j := pools{v, aksName(), &engine.Memo[string, []armid.ID]{}}
	for _, b := range balancers {
		for _, p := range b.pools {
			if b.holdsAddresses() && !p.nicBased {
				if err := j.judgeEntries(ctx, b, p); err != nil {
					v.spoilt = true
					return err
				}
			}
			j.judgeReferences(ctx, b, p)
		}
	}
	return nil
}

func balancersFor(ctx context.Context, v *view, s *engine.Survey) ([]balancer, error) {
	if s.Sweep || len(v.touched) > 0 {
		return v.allBalancers(ctx)
	}
	var balancers []balancer
	read := map[string]bool{}
	for _, r := range s.Mine() {
		id, ok := v.inScope(r.Resource)
		if !ok || id.Type() != armid.Pool || read[id.Key()] {
			continue
		}
		read[id.Key()] = true
		if b, err := v.readBalancer(ctx, id); err != nil {
			s.Unknown(about(id, ""), err)
		} else {
			balancers = append(balancers, b)
		}
	}
	return balancers, nil
}

func about(id armid.ID, item string) engine.Finding {
	return engine.Finding{Resource: id.String(), Name: engine.ShortName(id.String()), Item: item}
}

func (j pools) judgeEntries(ctx context.Context, b balancer, p pool) error {
	s, key := j.survey, p.id.Key()
	var inFocus []entry
	var addresses []ledger.Address
	all := make([]ledger.Entry, len(p.entries))
	for i, e := range p.entries {
		all[i] = e.forLedger()
		asked := s.Asked(key, e.IP.String())
		if s.Sweep || asked || !s.Recheck && j.signalled(e) {
			inFocus, addresses = append(inFocus, e), append(addresses, e.Address)
		}
		if asked && !s.Recheck && len(j.book.Holders(e.Address)) == 0 {
			// Only the whole ledger can bear out a plan or a follow-up that names no recorded owner.
			if err := j.book.LoadAll(ctx); err != nil {
				return err
			}
		}
	}
	if err := j.book.LoadClaimants(ctx, addresses); err != nil {
		return err
	}
	j.book.Observe(key, all)
	j.containers[key] = true
	for _, e := range inFocus {
		f := about(p.id, e.IP.String())
		for _, m := range j.book.Holders(e.Address) {
			f.Subjects = append(f.Subjects, m.ID)
		}
		f.Subjects = append(f.Subjects, j.touchedNamed(e)...)
		switch judged, err := j.judgeEntry(ctx, f, b, p, e); {
		case err != nil:
			s.Unknown(f, err)
		case judged.Reason == "":
			s.Fine(f.Resource, f.Item)
		default:
			s.Add(judged)
		}
	}
	if !s.Sweep && len(p.entries) > 0 {
		for _, m := range j.book.Machines() {
			if len(m.Holdings) > 0 && m.Holdings[0].Network == p.entries[0].Network {
				j.book.Checked(m, key)
			}
		}
	}
	return nil
}

// signalled reports whether an event leads to the entry, by its address or by its name.
func (j pools) signalled(e entry) bool {
	return len(j.book.Holders(e.Address)) > 0 || len(j.touchedNamed(e)) > 0
}

func (j pools) touchedNamed(e entry) (sets []string) {
	name, _, ok := splitNodeName(e.name)
	for key, id := range j.touched {
		if ok && id.Type() == armid.ScaleSet && strings.EqualFold(id.Name(), name) {
			sets = append(sets, key)
		}
	}
	slices.Sort(sets)
	return sets
}

// judgeEntry returns the zero finding for an entry that is in order.
func (j pools) judgeEntry(ctx context.Context, f engine.Finding, b balancer, p pool, e entry) (engine.Finding, error) {
	holder, held := j.seenHolding(e.Address)
	who, err := j.ownerOf(ctx, b, p, e, holder)
	if err != nil {
		return f, err
	}
	if who.death != nil {
		f = f.With(who.link, who.evidence)
		f.Owner = who.ID
	}
	switch {
	case p.automatic && who.death != nil && !held:
		return f.As(engine.Reported, e.IP.String()+" belonged to "+who.label+", which is gone, but Azure lets no client edit a pool with syncMode Automatic", repair(b)), nil
	case p.automatic || held && who.death == nil:
		return engine.Finding{}, nil
	}
	// Asking the network costs a call for each address. For a dead owner the recheck must ask anyway, so the first pass leaves it.
	provisional := who.death != nil && !j.survey.Recheck
	if !held && !provisional {
		inside, err := j.inside(ctx, e.Address)
		if err != nil || !inside {
			return engine.Finding{}, err
		}
		free, err := j.free(ctx, e.Address)
		if err != nil || !free && who.death == nil {
			return engine.Finding{}, err
		}
		if held = !free; held {
			holder = cmp.Or(j.inventory(ctx).held[e.Address], unseenHolder())
		} else {
			f = f.With(available(e.Address))
		}
	}
	if held {
		return j.judgeHeld(f, p, e, who, holder), nil
	}
	proof := engine.Proof{Provisional: provisional, Later: cmp.Or(b.busy, p.busy), Change: purge(p, e)}
	engine.ProtectIf(&proof, b.tags, "the load balancer "+b.id.Name())
	switch {
	case who.death != nil:
		proof.Direct, proof.Died, proof.Born, proof.OwnerName = true, who.Died, who.Born, who.label
		return f.Proven(e.IP.String()+" belonged to "+who.label+", which is gone", proof), nil
	case who.label != "":
		return f.With(who.link).As(engine.Reported, "nothing holds "+e.IP.String()+", but its machine "+who.label+" exists",
			"If the machine has a new address, remove this entry by hand."), nil
	}
	return j.survey.Unattributed(f, e.IP, proof), nil
}

func (j pools) judgeHeld(f engine.Finding, p pool, e entry, who owner, holder engine.Holder) engine.Finding {
	f = f.With(holder.Label() + " holds it now")
	if slices.Contains(who.Interfaces, holder.ID) {
		return f.As(engine.Reported, e.IP.String()+" belonged to "+who.label+", whose NIC "+holder.Name+" has outlived it and still holds the address",
			"Attach the NIC to a replacement, or delete it; the janitor then removes the entry.")
	}
	// An address that is merely slow to be released has not passed to anyone.
	if holder != unseenHolder() {
		j.book.Pass(e.Address, holder.ID)
	}
	f, replaced := engine.Reused(f, e.IP, engine.Holder{ID: who.ID, Name: who.label}, holder)
	if replaced {
		j.book.Disown(who.Machine, p.id.Key(), e.IP.String())
		return engine.Finding{}
	}
	return f
}
