package entries

import (
	"context"
	"maps"
	"slices"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// Focus is what a pass is about. It is fixed before the rules run: a record that one of them loads later widens nothing.
type Focus struct {
	pass *engine.Pass
	// signalled are the resources that the events are about, and dead the machines among or below them that are not known to live.
	signalled map[string]bool
	dead      []*ledger.Machine
	// machines are all that the events and references have led to.
	machines map[*ledger.Machine]bool
	// unreadable is the failure of a read that no entry can be judged without.
	unreadable error
	// lacksMachines says that some read of the machines has failed.
	lacksMachines bool
}

// NewFocus follows the reads of the machines that the pass's events and references name. It records their registrations.
func NewFocus(ctx context.Context, pass *engine.Pass, signalled []string, dead []*ledger.Machine, unreadable error) *Focus {
	f := &Focus{pass: pass, signalled: lists.Set(signalled, func(id string) string { return id }), dead: dead, unreadable: unreadable}
	f.lacksMachines = pass.Failed()
	if !pass.Sweep {
		f.machines = lists.Set(pass.Ledger.Machines(), func(m *ledger.Machine) *ledger.Machine { return m })
	}
	// This makes no call to the cloud: a controller can register thousands of targets an hour.
	registered := pass.SignalsOf(event.Registered)
	if err := pass.Ledger.NoteRegistrations(ctx, lists.Map(registered, RegistrationIn)); err != nil {
		pass.Fail(err, lists.SortedSet(lists.Map(registered, func(s event.Signal) string { return s.Resource }))...)
	}
	return f
}

// RegistrationIn reads a signal of the kind Registered.
func RegistrationIn(s event.Signal) ledger.Registration {
	return ledger.Registration{Container: s.Resource, Target: s.Target, Port: s.Port, At: s.Time}
}

// Concerns reports whether the pass is about a thing: by a sweep, by a reference, or by an event about its owner.
func (f *Focus) Concerns(t engine.Thing) bool {
	return f.pass.Sweep || f.signalled[t.Owner] || f.pass.Asked(t.Resource, t.Item)
}

func (f *Focus) has(events Events) bool {
	return events == AnyChange && len(f.signalled) > 0 || events == ADeath && len(f.dead) > 0
}

// subjects are the resources whose events must be delivered again if the containers cannot be found.
func (f *Focus) subjects() []string {
	asked := lists.Map(f.pass.RuleRefs(), func(r event.Ref) string { return r.Resource })
	return slices.Concat(slices.Sorted(maps.Keys(f.signalled)), machineIDs(f.dead), asked)
}

func machineIDs(machines []*ledger.Machine) []string {
	return lists.Map(machines, func(m *ledger.Machine) string { return m.ID })
}
