package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// longestReason keeps a person's words within a chat message.
const longestReason = 500

// ActionKind is what a person did to the janitor itself.
type ActionKind string

// The kinds are named after their commands.
const (
	Paused    ActionKind = "pause"
	Resumed   ActionKind = "resume"
	Ignored   ActionKind = "ignore"
	Unignored ActionKind = "unignore"
)

// Action is a pause, an ignore or the end of one, as the log shows it.
type Action struct {
	Kind   ActionKind `json:"kind"`
	Time   time.Time  `json:"time"`
	By     string     `json:"by"`
	Reason string     `json:"reason,omitempty"`
	// Account is empty for a pause of all, and for a finding that was not on record.
	Account string `json:"account,omitempty"`
	// ID, What, Rule and Until are an ignore's.
	ID    string    `json:"id,omitempty"`
	What  string    `json:"what,omitempty"`
	Rule  string    `json:"rule,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// Summary says in one line what was done.
func (a Action) Summary() string {
	switch a.Kind {
	case Ignored:
		return strings.TrimSpace("ignored "+a.ID+" "+a.What) + " until " + text.Time(a.Until)
	case Unignored:
		return strings.TrimSpace("stopped ignoring " + a.ID + " " + a.What)
	case Paused:
		return "paused the janitor in " + cmp.Or(a.Account, "every account")
	}
	return "lifted the pause in " + cmp.Or(a.Account, "every account")
}

func (e *Engine) addAction(batch *record.Batch, a Action) {
	a.Time, a.By = e.Clock.Now(), e.Actor
	name := journal.KeyTime(a.Time) + " " + rand.Text()[:6]
	e.storedActions().Add(batch, name, a, a.Time.Add(journal.EntryLife))
	if e.LeavesNews && (a.Kind == Paused || a.Kind == Resumed) {
		e.addNews(batch, News{Name: name, Action: &a})
	}
}

// Actions returns those made at or after a time, oldest first.
func (e *Engine) Actions(ctx context.Context, since time.Time) ([]Action, error) {
	return e.storedActions().Between(ctx, journal.KeyTime(since), "")
}
