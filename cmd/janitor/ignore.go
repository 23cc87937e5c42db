package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
)

// ignoreResult is that of ignore and unignore.
type ignoreResult struct {
	Version int             `json:"version"`
	State   string          `json:"state"`
	Ignores []engine.Ignore `json:"ignores"`
	Notes   []string        `json:"notes,omitempty"`
}

// openForIgnore makes no state: an ignore in a mistyped one would protect nothing.
func (a *app) openForIgnore(cmd *cobra.Command, args []string) (s *session, ids []string, err error) {
	ctx := cmd.Context()
	if len(args) == 0 {
		return nil, nil, errors.New("name a finding by its ID, which janitor status shows")
	}
	if ids, err = findingIDs(cmd, args); err == nil {
		s, err = a.begin(ctx)
	}
	if err == nil {
		s.location, err = s.openState(ctx, true)
	}
	if err == nil {
		s.engine.Actor = s.whoAmI(ctx)
	}
	return s, ids, err
}

func (s *session) printIgnores(ignores []engine.Ignore, notes []string, say func(engine.Ignore) string) error {
	if s.namedState() == "" {
		notes = append(notes, "This is only this machine's state. A deployed janitor keeps its own: "+
			"pass --stack, --function or --app to reach that.")
	}
	var lines []string
	for _, ignore := range ignores {
		lines = append(lines, say(ignore))
	}
	return s.say(ignoreResult{1, s.location, append([]engine.Ignore{}, ignores...), notes},
		slices.Concat(lines, []string{"State: " + s.location}, notes)...)
}

func (a *app) ignore() *cobra.Command {
	var reason, length string
	cmd := &cobra.Command{
		Use: "ignore ID... --reason TEXT", Short: "Hide findings, and leave them alone, for a time",
		Long: "Ignore keeps every janitor that shares the state from writing or showing these\nfindings until the time is up. " +
			"janitor status --all lists what is ignored.",
		Example: `  janitor ignore 3fa9c01b77e2 --reason "kept for the rebuild" --for 2w --stack janitor`,
		RunE: func(cmd *cobra.Command, args []string) error {
			lasts, err := config.ParseDuration(length)
			switch {
			case err != nil:
				return fmt.Errorf("--for: %w", err)
			case lasts == 0:
				return errors.New("--for: an ignore must last some time; janitor unignore ends one")
			case oneLine(reason) == "":
				return errors.New("ignore needs --reason, for whoever finds it later")
			}
			s, ids, err := a.openForIgnore(cmd, args)
			if err != nil {
				return err
			}
			ignores, err := s.engine.Ignore(cmd.Context(), ids, reason, lasts)
			if err != nil {
				return err
			}
			var notes []string
			for _, ignore := range ignores {
				if ignore.Rule == "" {
					notes = append(notes, "No finding in this state has the ID "+ignore.ID+", so check the ID and the state.")
				}
			}
			return s.printIgnores(ignores, notes, report.Ignored)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for status and the log")
	cmd.Flags().StringVar(&length, "for", "30d", "how long: 90m, 7d or 2w")
	return cmd
}

func (a *app) unignore() *cobra.Command {
	return &cobra.Command{
		Use: "unignore ID...", Short: "End an ignore before its time",
		Long:    "Unignore ends what janitor ignore began. The next sweep shows the finding again,\nand removes it if it is due.",
		Example: "  janitor unignore 3fa9c01b77e2 --stack janitor",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, ids, err := a.openForIgnore(cmd, args)
			if err != nil {
				return err
			}
			ended, err := s.engine.Unignore(cmd.Context(), ids)
			if err != nil {
				return err
			}
			c, _ := s.loadConfig() // only for the note
			var notes []string
			for _, id := range ids {
				if slices.Contains(c.Ignore, id) {
					notes = append(notes, id+" stays ignored, since the configuration lists it under ignore.")
				} else if !slices.ContainsFunc(ended, func(i engine.Ignore) bool { return i.ID == id }) {
					notes = append(notes, id+" was not ignored in this state.")
				}
			}
			return s.printIgnores(ended, notes, func(i engine.Ignore) string {
				return strings.TrimSpace(i.What+" ["+i.ID+"]") + " is no longer ignored by the state."
			})
		},
	}
}
