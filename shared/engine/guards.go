package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// due is the state of a finding that has passed the guards so far. No report shows it.
const due Outcome = "due"

// GuardResult says whether one guard lets one finding through.
type GuardResult struct {
	Guard  string `json:"guard"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`

	outcome Outcome
	advice  string
	until   time.Time
}

func allow(guard, detail string) GuardResult {
	return GuardResult{Guard: guard, Passed: true, Detail: detail}
}

func stop(guard string, outcome Outcome, detail, advice string) GuardResult {
	return GuardResult{Guard: guard, Detail: detail, outcome: outcome, advice: advice}
}

// applyGuards gives proven findings their outcomes. With journalErr set, or any other record unreadable, none passes.
func (p *placeRun) applyGuards(ctx context.Context, pass *Pass, findings []*Finding, journalErr error) {
	findings = lists.Where(findings, func(f *Finding) bool { return f.Proof != nil || f.unattributed && f.Outcome == Reported })
	err := p.updateGraceTimers(ctx, pass)
	if err == nil && journalErr == nil && !pass.Recheck {
		var left []*Finding
		if left, err = p.loadLastRemovals(ctx, findings); err == nil {
			findings = left
		}
	}
	if err != nil {
		p.fail(err)
	}
	err = cmp.Or(err, journalErr)
	for _, f := range findings {
		switch {
		case f.Proof == nil:
			// What was put back has lost its owner. Advice on how to have it removed would be wrong for it.
			if once := p.onlyOnce(f); !once.Passed {
				f.conclude(once.outcome, once.Detail, once.advice)
				f.unattributed = false
			} else if !p.request.afterBackfill {
				f.Advice += " To look up its last owner in the audit log, and remove it if that machine is dead, run " + p.Command("clean", "--only", f.ID) + "."
			}
		case err != nil:
			f.conclude(Unknown, "the guards could not be checked: "+message(err), "Fix the state and run again.")
		default:
			p.guard(f)
		}
	}
}

// guard asks every guard that looks at one finding alone. The first that objects gives the outcome.
func (p *placeRun) guard(f *Finding) {
	f.Guards = []GuardResult{p.scope(f), p.onlyOnce(f), protection(f)}
	if f.Proof.isSecondStep() {
		f.Guards = append(f.Guards, p.interval(f))
	}
	f.Guards = append(f.Guards, p.wait(f), readiness(f), p.enforcement(f))
	i := slices.IndexFunc(f.Guards, func(d GuardResult) bool { return !d.Passed })
	if i < 0 {
		f.conclude(due, "", "")
		return
	}
	d := f.Guards[i]
	f.conclude(d.outcome, d.Detail, d.advice)
	f.Due = d.until
}

func (p *placeRun) scope(f *Finding) GuardResult {
	if !p.place.InScope(f.Proof.Change) {
		return stop("scope", Reported, "it is outside the configured scope", "Widen the scope if the janitor should act on it.")
	}
	return allow("scope", "it is in scope")
}

func (p *placeRun) onlyOnce(f *Finding) GuardResult {
	last := p.lastRemovals[f.ID]
	ignore := "add " + f.ID + " to ignore in the configuration."
	switch {
	case last.Key == "" || p.newDeath(f, last):
		return allow("once", "it has not been removed before for this death")
	case f.Proof != nil && f.Proof.isSecondStep() && f.Proof.After.Key == last.Key && last.PutBack.IsZero():
		return allow("once", "nobody has taken back the janitor's "+last.Action)
	case last.Result != journal.Done:
		return stop("once", Reported, "the repair was tried at "+text.Time(last.Time)+" without effect", "Open a case with the provider, or "+ignore)
	case !last.NextStep.IsZero():
		return stop("once", Reported, "the janitor's "+last.Action+" of "+text.Time(last.Time)+" was taken back, so it stays", "Remove it by hand if it is not wanted, or "+ignore)
	}
	return stop("once", Reported, "the janitor removed it at "+text.Time(last.Time)+" and it was put back, so it stays",
		"Remove it by hand if it is not wanted, or "+ignore)
}

// newDeath reports whether the finding rests on a machine that lived after the last removal, or after its undo.
// An owner that merely differs is not enough: the janitor may only have learned more about the first one.
func (p *placeRun) newDeath(f *Finding, last journal.Entry) bool {
	if f.Proof == nil || f.Owner == "" {
		return false
	}
	if f.Proof.HeldAt.After(last.Time) && f.Proof.HeldAt.After(last.PutBack) {
		return true
	}
	remedy, _ := p.place.Remedy(f.Rule)
	if remedy.Named == nil || f.Proof.Named == "" || f.Owner == last.Owner {
		return false
	}
	named := remedy.Named(last.Change)
	return named != "" && !strings.EqualFold(named, f.Proof.Named)
}

// interval holds a second step back. It lasts as long as was promised at the first, or longer if the setting has been raised since.
func (p *placeRun) interval(f *Finding) GuardResult {
	first := *f.Proof.After
	if raised := first.WrittenBy().Add(f.Proof.Interval); raised.After(first.NextStep) {
		first.NextStep = raised
	}
	if !p.Clock.Now().Before(first.NextStep) {
		return allow("interval", "the time to take back the "+first.Action+" ended at "+text.Time(first.NextStep))
	}
	d := stop("interval", Waiting, afterFirstStep(first), "To put it back, run "+p.Command("undo", f.ID)+".")
	d.until = first.NextStep
	return d
}

func afterFirstStep(first journal.Entry) string {
	return "the janitor's " + first.Action + " of " + text.Time(first.Time) + " can be taken back until " + text.Time(first.NextStep) + ", and then it is removed for good"
}

func protection(f *Finding) GuardResult {
	if f.Proof.Protected != "" {
		return stop("protection", Blocked, f.Proof.Protected, f.Proof.Unprotect)
	}
	return allow("protection", "nothing protects it")
}

func (p *placeRun) wait(f *Finding) GuardResult {
	if f.Proof.direct && !f.Proof.terminates && !f.Proof.Died.IsZero() {
		return p.waitFrom(f.Proof.Died, "settle", p.Config.Settle)
	}
	timer, started := p.graceTimers[f.ID]
	switch {
	case started:
		return p.waitFrom(timer.First, "grace", p.Config.Grace)
	case f.Proof.NeedsRecheck:
		return stop("grace", Waiting, "its grace has not started, because this run could not read every target group to see whether it is in use",
			"The next sweep normally can. If none does, as among very many target groups, run "+p.Command("scan")+".")
	}
	// Even a grace of zero takes a second run.
	return waitUntil(p.Clock.Now().Add(p.Config.Grace), "grace", p.Config.Grace)
}

func (p *placeRun) waitFrom(start time.Time, guard string, length time.Duration) GuardResult {
	if until := start.Add(length); p.Clock.Now().Before(until) {
		return waitUntil(until, guard, length)
	}
	return allow(guard, text.Duration(length)+" have passed since "+text.Time(start))
}

func waitUntil(until time.Time, guard string, length time.Duration) GuardResult {
	why := "the janitor waits " + text.Duration(length) + " (settle) in case a replacement takes over, until " + text.Time(until)
	if guard == "grace" {
		why = "the janitor acts only if that stays so for " + text.Duration(length) + " (the grace), until " + text.Time(until)
	}
	result := stop(guard, Waiting, why, "Nothing to do: a run after that time decides.")
	result.until = until
	return result
}

func readiness(f *Finding) GuardResult {
	if f.Proof.Later != "" {
		return stop("readiness", Waiting, f.Proof.Later, judge.LaterRun)
	}
	return allow("readiness", "the resource is not busy")
}

func (p *placeRun) enforcement(f *Finding) GuardResult {
	const guard = "enforcement"
	if p.request.planned != nil {
		// An older plan names no action.
		if item, planned := p.request.planned[f.ID]; !planned || item.Owner != f.Owner || item.Action != "" && item.Action != f.Proof.Change.Action {
			return stop(guard, WouldRemove, "the plan names another machine or another action for it", "Make a new plan with "+p.Command("scan", "--out", "plan.json")+".")
		}
		if !p.request.Apply {
			return stop(guard, WouldRemove, "this is a dry run", "To carry out the plan, leave out --dry-run.")
		}
		return allow(guard, "the plan names it")
	}
	advice := "To remove it, run " + p.removeCommand(f) + "."
	if !f.Proof.reversible {
		advice = "This (" + f.Proof.Change.Action + ") cannot be undone. To go ahead, run " + p.removeCommand(f) + "."
	}
	switch {
	case !p.Config.Enforces(f.Rule):
		return stop(guard, WouldRemove, f.Rule+" is not enforced", advice)
	case !p.request.Apply || p.request.Within != nil && !slices.Contains(p.request.Within, f.Rule):
		return stop(guard, WouldRemove, "this run only reports", advice)
	}
	return allow(guard, f.Rule+" is enforced")
}

// removeCommand acts on one finding, and on no other.
func (e *Engine) removeCommand(f *Finding) string {
	return e.Command("scan", "--apply", "--enforce", f.Rule, "--only", f.ID)
}

// AllGuards adds, to the guards that a report-only run has asked about a finding, those that it does not reach.
func (e *Engine) AllGuards(ctx context.Context, f Finding, pauses []Pause) []GuardResult {
	if f.Proof == nil || len(f.Guards) == 0 {
		return []GuardResult{{Guard: "proof", Detail: "the rule has no proof, so no guard is asked"}}
	}
	all := append([]GuardResult{allow("proof", f.ruleReason)}, f.Guards...)
	if e.Config.Enforces(f.Rule) {
		all[len(all)-1] = allow("enforcement", f.Rule+" is enforced")
	}
	if at := slices.IndexFunc(pauses, func(p Pause) bool { return p.HasEntry(f.Place) }); at < 0 {
		all = append(all, allow("pause", "the janitor is not paused"))
	} else {
		all = append(all, GuardResult{Guard: "pause", Detail: pauses[at].String()})
	}
	for _, b := range e.budgets(f.Place, f.Proof.terminates) {
		left, err := b.read(ctx)
		result := GuardResult{Guard: "budget", Passed: left > 0, Detail: fmt.Sprintf("%d of %d %ss are left this hour%s", left, b.limit, b.noun, b.where())}
		if err != nil {
			result.Detail = message(err)
		}
		all = append(all, result)
	}
	return all
}
