package journal

import (
	"encoding/json"
	"fmt"
	"time"

	"cloudjanitor/shared/internal/lists"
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
	// Address has the thing's network, if it lies in one, and the address that the proof needs to be free, if there is one.
	Address ledger.Address `json:"address,omitzero"`
	// Final marks a change that cannot be undone, of a rule whose other changes can.
	Final bool `json:"final,omitempty"`
	// Prior is the thing as it was read.
	Prior json.RawMessage `json:"prior,omitempty"`
	// Snapshot is what the recheck read and a conditional write needs. It is never stored.
	Snapshot []byte `json:"-"`
}

// Result is how a write ended.
type Result string

// The results.
const (
	// Unrecorded is a write that may or may not have been made: its process died, or could not read it back.
	Unrecorded Result = "unrecorded"
	Done       Result = "done"
	NoEffect   Result = "no-effect"
	NotMade    Result = "not-made"
)

// Entry is one write.
type Entry struct {
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	// Answered is when the provider replied, if it did.
	Answered time.Time `json:"answered,omitzero"`
	Actor    string    `json:"actor"`
	// Run is shared by the writes of one run.
	Run string `json:"run,omitempty"`
	// Undo marks the putting back of Change.
	Undo  bool   `json:"undo,omitempty"`
	Rule  string `json:"rule"`
	Place string `json:"place"`
	Name  string `json:"name"`
	Change
	Reason    string   `json:"reason"`
	Evidence  []string `json:"evidence"`
	Owner     string   `json:"owner,omitempty"`
	OwnerName string   `json:"ownerName,omitempty"`
	Result    Result   `json:"result"`
	Detail    string   `json:"detail,omitempty"`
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

// IsRemoval reports whether the once guard counts the entry.
func (e Entry) IsRemoval() bool { return !e.Undo && (e.Result == Done || e.TriedOnce) }

// Summary says in one line what the entry did.
func (e Entry) Summary() string {
	what := e.Action + " " + text.Title(e.Name, e.Item)
	if e.Undo {
		what = "undo of " + what
	}
	return what + ": " + map[Result]string{Done: "done", NoEffect: "no effect", NotMade: "not made", Unrecorded: "result not recorded"}[e.Result]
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
