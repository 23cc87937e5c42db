package hostile

import "slices"

// Count names one kind of occurrence.
type Count struct{ Group, Name string }

// The groups of counts.
const (
	Move         = "moves"
	WayIn        = "ways in"
	Fault        = "faults"
	Write        = "writes"
	ByEvents     = "removed by events alone, to the second"
	CannotBeTold = "wanted, removed, and not to be told from a leftover"
	Window       = "writes that met a change made after the last read that could show it"
)

// The names of the counts in Window.
const (
	terminations       = "stops and terminations"
	terminationsByFile = "stops and terminations on the word of a --machines file"
	otherWrites        = "other writes"
)

// Groups lists them in the order in which they are printed.
func Groups() []string { return []string{Move, WayIn, Fault, Write, ByEvents, CannotBeTold, Window} }

// Counts are totals over one history or many.
type Counts map[Count]int

func (g *game) count(group, name string) { g.result.Counts[Count{group, name}]++ }

// Add adds another's totals.
func (c Counts) Add(other Counts) {
	for what, n := range other {
		c[what] += n
	}
}

// Total sums a group.
func (c Counts) Total(group string) (total int) {
	for what, n := range c {
		if what.Group == group {
			total += n
		}
	}
	return total
}

// Missing lists the moves, ways in, faults and writes that never occurred. The histories show nothing about those.
func (c Counts) Missing() []Count {
	var expected []Count
	expect := func(group string, names ...string) {
		for _, name := range names {
			expected = append(expected, Count{group, name})
		}
	}
	for _, azure := range []bool{false, true} {
		for _, m := range movesOf(azure) {
			expect(Move, cloudName(azure)+": "+m.name)
		}
	}
	for _, m := range organizationMoves() {
		expect(Move, inOrganization+m.name)
	}
	expect(Write, inOrganization+"deregister", inOrganization+"remove-value")
	for _, w := range waysIn() {
		expect(WayIn, w.name)
	}
	expect(WayIn, twoJanitors, followUp, withIdentityTags, withMachinesFile, withStopFirst)
	expect(Fault, slices.Compact(mishapKinds())...)
	expect(Write, removalKinds()...)
	expect(ByEvents, writingRules()...)
	return slices.DeleteFunc(expected, func(what Count) bool { return c[what] > 0 })
}

func cloudName(azure bool) string {
	if azure {
		return "Azure"
	}
	return "AWS"
}
