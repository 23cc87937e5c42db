package guardtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim/expect"
)

func TestEachGuardAloneKeepsADueThing(t *testing.T) {
	direct := func(p *fakePlace, ago time.Duration) {
		p.candidate.Facts.Direct, p.candidate.Proof.SettlesFrom = true, p.time.Now().Add(-ago)
	}
	lastLook := func(look engine.Look, err error) func(*fakePlace) {
		return func(p *fakePlace) {
			p.change = func(r *engine.Remedy) {
				r.LastLook = func(context.Context, []journal.Change) (engine.Look, error) { return look, err }
			}
		}
	}
	protected := map[string]string{"janitor:protect": ""}
	for _, c := range []struct {
		name    string
		change  func(*fakePlace)
		outcome engine.Outcome
		reason  string
	}{
		{"none", func(*fakePlace) {}, engine.Removed, ""},
		{"none, after settle", func(p *fakePlace) { direct(p, time.Minute) }, engine.Removed, ""},
		{"scope", func(p *fakePlace) { p.outside = true }, engine.Reported, "outside the configured scope"},
		{"the protect tag", func(p *fakePlace) { p.candidate.Tags[0].Values = protected }, engine.Blocked, "janitor:protect"},
		{"protectTags", func(p *fakePlace) {
			p.settings.ProtectTags, p.candidate.Tags[0].Values = []string{"env=pci"}, map[string]string{"Env": "PCI"}
		}, engine.Blocked, "env=pci"},
		{"the provider's protection", func(p *fakePlace) { p.candidate.Proof.Protected = "it is locked" }, engine.Blocked, "it is locked"},
		{"settle", func(p *fakePlace) { direct(p, 59*time.Second) }, engine.Waiting, "settle"},
		{"a longer grace", func(p *fakePlace) { p.settings.Grace += time.Second }, engine.Waiting, "the grace"},
		{"another owner", func(p *fakePlace) { p.candidate.Owner = "i-2" }, engine.Waiting, "the grace"},
		{"an owner seen alive", func(p *fakePlace) { p.candidate.Proof.OwnerLastAliveAt = p.time.Now() }, engine.Waiting, "the grace"},
		{"readiness", func(p *fakePlace) { p.candidate.Proof.BusyReason = "it is updating" }, engine.Waiting, "it is updating"},
		{"enforcement", func(p *fakePlace) { p.settings.Enforce = []string{} }, engine.WouldRemove, "not enforced"},
		{"the pause", func(p *fakePlace) { _, _ = p.engine().Pause(t.Context(), "an incident") }, engine.Blocked, "an incident"},
		{"the budget", func(p *fakePlace) { p.settings.Limits.RemovalsPerHour = 0 }, engine.Blocked, "removalsPerHour"},
		{"the place's budget", func(p *fakePlace) { p.settings.Limits.PerPlace.RemovalsPerHour = new(0) }, engine.Blocked, "perPlace"},
		{"a holder at the last look", func(p *fakePlace) { p.holder.ID = "i-2" }, engine.Waiting, "changed just before"},
		{"a change at the last look", lastLook(engine.Look{Changed: true}, nil), engine.Waiting, "changed just before"},
		{
			"a tag at the last look", lastLook(engine.Look{Tags: []engine.Tags{{Values: protected}}}, nil),
			engine.Waiting, "changed just before",
		},
		{"a last look that fails", lastLook(engine.Look{}, errors.New("throttled")), engine.Unknown, "throttled"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newFakePlace(t)
			p.startGrace()
			c.change(p)
			expect.Find(t, p.sweep(), c.outcome, c.reason)
			expect.Equal(t, "it was written", p.writes > 0, c.outcome == engine.Removed)
		})
	}
}

func TestOnlyWhatShowsAFindingOverResetsItsGraceAndClosesIt(t *testing.T) {
	resource, other := engine.Thing{Resource: "thing"}, engine.Thing{Resource: "other"}
	failure := errors.New("denied")
	for _, c := range []struct {
		name string
		say  func(*engine.Pass, engine.Thing)
		over bool
	}{
		{"the list ends without it", func(*engine.Pass, engine.Thing) {}, true},
		{"it is fine, and the rest unread", func(p *engine.Pass, it engine.Thing) { p.Cover(it, engine.Fine); p.Fail(failure) }, true},
		{
			"its resource is read, and the rest not", func(p *engine.Pass, _ engine.Thing) {
				p.Cover(resource, engine.Absent)
				p.Fail(failure)
			}, true,
		},
		{"another resource is left out", func(p *engine.Pass, _ engine.Thing) { p.Cover(other, engine.NotLookedAt) }, true},
		{"it is left out", func(p *engine.Pass, it engine.Thing) { p.Cover(it, engine.NotLookedAt) }, false},
		{"its resource is left out", func(p *engine.Pass, _ engine.Thing) { p.Cover(resource, engine.NotLookedAt) }, false},
		{"the rest is left out", func(p *engine.Pass, _ engine.Thing) { p.Cover(engine.TheRest(), engine.NotLookedAt) }, false},
		{"it cannot be read", func(p *engine.Pass, it engine.Thing) { p.Unknown(it, failure) }, false},
		{"its resource cannot be read", func(p *engine.Pass, _ engine.Thing) { p.Unknown(resource, failure) }, false},
		{"the list fails", func(p *engine.Pass, _ engine.Thing) { p.Fail(failure) }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newFakePlace(t)
			p.startGrace()
			p.rule, p.gone = "orphan-nodes", true
			p.others = append(p.others, fakeRule("dead-targets", func(_ context.Context, pass *engine.Pass, _ func(fakeCandidate)) error {
				c.say(pass, p.candidate.Thing)
				return nil
			}))
			p.sweep()
			open, err := p.engine().OpenFindings(t.Context(), engine.PlaceName(p))
			expect.Equal(t, "the error", err, nil)
			expect.Equal(t, "it is closed", !slices.ContainsFunc(open, func(f engine.OpenFinding) bool { return f.Item == "item" }), c.over)
			p.rule, p.gone, p.others = "dead-targets", false, nil
			p.sweep()
			expect.Equal(t, "its grace began again", p.writes == 0, c.over)
		})
	}
}

func TestAReadBackThatLeavesAChangeOutIsNoRemoval(t *testing.T) {
	p := newFakePlace(t)
	p.change = func(r *engine.Remedy) {
		r.Present = func(context.Context, []journal.Change) (map[string]bool, error) { return map[string]bool{}, nil }
	}
	p.startGrace()
	expect.Find(t, p.sweep(), engine.Failed, "did not say whether")
}

func TestAnUndoWhoseTagsWereNotReadNeedsForce(t *testing.T) {
	p := newFakePlace(t)
	p.change = func(r *engine.Remedy) { r.BeforeRestore = nil }
	p.startGrace()
	id := expect.Find(t, p.sweep(), engine.Removed).ID
	_, err := p.engine().Undo(t.Context(), id, false)
	expect.Mentions(t, fmt.Sprint(err), "its tags were not read")
	undone, _ := p.engine().Undo(t.Context(), id, true)
	expect.Equal(t, "restored by force", undone.Restored, true)
}
