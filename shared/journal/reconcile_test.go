package journal_test

import (
	"testing"
	"time"

	"cloudjanitor/shared/journal"
)

func TestAnOpenWriteGetsTheResultThatALaterReadShows(t *testing.T) {
	now := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	entry := func(key string, age time.Duration, result journal.Result) journal.Entry {
		return journal.Entry{Key: key, Time: now.Add(-age), Result: result, Change: journal.Change{ID: "x"}}
	}
	killed, failed := entry("a", time.Minute, journal.Unrecorded), entry("a", time.Minute, journal.NoEffect)
	undo := killed
	undo.Undo = true
	for name, c := range map[string]struct {
		open            []journal.Entry
		present, leased bool
		last            journal.Entry
		want            string
	}{
		"the thing is gone":           {open: []journal.Entry{killed}, want: "a:done "},
		"the thing is there":          {open: []journal.Entry{killed}, present: true, want: "a:no-effect "},
		"its run still has the lease": {open: []journal.Entry{killed}, present: true, leased: true},
		"a failed write may yet show": {open: []journal.Entry{failed}, present: true},
		"a failed write shows late":   {open: []journal.Entry{failed}, want: "a:done "},
		"a failed write never showed": {
			open: []journal.Entry{entry("a", time.Hour, journal.NoEffect)}, present: true, want: "a:no-effect ",
		},
		"an undo, and the thing is back": {open: []journal.Entry{undo}, present: true, want: "a:done "},
		"an undo, and it is not":         {open: []journal.Entry{undo}, want: "a:no-effect "},
		"only the closing was lost": {
			open: []journal.Entry{killed}, present: true, last: entry("a", time.Minute, journal.Done), want: "a:done closed",
		},
		"of two attempts, the later one": {
			open: []journal.Entry{killed, entry("b", time.Second, journal.Unrecorded)}, want: "b:done a:no-effect closed",
		},
	} {
		read := journal.LaterRead{Now: now, Present: map[string]bool{"x": c.present}, LastRemoval: map[string]journal.Entry{"x": c.last}}
		if c.leased {
			read.LeasedUntil = map[string]time.Time{"x": now.Add(time.Second)}
		}
		results, outdated := journal.Reconcile(c.open, read)
		got := ""
		for _, e := range results {
			got += e.Key + ":" + string(e.Result) + " "
		}
		if len(outdated) > 0 {
			got += "closed"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
