package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/ledger"
)

// pauseState is the result of pause and resume.
type pauseState struct {
	State  string        `json:"state"`
	Paused bool          `json:"paused"`
	Pause  *engine.Pause `json:"pause,omitempty"`
	// Pauses are all that are in force afterwards.
	Pauses []engine.Pause `json:"pauses,omitempty"`
}

// shared opens a state that was named, so that nobody pauses only a laptop by default.
func (a *app) shared(ctx context.Context) (e *engine.Engine, location string, err error) {
	s, err := a.begin(ctx)
	if err != nil {
		return nil, "", err
	}
	if s.namedState() == "" {
		return nil, "", errors.New("name the state, so that this reaches the deployed janitor and not only this machine: pass --stack, " +
			"--function, --app or --state, or set JANITOR_STATE")
	}
	if s.location, err = s.openState(ctx, false); err == nil {
		s.engine.Actor = s.whoAmI(ctx)
	}
	return s.engine, s.location, err
}

func (a *app) pause() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "pause", Short: "Stop the writes of everything that shares the state", Args: cobra.NoArgs,
		Long: "Pause stops every janitor that shares the state from starting a write. They go\non reading and reporting, " +
			"and undo still works. With --account it stops them\nin those accounts or subscriptions alone.",
		Example: `  janitor pause --stack janitor --reason "investigating missing targets"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, location, err := a.shared(cmd.Context())
			if err != nil {
				return err
			}
			pauses, err := e.Pause(cmd.Context(), reason)
			if err != nil {
				return err
			}
			where, until := "", "janitor resume"
			if len(e.Accounts) > 0 {
				where = " in " + strings.Join(e.Accounts, ", ")
				until += " --account " + strings.Join(e.Accounts, ",")
			}
			said := "Paused. No janitor that uses the state " + location + " starts a write" + where + " until " + until + "."
			return a.say(pauseState{State: location, Paused: true, Pause: &pauses[0]}, said+unknownAccounts(cmd.Context(), e))
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "shown on each finding that the pause blocks")
	return cmd
}

func (a *app) resume() *cobra.Command {
	return &cobra.Command{
		Use: "resume", Short: "Lift a pause", Args: cobra.NoArgs,
		Long:    "Resume lifts the pause of all or, with --account, of those accounts alone.\nThe next run removes what is due by then.",
		Example: "  janitor resume --stack janitor",
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, location, err := a.shared(cmd.Context())
			if err != nil {
				return err
			}
			lifted, err := e.Resume(cmd.Context())
			if err != nil {
				return err
			}
			left, err := e.Pauses(cmd.Context())
			if err != nil {
				return err
			}
			result, said := pauseState{State: location, Pauses: left}, "The state "+location+" was not paused."
			if len(lifted) > 0 {
				result.Pause, said = &lifted[0], "Resumed the state "+location+"; "+lifted[0].String()+"."
			} else if len(left) > 0 {
				said = "No such pause was set in the state " + location + "."
			}
			for _, pause := range left {
				result.Paused = result.Paused || pause.Account == ""
				said += " Still in force: " + pause.String() + "; to lift it, run " + e.ResumeCommand(pause) + "."
			}
			return a.say(result, said)
		},
	}
}

// unknownAccounts keeps a mistyped account from giving a false sense of safety. It is no error: a pause may come before the first sweep.
func unknownAccounts(ctx context.Context, e *engine.Engine) (warning string) {
	if len(e.Accounts) == 0 {
		return ""
	}
	swept, err := ledger.LastSweeps(ctx, e.Store)
	for _, account := range e.Accounts {
		if err == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(swept)), func(place string) bool {
			return engine.PlaceHas(place, account)
		}) {
			warning += " No sweep of " + account + " is on record in this state, so check its ID."
		}
	}
	return warning
}
