package guardtest

import (
	"errors"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/expect"
)

func TestNothingThatARuleForgetsLeadsToAWrite(t *testing.T) {
	for why, c := range map[string]struct {
		change  func(*fakePlace)
		outcome engine.Outcome
	}{
		"grace":                  {func(*fakePlace) {}, engine.Waiting},
		"no verdict":             {func(p *fakePlace) { p.candidate.Facts = judge.Verdict{} }, engine.Unknown},
		"that it may give":       {func(p *fakePlace) { p.rule = "orphan-nodes" }, engine.Unknown},
		"its tags were not read": {func(p *fakePlace) { p.candidate.Tags = nil }, engine.Unknown},
		"the thing has the tag": {
			func(p *fakePlace) { p.candidate.Tags[0].Values = map[string]string{"Janitor:Protect ": ""} }, engine.Blocked,
		},
		"outside the configured scope": {func(p *fakePlace) { p.outside = true }, engine.Reported},
	} {
		p := newFakePlace(t)
		c.change(p)
		expect.Find(t, p.sweep(), c.outcome, why)
	}
}

func TestAProofThatTheRecheckLeavesPartialIsNotWritten(t *testing.T) {
	p := newFakePlace(t)
	p.candidate.Facts.Direct, p.candidate.Tags = true, nil
	p.candidate.Proof.NeedsRecheck, p.candidate.Proof.SettlesFrom = true, p.time.Now().Add(-time.Hour)
	expect.Find(t, p.sweep(), engine.Waiting, "could not make every read")
	expect.Equal(t, "writes", p.writes, 0)
}

func TestAWriteThatRacedANewHolderIsCountedAndCanBeUndone(t *testing.T) {
	p := newFakePlace(t)
	p.startGrace()
	p.onWrite = func() { p.holder = engine.Holder{ID: "i-2"} }
	r := p.sweep()
	f := expect.Find(t, r, engine.Reported, "just as i-2 took")
	expect.Equal(t, "whether it counts as a removal", f.TakenAway(), true)
	expect.Equal(t, "the run's undo command", r.Undo, "janitor undo "+f.ID)
	expect.Mentions(t, report.Total(r), "1 removal made")
}

func TestWhatIsPutBackAfterAnAcceptedWriteStaysThoughNoReadConfirmedThatWrite(t *testing.T) {
	p := newFakePlace(t)
	p.startGrace()
	p.readBackErr = errors.New("denied")
	r := p.sweep()
	f := expect.Find(t, r, engine.Failed, "was accepted")
	expect.Equal(t, "the run's undo command", r.Undo, "janitor undo "+f.ID)
	p.readBackErr, p.gone = nil, false
	p.time.Advance(time.Minute)
	p.startGrace()
	expect.Find(t, p.sweep(), engine.Reported, "may have been put back", "janitor remove")
	expect.Equal(t, "writes", p.writes, 1)
}
