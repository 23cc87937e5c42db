package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/engine"
)

// pauseState is the result of pause and resume.
type pauseState struct {
	State  string        `json:"state"`
	Paused bool          `json:"paused"`
	Pause  *engine.Pause `json:"pause,omitempty"`
}

// shared opens a state that was named, so that nobody pauses only a laptop by default.
func (a *app) shared(ctx context.Context) (e *engine.Engine, location string, err error) {
	s, err := a.begin(ctx)
	if err != nil {
		return nil, "", err
	}
	if s.namedState() == "" {
		return nil, "", errors.New("name the state, so that this reaches the deployed janitor and not only this machine: pass --stack, --app or --state, or set JANITOR_STATE")
	}
	location, err = s.openState(ctx, false)
	return s.engine, location, err
}

func (a *app) pause() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "pause", Short: "Stop the writes of everything that shares the state", Args: cobra.NoArgs,
		Long:    "Pause stops every janitor that shares the state from starting a write. They go\non reading and reporting, and undo still works.",
		Example: `  janitor pause --stack janitor --reason "investigating missing targets"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, location, err := a.shared(cmd.Context())
			if err != nil {
				return err
			}
			pause, err := e.Pause(cmd.Context(), reason)
			if err != nil {
				return err
			}
			return a.say(pauseState{location, true, &pause}, "Paused. No janitor that uses the state "+location+" starts a write until janitor resume.")
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "shown on each finding that the pause blocks")
	return cmd
}

func (a *app) resume() *cobra.Command {
	return &cobra.Command{
		Use: "resume", Short: "Lift a pause", Args: cobra.NoArgs,
		Long:    "Resume lifts a pause. The next run removes what is due by then.",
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
			if lifted == nil {
				return a.say(pauseState{State: location}, "The state "+location+" was not paused.")
			}
			return a.say(pauseState{location, false, lifted}, "Resumed the state "+location+"; "+lifted.String()+".")
		},
	}
}
