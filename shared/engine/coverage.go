package engine

import (
	"maps"
	"slices"

	"cloudjanitor/shared/internal/lists"
)

// Coverage is what a pass can say of a finding. It is the one answer to "is it over?", for its grace, its backlog, its recheck and status.
type Coverage int

const (
	// NotLookedAt leaves all that is known of it as it is. It holds unless something shows another.
	NotLookedAt Coverage = iota
	// Absent says that what would hold the thing was read in full, and lacks it.
	Absent
	// Fine says that the thing was judged, and is in order.
	Fine
	// Found says that the pass has the finding too.
	Found
)

// TheRest stands, in Cover, for all of the running rule's things of which nothing else is said.
func TheRest() Thing { return Thing{} }

// Cover says how far the running rule has looked at a thing or, without an Item, at all that its resource holds.
// The engine itself covers what a rule hands over, and takes the rest for Absent once List has come to its end.
func (p *Pass) Cover(t Thing, c Coverage) {
	p.covered[p.ID(t)] = c
	if c == NotLookedAt {
		p.turn.leftSomeOut = true
	}
}

// coverage goes by the most particular thing that the pass says. A pass knows nothing of what lies outside its scope.
func (p *Pass) coverage(id, rule, resource string, inScope bool) Coverage {
	if p.covered[id] == Fine && !p.has(id) {
		return Fine
	}
	if f, found := p.finding(id); found && f.Outcome != Unknown && !f.postponed {
		return Found
	}
	for _, key := range []string{id, resourceID(rule, resource), resourceID(rule, "")} {
		c, said := p.covered[key]
		if f, _ := p.finding(key); f.Outcome == Unknown || f.postponed || !inScope || said && c == NotLookedAt {
			return NotLookedAt
		} else if said {
			return Absent
		}
	}
	return NotLookedAt
}

func (p *Pass) has(id string) bool {
	_, found := p.position[id]
	return found
}

// idsJudged returns the IDs of all that the pass found fine, found wrong or was asked about.
func (p *Pass) idsJudged() []string {
	fine := lists.Where(slices.Sorted(maps.Keys(p.covered)), func(id string) bool { return p.covered[id] == Fine })
	found := lists.Map(p.findings, func(f Finding) string { return f.ID })
	return slices.Concat(fine, found, lists.Map(p.Refs, RefID))
}

// Unknown hands back something that could not be judged. Without an Item it stands for all of its resource.
func (p *Pass) Unknown(t Thing, err error) {
	f := p.newFinding(t)
	p.add(f.as(Unknown, "the janitor cannot tell whether it is stale: "+message(err),
		"Fix that and run again. Until then it is left alone."))
	p.failed, p.turn.failed = true, true
	if !p.run.ignores(f.ID) {
		p.run.failures = append(p.run.failures, failure{place: f.Place, rule: p.rule, message: message(err), hasFinding: true})
	}
}

// Fail reports a failed read that no finding stands for. The events about subjects, or all if there are none, are delivered again.
func (p *Pass) Fail(err error, subjects ...string) {
	p.Cover(TheRest(), NotLookedAt)
	p.failed, p.turn.failed = true, true
	p.sharedReadFailed = p.sharedReadFailed || p.rule == everyRule
	p.run.failures = append(p.run.failures, failure{place: p.run.name, rule: p.rule, subjects: subjects, message: message(err)})
}

// Ignores reports whether a person has asked to hear nothing of a finding.
func (p *Pass) Ignores(id string) bool { return p.run.ignores(id) }

// Failed reports whether any read has failed so far.
func (p *Pass) Failed() bool { return p.failed }

// SawEverything reports whether this is a sweep after which a dead machine's record may expire, unless a rule has just pinned it.
func (p *Pass) SawEverything() bool { return p.Sweep && !p.failed && !p.mayLackPins }
