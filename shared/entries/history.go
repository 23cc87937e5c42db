package entries

import (
	"cmp"
	"context"
	"errors"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
)

// searchHistory has the audit log searched for the entries that the ledger cannot explain, and reports whether there were any.
func (l *lister[C, E, Facts]) searchHistory(ctx context.Context, all []*Found[C, E]) (searched bool) {
	inDoubt, ofUnlisted := l.unexplained(ctx, all)
	if len(inDoubt) > 0 {
		registrations, err := l.History(ctx, inDoubt)
		l.noteSearch(inDoubt, cmp.Or(err, l.ledger.NoteRegistrations(ctx, registrations)))
	}
	if len(ofUnlisted) > 0 {
		l.noteSearch(ofUnlisted, l.network.SearchEnds(ctx, lists.Map(ofUnlisted, func(f *Found[C, E]) string { return f.Owner })))
	}
	return len(inDoubt)+len(ofUnlisted) > 0
}

// noteSearch leaves the entries as they are if only time ran out. The backfill then goes on in another run.
func (l *lister[C, E, Facts]) noteSearch(of []*Found[C, E], err error) {
	if err == nil || errors.Is(err, engine.ErrOutOfTime) {
		return
	}
	if l.historyErr == nil {
		l.historyErr = map[string]error{}
	}
	for _, f := range of {
		l.historyErr[l.pass.ID(f.Thing)] = err
	}
}

// unexplained returns the entries whose owner the audit log may show or rule out, and those whose owner is only unlisted.
func (l *lister[C, E, Facts]) unexplained(ctx context.Context, all []*Found[C, E]) (inDoubt, ofUnlisted []*Found[C, E]) {
	failing := func(f *Found[C, E]) bool { return l.Failing != nil && l.Failing(f.Entry) }
	var toDescribe []*Found[C, E]
	for _, f := range all {
		accountedFor := l.findOwner(ctx, f)
		owner := f.Entry.Machine
		if f.whose.Owner != nil {
			owner = f.whose.Owner.ID
		}
		switch {
		case !l.pass.Shows(f.Thing):
		case accountedFor:
			// A holder that is older than the audit log has no predecessor in it.
			if f.Entry.IP.IsValid() && failing(f) && f.whose.Last.BornAt.After(l.pass.OldestLogged()) {
				f.Facts.Holder.Label, inDoubt = f.whose.Last.Label(), append(inDoubt, f)
			}
		case owner != "":
			fate, err := l.network.Fate(ctx, owner)
			if err != nil || fate.Fate == judge.Exists {
				continue
			}
			if f.Owner = owner; fate.Fate == judge.Unlisted {
				ofUnlisted = append(ofUnlisted, f)
			}
			// While no run was looking, the address may have been registered for a machine to come.
			if f.Entry.Port != 0 && (fate.Fate == judge.Unlisted || !f.whose.Owner.ListedEarlier(f.Container.id(), f.Item)) {
				inDoubt = append(inDoubt, f)
			}
		case l.History != nil && !f.whose.Unowned.OnPurpose:
			toDescribe = append(toDescribe, f)
		}
	}
	d := l.newDescriber(toDescribe)
	for n, f := range toDescribe {
		if l.network.CallsForEach() && l.pass.OutOfTime(n) {
			break
		}
		d.describe(ctx, f)
		if a := f.Facts; f.Unread == nil && a.Owner.Fate == 0 && !a.Outside && (a.Holder.Label == "" || failing(f)) {
			inDoubt = append(inDoubt, f)
		}
	}
	return inDoubt, ofUnlisted
}
