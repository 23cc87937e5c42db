package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// rounds bounds how often one run decides again after a conflict.
const rounds = 4

// recheckAndWrite makes the writes that are due, and still are on fresh reads.
func (p *placeRun) recheckAndWrite(ctx context.Context) {
	p.writeAll(ctx, p.where(func(f *Finding) bool { return f.Outcome == due }))
	// A function has its follow-ups. A command has only this run, so it sees another's writes out, or takes over from one that died.
	if !p.request.Deadline.IsZero() {
		return
	}
	if released := p.waitForLeases(ctx); len(released) > 0 && p.reconcileOpenWrites(ctx) == nil {
		p.writeAll(ctx, released)
	}
}

// writeAll gives each rule a share of the time, and what is then left to those that need more.
func (p *placeRun) writeAll(ctx context.Context, all []*Finding) {
	done := 0
	write := func(findings []*Finding) {
		p.progress("removals made", done, len(all))
		done += len(findings)
		p.writeInRounds(ctx, findings)
	}
	byRule := lists.GroupBy(all, func(f *Finding) string { return f.Rule })
	writing := shares{began: p.Clock.Now(), among: len(byRule)}
	if deadline := p.request.Deadline; !deadline.IsZero() {
		writing.end = deadline.Add(-quietBeforeDeadline)
	}
	var later [][]*Finding
	for turn, ofRule := range byRule {
		until := writing.endOf(turn, p.Clock.Now())
		for _, findings := range p.byRecheck(ofRule) {
			if !until.IsZero() && p.Clock.Now().After(until) {
				later = append(later, findings)
			} else {
				write(findings)
			}
		}
	}
	for _, findings := range later {
		write(findings)
	}
}

// byRecheck takes a rule's findings a few resources at a time, so that no recheck is old by its write.
func (p *placeRun) byRecheck(findings []*Finding) (parts [][]*Finding) {
	remedy, _ := p.place.Remedy(findings[0].Rule)
	sharesRecheck := resourceKey
	if remedy.RecheckEachChange {
		sharesRecheck = findingID
	}
	for resources := range slices.Chunk(lists.GroupBy(findings, sharesRecheck), max(remedy.ResourcesPerRecheck, 1)) {
		parts = append(parts, p.recheckParts(slices.Concat(resources...))...)
	}
	return parts
}

func (p *placeRun) writeInRounds(ctx context.Context, findings []*Finding) {
	remedy, _ := p.place.Remedy(findings[0].Rule)
	for round := 1; len(findings) > 0; round++ {
		p.backOff = time.Duration(round) * 250 * time.Millisecond
		findings = p.attempt(ctx, remedy, findings, round)
		if round == rounds || len(findings) > 0 && p.Clock.Sleep(ctx, p.backOff) != nil {
			return
		}
	}
}

func resourceKey(f *Finding) string { return strings.ToLower(f.Resource) }

// attempt rechecks findings and writes what still qualifies. It returns the findings to decide again.
func (p *placeRun) attempt(ctx context.Context, remedy Remedy, findings []*Finding, round int) (again []*Finding) {
	if p.outOfTime(ctx, findings) || p.givenUp(findings) {
		return nil
	}
	var written []journal.Entry
	for _, batch := range intoWrites(remedy, p.recheck(ctx, findings), round) {
		findings := findingsOf(batch)
		if p.outOfTime(ctx, findings) || p.givenUp(findings) || p.heldByPause(ctx, findings) {
			continue
		}
		w := &write{placeRun: p, remedy: remedy, batch: batch, findings: findings, round: round}
		w.run(ctx)
		again = append(again, w.again...)
		written = append(written, w.entries...)
	}
	p.lookAfterWrites(ctx, remedy, written)
	return again
}

// intoWrites lets fewer resources share a write with each round, so that one which is always refused holds up no other.
func intoWrites(remedy Remedy, proven []Proven, round int) (writes [][]Proven) {
	most, perWrite := [rounds]int{100, 5, 1, 1}[round-1], max(remedy.MaxChangesPerWrite, 1)
	resources := 0
	for _, ofResource := range lists.GroupBy(proven, func(c Proven) string { return resourceKey(c.finding) }) {
		last := len(writes) - 1
		if last >= 0 && remedy.JoinsWrite != nil && resources < most && len(writes[last])+len(ofResource) <= perWrite &&
			remedy.JoinsWrite(Changes(writes[last]), Changes(ofResource)) {
			writes[last], resources = slices.Concat(writes[last], ofResource), resources+1
		} else {
			writes, resources = slices.AppendSeq(writes, slices.Chunk(ofResource, perWrite)), 1
		}
	}
	return writes
}

// outOfTime leaves the findings for a later run if this one is interrupted or near its deadline.
func (p *placeRun) outOfTime(ctx context.Context, findings []*Finding) bool {
	why := p.whyNoWrite(ctx)
	if why == "" {
		return false
	}
	for _, f := range findings {
		f.conclude(Waiting, why, "Run again to remove it.")
		f.Due = p.Clock.Now()
	}
	return true
}

func (p *placeRun) whyNoWrite(ctx context.Context) string {
	switch deadline := p.request.Deadline; {
	case ctx.Err() != nil:
		return "the run was interrupted first"
	case !deadline.IsZero() && deadline.Sub(p.Clock.Now()) < quietBeforeDeadline:
		return "the run was too near its deadline to start a write"
	}
	return ""
}
