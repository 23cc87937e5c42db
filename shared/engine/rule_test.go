package engine_test

import (
	"context"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/ledger"
	"cloudjanitor/shared/sim/simtest"
)

// oneRule is a real place whose only rule lists one candidate, with its verdict as its facts.
type oneRule struct {
	engine.Place
	name      string
	candidate engine.Candidate[judge.Verdict]
	outside   bool
}

func (r oneRule) Remedy(string) (engine.Remedy, bool) { return engine.Remedy{}, true }
func (r oneRule) InScope(journal.Change) bool         { return !r.outside }

// onePlace is a real cloud, with the given place for its own.
type onePlace struct {
	engine.Cloud
	place engine.Place
}

func (c onePlace) PlacesIn(engine.Directory) ([]engine.Place, error) {
	return []engine.Place{c.place}, nil
}

func (r oneRule) RunRules(ctx context.Context, pass *engine.Pass) {
	engine.Rules[oneRule, oneRule]{engine.Rule[oneRule, oneRule, judge.Verdict]{
		Name: r.name, Judge: func(v judge.Verdict) judge.Verdict { return v },
		List: func(_ context.Context, r oneRule, add func(engine.Candidate[judge.Verdict])) error {
			add(r.candidate)
			return nil
		},
	}}.Run(ctx, r, pass)
}

func TestNothingThatARuleForgetsLeadsToAWrite(t *testing.T) {
	for why, c := range map[string]struct {
		change  func(*oneRule)
		outcome engine.Outcome
	}{
		"grace":                        {func(*oneRule) {}, engine.Waiting},
		"no verdict":                   {func(r *oneRule) { r.candidate.Facts = judge.Verdict{} }, engine.Unknown},
		"that it may give":             {func(r *oneRule) { r.name = "orphan-nodes" }, engine.Unknown},
		"its tags were not read":       {func(r *oneRule) { r.candidate.Tags = nil }, engine.Unknown},
		"the thing has the tag":        {func(r *oneRule) { r.candidate.Tags[0].Values = map[string]string{"Janitor:Protect ": ""} }, engine.Blocked},
		"outside the configured scope": {func(r *oneRule) { r.outside = true }, engine.Reported},
	} {
		w := simtest.NewWeb()
		e := w.Engine()
		places, err := e.Places(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		rule := oneRule{Place: places[0], name: "dead-targets", candidate: engine.Candidate[judge.Verdict]{
			Thing: engine.Thing{Resource: "thing", Item: "item"}, Facts: judge.Verdict{Kind: judge.Remove}, Tags: []engine.Tags{{Of: "the thing"}},
			Proof: engine.Proof{Change: journal.Change{Address: ledger.Address{Network: w.AWS.VPC.ID}}},
		}}
		c.change(&rule)
		e.Clouds = []engine.Cloud{onePlace{e.Clouds[0], rule}}
		simtest.Find(t, e.Run(t.Context(), engine.Request{Signals: e.Everything(), Apply: true}), c.outcome, why)
	}
}
