package engine

import (
	"path"

	"cloudjanitor/shared/internal/record"
)

// These are all that the engine stores, beside the ledger and the journal. A partition's name is part of the stored format.

// control holds the pauses, the ignores, the budgets and the state's ID.
const control = "control"

func table[T any](e *Engine, partition, what string) record.Table[T] {
	return record.Table[T]{Store: e.Store, Clock: e.Clock, Partition: partition, What: what}
}

func (e *Engine) storedPauses() record.Table[Pause] {
	return table[Pause](e, control, "whether the janitor is paused")
}

func (e *Engine) storedIgnores() record.Table[Ignore] {
	return table[Ignore](e, control, "which findings are ignored")
}

func (e *Engine) storedActions() record.Table[Action] {
	return table[Action](e, "action", "who paused the janitor or ignored a finding")
}

func (e *Engine) storedNews() record.Table[News] {
	return table[News](e, "news", "what the command has left for the receivers")
}

func (e *Engine) storedGraceTimers(place string) record.Table[graceTimer] {
	return table[graceTimer](e, "seen/"+place, "the state")
}

func (e *Engine) storedRefusals(place string) record.Table[lastRefusal] {
	return table[lastRefusal](e, "refused/"+place, "the state")
}

func (e *Engine) storedLeases(place string) record.Table[[]lease] {
	return table[[]lease](e, "lease/"+place, "the leases")
}

func (e *Engine) storedWatches(place string) record.Table[watched] {
	return table[watched](e, "freed/"+place, "the journal")
}

func (e *Engine) storedFindings(place string) record.Table[OpenFinding] {
	return table[OpenFinding](e, "finding/"+place, "the open findings")
}

func (e *Engine) storedExplanations() record.Table[explanation] {
	return table[explanation](e, "explained", "which place has a finding")
}

func (e *Engine) storedSweeps() record.Table[sweepRecord] {
	return table[sweepRecord](e, "status", "the last sweeps")
}

func (e *Engine) storedFunctionSweeps() record.Table[functionSweep] {
	return table[functionSweep](e, "function", "the function's last sweeps")
}

func (e *Engine) storedDirectories() record.Table[Directory] {
	return table[Directory](e, "directory", "which accounts are in scope")
}

func (e *Engine) storedUnitMembers() record.Table[unitMembers] {
	return table[unitMembers](e, "units", "which accounts the units of enforceIn have")
}

func (e *Engine) storedSearches(place string) record.Table[searched] {
	return table[searched](e, "history/"+place, "what was read of the audit log")
}

func (b budget) storedSpending() record.Table[spending] {
	return table[spending](b.Engine, control, "the budget")
}

// A place's own budget has a backlog of its own.
func (b budget) storedBacklog() record.Table[backlogEntry] {
	return table[backlogEntry](b.Engine, path.Join("backlog", b.place), "the backlog")
}
