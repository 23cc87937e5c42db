package guardtest

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/state"
)

type fakeCandidate = engine.Candidate[judge.Verdict]

// fakePlace is a cloud of one place, whose one rule lists one thing for as long as that is there. The thing's facts are its verdict.
type fakePlace struct {
	t     *testing.T
	time  *clock.Fake
	store state.Store

	rule      string
	candidate fakeCandidate
	outside   bool
	// postpones makes the rule leave the thing to a later run.
	postpones bool
	// holder, if it has an ID, holds the thing's address.
	holder engine.Holder
	// onWrite is called as a write is made, and readBackErr is what reading it back gives.
	onWrite     func()
	readBackErr error

	// settings is the configuration, and others are rules that run before the fake's own.
	settings config.Config
	others   engine.Rules[*engine.Pass, *fakePlace]
	// change, if set, edits the remedy.
	change func(*engine.Remedy)

	gone   bool
	writes int
}

// newFakePlace gives a thing with indirect proof, under an enforced rule.
func newFakePlace(t *testing.T) *fakePlace {
	c := clock.NewFake(time.Date(2026, time.March, 2, 3, 0, 0, 0, time.UTC))
	address := ledger.Address{Network: "vpc-1", IP: netip.MustParseAddr("10.0.1.5")}
	return &fakePlace{t: t, time: c, store: state.NewMemory(c), settings: config.Default(), rule: "dead-targets", onWrite: func() {},
		candidate: fakeCandidate{
			Thing: engine.Thing{Resource: "thing", Name: "thing", Item: "item", Owner: "i-1"}, Facts: judge.Verdict{Kind: judge.Remove},
			Tags: []engine.Tags{{Of: "the thing"}}, Proof: engine.Proof{Change: journal.Change{Address: address}},
		}}
}

func (p *fakePlace) engine() *engine.Engine {
	c := p.settings
	if c.Enforce == nil {
		c.Enforce = []string{p.rule}
	}
	return &engine.Engine{Config: c, Store: p.store, Clock: p.time, Clouds: []engine.Cloud{p}}
}

func (p *fakePlace) sweep() engine.Report {
	e := p.engine()
	return e.Run(p.t.Context(), engine.Request{Signals: e.Everything(), Apply: true})
}

// startGrace sweeps, and waits until the thing is due.
func (p *fakePlace) startGrace() {
	p.sweep()
	p.time.Advance(config.Default().Grace)
}

func (p *fakePlace) Name() event.Cloud                        { return event.AWS }
func (p *fakePlace) ScopeKey(context.Context) (string, error) { return "", nil }
func (p *fakePlace) Principal(context.Context) string         { return "tester" }
func (p *fakePlace) Covers(event.Signal) bool                 { return true }
func (p *fakePlace) Limit() ledger.Scope                      { return nil }
func (p *fakePlace) Sources() []string                        { return nil }
func (p *fakePlace) InScope(journal.Change) bool              { return !p.outside }
func (p *fakePlace) ShortName(resource string) string         { return resource }

func (p *fakePlace) Discover(context.Context, engine.Directory, []string) engine.Directory {
	return engine.Directory{}
}

func (p *fakePlace) PlacesIn(engine.Directory) ([]engine.Place, error) { return []engine.Place{p}, nil }

func (p *fakePlace) Home() event.Signal {
	return event.Signal{Cloud: event.AWS, Kind: event.Sweep, Account: "1", Region: "r"}
}

func (p *fakePlace) Locate(context.Context, netip.Addr, []*ledger.Machine) ([]engine.Holder, error) {
	return nil, nil
}

func (p *fakePlace) RunRules(ctx context.Context, pass *engine.Pass) {
	if err := pass.Ledger.LoadAll(ctx); err != nil {
		pass.Fail(err)
	}
	append(slices.Clone(p.others), fakeRule(p.rule, func(_ context.Context, _ *engine.Pass, add func(fakeCandidate)) error {
		if p.postpones {
			pass.Postpone(p.candidate.Thing)
		} else if !p.gone {
			add(p.candidate)
		}
		return nil
	})).Run(ctx, pass, pass)
}

func fakeRule(
	name string, list func(context.Context, *engine.Pass, func(fakeCandidate)) error,
) engine.Rule[*engine.Pass, *fakePlace, judge.Verdict] {
	return engine.Rule[*engine.Pass, *fakePlace, judge.Verdict]{
		Name: name, On: []event.Kind{event.Gone}, List: list, Judge: func(v judge.Verdict) judge.Verdict { return v },
	}
}

func (p *fakePlace) Remedy(string) (engine.Remedy, bool) {
	remedy := engine.Remedy{
		BeforeRestore: func(context.Context, []journal.Change) (engine.Look, error) {
			return engine.Look{Tags: p.candidate.Tags}, nil
		},
		LastLook: func(_ context.Context, changes []journal.Change) (look engine.Look, _ error) {
			if p.holder.ID != "" {
				look.Held = map[string]engine.Holder{changes[0].ID: p.holder}
			}
			return look, nil
		},
		Remove: func(context.Context, []engine.Proven) error {
			p.gone, p.writes = true, p.writes+1
			p.onWrite()
			return nil
		},
		Present: func(_ context.Context, changes []journal.Change) (map[string]bool, error) {
			return journal.Present(changes, func(journal.Change) bool { return !p.gone }), p.readBackErr
		},
		Restore: func(context.Context, []journal.Change) error {
			p.gone = false
			return nil
		},
	}
	if p.change != nil {
		p.change(&remedy)
	}
	return remedy, true
}
