package engine

import (
	"context"
	"fmt"
	"slices"
)

// AllGuards adds, to the guards that a report-only run has asked about a finding, those that it does not reach.
func (e *Engine) AllGuards(ctx context.Context, f Finding, pauses []Pause) []GuardResult {
	if f.Proof == nil || len(f.Guards) == 0 {
		return []GuardResult{{Guard: "proof", Detail: "the rule has no proof, so no guard is asked"}}
	}
	all := append([]GuardResult{allow("proof", f.ruleReason)}, f.Guards...)
	if f.enforced {
		all[len(all)-1] = allow("enforcement", f.Rule+" is enforced")
	}
	if at := slices.IndexFunc(pauses, func(p Pause) bool { return p.AppliesIn(f.homePlace()) }); at < 0 {
		all = append(all, allow("pause", "the janitor is not paused"))
	} else {
		all = append(all, GuardResult{Guard: "pause", Detail: pauses[at].String()})
	}
	for _, b := range e.budgets(f.homePlace(), f.Proof.terminates) {
		left, err := b.read(ctx)
		result := GuardResult{
			Guard: "budget", Passed: left > 0, Detail: fmt.Sprintf("%d of %d %ss are left this hour%s", left, b.limit, b.noun, b.where()),
		}
		if err != nil {
			result.Detail = message(err)
		}
		all = append(all, result)
	}
	return all
}
