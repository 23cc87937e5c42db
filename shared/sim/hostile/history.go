// Package hostile plays random histories against the real janitor on the simulator, and judges each write by the simulator's own truth.
// The oracle shares no code with the rules: it knows what the generator made, and what each call really found.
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
	// unenforced is a writing rule that is left off, or "".
	unenforced             string
	removeUnattributed     bool
	removals, terminations int
	// cluster makes claims come from Machines in place of the claim tag.
	cluster bool
	// sharedVPC makes the second VPC another account's. Otherwise it is out of scope, as the second resource group is.
	sharedVPC bool
	refresh   bool
	// lag is the most by which reads fall behind.
	lag      time.Duration
	pageSize int
}

// step is a change to the world or a run of the janitor. Its numbers choose among whatever exists when it is played.
type step struct {
	kind    string
	a, b    int
	mishaps []mishap
}

// mishap strikes a run at its nth operation of a sort: any at all, a write, or one whose action ends as given.
type mishap struct {
	kind, at string
	n        int
	// meanwhile is the change to the world, for that kind of mishap.
	meanwhile step
}

const (
	anyOperation = ""
	anyWrite     = "a write"
)

// newMishap aims two in three at where they hurt most: a read that a proof needs, or the moments around a write.
func newMishap(r *rand.Rand, azure bool, change step) mishap {
	m := mishap{kind: pick(r.Int(), mishapKinds()...), at: anyOperation, n: 1 + r.IntN(45), meanwhile: change}
	if r.IntN(3) == 0 {
		return m
	}
	reads := []string{"DescribeTags", "DescribeNetworkInterfaces", "DescribeInstances", "DescribeTargetHealth", "kube:machines"}
	spite := []string{"reuse", "reuse", "reuse", "launch", "protect", "route", "change the claim", "kill the keeper", "put the twin to work", "protect the twin", "pause"}
	if azure {
		reads = []string{"virtualMachineScaleSets/read", "checkIpAddressAvailability/read", "virtualMachines/read", "networkInterfaces/read", "kube:machines"}
		spite = []string{"reuse", "reuse", "grow", "grow", "protect", "route", "attach", "update", "pause"}
	}
	m.at, m.n, m.meanwhile.kind = pick(r.Int(), anyWrite, anyWrite, "store:swap", "store:pause"), pick(r.Int(), 1, 1, 2), pick(r.Int(), spite...)
	switch m.kind {
	case denial, throttling, cutPages:
		m.at = pick(r.Int(), reads...)
	case lostWrite, falseAlarm, superseding:
		m.at = anyWrite
	}
	return m
}

// The steps in which the janitor runs. All others are in each cloud's moves.
const (
	sweep   = "sweep"
	scan    = "scan"
	deliver = "deliver"
	pair    = "two janitors"
)

// Generate makes the history of a seed.
func Generate(seed uint64) History {
	r := rand.New(rand.NewPCG(seed, 0))
	one := func(in int) bool { return r.IntN(in) == 0 }
	s := settings{
		azure: one(2), removeUnattributed: one(4), removals: 2000, terminations: 5, cluster: one(2), sharedVPC: one(2), refresh: one(3),
		lag: pick(r.Int(), 0, 0, 5*time.Second, assumedLag), pageSize: pick(r.Int(), 0, 0, 0, 0, 0, 3),
	}
	if one(4) {
		s.unenforced = pick(r.Int(), writingRules()...)
	}
	if one(4) {
		s.removals, s.terminations = 1+r.IntN(3), 1
	}
	var changes []string
	for _, m := range movesOf(s.azure) {
		// Each history favours some moves and lacks others, which reaches corners that an even mix does not.
		changes = append(changes, slices.Repeat([]string{m.name}, m.weight*r.IntN(3))...)
	}
	changes = append(changes, "wait")
	change := func() step { return step{kind: pick(r.Int(), changes...), a: r.IntN(1000), b: r.IntN(1000)} }

	h := History{Seed: seed, settings: s}
	if !one(3) {
		h.steps = []step{{kind: scan, a: 1}} // a janitor that was there before it all began
	}
	for range 2 + r.IntN(4) {
		for range 1 + r.IntN(5) {
			h.steps = append(h.steps, change())
		}
		if !one(4) {
			h.steps = append(h.steps, step{kind: "wait", a: r.IntN(1000)})
		}
		run := step{kind: pick(r.Int(), sweep, sweep, sweep, scan, deliver, deliver, deliver, pair), a: r.IntN(1000), b: r.IntN(1000)}
		for range pick(r.Int(), 0, 0, 1, 2, 3, 4) {
			run.mishaps = append(run.mishaps, newMishap(r, s.azure, change()))
		}
		h.steps = append(h.steps, run)
	}
	return h
}

func pick[T any](n int, from ...T) T { return from[n%len(from)] }

func writingRules() []string {
	return []string{"dead-targets", "duplicate-instances", "stale-pool-members", "leaked-interfaces", "stale-routes"}
}

func (s settings) String() string {
	return fmt.Sprintf("%s; not enforced: %q; unattributed removed: %t; budgets %d and %d; cluster: %t; second VPC shared: %t; refresh: %t; lag up to %s; pages of %d",
		map[bool]string{true: "Azure", false: "AWS"}[s.azure], s.unenforced, s.removeUnattributed, s.removals, s.terminations, s.cluster, s.sharedVPC, s.refresh, s.lag, s.pageSize)
}

// Shrink drops steps and mishaps for as long as the history still fails.
func Shrink(h History) History {
	return shrink(h, func(h History) bool { return len(Play(h).Violations) > 0 })
}

func shrink(h History, failing func(History) bool) History {
	for shrunk := true; shrunk; {
		shrunk = false
		try := func(steps []step) bool {
			smaller := History{h.Seed, h.settings, steps}
			fails := failing(smaller)
			if fails {
				h, shrunk = smaller, true
			}
			return fails
		}
		for i := len(h.steps) - 1; i >= 0; i-- {
			if try(slices.Delete(slices.Clone(h.steps), i, i+1)) {
				continue
			}
			for m := len(h.steps[i].mishaps) - 1; m >= 0; m-- {
				steps := slices.Clone(h.steps)
				steps[i].mishaps = slices.Delete(slices.Clone(steps[i].mishaps), m, m+1)
				try(steps)
			}
		}
	}
	return h
}
