package guardtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/sim/expect"
)

// invoke is a function's run, with the template's five minutes.
func (p *fakePlace) invoke(signals ...event.Signal) engine.Report {
	e := p.engine()
	return e.Run(p.t.Context(), engine.Request{Signals: signals, Apply: true, Resume: true, Deadline: p.time.Now().Add(5 * time.Minute)})
}

// addSlowRule lists so many things, each of which takes a second to read. It returns how often each has been.
func (p *fakePlace) addSlowRule(name string, things int) map[string]int {
	reads := map[string]int{}
	p.others = append(p.others, fakeRule(name, func(_ context.Context, _ *engine.Pass, add func(fakeCandidate)) error {
		for n := range things {
			add(fakeCandidate{Thing: engine.Thing{Resource: fmt.Sprint(name, n), Item: "item"},
				Read: func(_ context.Context, c *fakeCandidate) error {
					p.time.Advance(time.Second)
					reads[c.Resource]++
					c.Facts = judge.Verdict{Kind: judge.Report}
					return nil
				}})
		}
		return nil
	}))
	return reads
}

func readOnceEach(t *testing.T, reads map[string]int, things int) {
	t.Helper()
	expect.Equal(t, "things read", len(reads), things)
	expect.Equal(t, "the most reads of one", slices.Max(slices.Collect(maps.Values(reads))), 1)
}

func TestSlowRulesTakeNoTimeFromAnotherRuleOrItsWriteAndGoOnWhereTheyStopped(t *testing.T) {
	p := newFakePlace(t)
	p.startGrace()
	twins, interfaces := p.addSlowRule("duplicate-instances", 400), p.addSlowRule("leaked-interfaces", 300)
	r := p.invoke(p.Home())
	expect.Find(t, r, engine.Removed)
	expect.Equal(t, "errors", r.Errors, nil)
	expect.Equal(t, "both slow rules have begun", len(twins) > 0 && len(interfaces) > 0, true)
	runs := 1
	for ; len(r.Again) > 0 && runs < 10; runs++ {
		expect.Equal(t, "places swept before the end", r.Swept(), nil)
		r = p.invoke(r.Again...)
	}
	expect.Equal(t, "runs", runs, 4)
	expect.Equal(t, "places swept", r.Swept(), []string{engine.PlaceName(p)})
	readOnceEach(t, twins, 400)
	readOnceEach(t, interfaces, 300)
	open, _ := p.engine().OpenFindings(t.Context(), engine.PlaceName(p))
	expect.Equal(t, "open findings", len(open), 700)
}

func TestALongListGoesOnFromItsPageOrAfreshIfThatHasExpired(t *testing.T) {
	const pages = 300
	for _, expires := range []bool{false, true} {
		p, reads, refused := newFakePlace(t), 0, ""
		p.others = append(p.others, fakeRule("leaked-interfaces",
			func(ctx context.Context, pass *engine.Pass, _ func(fakeCandidate)) error {
				if expires && refused == "" {
					refused = pass.ResumePoint().After
				}
				first := true
				return pass.EachPage(ctx, func(token string) (string, error) {
					if wasFirst := first; token != "" && token == refused && wasFirst {
						return "", errors.New("the token has expired")
					}
					first, reads = false, reads+1
					p.time.Advance(time.Second)
					if page, _ := strconv.Atoi(token); page+1 < pages {
						return strconv.Itoa(page + 1), nil
					}
					return "", nil
				})
			}))
		r := p.invoke(p.Home())
		for runs := 1; len(r.Again) > 0 && runs < 5; runs++ {
			r = p.invoke(r.Again...)
		}
		expect.Equal(t, "errors", r.Errors, nil)
		expect.Equal(t, "places swept", len(r.Swept()), 1)
		expect.Equal(t, "some pages were read twice", reads > pages, expires)
	}
}

// The waits here are synctest's, and take no real time.
func TestARuleThatIgnoresItsShareIsCutOffAndInTheEndNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newFakePlace(t)
		p.startGrace()
		p.others = append(p.others, fakeRule("leaked-interfaces", func(ctx context.Context, _ *engine.Pass, _ func(fakeCandidate)) error {
			began := time.Now()
			<-ctx.Done()
			p.time.Advance(time.Since(began))
			return ctx.Err()
		}))
		r := p.invoke(p.Home())
		expect.Find(t, r, engine.Removed)
		expect.Equal(t, "errors", r.Errors, nil)
		expect.Equal(t, "places swept", r.Swept(), nil)
		expect.Mentions(t, strings.Join(p.invoke(r.Again...).Errors, ""), "leaked-interfaces cannot finish in a function's time")
	})
}

func TestAFinishedRuleRunsAgainWhileAnothersSweepGoesOnForLong(t *testing.T) {
	p := newFakePlace(t)
	p.addSlowRule("leaked-interfaces", 5000)
	for r := p.invoke(p.Home()); p.writes == 0 && len(r.Again) > 0; {
		r = p.invoke(r.Again...)
		expect.Equal(t, "places swept", r.Swept(), nil)
	}
	expect.Equal(t, "writes", p.writes, 1)
}

func TestWhatAnEventHasNoTimeForIsLeftToAFollowUp(t *testing.T) {
	p := newFakePlace(t)
	reads := p.addSlowRule("duplicate-instances", 400)
	r := p.invoke(event.Signal{Cloud: event.AWS, Kind: event.Gone, Resource: "i-1"})
	postponed := lists.Where(r.Findings, func(f engine.Finding) bool { return f.Rule == "duplicate-instances" && f.WantsFollowUp() })
	expect.Equal(t, "things read or left to a follow-up", len(reads)+len(postponed), 400)
	expect.Equal(t, "some are left", len(postponed) > 0, true)
	expect.Find(t, r, engine.Waiting, "dead-targets", "the grace")
}

func TestAnEventInOneBatchWithASweepsLaterPartIsNotLost(t *testing.T) {
	p := newFakePlace(t)
	p.addSlowRule("leaked-interfaces", 200)
	death := event.Signal{Cloud: event.AWS, Kind: event.Gone, Resource: "i-1"}
	expect.Equal(t, "work to be done again", p.invoke(append(p.invoke(p.Home()).Again, death)...).Again, []event.Signal{death})
}
