package hostile

import (
	"slices"
	"time"
)

// wish is a person's word that an entry stays when no machine has its address. Only that person ends it.
// The fields say what evidence of it the janitor has been given.
type wish struct {
	// past is the situation in which the address's earlier holders leave it.
	past situation
	// sharers held the address when the entry was made or made again. borrowers came later, before a sweep had seen it on its own.
	sharers, borrowers []*holder
	// seen says that a sweep has seen the entry with no machine that it could be for, and seenChosen that this was on a chosen address.
	seen, seenChosen bool
	// heard says that a run has had the event of its registration.
	heard bool
}

// holder is one machine's time with an address.
type holder struct {
	// evident says that the janitor has what shows that no entry was made for it, such as a static address.
	evident bool
}

const (
	keptForAMachine = "it is kept for a machine to come"
	putBackByUndo   = "undo has put it back"
)

// wish returns the person's want, or nil.
func (t *thing) wish() *want {
	if at := slices.IndexFunc(t.wants, func(w want) bool { return w.wish != nil }); at >= 0 {
		return &t.wants[at]
	}
	return nil
}

func (t *thing) endWish() {
	t.wants = slices.DeleteFunc(t.wants, func(w want) bool { return w.wish != nil })
}

func (g *game) makeWish(t *thing, why string, w *wish) {
	t.endWish()
	t.wished = true
	g.want(t, want{why: why, wish: w})
	t.shareWish()
}

// shareWish notes that the entry has been made, or made again, while a machine has the address.
func (t *thing) shareWish() {
	if w, h := t.wish(), t.pointsAt.holder; w != nil && h() != nil {
		w.wish.sharers = append(w.wish.sharers, h())
	}
}

// reserve labels an entry that a person has just added for an address that is free, or may be.
// mourned says that the janitor knows that all who ever held the address came before the entry, and freedAt is when the last let go of it.
func (g *game) reserve(t *thing, mourned bool, freedAt time.Time) {
	w := &wish{}
	switch r := t.removal; {
	case r != nil && !r.recorded:
		w.past = putBackUnseen
	case r != nil && freedAt.Before(r.at.Add(-assumedLag)):
	case r != nil || !mourned:
		w.past = keptForSuccessor
	}
	g.makeWish(t, keptForAMachine, w)
}

// reviewWish follows every change to the world, and works out whether anything shows the wish.
func (g *game) reviewWish(t *thing) {
	wanted := t.wish()
	if wanted == nil {
		return
	}
	w := wanted.wish
	if h := t.pointsAt.holder(); h != nil && !w.seen && !slices.Contains(w.borrowers, h) {
		w.borrowers = append(w.borrowers, h)
	}
	mayOwn := func(h *holder) bool { return !h.evident }
	switch {
	case w.past != "":
		wanted.hidden = w.past
	case slices.ContainsFunc(w.sharers, mayOwn):
		wanted.hidden = keptForSuccessor
	case slices.ContainsFunc(w.borrowers, mayOwn) && (!w.heard || g.weekPassed):
		wanted.hidden = borrowedUnseen
	case g.removeUnattributed && t.rule != dnsRule && t.removal == nil && !w.seenChosen:
		wanted.hidden = setAside
	default:
		wanted.hidden = ""
	}
}

// witnessWish is told of a sweep that could see the entry.
func (t *thing) witnessWish(shownBy time.Time) {
	wanted := t.wish()
	if wanted == nil || wanted.since.at.After(shownBy) || !t.exists() {
		return
	}
	// The address has not changed hands within the lag of the sweep's reads.
	if h := t.pointsAt.holder(); (h == nil || h.evident) && !t.pointsAt.changedHands.After(shownBy) {
		wanted.wish.seen = true
		wanted.wish.seenChosen = wanted.wish.seenChosen || h != nil
	}
}

// wishedAndFree picks an entry that somebody keeps on an address that nothing holds, or returns nil.
func (g *game) wishedAndFree(luck int) *thing {
	all := slices.DeleteFunc(slices.Clone(g.things), func(t *thing) bool {
		return t.wish() == nil || !t.exists() || t.pointsAt.holder() != nil
	})
	if len(all) == 0 {
		return nil
	}
	return pick(luck, all...)
}
