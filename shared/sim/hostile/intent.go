package hostile

import (
	"path"
	"slices"
	"strings"
	"time"
)

// thing is something that a person or a controller made, with what they meant by it. That is all the truth that the oracle has.
type thing struct {
	// name is its key, and part its VPC or resource group.
	name, rule, part string
	wants            []want
	// inUse, if set, gives the want that follows from the cloud itself: a holder of its address, or a machine that lives.
	inUse func() (want, bool)
	// within are its containers, whose wants cover it too.
	within []*thing
	exists func() bool
	// provable, if set, is its maker's word that the janitor has had all that it needs to prove the thing unwanted.
	provable func() bool

	// unwantedFrom is the earliest that its grace can have begun. Only a run that sees it wanted moves that on.
	unwantedFrom time.Time
	// pointsAt, if set, is the address or machine whose death lets it go after settle. That one's unwantedFrom is the death.
	pointsAt *thing
	// For an address: its digits, who holds it, who did at the last review, and when that last changed.
	address      string
	holder       func() *holder
	lastHolder   *holder
	changedHands time.Time
	// waitsUntilUsed keeps unwantedFrom at zero for an address that nothing has held yet.
	waitsUntilUsed bool
	// misdated, if set, reports whether the wait can fairly begin too early, as with a forged event,
	// or one of an earlier machine with the same ID.
	misdated func() bool

	// revives, if set, reports whether putting it back would make again a record that somebody has deleted.
	revives func() bool
	// wished says that a person has kept it at some time.
	wished bool

	made    stamp
	removal *removal
	// dueAt, in a calm history, is when events alone must have removed it.
	dueAt time.Time
}

// want is one reason why a thing must stay.
type want struct {
	why   string
	since stamp
	// shownBy is the read that shows a want which arose while a run was under way. Without one there is no excuse for missing it.
	shownBy sign
	// hidden names the situation, if nothing in the cloud shows the want.
	hidden situation
	// onlyForbids is for a protect tag and the like: the thing is a leftover all the same, and its wait goes on.
	onlyForbids bool
	// wish is set for a person's word on an entry, and keeps hidden up to date.
	wish *wish
	// untilSeen, if set, is a want that only a sweep can find. One that does so ends hidden.
	untilSeen func() bool
}

// situation is one in which a wanted thing cannot be told from a leftover. docs/safety.md lists each in these words.
type situation string

const (
	idleCopy         situation = "The one idle copy of a claimed instance"
	keptForSuccessor situation = "A machine's own entry, kept for its successor"
	borrowedUnseen   situation = "A reserved address that a machine takes before any run has seen it free"
	madeAhead        situation = "An interface, pod route or named pool entry that waits for its machine"
	putBackUnseen    situation = "What is put back by hand before the janitor has recorded its removal"
	setAside         situation = "Any reserved address, if you set `unattributed: remove`"
)

func situations() []situation {
	return []situation{idleCopy, keptForSuccessor, borrowedUnseen, madeAhead, putBackUnseen, setAside}
}

// stamp orders things that the clock cannot tell apart.
type stamp struct {
	sequence int
	at       time.Time
}

func (g *game) tick() stamp {
	g.sequence++
	return stamp{g.sequence, g.now()}
}

func key(resource, item string) string {
	if name := path.Base(resource); !strings.EqualFold(name, item) {
		item = name + " " + item
	}
	return strings.ToLower(strings.TrimSpace(item))
}

// thing returns the thing of that name, and makes it if it is new.
func (g *game) thing(name string) *thing {
	if g.byName[name] == nil {
		g.byName[name] = &thing{name: name, made: g.tick()}
		g.things = append(g.things, g.byName[name])
	}
	return g.byName[name]
}

func (g *game) want(t *thing, w want) {
	w.since = g.tick()
	t.release(w.why)
	t.wants = append(t.wants, w)
}

// release ends a want, and reports whether there was one.
func (t *thing) release(why string) bool {
	before := len(t.wants)
	t.wants = slices.DeleteFunc(t.wants, func(w want) bool { return w.why == why })
	return len(t.wants) < before
}

// allWants are its own, the cloud's and its containers'.
func (t *thing) allWants() []want {
	all := slices.Clone(t.wants)
	if t.inUse != nil {
		if w, used := t.inUse(); used {
			all = append(all, w)
		}
	}
	for _, container := range t.within {
		all = append(all, container.wants...)
	}
	return all
}

// shownWantedBy reports whether a run at that time could have seen that the thing is no leftover.
func (t *thing) shownWantedBy(at time.Time) bool {
	return slices.ContainsFunc(t.allWants(), func(w want) bool { return !w.onlyForbids && w.hidden == "" && !w.since.at.After(at) })
}

// review follows every change to the world. It starts the wait of what has become unwanted.
func (g *game) review() {
	for _, t := range g.things {
		if t.holder != nil && t.holder() != t.lastHolder {
			t.lastHolder, t.changedHands, t.waitsUntilUsed = t.holder(), g.now(), false
		}
		g.reviewWish(t)
		if !t.waitsUntilUsed && !t.shownWantedBy(g.now()) {
			g.startWait(t)
		}
	}
}

func (g *game) startWait(t *thing) {
	if t.unwantedFrom.IsZero() {
		t.unwantedFrom = g.now()
	}
}

// isLeftover reports whether the janitor owes its removal.
func (g *game) isLeftover(t *thing) bool {
	return t.provable != nil && t.exists() && len(t.allWants()) == 0 && t.rule != g.unenforced && inScope(g.scope, t.part) && t.provable()
}

func inScope(scope []string, part string) bool {
	return len(scope) == 0 || slices.Contains(scope, part)
}

func (g *game) toggleProtection(t *thing, tags map[string]string, luck int, shownBy sign) string {
	why := t.name + " has the protect tag"
	if t.release(why) {
		delete(tags, "Janitor:Protect")
		delete(tags, "Env")
		return t.name + " is no longer protected"
	}
	tag := pick(luck, [2]string{"Janitor:Protect", ""}, [2]string{"Janitor:Protect", "false"}, [2]string{"Env", "pci"},
		[2]string{"Env", "PCI"})
	tags[tag[0]] = tag[1]
	g.want(t, want{why: why, shownBy: shownBy, onlyForbids: true})
	return t.name + " is protected"
}
