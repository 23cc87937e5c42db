package engine

import (
	"cmp"
	"slices"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// everyRule is the running rule while a place makes the reads that all of them share.
const everyRule = ""

// Pass is one run of the rules over one place, on fresh reads: what their readers are given, and what they hand back besides candidates.
type Pass struct {
	Work
	Config *config.Config
	Ledger *ledger.Ledger

	run      *placeRun
	shared   *sharedReads
	rule     string
	findings []Finding
	// position is each finding's index in findings. It, covered and asked are by finding ID.
	position map[string]int
	covered  map[string]Coverage
	asked    map[string]bool
	// foundIn has the rule and the resource of each finding.
	foundIn map[[2]string]bool

	turn turn
	// failed says that any read has, and sharedReadFailed one that all rules depend on.
	failed, sharedReadFailed bool
	// suspended says that a rule has left the rest of its sweep to a later run.
	suspended bool
	// resumed says that the sweep goes on from where another run left it.
	resumed bool
	// mayLackPins says that a rule which pins records has not seen all that there is.
	mayLackPins bool
}

func newPass(p *placeRun, work Work) *Pass {
	shared := &sharedReads{}
	if work.Sweep && p.shared != nil {
		shared = p.shared
	}
	return &Pass{
		shared: shared, Work: work, Config: &p.Config, Ledger: p.OpenLedger(p.place), run: p, asked: lists.Set(work.Refs, RefID),
		position: map[string]int{}, covered: map[string]Coverage{}, foundIn: map[[2]string]bool{},
	}
}

// runs reports whether the request and the configuration let a rule run. A plan names the rules of its items.
func (p *Pass) runs(rule string) bool {
	request := p.run.request
	if p.run.isGuest() && !catalog.Find(rule).SpansAccounts {
		return false
	}
	if len(request.Rules) > 0 {
		return slices.Contains(request.Rules, rule)
	}
	return request.planned != nil || p.Config.Runs(rule)
}

// MayReadForWrite reports whether the run has the reads that are granted only with the running rule's write.
func (p *Pass) MayReadForWrite() bool { return !p.run.request.InFunction || p.Enforced() }

// Enforced reports whether the running rule is enforced in the pass's account.
func (p *Pass) Enforced() bool { return p.run.enforces(p.rule, p.Account()) }

// InFunction reports whether a deployed function makes the run.
func (p *Pass) InFunction() bool { return p.run.request.InFunction }

// Rule names the running rule.
func (p *Pass) Rule() string { return p.rule }

// Place names the pass's place for people.
func (p *Pass) Place() string { return text.Place(p.run.name) }

// Account is the account or subscription of the pass's place.
func (p *Pass) Account() string { return p.run.account() }

// Now reads the run's clock.
func (p *Pass) Now() time.Time { return p.run.Clock.Now() }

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
	if t.Account == p.Account() {
		t.Account = ""
	}
	return Finding{
		ID: p.ID(t), Rule: p.rule, Place: p.run.name, Account: t.Account, metElsewhere: t.MetElsewhere,
		Resource: t.Resource, Name: t.Name, Item: t.Item, Owner: t.Owner, Subjects: t.Subjects, incidental: t.Incidental,
		Team: cmp.Or(t.Team, p.TeamOfMachine(t.Owner)),
	}
}

func (p *Pass) add(f Finding) {
	f.ruleReason = f.Reason
	if !p.has(f.ID) {
		p.position[f.ID] = len(p.findings)
		p.findings = append(p.findings, f)
		p.foundIn[[2]string{f.Rule, f.Resource}] = true
	}
}

func (p *Pass) finding(id string) (Finding, bool) {
	if at, found := p.position[id]; found {
		return p.findings[at], true
	}
	return Finding{}, false
}

// FoundIn reports whether the running rule has so far found something in a resource, ignored or not.
func (p *Pass) FoundIn(resource string) bool { return p.foundIn[[2]string{p.rule, resource}] }

// Note adds a remark for the reader of the report.
func (p *Pass) Note(note string) { p.run.notes = append(p.run.notes, note) }

// ShortName is what people call a resource.
func (p *Pass) ShortName(resource string) string { return p.run.place.ShortName(resource) }

// Progress tells of a long read.
func (p *Pass) Progress(what string, done, total int) { p.run.progress(what, done, total) }

// Command spells a janitor command that reaches this run's state and scope.
func (p *Pass) Command(words ...string) string { return p.run.Command(words...) }

// Again asks for a signal to be handled once more, a little later.
func (p *Pass) Again(signal event.Signal) { p.run.again = append(p.run.again, signal) }

// AgainIfRecent is for an event that the provider's reads contradict. They may lag behind a recent one; an older event is simply wrong.
func (p *Pass) AgainIfRecent(signal event.Signal) {
	const longestLag = 5 * time.Minute
	if p.run.Clock.Now().Sub(signal.Time) < longestLag {
		p.Again(signal)
	}
}

func message(err error) string { return text.Clip(err.Error(), 1000) }
