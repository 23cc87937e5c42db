package engine

import (
	"errors"
	"strconv"

	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// A service that throttles or fails every write is not helped by more of them. Its reads may work, so no client sees that.

const (
	// giveUpAfter is how many of a rule's writes may fail in a row.
	giveUpAfter = 6
	// A write that hangs costs its whole timeout, and so counts as several.
	hangCountsAs = 3
)

// outage is a rule's writes that have failed since its last one that got through.
type outage struct {
	weight, writes int
	latest         error
}

func isUnanswered(err error) bool {
	_, is := errors.AsType[*endpoint.Unanswered](err)
	return is
}

func (p *placeRun) noteAnswer(rule string, err error) {
	refusal, refused := errors.AsType[*Refusal](err)
	if err == nil || refused && !refusal.Throttled || errors.Is(err, ErrUnconfirmed) {
		delete(p.outages, rule)
		return
	}
	o := p.outages[rule]
	if o.weight, o.writes, o.latest = o.weight+1, o.writes+1, err; isUnanswered(err) {
		o.weight += hangCountsAs - 1
	}
	p.outages[rule] = o
}

// givenUp leaves the findings for a later run if their rule's writes do not get through. One that has failed keeps its outcome.
func (p *placeRun) givenUp(findings []*Finding) bool {
	rule := findings[0].Rule
	o := p.outages[rule]
	if o.weight < giveUpAfter {
		return false
	}
	p.notes = append(p.notes, "the run gave up on the writes of "+rule+" in "+text.Place(p.name)+" after "+strconv.Itoa(o.writes)+
		" had failed in a row. The last: "+message(o.latest))
	for _, f := range lists.Where(findings, func(f *Finding) bool { return f.Outcome != Failed }) {
		f.conclude(Waiting, "the run has given up on such writes: "+message(o.latest), "Run again once the service has recovered.")
	}
	return true
}
