package hostile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

// Some histories are of an organization: a zone in one account, machines in others, a shared VPC, and networks with the same ranges.
// They have no lag and no mishap but a holder that comes at the last moment, so the oracle excuses nothing.

const (
	organizationEvery = 10
	inOrganization    = "in an organization: "
)

// member is a machine of one of the accounts.
type member struct {
	*site
	name, address string
	kill          func() []byte
	died          time.Time
}

// centralEntry is a value in the central zone or, with a group, a target in the shared VPC.
type centralEntry struct {
	address string
	group   *sim.Group
	// madeFor is nil for a reserved one. kept says that the janitor has had its chance to see that it is no machine's.
	madeFor *member
	kept    bool
	// seen says that a whole sweep has seen it while its machine lived.
	seen bool
}

func (e *centralEntry) String() string {
	return map[bool]string{true: "the value ", false: "the target "}[e.group == nil] + e.address
}

type organization struct {
	*stage.Stage
	sites               []*site
	zone                *sim.Zone
	zoneAccount, prefix string

	machines []*member
	entries  []*centralEntry
	// hidden has the networks that cannot be read, and paused the accounts.
	hidden, paused map[string]bool
	queue          []message
	removed        []string
	// accounts limits the run that is under way, and undoing says that it is an undo.
	accounts []string
	undoing  bool

	// mu guards result and queue, which a run's places reach side by side.
	mu     sync.Mutex
	result Result
}

func generateOrganization(seed uint64, r *rand.Rand) History {
	h := History{Seed: seed, settings: settings{organization: true, azure: r.IntN(3) == 0, twoLinks: r.IntN(2) == 0}}
	var kinds []string
	for _, m := range organizationMoves() {
		kinds = append(kinds, slices.Repeat([]string{m.name}, m.weight)...)
	}
	h.steps = []step{oneOf(r, serveFromMember), oneOf(r, serveFromMember), oneOf(r, sweepTheOrganization)}
	for range 8 + r.IntN(8) {
		h.steps = append(h.steps, oneOf(r, kinds...))
	}
	return h
}

func playOrganization(h History) Result {
	o := &organization{
		Stage: stage.New("dead-targets", dnsRule), hidden: map[string]bool{}, paused: map[string]bool{}, result: Result{Counts: Counts{}},
	}
	o.Config.Settle, o.Config.Grace, o.OnChange = settle, grace, o.onChange
	if h.settings.azure {
		o.setUpAzure()
	} else {
		o.setUpAWS(h.settings.twoLinks)
	}
	o.setUpZone(h.settings.azure)
	o.tell("an organization on %s, with a Profile: %t", cloudName(h.settings.azure), h.settings.twoLinks && !h.settings.azure)
	o.sweep(0, 0)
	moves := organizationMoves()
	for _, s := range h.steps {
		o.Wait(o.Time.Now().Truncate(time.Second).Add(2 * time.Second).Sub(o.Time.Now()))
		if did := moves[slices.IndexFunc(moves, func(m organizationMove) bool { return m.name == s.kind })].do(o, s.a, s.b); did != "" {
			o.tell("%s", did)
			o.result.Counts[Count{Move, inOrganization + s.kind}]++
		}
	}
	o.finish()
	return o.result
}

func (o *organization) tell(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.result.Story = append(o.result.Story, o.Time.Now().Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

func (o *organization) violate(format string, args ...any) {
	o.tell("VIOLATION: "+format, args...)
	o.result.Violations = append(o.result.Violations, fmt.Sprintf(format, args...))
}

func (o *organization) entry(address string, group *sim.Group) *centralEntry {
	for _, e := range slices.Backward(o.entries) {
		if e.address == address && e.group == group {
			return e
		}
	}
	return nil
}

// onChange runs under the world's lock.
func (o *organization) onChange(c sim.Change) {
	o.tell("  write: %s %s", c.Kind, c.Item)
	address, _, isTarget := strings.Cut(c.Item, ":")
	e, account := o.entry(address, nil), o.zoneAccount
	if isTarget {
		e, account = o.entry(address, o.sites[0].group), o.sites[0].account
	}
	if e == nil {
		o.violate("%s is not the janitor's to write", c.Item)
		return
	}
	in := o.meansIn(e)
	holder := o.holder(address, in...)
	switch {
	case len(o.accounts) > 0 && !slices.Contains(o.accounts, account):
		o.violate("%s was written, and its account is out of scope", e)
	case holder != nil:
		o.violate("%s was written (%s), though %s holds its address", e, c.Kind, holder.name)
	case o.undoing:
		e.kept = true
	case e.kept:
		o.violate("%s was removed, though it was reserved or put back", e)
	case o.paused[account]:
		o.violate("%s was removed, though its account is paused", e)
	case slices.ContainsFunc(in, func(s *site) bool { return o.hidden[s.network] }):
		o.violate("%s was removed, though a network in which it may be held cannot be read", e)
	case e.madeFor != nil && o.Time.Now().Sub(e.madeFor.died) < settle && o.uses(address) == 1:
		o.violate("%s was removed before its machine had been dead for the settle time", e)
	default:
		o.result.Counts[Count{Write, inOrganization + c.Kind}]++
	}
}

func (o *organization) uses(address string) (n int) {
	for _, m := range o.machines {
		if m.address == address {
			n++
		}
	}
	return n
}

func (o *organization) hear(r engine.Report) {
	shown := map[string]bool{}
	for _, f := range r.Findings {
		if shown[f.ID] {
			o.violate("%s is shown twice", f.Item)
		}
		if shown[f.ID] = true; f.Outcome == engine.Removed {
			o.removed = append(o.removed, f.ID)
		}
	}
}

// finish holds the janitor to what it must remove once every account can be read: all that one machine alone has had.
func (o *organization) finish() {
	o.tell("every role is back, and every pause lifted")
	for _, s := range o.sites {
		s.hide(false)
	}
	clear(o.hidden)
	for account := range o.paused {
		o.setPause(account, false)
	}
	for range 2 {
		o.Wait(grace + time.Second)
		o.runRound(0, 0)
	}
	for _, e := range o.entries {
		if m := e.madeFor; e.seen && !e.kept && !m.died.IsZero() && o.uses(e.address) == 1 && o.exists(e) {
			o.violate("%s can be proven dead and is still there", e)
		}
	}
}
