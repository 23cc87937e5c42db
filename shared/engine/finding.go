package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/judge"
)

// Outcome is where a finding stands.
type Outcome string

// The outcomes.
const (
	Removed     Outcome = "removed"
	WouldRemove Outcome = "would-remove"
	Waiting     Outcome = "waiting"
	Reported    Outcome = "reported"
	Blocked     Outcome = "blocked"
	Unknown     Outcome = "unknown"
	Failed      Outcome = "failed"
)

// Outcomes lists them in the order in which they need a person.
func Outcomes() []Outcome {
	return []Outcome{Failed, Unknown, Removed, Blocked, WouldRemove, Reported, Waiting}
}

// Troubled reports whether the work must be tried again.
func (o Outcome) Troubled() bool { return o == Unknown || o == Failed }

// Finding is one thing that looks wrong. If it has a Proof, the guards give its outcome.
type Finding struct {
	ID       string `json:"id"`
	Rule     string `json:"rule"`
	Resource string `json:"resource"`
	Item     string `json:"item"`
	// Name is the resource's short name.
	Name  string `json:"name"`
	Place string `json:"place"`
	// Account is set if the resource lies in another account or subscription than the place, which is then its machine's.
	Account string `json:"account,omitempty"`
	// AccountName is what the organization or the management group calls the account that has the resource.
	AccountName string `json:"accountName,omitempty"`
	Team        string `json:"team,omitempty"`
	// Since is when a run first found it.
	Since    time.Time `json:"since,omitzero"`
	Outcome  Outcome   `json:"outcome"`
	Reason   string    `json:"reason"`
	Evidence []string  `json:"evidence"`
	Advice   string    `json:"advice"`
	// Machine is the dead machine that left it, and ManagedBy the controller that its resource belongs to, if those are known.
	Machine   string `json:"machine,omitempty"`
	ManagedBy string `json:"managedBy,omitempty"`
	// Command is the end of Advice that can be pasted into a shell, if it has one.
	Command string `json:"command,omitempty"`
	// Action and Reversible are set on a finding that has, or had, a write behind it.
	Action     string `json:"action,omitempty"`
	Reversible *bool  `json:"reversible,omitempty"`
	// MonthlyCost is an estimate in US dollars, for a thing that has a price.
	MonthlyCost float64 `json:"monthlyCost,omitempty"`
	// Due is when a waiting finding is next worth a look, if that is known.
	Due time.Time `json:"due,omitzero"`

	// Owner is the machine on which the finding rests. Grace starts again when it changes.
	Owner string `json:"-"`
	// Written says that this run changed the cloud for it. Its outcome can be other than removed: after a first step,
	// when a new holder came during the write, or when the write could not be read back.
	Written bool `json:"-"`
	// Subjects are further resources whose events lead here.
	Subjects []string      `json:"-"`
	Proof    *Proof        `json:"-"`
	Guards   []GuardResult `json:"-"`

	// ruleReason is Reason before a guard has added to it.
	ruleReason             string
	overBudget, incidental bool
	// unattributed marks an entry on a free address that has no owner.
	unattributed bool
	// nothingKnown is as in judge.Verdict.
	nothingKnown bool
	// lacksSetting marks a report that a run with other settings could prove.
	lacksSetting bool
	// shownAfterGrace marks a report of what is normal for a while.
	shownAfterGrace bool
	// metElsewhere is as in Thing.
	metElsewhere bool
	// unknownSweeps is as in OpenFinding.
	unknownSweeps int
	// enforced says that its rule may write in its account.
	enforced bool
	// leased says that it waits for another run.
	leased bool
	// postponed says that the run did not look at it, for lack of time.
	postponed bool
}

// FindingID is stable across runs, and across the letter case of Azure's IDs.
func FindingID(rule, resource, item string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(rule + "\x00" + resource + "\x00" + item)))
	return hex.EncodeToString(sum[:6])
}

// MonthlyCost adds up the findings' estimates.
func MonthlyCost(findings []Finding) (total float64) {
	for _, f := range findings {
		total += f.MonthlyCost
	}
	return judge.Cents(total)
}

// RefID is the ID of the finding that a reference points at.
func RefID(r event.Ref) string { return FindingID(r.Rule, r.Resource, r.Item) }

func findingID(f *Finding) string { return f.ID }

// OverBudget reports whether it is the budget that blocks the finding.
func (f Finding) OverBudget() bool { return f.overBudget && f.Outcome == Blocked }

// Fits reports whether a filter admits the finding.
func (f Finding) Fits(only config.Filter) bool { return only.Admits(f.Team, f.HomeAccount(), f.Rule) }

// StaysUnknown reports whether two sweeps in a row could not judge the finding, so that waiting is unlikely to mend it.
func (f Finding) StaysUnknown() bool { return f.Outcome == Unknown && f.unknownSweeps > 1 }

// WantsFollowUp reports whether a later look at this finding alone can take it further.
func (f Finding) WantsFollowUp() bool {
	return f.Outcome == Waiting && (f.Proof != nil || f.Owner != "" || f.postponed)
}

// TakenAway reports whether this run removed the thing, whatever the outcome says. A first step is no removal.
func (f Finding) TakenAway() bool { return f.Written && (f.Proof == nil || !f.Proof.isFirstStep()) }

// Terminates reports whether the finding is proven, and leads to the end of an instance.
func (f Finding) Terminates() bool { return f.Proof != nil && f.Proof.terminates }

// AwaitsTermination reports whether the finding waits for the first write that leads to the end of an instance.
func (f Finding) AwaitsTermination() bool {
	return f.Outcome == Waiting && f.Terminates() && !f.Written && !f.Proof.isSecondStep()
}

// Ref points at the finding, for a recheck, a follow-up or a plan.
func (f Finding) Ref() event.Ref {
	return event.Ref{Rule: f.Rule, Place: f.Place, Resource: f.Resource, Item: f.Item, Owner: f.Owner}
}

// as gives the finding an outcome that needs no guard.
func (f Finding) as(outcome Outcome, reason, advice string) Finding {
	f.Outcome = outcome
	f.Reason = reason
	f.Advice = advice
	f.Proof = nil
	return f
}

// conclude sets the outcome of a proven finding, and says why after the rule's own reason.
func (f *Finding) conclude(outcome Outcome, why, advice string) {
	f.Outcome = outcome
	f.Reason = f.ruleReason
	f.Advice = advice
	f.Due = time.Time{}
	if why != "" {
		f.Reason += "; " + why
	}
}
