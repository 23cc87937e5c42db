package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/record"
	"cloudjanitor/shared/text"
)

const pauseName = "pause"

// Pause says who stopped the writes.
type Pause struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
	// Account is the one account or subscription that is paused. Without it all are.
	Account string `json:"account,omitempty"`
}

func (p Pause) String() string {
	s := "the janitor was paused"
	if p.Account != "" {
		s += " in " + p.Account
	}
	s += " by " + p.By + " at " + text.Time(p.At)
	if p.Reason != "" {
		s += " (" + p.Reason + ")"
	}
	return s
}

// AppliesIn reports whether the pause applies in a place.
func (p Pause) AppliesIn(place string) bool { return p.Account == "" || PlaceHas(place, p.Account) }

func pauseRecord(account string) string { return strings.TrimSpace(pauseName + " " + account) }

// Pauses returns those in force, the one for all accounts first.
func (e *Engine) Pauses(ctx context.Context) ([]Pause, error) {
	return e.storedPauses().Under(ctx, pauseName)
}

// Pause stops the writes of everything that shares the state: in the engine's Accounts or, if it has none, everywhere.
func (e *Engine) Pause(ctx context.Context, reason string) (pauses []Pause, err error) {
	var batch, logged record.Batch
	for _, account := range e.accountsOrAll() {
		p := Pause{By: e.Actor, At: e.Clock.Now(), Reason: text.Clip(reason, longestReason), Account: account}
		pauses = append(pauses, p)
		e.storedPauses().Add(&batch, pauseRecord(account), p, time.Time{})
		e.addAction(&logged, Action{Kind: Paused, Account: account, Reason: p.Reason})
	}
	if err := batch.Put(ctx); err != nil {
		return nil, fmt.Errorf("the janitor is not paused: %w", errors.Unwrap(err))
	}
	if err := logged.Put(ctx); err != nil {
		return nil, fmt.Errorf("the janitor is paused, but neither the log nor a receiver will say so: %w", err)
	}
	return pauses, nil
}

func (e *Engine) accountsOrAll() []string {
	if len(e.Accounts) == 0 {
		return []string{""}
	}
	return e.Accounts
}

// Resume lifts what Pause would set and returns it.
// Someone else may have paused one account for a reason of their own, so no other is lifted.
func (e *Engine) Resume(ctx context.Context) (lifted []Pause, err error) {
	all, err := e.Pauses(ctx)
	if err != nil {
		return nil, err
	}
	lifted = lists.Where(all, func(p Pause) bool { return slices.Contains(e.accountsOrAll(), p.Account) })
	names := lists.Map(lifted, func(p Pause) string { return pauseRecord(p.Account) })
	if err := e.storedPauses().Delete(ctx, names...); err != nil {
		return nil, fmt.Errorf("the janitor is still paused: %w", errors.Unwrap(err))
	}
	var logged record.Batch
	for _, p := range lifted {
		e.addAction(&logged, Action{Kind: Resumed, Account: p.Account})
	}
	if err := logged.Put(ctx); err != nil {
		return nil, fmt.Errorf("the pause is lifted, but neither the log nor a receiver will say so: %w", err)
	}
	return lifted, nil
}

// ResumeCommand lifts that very pause, whichever accounts this run is limited to.
func (e *Engine) ResumeCommand(p Pause) string {
	other := Engine{Flags: slices.Clone(e.Flags)}
	for at := slices.Index(other.Flags, "--account"); at >= 0; at = slices.Index(other.Flags, "--account") {
		other.Flags = slices.Delete(other.Flags, at, at+2)
	}
	if p.Account == "" {
		return other.Command("resume")
	}
	return other.Command("resume", "--account", p.Account)
}

// heldByPause concludes the findings if the janitor is paused there, or if that cannot be read. They are of one account.
func (p *placeRun) heldByPause(ctx context.Context, findings []*Finding) bool {
	own := pauseRecord(findings[0].HomeAccount())
	found, err := p.storedPauses().Get(ctx, pauseName, own)
	if err != nil {
		p.unknown(findings, err)
		return true
	}
	if len(found) == 0 {
		return false
	}
	pause := cmp.Or(found[pauseName], found[own])
	for _, f := range findings {
		f.conclude(Blocked, pause.String(), "To lift the pause, run "+p.ResumeCommand(pause)+".")
	}
	return true
}
