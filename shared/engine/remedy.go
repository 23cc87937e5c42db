package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
)

// Remedy is a rule's writes. Only the engine calls them.
type Remedy struct {
	// ResourcesPerRecheck is how many resources may share one recheck,
	// and MaxChangesPerWrite how many changes of one resource fit in one write.
	ResourcesPerRecheck, MaxChangesPerWrite int
	// JoinsWrite, if set, lets resources share a write that is all or nothing. It reports whether another's changes fit in with these.
	JoinsWrite func(batch, other []journal.Change) bool
	// ChangesPerRecheck, unless zero, is how many changes a function rechecks at a time. It is for a recheck that costs a call for each.
	ChangesPerRecheck int
	// RecheckEachChange gives each change a recheck of its own.
	RecheckEachChange bool
	// LastLook is the final read before a write, and the first after it.
	LastLook func(context.Context, []journal.Change) (Look, error)
	// Lag is how long LastLook may miss a new holder.
	Lag time.Duration
	// Remove makes one attempt, without waiting or retrying: either would age the last look.
	Remove func(context.Context, []Proven) error
	// Present reads which of one write's changes are still to be made, by change ID.
	Present func(context.Context, []journal.Change) (map[string]bool, error)
	// Restore puts back changes of one resource, at most MaxChangesPerRestore and by default one. It is nil for what cannot be undone.
	Restore              func(context.Context, []journal.Change) error
	MaxChangesPerRestore int
	// AwaitRestore, if set, takes the place of Present after a Restore of one.
	// It returns once the thing is back for good, or says why it is not.
	AwaitRestore func(context.Context, journal.Change) error
	// ItemsLeft, if set, says how many items a write of these changes leaves in their resource.
	// It is for a resource that goes with its last item.
	ItemsLeft func([]journal.Change) int
	// BeforeRestore reads the tags, and any holder that LastLook cannot see. Its error says why Restore would fail.
	// Without tags from it, only a forced undo goes ahead.
	BeforeRestore func(context.Context, []journal.Change) (Look, error)
	// Restores, if set, says which of the rule's changes Restore can put back.
	Restores func(journal.Change) bool
	// TargetName, if set, reads from a change's Prior what Proof.TargetName was.
	TargetName func(journal.Change) string
}

// present fails on an answer that leaves a change out, which would otherwise count as removed.
func (r Remedy) present(ctx context.Context, changes []journal.Change) (map[string]bool, error) {
	present, err := r.Present(ctx, changes)
	for _, c := range changes {
		if _, answered := present[c.ID]; err == nil && !answered {
			return nil, fmt.Errorf("the read did not say whether %s is there", c.Item)
		}
	}
	return present, err
}

func (r Remedy) restores(c journal.Change) bool {
	return r.Restore != nil && !c.Final && (r.Restores == nil || r.Restores(c))
}

// Look is what a read just before a write showed. Its zero value has nothing against the write.
type Look struct {
	// Held has whoever holds a change's address, by the change's ID.
	Held map[string]Holder
	// Changed says that anything else is no longer as the recheck saw it.
	Changed bool
	Tags    []Tags
}

// Holder is something that holds an address.
type Holder struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Network string `json:"network,omitempty"`
	// Account is set for one of another account. Loose marks an interface that is attached to nothing.
	Account string `json:"account,omitempty"`
	Loose   bool   `json:"-"`
	// Since is when it took the address, if the provider says.
	Since time.Time `json:"since,omitzero"`
	// Primary is a machine's own address, and InFleet says that it is one of many that share its name.
	Primary netip.Addr `json:"primary,omitzero"`
	InFleet bool       `json:"inFleet,omitempty"`
}

// replaces reports whether the holder takes the place of the machine for whose death something was removed.
func (h Holder) replaces(removal journal.Entry) bool {
	return judge.Successor{Slot: judge.Slot{Name: h.Name, Primary: h.Primary}, InFleet: h.InFleet}.Replaces(removal.OwnerSlot())
}

// Label names the holder for people.
func (h Holder) Label() string {
	if h.Account != "" {
		return ledger.Label(h.ID, h.Name) + " of account " + h.Account
	}
	return ledger.Label(h.ID, h.Name)
}

// HolderOf describes a machine of the ledger.
func HolderOf(m *ledger.Machine) Holder {
	return Holder{ID: m.ID, Name: m.Name, Primary: m.Primary, InFleet: m.InFleet}
}

// Refusal is a provider's answer to a write. Any other error leaves open whether the write was made.
type Refusal struct {
	Kind   RefusalKind
	Err    error
	Advice string
	// Throttled says that the cause is the provider's rate limit. OfSome says that it may lie in only some of the changes.
	Throttled, OfSome bool
	// RetryAfter is how long the provider asks to be left alone after a conflict.
	RetryAfter time.Duration
	// AdviceFor overrides Advice for single changes, by their ID.
	AdviceFor map[string]string
}

// RefusalKind says what to do about a refusal.
type RefusalKind int

// The kinds of refusal.
const (
	// Denied is final until someone fixes it.
	Denied RefusalKind = iota
	// Barred is a lock, a deny assignment or termination protection.
	Barred
	// TryLater asks for a later run.
	TryLater
	// Conflict asks to read and decide again at once.
	Conflict
	// Superseded is a conflict in which the write may have been made all the same.
	Superseded
)

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// ErrUnconfirmed marks the error of a write that the provider had accepted, and whose end could not be followed.
var ErrUnconfirmed = errors.New("the write was accepted, and its progress could not be read")

// NotAttempted marks an error that came before the write was sent.
func NotAttempted(err error) error { return &Refusal{Kind: Denied, Err: err} }

// AfterConflicts is for a Restore that reads and then writes on a condition.
// It tries again a few times when another's write has come between.
func AfterConflicts(attempt func() error) (err error) {
	for range 3 {
		err = attempt()
		if r, refused := errors.AsType[*Refusal](err); !refused || r.Kind != Conflict && r.Kind != Superseded {
			break
		}
	}
	return err
}

// ForOne fits a Restore that takes a single change to a remedy whose MaxChangesPerRestore is not set.
func ForOne(do func(context.Context, journal.Change) error) func(context.Context, []journal.Change) error {
	return func(ctx context.Context, changes []journal.Change) error { return do(ctx, changes[0]) }
}
