package hostile

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/worker"
)

type organizationMove struct {
	name   string
	weight int
	do     func(o *organization, a, b int) string
}

const (
	serveFromMember      = "a member's machine is named"
	sweepTheOrganization = "a sweep of all accounts"
)

func organizationMoves() []organizationMove {
	return []organizationMove{
		{serveFromMember, 3, (*organization).serve}, {"a stranger takes an address", 3, (*organization).intrude},
		{"a machine dies", 7, (*organization).kill}, {"a name is reserved", 1, (*organization).reserve},
		{"a network's owner cannot be read", 2, (*organization).toggleRole}, {"an account is paused", 2, (*organization).togglePause},
		{"time passes", 4, func(o *organization, a, _ int) string {
			d := pick(a, settle+time.Second, settle+time.Second, grace+time.Second)
			o.Wait(d)
			return d.String() + " pass"
		}},
		{sweepTheOrganization, 3, (*organization).sweep}, {"a sweep of one account", 3, (*organization).sweepOne},
		{"a function's round of sweeps", 2, (*organization).runRound}, {"events", 4, (*organization).handleEvents},
		{"undo", 2, (*organization).undo},
	}
}

func (o *organization) address(n int) string { return fmt.Sprint(o.prefix, 5+n%4) }

func (o *organization) start(s *site, address string) *member {
	if o.holder(address, s) != nil {
		return nil
	}
	m := &member{site: s, name: fmt.Sprint("node-", len(o.machines)), address: address}
	m.kill, o.machines = s.launch(m.name, address), append(o.machines, m)
	return m
}

// add makes an entry, unless there is one.
func (o *organization) add(address string, group *sim.Group, madeFor *member) {
	e := &centralEntry{address: address, group: group, madeFor: madeFor}
	switch {
	case o.exists(e):
		return
	case group != nil:
		group.Register(address, group.Port)
	default:
		o.zone.Put(poolRecord, address)
	}
	o.entries = append(o.entries, e)
}

func (o *organization) serve(a, b int) string {
	m := o.start(pick(a, o.sites[0], o.sites[0], o.sites[1], o.sites[len(o.sites)-2]), o.address(b))
	if m == nil {
		return ""
	}
	if o.add(m.address, nil, m); m.group != nil {
		o.add(m.address, m.group, m)
	}
	return m.name + " of " + m.account + " serves at " + m.address + " in " + m.network
}

func (o *organization) intrude(a, b int) string {
	if len(o.entries) == 0 {
		return ""
	}
	if m := o.start(pick(a, o.sites...), pick(b, o.entries...).address); m != nil {
		return m.name + " of " + m.account + " takes " + m.address + " in " + m.network
	}
	return ""
}

func (o *organization) kill(a, _ int) string {
	alive := lists.Where(o.machines, func(m *member) bool { return m.died.IsZero() })
	if len(alive) == 0 {
		return ""
	}
	m := pick(a, alive...)
	m.died, o.queue = o.Time.Now(), append(o.queue, message{body: m.kill()})
	return m.name + " is killed"
}

// reserve takes an address that no machine has had, so that nothing but the entry's age can keep it.
func (o *organization) reserve(a, _ int) string {
	address := o.address(a)
	if o.uses(address) > 0 || o.entry(address, nil) != nil {
		return ""
	}
	o.add(address, nil, nil)
	return address + " is reserved"
}

func (o *organization) toggleRole(a, _ int) string {
	s := pick(a, o.sites[0], o.sites[len(o.sites)-2])
	o.hidden[s.network] = !o.hidden[s.network]
	s.hide(o.hidden[s.network])
	return fmt.Sprintf("%s cannot be read: %t", s.network, o.hidden[s.network])
}

func (o *organization) togglePause(a, _ int) string {
	account := pick(a, o.zoneAccount, o.sites[0].account)
	o.setPause(account, !o.paused[account])
	return fmt.Sprintf("%s is paused: %t", account, o.paused[account])
}

func (o *organization) setPause(account string, paused bool) {
	e := o.Engine()
	e.Accounts, o.paused[account] = []string{account}, paused
	_, err := e.Resume(context.Background())
	if paused {
		_, err = e.Pause(context.Background(), "")
	}
	if err != nil {
		o.violate("%v", err)
	}
}

// witness follows a sweep of every account.
func (o *organization) witness() {
	if slices.ContainsFunc(o.sites, func(s *site) bool { return o.hidden[s.network] }) {
		return
	}
	for _, e := range lists.Where(o.entries, o.exists) {
		e.seen = e.seen || e.madeFor != nil && e.madeFor.died.IsZero()
		e.kept = e.kept || e.madeFor == nil && o.uses(e.address) == 0
	}
}

func (o *organization) sweep(int, int) string {
	o.hear(o.Sweep())
	o.witness()
	return "the janitor has swept all accounts"
}

func (o *organization) sweepOne(a, _ int) string {
	e := o.Engine()
	e.Accounts = []string{pick(a, o.zoneAccount, o.sites[0].account, o.sites[1].account)}
	e.Narrowed, o.accounts = true, e.Accounts
	o.hear(e.Run(context.Background(), engine.Request{Signals: e.Everything(), Apply: true}))
	o.accounts = nil
	return "the janitor has swept " + e.Accounts[0]
}

// MaxBytes implements worker.Queue.
func (*organization) MaxBytes() int { return 63 << 10 }

// Send implements worker.Queue.
func (o *organization) Send(_ context.Context, body []byte, delay time.Duration) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, message{body: body, due: o.Time.Now().Add(delay)})
	return nil
}

func (o *organization) invoke(store state.Store, body []byte) {
	w := worker.Worker{Engine: o.EngineOn(o.World, store), Log: slog.New(slog.DiscardHandler), Queue: o}
	report, _ := w.Handle(context.Background(), o.Time.Now().Add(5*time.Minute), body)
	o.hear(report)
}

// runRound sweeps each place in an invocation of its own. A death can come between two of them.
func (o *organization) runRound(a, b int) string {
	earlier := o.queue
	o.queue = nil
	bodies, _ := event.Encode(event.Work{Signals: o.Engine().Everything()}, o.MaxBytes()) // one signal fits
	o.invoke(o.Store, bodies[0])
	sweeps := o.queue
	o.queue = earlier
	for n := range sweeps {
		o.invoke(o.Store, sweeps[(a+n)%len(sweeps)].body)
		if b%3 == 1 && n == 0 {
			o.tell("  meanwhile: %s", o.kill(b, 0))
		}
	}
	o.witness()
	return "the function has swept each place"
}

// handleEvents lets a stranger come between the recheck and the last look, one time in two.
func (o *organization) handleEvents(a, b int) string {
	due := o.queue
	o.queue = nil
	for _, m := range due {
		o.Wait(max(m.due.Sub(o.Time.Now()), settle*time.Duration(b%2)))
		o.invoke(beforeJournal{o.Store, sync.OnceFunc(func() {
			for _, e := range o.entries {
				if a%2 == 0 && o.exists(e) && o.holder(e.address, o.meansIn(e)...) == nil {
					o.tell("  just before a write, %s takes %s", o.start(pick(a/2, o.meansIn(e)...), e.address).name, e.address)
				}
			}
		})}, m.body)
	}
	if len(due) == 0 {
		return ""
	}
	return "the function has handled its queue"
}

// beforeJournal runs a hook as a write is journalled.
type beforeJournal struct {
	state.Store
	hook func()
}

func (s beforeJournal) Put(ctx context.Context, records ...state.Record) error {
	if slices.ContainsFunc(records, func(r state.Record) bool { return r.Partition == "journal" }) {
		s.hook()
	}
	return s.Store.Put(ctx, records...)
}

func (o *organization) undo(a, b int) string {
	if len(o.removed) == 0 {
		return ""
	}
	e := o.Engine()
	if b%3 == 0 {
		e.Accounts = []string{pick(b/3, o.zoneAccount, o.sites[0].account)}
	}
	o.undoing, o.accounts = true, e.Accounts
	_, err := e.Undo(context.Background(), pick(a, o.removed...), false)
	o.undoing, o.accounts = false, nil
	return fmt.Sprintf("an undo for %v ends with the error %v", e.Accounts, err)
}
