package engine

import (
	"context"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/deadline"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// placeRun is one run's work in one place.
type placeRun struct {
	*Engine
	request *Request
	place   Place
	name    string
	work    Work
	began   time.Time

	findings map[string]*Finding
	// order keeps the findings' IDs as the rules gave them, so that a run is repeatable.
	order []string
	// graceTimers are those that earlier runs started and that still stand. This run's own never count towards grace.
	graceTimers  map[string]graceTimer
	lastRemovals map[string]journal.Entry

	// firstPass is nil in a place that was postponed.
	firstPass *Pass
	read      map[string]int
	// expected maps what would be wrong if no place had a configured thing to whether this one has it.
	expected  map[string]bool
	notJudged []notJudged
	// partial says that a note names something that the run has left out.
	partial bool
	// denied says that a policy keeps everyone out of the place, which is therefore not in scope.
	denied bool
	// ofCloud is the scope that the place belongs to, and invited are the other places of it that the first pass has asked for.
	ofCloud cloudScope
	invited []event.Signal

	failures []failure
	notes    []string
	again    []event.Signal
	swept    bool
	// backOff is how long the provider has asked to be left alone before the next attempt.
	backOff time.Duration
	// outages are by rule.
	outages map[string]outage
	// shared has the reads that the run's sweeps share in their first pass. oldestRead says, by rule, when the earliest of those began.
	shared     *sharedReads
	oldestRead map[string]time.Time
}

func newPlaceRun(e *Engine, request *Request, place Place) *placeRun {
	return &placeRun{
		Engine: e, request: request, place: place, name: PlaceName(place), began: e.Clock.Now(),
		work: Work{Resume: request.Resume, ReuseEarlierReads: request.ReuseEarlierReads, MaxGroups: request.MaxGroups},
		read: map[string]int{}, expected: map[string]bool{}, outages: map[string]outage{}, oldestRead: map[string]time.Time{},
		findings: map[string]*Finding{}, graceTimers: map[string]graceTimer{}, lastRemovals: map[string]journal.Entry{},
	}
}

// take adds a signal to the work if it concerns this place.
func (p *placeRun) take(s event.Signal) bool {
	home := p.place.Home()
	switch {
	case s.Cloud != home.Cloud:
		return false
	case s.Kind == event.Sweep:
		mine := s.Account == "" || s.Account == home.Account && s.Region == home.Region
		if mine {
			p.work.addSweep(s)
		}
		return mine
	case p.place.Covers(s):
		p.work.Signals = append(p.work.Signals, s)
		return true
	}
	return false
}

// postponeIfLate leaves all of the place's work to a follow-up, if it has had to wait for its turn until near the deadline.
func (p *placeRun) postponeIfLate(turn int) bool {
	if turn < placesAtOnce || p.request.Deadline.IsZero() || p.request.Deadline.Sub(p.Clock.Now()) >= 2*quietBeforeDeadline {
		return false
	}
	p.noteUnread("the run had no time left for " + p.name)
	p.again = p.work.Signals
	if p.work.Sweep {
		p.again = append(p.again, p.place.Home())
	}
	for _, r := range p.work.Refs {
		f := Finding{
			ID: RefID(r), Rule: r.Rule, Place: r.Place, Resource: r.Resource, Name: p.place.ShortName(r.Resource),
			Item: r.Item, Owner: r.Owner,
		}
		f.postponed = true
		p.keep(f.as(Waiting, "the run had no time left for it", judge.LaterRun))
	}
	return true
}

// overrun is how long the reads that are under way, and those that the guards make in the cloud, may go on.
// A place that does not answer must not use up the time of the places that share its run.
const overrun = 20 * time.Second

// divideTime keeps part of a function's time for the guards and the writes.
func (p *placeRun) divideTime() {
	if p.request.Deadline.IsZero() {
		return
	}
	// A sweep finds little to write, so its reads get three quarters of the time. Most of what an event leads to needs a write,
	// which takes three more calls, so its reads get one quarter.
	now := p.Clock.Now()
	quarter := max(p.request.Deadline.Sub(now)-quietBeforeDeadline, 0) / 4
	p.work.until, p.work.cutOff = now.Add(quarter), now.Add(3*quarter+overrun)
	if p.work.Sweep {
		p.work.until = now.Add(3 * quarter)
	}
}

// within ends a context at a time on the engine's clock, unless that is zero.
func (e *Engine) within(ctx context.Context, end time.Time) (context.Context, context.CancelFunc) {
	if end.IsZero() {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, end.Sub(e.Clock.Now()))
}

// readAndGuard runs the rules, and then the guards that judge each finding alone. Those do not depend on what time the rules have left.
func (p *placeRun) readAndGuard(ctx context.Context) {
	p.divideTime()
	reads, cancel := p.within(ctx, p.work.cutOff)
	defer cancel()
	journalErr := p.reconcileOpenWrites(reads)
	if p.runFirstPass(reads); p.denied {
		return
	}
	p.applyGuards(ctx, p.firstPass, p.all(), journalErr)
	if !p.work.cutOff.IsZero() {
		ctx, cancel = context.WithTimeout(ctx, max(p.work.cutOff.Sub(p.Clock.Now()), overrun))
		defer cancel()
	}
	p.watchFreedAddresses(ctx, p.firstPass.Ledger)
}

func (p *placeRun) runFirstPass(ctx context.Context) {
	pass := p.runRules(ctx, p.work)
	p.firstPass = pass
	p.swept = pass.Sweep && !pass.sharedReadFailed && !pass.suspended && !p.denied && !p.isGuest()
	for _, f := range pass.findings {
		p.keep(f)
	}
}

// runRules reads the cloud afresh, and saves what the ledger has learned from that.
func (p *placeRun) runRules(ctx context.Context, work Work) *Pass {
	pass := newPass(p, work)
	p.place.RunRules(ctx, pass)
	ctx, cancel := evenIfInterrupted(ctx)
	defer cancel()
	if err := pass.Ledger.Save(ctx); err != nil {
		p.fail(err)
	}
	return pass
}

// evenIfInterrupted is a context for recording what was done.
func evenIfInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return deadline.Afterwards(ctx, 2*time.Minute)
}

// keep adds a finding to the run, unless the configuration or the request leaves it out.
func (p *placeRun) keep(f Finding) {
	// A resource that could not be read may hide one of the findings that were asked for.
	asked := f.Outcome == Unknown && f.Item == "" || p.request.asksFor(f.ID)
	asked = asked && (f.Outcome == Unknown || !p.isGuest() || p.wants(f.Account))
	if p.findings[f.ID] == nil && asked && !p.ignores(f.ID) {
		p.findings[f.ID], p.order = &f, append(p.order, f.ID)
	}
}

func (p *placeRun) drop(f *Finding) {
	f.Outcome = ""
	delete(p.findings, f.ID)
}

func (p *placeRun) all() []*Finding { return p.where(func(*Finding) bool { return true }) }

func (p *placeRun) where(wanted func(*Finding) bool) []*Finding {
	return lists.Pick(p.order, func(id string) (*Finding, bool) {
		f := p.findings[id]
		return f, f != nil && wanted(f)
	})
}

func (p *placeRun) fail(err error) {
	p.failures = append(p.failures, failure{place: p.name, message: message(err)})
}

func (p *placeRun) unknown(findings []*Finding, err error) {
	for _, f := range findings {
		f.conclude(Unknown, message(err), "Fix that and run again; nothing was written.")
	}
	p.failures = append(p.failures, failure{place: p.name, message: message(err), hasFinding: true})
}

// finishFindings fills in what a reader of the report needs.
func (p *placeRun) finishFindings() {
	for _, f := range p.all() {
		if f.Outcome == due {
			f.conclude(Waiting, "it changed during the run", "Run again to decide.")
		}
		f.AccountName, f.Since = p.ofCloud.directory.Names[f.HomeAccount()], p.began.UTC().Truncate(time.Second)
		if f.Proof != nil {
			f.Action, f.Reversible = f.Proof.Change.Action, new(f.Proof.reversible)
		}
		if prose, command := text.SplitAdvice(f.Advice); command != "" {
			f.Advice, f.Command = prose+" "+command, command
		}
		if f.Evidence == nil {
			f.Evidence = []string{}
		}
	}
}
