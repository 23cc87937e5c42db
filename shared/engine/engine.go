// Package engine holds every guard and makes every write. It imports no cloud SDK: rules say what looks wrong,
// and it decides whether, when and how often that is acted on. Run shows the steps.
package engine

import (
	"slices"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/text"
)

const (
	// quietBeforeDeadline leaves a write that has begun the time to be read back and recorded.
	quietBeforeDeadline = time.Minute
	// leftToCaller is the time in which a function queues its follow-ups, notifies and answers.
	leftToCaller = 10 * time.Second
	placesAtOnce = 8
)

// Engine runs the rules of its clouds behind the guards. It is safe for concurrent use.
type Engine struct {
	Config config.Config
	Store  state.Store
	Clock  clock.Clock
	Clouds []Cloud
	// Accounts, unless empty, limits every run to these AWS accounts and Azure subscriptions.
	Accounts []string
	// Narrowed says that some of the configured places are left out, so a configured VPC that is not found may be in one of them.
	Narrowed bool
	// Actor is named in the journal, beside the cloud's principal. If it is empty, the principal stands for it.
	Actor string
	// LeavesNews is for a command on a state that a function may share. The function passes its removals and pauses on to the receivers.
	LeavesNews bool
	// Flags are added to suggested commands, so that they reach the same state and scope.
	Flags []string
	// Progress, if set, is told of long reads, from any goroutine.
	Progress func(what string, done, total int)
	// Notice, if set, is told of a long wait before it begins, from any goroutine.
	Notice func(string)
}

// Request is one run's work and permission.
type Request struct {
	Signals []event.Signal
	Refs    []event.Ref
	// Apply lets the enforced rules write.
	Apply bool
	// OnlyEnforce, unless nil, narrows the enforced rules to those that it names too.
	OnlyEnforce []string
	// Rules, unless empty, are the only ones to run.
	Rules []string
	// MaxGroups, unless zero, leaves out any step that would read more target groups than this.
	MaxGroups int
	// Only, unless empty, limits the run to these findings.
	Only []string
	// Deadline, unless zero, is when the platform ends the process.
	Deadline time.Time
	// Resume lets a sweep go on from where an earlier one ran out of time.
	Resume bool
	// Continues says that a backfill goes on from one that has just run out of time.
	Continues bool
	// ReuseEarlierReads is for a function's work from its queue or its schedule.
	// It leaves out reads that would only repeat an earlier run's.
	ReuseEarlierReads bool

	// LeavesWaits keeps the run from starting or resetting any grace. It is for a question, which must not change its own answer.
	LeavesWaits bool
	// InFunction says that the run has only a deployed function's grants.
	// Those lack the reads that come with a rule's write, unless it is enforced.
	InFunction bool

	// planned, if set, is the permission in place of enforce: what each finding must still rest on and do.
	planned map[string]plan.Item
	// history is set in a backfill. reviewing says that it is the first half of a clean-up.
	history   *backfill
	reviewing bool
	// onRequest says that a person has asked for the removal of the entries in Only. That is the permission, in place of enforce.
	onRequest bool
	// ignored reads the IDs that the state ignores, once and only if the run finds something.
	ignored func() (map[string]bool, error)
	// id marks the run's entries in the journal, so that one command can undo them all. Run makes one if it is empty.
	id string
}

func (r *Request) asksFor(id string) bool {
	_, planned := r.planned[id]
	return (r.planned == nil || planned) && (len(r.Only) == 0 || slices.Contains(r.Only, id))
}

// Everything is the signals that sweep all of the scope.
func (e *Engine) Everything() []event.Signal {
	return lists.Map(e.Clouds, func(c Cloud) event.Signal { return event.Signal{Cloud: c.Name(), Kind: event.Sweep} })
}

// Command spells a janitor command that reaches this engine's state and scope.
func (e *Engine) Command(words ...string) string {
	return text.Command(slices.Concat([]string{"janitor"}, words, e.Flags)...)
}

func (e *Engine) progress(what string, done, total int) {
	if e.Progress != nil {
		e.Progress(what, done, total)
	}
}
