package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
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
	err := p.updateGraceTimers(ctx, pass)
	if err == nil && len(findings) > 0 {
		_, err = p.request.ignored()
	}
	p.dropEarlyReports(findings)
	findings = lists.Where(findings, func(f *Finding) bool { return f.Proof != nil || f.unattributed && f.Outcome == Reported })
	if err == nil && journalErr == nil && !pass.Recheck {
		var left []*Finding
		if left, err = p.loadLastRemovals(ctx, findings); err == nil {
			findings = left
			err = p.notePutBack(ctx, pass.Ledger, findings)
		}
	}
	if err != nil {
		p.fail(err)
	}
	err = cmp.Or(err, journalErr)
	for _, f := range findings {
		switch {
		case f.Proof == nil:
			// A thing that was put back has no owner any more. That it was put back is the better reason.
			if once := p.onlyOnce(f); !once.Passed {
				f.conclude(once.outcome, once.Detail, once.advice)
				f.unattributed = false
			}
		case err != nil:
			f.conclude(Unknown, "the guards could not be checked: "+message(err), "Fix the state and run again.")
		default:
			p.guard(pass, f)
		}
	}
}

// guard asks every guard that looks at one finding alone. The first that objects gives the outcome.
func (p *placeRun) guard(pass *Pass, f *Finding) {
	f.Guards = []GuardResult{p.scope(f), p.onlyOnce(f), protection(f)}
	if f.Proof.isSecondStep() {
		f.Guards = append(f.Guards, p.interval(f))
	}
	f.Guards = append(f.Guards, p.wait(f), readiness(pass, f), p.enforcement(f))
	if f.Proof.onRequest {
		// A person's word stands in for the once guard and for the waits.
		f.Guards = []GuardResult{p.scope(f), protection(f), readiness(pass, f), p.enforcement(f)}
	}
	if why := p.ofCloud.directory.whyUnconfirmed(f.HomeAccount()); why != "" {
		f.Guards = append(f.Guards, stop("listing", Unknown,
			"the last listing did not confirm that its account is still in scope: "+why,
			"Mend the listing, or take what is deleted out of the configuration. Until then this account is only read."))
	}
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
	if !p.wants(f.HomeAccount()) {
		return stop("scope", Reported, "it lies in "+f.HomeAccount()+", which --account leaves out",
			"Add that to --account if the janitor should act on it.")
	}
	if !p.place.InScope(f.Proof.Change) {
		return stop("scope", Reported, "it is outside the configured scope", "Widen the scope if the janitor should act on it.")
	}
	return allow("scope", "it is in scope")
}

func protection(f *Finding) GuardResult {
	if f.Proof.Protected != "" {
		return stop("protection", Blocked, f.Proof.Protected, f.Proof.Unprotect)
	}
	return allow("protection", "nothing protects it")
}

func readiness(pass *Pass, f *Finding) GuardResult {
	switch {
	case f.Proof.BusyReason != "":
		return stop("readiness", Waiting, f.Proof.BusyReason, judge.LaterRun)
	case f.Proof.NeedsRecheck && pass.Recheck:
		// No read comes after the recheck, so what it left out, such as the tags, would never be read.
		return stop("readiness", Waiting, "the recheck could not make every read that its proof needs", judge.LaterRun)
	}
	return allow("readiness", "the resource is not busy")
}

func (p *placeRun) enforcement(f *Finding) GuardResult {
	const guard = "enforcement"
	if p.request.onRequest {
		return p.requestedRemoval(f)
	}
	if p.request.planned != nil {
		// An older plan names no action.
		if item, planned := p.request.planned[f.ID]; !planned || item.Owner != f.Owner ||
			item.Action != "" && item.Action != f.Proof.Change.Action {
			return stop(guard, WouldRemove, "the plan names another machine or another action for it",
				"Make a new plan with "+p.Command("scan", "--out", "plan.json")+".")
		}
		if !p.request.Apply {
			return stop(guard, WouldRemove, "this is a dry run", "To carry out the plan, leave out --dry-run.")
		}
		return allow(guard, "the plan names it")
	}
	var whyUnknown string
	f.enforced, whyUnknown = p.ofCloud.units.enforce(&p.Config, f.Rule, f.HomeAccount())
	advice := "To remove it, run " + p.removeCommand(f) + "."
	if f.Proof.isFirstStep() {
		advice = "It is stopped first, and " + text.Duration(f.Proof.Interval) +
			" later terminated, which cannot be undone. To go ahead, run " + p.removeCommand(f) + "."
	} else if !f.Proof.reversible {
		advice = "This (" + f.Proof.Change.Action + ") cannot be undone. To go ahead, run " + p.removeCommand(f) + "."
	}
	switch {
	case !p.Config.Enforces(f.Rule):
		return stop(guard, WouldRemove, f.Rule+" is not enforced", advice)
	case whyUnknown != "":
		return stop(guard, Unknown, "whether "+f.Rule+" is enforced in its account is not known: "+whyUnknown,
			"Mend the listing, or name the accounts themselves in enforceIn. Until then this account is only read.")
	case !f.enforced:
		return stop(guard, WouldRemove, "enforceIn leaves out its account", advice)
	case !p.request.Apply || p.request.OnlyEnforce != nil && !slices.Contains(p.request.OnlyEnforce, f.Rule):
		return stop(guard, WouldRemove, "this run only reports", advice)
	}
	return allow(guard, f.Rule+" is enforced")
}

// removeCommand acts on one finding, and on no other.
func (e *Engine) removeCommand(f *Finding) string {
	if f.Proof != nil && f.Proof.onRequest {
		return e.Command("remove", f.ID)
	}
	if slices.Contains(e.Config.Exclude, f.Rule) {
		return e.Command("clean", "--rule", f.Rule, "--only", f.ID) // an excluded rule cannot be enforced
	}
	if len(e.Config.EnforceIn) > 0 {
		return e.Command("scan", "--apply", "--enforce", f.Rule, "--enforce-in", f.HomeAccount(), "--only", f.ID)
	}
	return e.Command("scan", "--apply", "--enforce", f.Rule, "--only", f.ID)
}
