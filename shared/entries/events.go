package entries

import (
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// fewContainers is how many an event may read for a machine that is newer than the last sweep.
const fewContainers = 25

// followEvents reads the containers that the events and references lead to. No cloud looks one up by an address, so it goes by the ledger.
func (l *lister[C, E, Facts]) followEvents(ctx context.Context) error {
	readsAll := l.has(l.AllAfter) || l.ByID == nil && len(l.pass.RuleRefs()) > 0
	var containers []Container[C]
	var registered map[*ledger.Machine][]string
	var err error
	if readsAll {
		containers, err = l.All(ctx)
	} else if l.ByID != nil {
		containers, registered, err = l.containersOnRecord(ctx)
	}
	if err != nil {
		l.markUnknown(err, readsAll)
		l.pass.Fail(err, l.subjects()...)
		return nil
	}
	var read []contents[C, E]
	for n, c := range l.inScope(containers) {
		if !readsAll && l.pass.OutOfTime(n) {
			l.postpone(c)
		} else if within, err := l.read(ctx, c); err != nil {
			t := c.thing("")
			t.Subjects = machineIDs(lists.Where(l.dead, func(m *ledger.Machine) bool { return readsAll || l.mayList(c, m, registered) }))
			l.pass.Unknown(t, err)
		} else {
			read = append(read, within...)
		}
	}
	l.findOtherDead(ctx, read)
	suspects, err := l.suspects(ctx, read)
	if err != nil {
		return err
	}
	for _, f := range suspects[l.judge(ctx, suspects, 0):] {
		if f.whose.Owner != nil {
			f.Owner = f.whose.Owner.ID
		}
		l.pass.Postpone(f.Thing)
	}
	l.noteChecked(read)
	return nil
}

// containersOnRecord returns those that may point at the dead machines: those on record, those that registrations have named
// and, for a machine that is newer than the last sweep, all of its network's if they are few.
func (l *lister[C, E, Facts]) containersOnRecord(
	ctx context.Context,
) (all []Container[C], registered map[*ledger.Machine][]string, err error) {
	ids, err := l.listedIDs(ctx)
	if err == nil && l.OneByOne != nil {
		if registered, err = l.ledger.Registrations(ctx, l.dead); err == nil {
			all, err = l.nearUnswept(ctx)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for m, named := range registered {
		// One that has been read since the death can show nothing new.
		ids = append(ids, lists.Where(named, func(id string) bool { return !slices.Contains(m.Checked, id) })...)
	}
	// A reference spells a resource as its cloud does, and the ledger may not. In order, the cloud's comes first.
	met := lists.Set(all, func(c Container[C]) string { return strings.ToLower(c.id()) })
	ids = lists.Where(lists.SortedSet(ids), func(id string) bool {
		_, ours := l.ListedAs(id)
		isNew := !met[strings.ToLower(id)]
		met[strings.ToLower(id)] = true
		return ours && isNew
	})
	others, err := l.ByID(ctx, ids)
	return append(all, others...), registered, err
}

// listedIDs names the containers that references or the dead machines' records lead to.
// In a burst the first run to open one clears it, and the events and follow-ups that come after need not read it again.
func (l *lister[C, E, Facts]) listedIDs(ctx context.Context) ([]string, error) {
	var mustRead, skipIfJustRemoved []engine.Thing
	if l.pass.ReuseEarlierReads && l.OneByOne != nil {
		skipIfJustRemoved = l.askedAbout()
	} else {
		mustRead = l.askedAbout()
	}
	for _, m := range l.dead {
		if m.HandledEarly {
			skipIfJustRemoved = append(skipIfJustRemoved, l.onRecord(m)...)
		} else {
			mustRead = append(mustRead, l.onRecord(m)...)
		}
	}
	left, err := l.pass.NotJustRemoved(ctx, skipIfJustRemoved)
	return lists.Map(append(mustRead, left...), func(t engine.Thing) string { return t.Resource }), err
}

func (l *lister[C, E, Facts]) askedAbout() []engine.Thing {
	return lists.Map(l.pass.RuleRefs(), func(r event.Ref) engine.Thing {
		return engine.Thing{Resource: r.Resource, Name: l.pass.ShortName(r.Resource), Item: r.Item, Owner: r.Owner}
	})
}

func (l *lister[C, E, Facts]) sweptFor(m *ledger.Machine) bool {
	return l.ledger.SweptFor(m, ledger.KindOf(l.pass.Rule()))
}

func (l *lister[C, E, Facts]) nearUnswept(ctx context.Context) ([]Container[C], error) {
	parts, anywhere := map[string]bool{}, false
	for _, m := range lists.Where(l.dead, func(m *ledger.Machine) bool { return !l.sweptFor(m) }) {
		anywhere = anywhere || len(m.Holdings) == 0
		for _, h := range m.Holdings {
			parts[h.Network] = true
		}
	}
	if !anywhere && len(parts) == 0 {
		return nil, nil
	}
	near, few, err := l.OneByOne.Near(ctx, func(part string) bool {
		return (anywhere || parts[part]) && l.ledger.Scope().Has(part)
	}, fewContainers)
	if err == nil && !few {
		l.pass.Note("a machine that died is newer than the last sweep, and its VPC has too many " + l.OneByOne.Noun +
			"s to read for one event; the next sweep covers those that no event has named for it")
	}
	return near, err
}

// mayList reports whether a machine's event must be delivered again if the container cannot be read.
func (l *lister[C, E, Facts]) mayList(c *Container[C], m *ledger.Machine, registered map[*ledger.Machine][]string) bool {
	return m.Listed[c.id()] != nil || slices.Contains(registered[m], c.id()) || l.OneByOne != nil && !l.sweptFor(m)
}

// postpone leaves what the run knows of in a container to a follow-up.
func (l *lister[C, E, Facts]) postpone(c *Container[C]) {
	l.pass.Cover(c.thing(""), engine.NotLookedAt)
	for _, m := range l.dead {
		for _, item := range m.Listed[c.id()] {
			t := c.thing(item)
			t.Owner = m.ID
			l.pass.Postpone(t)
		}
	}
	for _, r := range l.pass.Refs {
		if t := c.thing(r.Item); r.Rule == l.pass.Rule() && strings.EqualFold(r.Resource, c.Resource) {
			t.Owner = r.Owner
			l.pass.Postpone(t)
		}
	}
}

// findOtherDead brings into an event's run the other dead machines that its containers point at, so that a burst writes each once.
// If they cannot be read, they are left to their own events.
func (l *lister[C, E, Facts]) findOtherDead(ctx context.Context, read []contents[C, E]) {
	if l.OneByOne == nil || l.pass.Recheck || !l.pass.ReuseEarlierReads && len(l.dead) == 0 {
		return
	}
	var others []*Entry[E]
	for _, c := range read {
		for i := range c.entries {
			if e := &c.entries[i]; !e.Beyond && !l.leadsTo(c.Container, e) {
				others = append(others, e)
			}
		}
	}
	if len(others) == 0 {
		return
	}
	dead, err := l.OneByOne.RecentlyDead(ctx)
	if err == nil {
		err = l.ledger.Load(ctx, dead...)
	}
	if err != nil {
		l.pass.Note("other dead machines' entries in the same " + l.OneByOne.Noun + "s are left to their own events: " + err.Error())
		return
	}
	isDead := lists.Set(dead, func(id string) string { return id })
	l.incidental = map[*ledger.Machine]bool{}
	for _, m := range lists.FlatMap(others, l.pointedAt) {
		if isDead[m.ID] {
			m.SetHandledEarly(m.HandledEarly || m.DiedAt.IsZero())
			l.incidental[m] = true
		}
	}
}

// noteChecked records what has been read since each machine's death: an entry that shows up there later was not made for it.
// A record in a zone, or a container of another network, is not worth the room in the machine's record.
func (l *lister[C, E, Facts]) noteChecked(read []contents[C, E]) {
	if l.NoOwners {
		return
	}
	for _, m := range l.dead {
		if l.OneByOne != nil {
			m.SetHandledEarly(false)
		}
		for _, c := range read {
			elsewhere := len(c.entries) > 0 && len(m.Holdings) > 0 && c.entries[0].Network != "" &&
				!slices.ContainsFunc(m.Holdings, func(h ledger.Holding) bool { return h.Network == c.entries[0].Network })
			if c.zone == "" && !elsewhere || m.Listed[c.id()] != nil {
				l.ledger.Checked(m, l.inLedger(c.Container))
			}
		}
	}
}
