// Package simtest holds the scenes and the assertions that the tests of several packages share.
package simtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
	"cloudjanitor/shared/text"
)

// Dead is the address of the machine that dies in DeadTarget, and Live that of the one that does not.
const (
	Dead = "10.0.1.5"
	Live = "10.0.1.6"
)

// Web is two instances in one target group, on a stage that enforces dead-targets.
type Web struct {
	*stage.Stage
	Doomed *sim.Instance
	Group  *sim.Group
}

// NewWeb gives the scene before any sweep.
func NewWeb() Web {
	s := stage.New("dead-targets").OnAWS()
	w := Web{s, s.AWS.Launch("web-0", Dead), s.AWS.AddGroup("web", 443, Dead, Live)}
	s.AWS.Launch("web-1", Live)
	s.Wait(time.Hour)
	return w
}

// DeadTarget gives the scene after a sweep, a death and the settle time, with the death's event.
func DeadTarget() (Web, []byte) {
	w := NewWeb()
	w.Scan()
	return w, w.Kill(w.Doomed)
}

// Kill terminates an instance and waits out settle. It returns the event.
func (w Web) Kill(i *sim.Instance) []byte {
	w.Wait(time.Second)
	w.AWS.Terminate(i)
	event := w.AWS.StateChange(i, "terminated")
	w.Wait(w.Config.Settle + time.Second)
	return event
}

// Equal fails the test unless the values are equal. Nil and empty lists are.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Find returns the finding with the outcome that mentions every word, or ends the test.
func Find(t testing.TB, r engine.Report, outcome engine.Outcome, words ...string) engine.Finding {
	t.Helper()
	var seen []string
	for _, f := range r.Findings {
		encoded, _ := json.Marshal(f) // a finding always encodes
		if f.Outcome == outcome && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(string(encoded), word) }) {
			return f
		}
		seen = append(seen, fmt.Sprintf("%s %s: %s. %s", f.Outcome, text.Title(f.Name, f.Item), f.Reason, f.Advice))
	}
	t.Fatalf("no finding is %s and mentions %q; there are:\n%s\nerrors: %q", outcome, words, strings.Join(seen, "\n"), r.Errors)
	return engine.Finding{}
}

// Quiet fails the test if the report has a finding or an error.
func Quiet(t testing.TB, r engine.Report) {
	t.Helper()
	if r.ExitStatus() != engine.ExitClean || len(r.Findings) > 0 {
		t.Errorf("wanted nothing, got %+v, errors %q", r.Findings, r.Errors)
	}
}

// Written returns the items of every change that the cloud has had, in order.
func Written(s *stage.Stage) (items []string) {
	for _, c := range s.Changes {
		items = append(items, c.Item)
	}
	return items
}

// Untouched fails the test if the janitor so much as tried a write.
func Untouched(t testing.TB, s *stage.Stage) {
	t.Helper()
	for _, c := range s.Calls {
		if c.Write {
			t.Errorf("it called %s on %s", c.Action, c.Target)
		}
	}
}

// Mentions fails the test unless the text holds every word.
func Mentions(t testing.TB, said string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(said, word) {
			t.Errorf("%q is not in:\n%s", word, said)
		}
	}
}

// NotJudged fails the test unless the report is marked as no all-clear, and its notes hold every word.
func NotJudged(t testing.TB, r engine.Report, words ...string) {
	t.Helper()
	Equal(t, "partial", r.Partial, true)
	Mentions(t, strings.Join(r.Notes, "\n"), words...)
}
