package entries

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// lister is one pass of one rule.
type lister[C, E any, Facts Judged] struct {
	Source[C, E, Facts]
	*Focus
	ledger  *ledger.Ledger
	network Network
	add     func(engine.Candidate[Facts])

	// incidental are the dead machines that the pass has met in containers which it read for others.
	incidental map[*ledger.Machine]bool
	// proven are the findings that an earlier run has made every read for, by ID.
	proven map[string]engine.OpenFinding
	// unsettled are the containers that may get a finding though no machine of their network dies, by resource.
	unsettled map[string]bool
	// networks are all in which the ledger has an address.
	networks func() []string
	// historyErr has the failure that kept the audit log from explaining an entry, by finding ID.
	historyErr map[string]error
}

// contents is a container as it was just read.
type contents[C, E any] struct {
	*Container[C]
	entries []Entry[E]
}

// List reads the containers in focus, tells the ledger what they hold, and hands over each entry that needs a verdict.
func List[C, E any, Facts Judged](
	ctx context.Context, focus *Focus, network Network, source Source[C, E, Facts], add func(engine.Candidate[Facts]),
) error {
	l := &lister[C, E, Facts]{Source: source, Focus: focus, ledger: focus.pass.Ledger, network: network, add: add}
	l.unsettled, l.networks = map[string]bool{}, sync.OnceValue(l.ledger.Networks)
	switch {
	case focus.unreadable != nil:
		l.markUnknown(focus.unreadable, focus.pass.Sweep)
		return focus.unreadable
	case focus.pass.Sweep:
		return l.sweep(ctx)
	}
	return l.followEvents(ctx)
}

func (l *lister[C, E, Facts]) inLedger(c *Container[C]) ledger.Container {
	return ledger.Container{Kind: ledger.KindOf(l.pass.Rule()), ID: c.id(), Part: c.Part, Zone: c.zone}
}

func (l *lister[C, E, Facts]) inScope(all []Container[C]) []*Container[C] {
	var in []*Container[C]
	for i := range all {
		if all[i].Part == "" || l.ledger.Scope().Has(all[i].Part) {
			in = append(in, &all[i])
		}
	}
	return in
}

// read returns a container's contents, or those of each that lies within it.
func (l *lister[C, E, Facts]) read(ctx context.Context, c *Container[C]) (all []contents[C, E], err error) {
	if l.Within == nil {
		entries, err := l.Entries(ctx, c)
		return []contents[C, E]{{c, entries}}, err
	}
	within, err := l.Within(ctx, c)
	for i := 0; err == nil && i < len(within); i++ {
		one := contents[C, E]{Container: &within[i]}
		one.zone, _ = l.ListedAs(one.id())
		one.entries, err = l.Entries(ctx, one.Container)
		all = append(all, one)
	}
	return all, err
}

// markUnknown shows which entries a failed read leaves open, as far as the ledger knows them.
func (l *lister[C, E, Facts]) markUnknown(err error, all bool) {
	if whole := l.Whole; all && whole.Resource != "" {
		whole.Subjects = l.subjects()
		l.pass.Unknown(whole, err)
	}
	if l.AllAfter == 0 {
		for _, t := range lists.FlatMap(l.dead, l.onRecord) {
			l.pass.Unknown(t, err)
		}
	}
}

// onRecord returns this source's entries that the ledger has for a machine.
func (l *lister[C, E, Facts]) onRecord(m *ledger.Machine) (things []engine.Thing) {
	for _, id := range slices.Sorted(maps.Keys(m.Listed)) {
		if _, ours := l.ListedAs(id); ours {
			for _, item := range m.Listed[id] {
				things = append(things, engine.Thing{Resource: id, Name: l.pass.ShortName(id), Item: item, Owner: m.ID})
			}
		}
	}
	return things
}

// pointedAt returns the loaded machines that an entry may be for.
func (l *lister[C, E, Facts]) pointedAt(e *Entry[E]) []*ledger.Machine {
	if m := l.ledger.Machine(e.Machine); m != nil {
		return []*ledger.Machine{m}
	}
	return lists.FlatMap(e.forLedger(), func(in ledger.Entry) []*ledger.Machine { return l.ledger.MachinesThatHad(in.Address) })
}

// leadsTo reports whether the focus does: to all entries in a sweep, and otherwise by an address, a name or a reference.
func (l *lister[C, E, Facts]) leadsTo(c *Container[C], e *Entry[E]) bool {
	return l.pass.Sweep || len(e.Subjects) > 0 || l.pass.Asked(c.Resource, e.Item) ||
		slices.ContainsFunc(l.pointedAt(e), func(m *ledger.Machine) bool { return l.machines[m] || l.incidental[m] })
}

// suspects tells the ledger what the containers hold, and returns the entries in focus that no live machine accounts for.
func (l *lister[C, E, Facts]) suspects(ctx context.Context, read []contents[C, E]) (suspects []*Found[C, E], err error) {
	type located struct {
		*Container[C]
		*Entry[E]
	}
	var inFocus []located
	var named []string
	var addresses []ledger.Address
	for _, c := range read {
		for i := range c.entries {
			switch e := &c.entries[i]; {
			case e.Beyond:
				if !l.judgeOutside(ctx, c.Container, e) {
					l.pass.PassOver(c.thing(e.Item), judge.OutsideNetwork)
				}
			case !l.leadsTo(c.Container, e):
			case !e.IP.IsValid():
				inFocus, named = append(inFocus, located{c.Container, e}), append(named, e.Machine)
			default:
				inFocus = append(inFocus, located{c.Container, e})
				if !l.pass.Sweep {
					addresses = append(addresses, lists.Map(e.forLedger(), addressOf)...)
				}
			}
		}
	}
	asked := func(at located) bool { return l.pass.Asked(at.Resource, at.Item) }
	if err := l.ledger.LoadLatestToHave(ctx, addresses); err != nil {
		return nil, err
	}
	// A plan or a follow-up says that an address has no owner. Only the whole ledger can confirm that.
	unowned := func(at located) bool { return asked(at) && at.IP.IsValid() && len(l.pointedAt(at.Entry)) == 0 }
	if !l.pass.Recheck && slices.ContainsFunc(inFocus, unowned) {
		if err := l.ledger.LoadAll(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.network.Refresh(ctx, append(named, l.ledger.IDsThatHad(addresses...)...)); err != nil {
		return nil, err
	}
	newFound := func(at located) *Found[C, E] { return &Found[C, E]{Container: at.Container, Entry: at.Entry} }
	if err := l.observe(ctx, read); err != nil {
		return nil, err
	}
	if l.pass.ReadsHistory() && !l.NoOwners && l.searchHistory(ctx, lists.Map(inFocus, newFound)) {
		if err := l.observe(ctx, read); err != nil {
			return nil, err
		}
	}
	for _, at := range inFocus {
		l.noteServing(at.Container, at.Entry)
		if f := newFound(at); (!l.pass.Recheck || asked(at)) && l.needsVerdict(ctx, f) {
			suspects = append(suspects, f)
		}
	}
	return suspects, nil
}

func addressOf(e ledger.Entry) ledger.Address { return e.Address }

func (l *lister[C, E, Facts]) observe(ctx context.Context, read []contents[C, E]) error {
	all := make([]ledger.Contents, len(read))
	for i, c := range read {
		all[i].Container = l.inLedger(c.Container)
		for n := range c.entries {
			all[i].Entries = append(all[i].Entries, c.entries[n].forLedger()...)
		}
		if l.NoOwners {
			l.ledger.ObserveListings(all[i])
		}
	}
	if l.NoOwners {
		return nil
	}
	return l.ledger.Observe(ctx, all...)
}

// noteServing remembers work of any machine, since nothing says yet which will later be taken for a twin.
func (l *lister[C, E, Facts]) noteServing(c *Container[C], e *Entry[E]) {
	if l.Serving == nil || e.Answers == "" {
		return
	}
	for _, m := range l.pointedAt(e) {
		if m.Alive() && m.SignOfWork == "" {
			m.NoteWork(l.Serving(c, e))
		}
	}
}

// findOwner goes by the ledger alone, and reports whether a live machine accounts for the entry. It spends no call.
func (l *lister[C, E, Facts]) findOwner(ctx context.Context, f *Found[C, E]) (accountedFor bool) {
	e := f.Entry
	f.Thing = f.Container.thing(e.Item)
	if !e.IP.IsValid() {
		owner, err := l.network.Fate(ctx, e.Machine)
		f.likeliest, f.whose = e.in(e.Network), ledger.Whose{Owner: owner.Record, Last: owner.Record}
		return err == nil && owner.Fate == judge.Exists
	}
	f.likeliest, f.whose = l.ledger.WhoseAmong(f.Container.id(), e.forLedger())
	last := f.whose.Last
	return f.whose.Owner == nil && last != nil && last.Alive() && (e.Name == "" || strings.EqualFold(e.Name, last.Name))
}

func (l *lister[C, E, Facts]) needsVerdict(ctx context.Context, f *Found[C, E]) bool {
	e, id := f.Entry, f.Container.id()
	switch accountedFor := l.findOwner(ctx, f); {
	case l.pass.IsRequested(f.Resource, f.Item), l.historyErr[l.pass.ID(f.Thing)] != nil:
		return true
	case accountedFor:
		l.pass.Cover(f.Thing, engine.Fine)
		return false
	case !e.NeedsOwner || f.whose.Owner != nil:
		return true
	}
	// No machine that comes later is to own it.
	if l.pass.Sweep && !l.pass.Failed() {
		l.ledger.SawUnowned(id, f.InLedger(), f.whose)
	}
	holders := l.network.Holders(nil)
	seen := func(in ledger.Entry) bool { _, is := holders.Seen(in.Address); return is }
	if l.Unowned != "" && !slices.ContainsFunc(e.forLedger(), seen) {
		l.pass.PassOver(f.Thing, l.Unowned)
	}
	return false
}

// judge hands the suspects over, and returns how many it had time for. Who holds an address is read after its container:
// in the other order, a machine that was launched and added in between would look dead.
func (l *lister[C, E, Facts]) judge(ctx context.Context, suspects []*Found[C, E], doneBefore int) (done int) {
	d := l.newDescriber(suspects)
	for _, f := range suspects {
		if l.network.CallsForEach() && l.pass.OutOfTime(doneBefore+done) {
			break
		}
		if d.describe(ctx, f); f.Unread != nil && ctx.Err() != nil && !l.pass.Recheck {
			break
		}
		done++
	}
	l.prefetchTags(ctx, suspects[:done])
	for n, f := range suspects[:done] {
		if f.Facts.Outside && f.Unread == nil && l.judgeOutside(ctx, f.Container, f.Entry) {
			continue
		}
		facts, keep := l.Facts(ctx, f)
		if !keep {
			continue
		}
		leftToRecheck := f.Proof.NeedsRecheck && l.PrefetchTags != nil
		if f.Unread == nil && !leftToRecheck && l.Tags != nil && facts.Verdict().Kind == judge.Remove {
			var tags []engine.Tags
			if tags, f.Unread = l.Tags(ctx, f.Container); tags == nil {
				f.Tags = nil // those of the entry alone are not enough
			} else {
				f.Tags = slices.Concat(tags, f.Tags)
			}
		}
		if f.Unread != nil && ctx.Err() != nil && !l.pass.Recheck {
			return n
		}
		l.add(engine.Candidate[Facts]{
			Thing: f.Thing, Facts: facts, Unread: f.Unread, ManagedBy: f.ManagedBy, Evidence: f.Evidence, Tags: f.Tags, Proof: f.Proof,
		})
	}
	return done
}

// prefetchTags spends a call only where there is something to say.
func (l *lister[C, E, Facts]) prefetchTags(ctx context.Context, described []*Found[C, E]) {
	if l.PrefetchTags == nil {
		return
	}
	with := func(kind judge.Kind) []*Container[C] {
		return lists.Distinct(lists.Pick(described, func(f *Found[C, E]) (*Container[C], bool) {
			return f.Container, f.Unread == nil && !f.Proof.NeedsRecheck && f.Candidate.Facts.Verdict().Kind == kind
		}))
	}
	l.PrefetchTags(ctx, with(judge.Remove), with(judge.Report))
}
