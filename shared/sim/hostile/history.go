// Package hostile plays random histories against the real janitor on the simulator, and judges each write by what people meant.
//
// Whoever makes a thing in a history says whether it is wanted. The oracle knows that, and who holds each address.
// It knows nothing of twins, identities or claims, so it can disagree with a rule as well as with its code.
package hostile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// History is everything that happens in one world. Any of its steps can be left out, which is what lets it shrink.
type History struct {
	Seed     uint64
	settings settings
	steps    []step
}

type settings struct {
	azure bool
	// organization histories have several accounts or subscriptions, and moves of their own.
	organization bool
	// calm histories lose no event and have no fault, and after the first no sweep. With repeats, events come again as each wait ends.
	calm, repeats bool
	// unenforced is a writing rule that is left off, or "".
	unenforced                          string
	removeUnattributed, removeLastValue bool
	// twoLinks links the zones to both VPCs, whose ranges overlap.
	twoLinks               bool
	removals, terminations int
	stopFirst              time.Duration
	identityTags           bool
	// liveCluster is one that the janitor can ask. With machinesFile alone, the file stands in for it; with neither, tags make the claims.
	liveCluster, secondCluster, machinesFile bool
	// staleFile means that nobody saves the file again before a run.
	staleFile bool
	// elsewhere says what the second VPC or resource group is.
	elsewhere          string
	refresh, backfills bool
	// lag is the most by which reads fall behind.
	lag      time.Duration
	pageSize int
	// ending chooses among the ways in which a history can end.
	ending int
}

const (
	outOfScope  = "out of scope"
	alsoInScope = "in scope"
	sharedVPC   = "another account's"
)

func (s settings) hasMachines() bool { return s.liveCluster || s.machinesFile }
func (s settings) fileAlone() bool   { return s.machinesFile && !s.liveCluster }

// step is a change to the world or a run of the janitor. Its numbers choose among whatever exists when it is played.
type step struct {
	kind    string
	a, b    int
	mishaps []mishap
}

func pick[T any](n int, from ...T) T { return from[n%len(from)] }

func oneOf(r *rand.Rand, kinds ...string) step {
	return step{kind: pick(r.Int(), kinds...), a: r.IntN(1000), b: r.IntN(1000)}
}

func writingRules() []string {
	return []string{"dead-targets", "duplicate-instances", "stale-pool-members", "leaked-interfaces", "stale-routes", dnsRule}
}

func newSettings(r *rand.Rand) settings {
	one := func(in int) bool { return r.IntN(in) == 0 }
	s := settings{
		azure: r.IntN(5) < 2, calm: one(5), repeats: one(2), removeUnattributed: one(4), removals: 2000, terminations: 2000,
		stopFirst: pick(r.Int(), 0, 2*grace), identityTags: one(4), liveCluster: one(2), refresh: one(3),
		elsewhere: pick(r.Int(), outOfScope, alsoInScope, sharedVPC), ending: r.IntN(1000),
	}
	s.removeLastValue = one(2)
	s.twoLinks = s.elsewhere != alsoInScope && one(3)
	s.secondCluster = s.liveCluster && !s.azure && one(2)
	if s.calm {
		return s
	}
	s.machinesFile = one(3)
	s.staleFile = one(2)
	s.backfills = one(3)
	s.lag = pick(r.Int(), 0, 0, 5*time.Second, assumedLag)
	s.pageSize = pick(r.Int(), 0, 0, 0, 0, 0, 3)
	if one(4) {
		s.unenforced = pick(r.Int(), writingRules()...)
	}
	if one(4) {
		s.removals, s.terminations = 1+r.IntN(3), 1
	}
	return s
}

// Generate makes the history of a seed.
func Generate(seed uint64) History {
	r := rand.New(rand.NewPCG(seed, 0))
	h := History{Seed: seed, settings: newSettings(r)}
	if seed%organizationEvery == 0 {
		return generateOrganization(seed, r)
	}
	s := h.settings
	changes, runs := []string{wait}, []string{twoJanitors, twoJanitors, twoJanitors}
	for _, m := range movesOf(s.azure) {
		// Each history favours some moves and lacks others, which reaches corners that an even mix does not.
		if m.needs == nil || m.needs(s) {
			changes = append(changes, slices.Repeat([]string{m.name}, m.weight*r.IntN(3))...)
		}
	}
	for _, w := range waysIn() {
		if w.name != backfill && w.name != clean || s.backfills {
			runs = append(runs, slices.Repeat([]string{w.name}, w.weight)...)
		}
	}

	if s.calm || r.IntN(3) > 0 {
		h.steps = []step{{kind: scan, a: 1}} // a janitor that was there before it all began
	}
	if !s.calm && r.IntN(2) == 0 {
		h.steps = append(h.steps, someScene(r, s)...)
	}
	for range 2 + r.IntN(3) {
		for range 1 + r.IntN(5) {
			h.steps = append(h.steps, oneOf(r, changes...))
		}
		if r.IntN(4) > 0 {
			h.steps = append(h.steps, oneOf(r, wait))
		}
		if s.calm {
			continue
		}
		run := oneOf(r, runs...)
		for range pick(r.Int(), 0, 0, 1, 2, 3, 4) {
			run.mishaps = append(run.mishaps, newMishap(r, s.azure, oneOf(r, changes...)))
		}
		h.steps = append(h.steps, run)
	}
	return h
}

func (s settings) String() string {
	type fields settings
	return fmt.Sprintf("%+v", fields(s))
}
