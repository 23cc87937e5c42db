// Package expect holds the assertions that the tests of several packages share. It links no SDK.
package expect

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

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
