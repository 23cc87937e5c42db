package engine

import (
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// everyRule is the running rule while a place makes the reads that all of them share.
const everyRule = ""

// Pass is one run of the rules over one place, on fresh reads: what their readers are given, and what they hand back besides candidates.
type Pass struct {
	Focus
	Config *config.Config
	Ledger *ledger.Ledger

	run      *placeRun
	rule     string
	findings []Finding
	// position is each finding's index in findings. It, fine and asked are by finding ID.
	position    map[string]int
	fine, asked map[string]bool
	// incomplete has the rules that have not seen everything, and complete the resources that they saw all the same.
	incomplete, complete map[string]bool
	// skipped has the resources that a rule did not need to read.
	skipped map[string]bool
	failed  bool
	again   []event.Signal
}

func newPass(p *placeRun, focus Focus) *Pass {
	return &Pass{
		Focus: focus, Config: &p.Config, Ledger: p.OpenLedger(p.place), run: p, asked: lists.Set(focus.Refs, RefID),
		position: map[string]int{}, fine: map[string]bool{}, incomplete: map[string]bool{}, complete: map[string]bool{},
		skipped: map[string]bool{},
	}
}

// Runs reports whether the request and the configuration let a rule run. A plan names the rules of its items.
func (p *Pass) Runs(rule string) bool {
	request := p.run.request
	if len(request.Rules) > 0 {
		return slices.Contains(request.Rules, rule)
	}
	return request.planned != nil || p.Config.Runs(rule)
}

// ReadsHistory reports whether the pass belongs to a backfill, and so may look things up in the audit log.
func (p *Pass) ReadsHistory() bool { return p.run.request.afterBackfill && !p.Recheck }

// MayReadForWrite reports whether the run has the reads that are granted only with the running rule's write.
func (p *Pass) MayReadForWrite() bool { return !p.run.request.InFunction || p.Config.Enforces(p.rule) }

// RuleRefs returns the references to the running rule's findings.
func (p *Pass) RuleRefs() []event.Ref {
	return lists.Where(p.Refs, func(r event.Ref) bool { return r.Rule == p.rule })
}

// Asked reports whether a reference points at this finding of the running rule.
func (p *Pass) Asked(resource, item string) bool {
	return len(p.asked) > 0 && p.asked[FindingID(p.rule, resource, item)]
}

// ID is that of the running rule's finding about a thing.
func (p *Pass) ID(t Thing) string { return FindingID(p.rule, t.Resource, t.Item) }

func (p *Pass) newFinding(t Thing) Finding {
	return Finding{
		ID: p.ID(t), Rule: p.rule, Place: p.run.name,
		Resource: t.Resource, Name: t.Name, Item: t.Item, Owner: t.Owner, Subjects: t.Subjects, incidental: t.Incidental,
	}
}

func (p *Pass) add(f Finding) {
	f.ruleReason = f.Reason
	if _, repeated := p.position[f.ID]; !repeated {
		p.position[f.ID] = len(p.findings)
		p.findings = append(p.findings, f)
	}
}

func (p *Pass) finding(id string) (Finding, bool) {
	if at, found := p.position[id]; found {
		return p.findings[at], true
	}
	return Finding{}, false
}

// idsJudged returns the IDs of all that the pass found fine, found wrong or was asked about.
func (p *Pass) idsJudged() []string {
	found := lists.Map(p.findings, func(f Finding) string { return f.ID })
	return slices.Concat(slices.Sorted(maps.Keys(p.fine)), found, lists.Map(p.Refs, RefID))
}

// ResourcesOffTheLedger returns those in which the running rule has so far found something that no machine's record leads to.
func (p *Pass) ResourcesOffTheLedger() map[string]bool {
	unlisted := lists.Where(p.findings, func(f Finding) bool {
		m := p.Ledger.Machine(f.Owner)
		return f.Rule == p.rule && (m == nil || len(m.Listed[f.Resource]) == 0)
	})
	return lists.Set(unlisted, func(f Finding) string { return f.Resource })
}

// Fine says that a thing is in order, which resets its grace even if the rule could not see everything.
func (p *Pass) Fine(resource, item string) { p.fine[FindingID(p.rule, resource, item)] = true }

// Unknown hands back something that could not be judged. Without an Item it stands for all of its resource.
func (p *Pass) Unknown(t Thing, err error) {
	f := p.newFinding(t)
	p.add(f.as(Unknown, "the janitor cannot tell whether it is stale: "+message(err), "Fix that and run again. Until then it is left alone."))
	p.failed = true
	if !slices.Contains(p.Config.Ignore, f.ID) {
		p.run.failures = append(p.run.failures, failure{place: f.Place, rule: p.rule, message: message(err), hasFinding: true})
	}
}

// Postpone leaves a thing that the run has no time for to a follow-up.
func (p *Pass) Postpone(t Thing) {
	f := p.newFinding(t).as(Waiting, "the run had no time left to read "+t.Name, judge.LaterRun)
	f.Due, f.postponed = p.run.Clock.Now(), true
	p.add(f)
}

// Fail reports a failed read that no finding stands for. The events about subjects, or all if there are none, are delivered again.
func (p *Pass) Fail(err error, subjects ...string) {
	p.MarkIncomplete()
	p.failed = true
	p.run.failures = append(p.run.failures, failure{place: p.run.name, rule: p.rule, subjects: subjects, message: message(err)})
}

// Failed reports whether any read has failed so far.
func (p *Pass) Failed() bool { return p.failed }

// MarkIncomplete keeps earlier findings open when the running rule could not read every resource.
func (p *Pass) MarkIncomplete() { p.incomplete[p.rule] = true }

// MarkComplete exempts from MarkIncomplete a resource that the running rule has judged in full.
func (p *Pass) MarkComplete(resource string) { p.complete[resourceID(p.rule, resource)] = true }

// MarkSkipped keeps the earlier findings of a resource that the running rule did not need to read.
func (p *Pass) MarkSkipped(resource string) { p.skipped[resourceID(p.rule, resource)] = true }

// missed reports whether a failed or skipped read may have hidden a finding from this pass.
func (p *Pass) missed(rule, resource string) bool {
	id := resourceID(rule, resource)
	whole, _ := p.finding(id)
	return whole.Outcome == Unknown || p.skipped[id] || p.isIncomplete(rule) && !p.complete[id]
}

func (p *Pass) isIncomplete(rule string) bool { return p.incomplete[rule] || p.incomplete[everyRule] }

// Note adds a remark for the reader of the report.
func (p *Pass) Note(note string) { p.run.notes = append(p.run.notes, note) }

// ShortName is what people call a resource.
func (p *Pass) ShortName(resource string) string { return p.run.place.ShortName(resource) }

// OutOfTime reports whether a long read should leave the rest to a later run.
func (p *Pass) OutOfTime() bool { return !p.Until.IsZero() && p.run.Clock.Now().After(p.Until) }

// Suspend saves the place of the running rule's sweep, and asks for the rest to be run.
func (p *Pass) Suspend(point ledger.ResumePoint) {
	p.MarkIncomplete()
	p.Ledger.SuspendSweep(point)
	if !p.Suspended() {
		p.Again(p.run.place.Home())
	}
	p.NoteUnread("the sweep of " + text.Place(p.run.name) + " stopped before its end, and has saved its place")
}

// Suspended reports whether any rule has left the rest of its sweep to a later run.
func (p *Pass) Suspended() bool {
	return slices.ContainsFunc(p.again, func(s event.Signal) bool { return s.Kind == event.Sweep })
}

// SawEverything reports whether this is a sweep in which those of the rules that are set to run have read all that there is.
func (p *Pass) SawEverything(rules ...string) bool {
	return p.Sweep && !p.failed && !slices.ContainsFunc(rules, func(rule string) bool { return p.Config.Runs(rule) && p.incomplete[rule] })
}

// Progress tells of a long read.
func (p *Pass) Progress(what string, done, total int) { p.run.progress(what, done, total) }

// Command spells a janitor command that reaches this run's state and scope.
func (p *Pass) Command(words ...string) string { return p.run.Command(words...) }

// Again asks for a signal to be handled once more, a little later.
func (p *Pass) Again(signal event.Signal) {
	p.again = append(p.again, signal)
	p.run.again = append(p.run.again, signal)
}

// AgainIfRecent is for an event that the provider's reads contradict. They may lag behind a recent one; an older event is simply wrong.
func (p *Pass) AgainIfRecent(signal event.Signal) {
	const longestLag = 5 * time.Minute
	if p.run.Clock.Now().Sub(signal.Time) < longestLag {
		p.Again(signal)
	}
}

func message(err error) string { return text.Clip(err.Error(), 1000) }
