package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/text"
)

// Change is a removal as plain data: enough to make it, to read it back and to undo it.
type Change struct {
	// ID, Resource and Item are the finding's, and are set by the engine. So is Action, unless the rule names another than its usual one.
	ID       string `json:"id"`
	Resource string `json:"resource"`
	Item     string `json:"item"`
	Action   string `json:"action"`
	// Account is set if the resource lies in another account or subscription than the place that made the change.
	Account string `json:"account,omitempty"`
	// Address has the thing's network, if it lies in one, and the address that the proof needs to be free, if there is one.
	Address ledger.Address `json:"address,omitzero"`
	// Final marks a change that cannot be undone, of a rule whose other changes can.
	Final bool `json:"final,omitempty"`
	// Left, for a value of a DNS record, is how many values its write left there. At zero the janitor deleted the record.
	Left *int `json:"left,omitempty"`
	// Prior is the thing as it was read.
	Prior json.RawMessage `json:"prior,omitempty"`
	// Snapshot is what the recheck read and a conditional write needs. It is never stored.
	Snapshot []byte `json:"-"`
	// MayRecreate tells an undo that it may make the record again. It is never stored.
	MayRecreate bool `json:"-"`
}

// Result is how a write ended.
type Result string

// The results.
const (
	// Unrecorded is a write that may or may not have been made: its process died, or could not read it back.
	Unrecorded Result = "unrecorded"
	// Accepted is a write that the provider took, and that no read has confirmed. It counts as made.
	Accepted Result = "accepted"
	Done     Result = "done"
	NoEffect Result = "no-effect"
	NotMade  Result = "not-made"
)

// Entry is one write.
type Entry struct {
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	// Answered is when the provider replied, if it did.
	Answered time.Time `json:"answered,omitzero"`
	Actor    string    `json:"actor"`
	// Principal is the identity as which the cloud knows the actor.
	Principal string `json:"principal,omitempty"`
	// Run is shared by the writes of one run.
	Run string `json:"run,omitempty"`
	// Undo marks the putting back of Change.
	Undo  bool   `json:"undo,omitempty"`
	Rule  string `json:"rule"`
	Place string `json:"place"`
	Name  string `json:"name"`
	// Team and AccountName are the finding's.
	Team        string `json:"team,omitempty"`
	AccountName string `json:"accountName,omitempty"`
	Change
	Reason    string   `json:"reason"`
	Evidence  []string `json:"evidence"`
	Owner     string   `json:"owner,omitempty"`
	OwnerName string   `json:"ownerName,omitempty"`
	// OwnerPrimary is the owner's primary address. With its name it tells a replacement from a stranger.
	OwnerPrimary netip.Addr `json:"ownerPrimary,omitzero"`
	Result       Result     `json:"result"`
	Detail       string     `json:"detail,omitempty"`
	// TriedOnce marks a repair that has had its one try.
	TriedOnce bool `json:"spent,omitempty"`
	// NextStep is set on the stop that comes before a termination, to when the termination falls due.
	NextStep time.Time `json:"nextStep,omitzero"`
	// PutBack, on a finding's last removal, is when undo was asked to restore it while nothing held its address.
	PutBack time.Time `json:"putBack,omitzero"`
}

// WrittenBy is when the provider had answered or, if that is not known, when the write began.
func (e Entry) WrittenBy() time.Time {
	if e.Answered.IsZero() {
		return e.Time
	}
	return e.Answered
}

// By names the principal, and the function if one made the write.
func (e Entry) By() string {
	if e.Principal == "" || e.Principal == e.Actor {
		return e.Actor
	}
	return e.Actor + " as " + e.Principal
}

// Made reports whether the write counts as made.
func (e Entry) Made() bool { return e.Result == Done || e.Result == Accepted }

// IsRemoval reports whether the once guard counts the entry.
func (e Entry) IsRemoval() bool { return !e.Undo && (e.Made() || e.TriedOnce) }

// OwnerSlot is what a replacement of the owner would have. An entry that names no primary address was for the address that it freed.
func (e Entry) OwnerSlot() judge.Slot {
	if e.OwnerName == "" {
		return judge.Slot{}
	}
	return judge.Slot{Name: e.OwnerName, Primary: cmp.Or(e.OwnerPrimary, e.Address.IP)}
}

// Summary says in one line what the entry did.
func (e Entry) Summary() string {
	what := e.Action + " " + text.Title(e.Name, e.Item)
	if e.Undo {
		what = "undo of " + what
	}
	return what + ": " + map[Result]string{
		Done: "done", Accepted: "accepted, and not read back", NoEffect: "no effect", NotMade: "not made",
		Unrecorded: "result not recorded",
	}[e.Result]
}

// Changes returns each entry's change.
func Changes(entries []Entry) []Change {
	return lists.Map(entries, func(e Entry) Change { return e.Change })
}

// Present gives what a Remedy's read-back returns: for each change's ID, whether its thing is there.
func Present(changes []Change, isThere func(Change) bool) map[string]bool {
	return lists.ToMap(changes, func(c Change) (string, bool) { return c.ID, isThere(c) })
}

// PriorOf decodes the thing as it was read.
func PriorOf[T any](c Change) (prior T, err error) {
	if err = json.Unmarshal(c.Prior, &prior); err != nil {
		err = fmt.Errorf("the record of %s is damaged: %w", c.Item, err)
	}
	return prior, err
}
