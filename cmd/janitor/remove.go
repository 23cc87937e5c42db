package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
)

func (a *app) remove() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "remove ID...", Short: "Remove reported entries on your word",
		Long: "Remove takes away targets, pool entries and DNS values that the janitor only\nreports. Your word stands in for an owner, " +
			"the waits and enforce. The address\n" +
			"must be free, and protect tags, the pause and the budget hold. It goes on past\none that it refuses, and undo puts them back.",
		Example: `  janitor remove 3f2a9c41d07e --profile prod
  janitor remove 3f2a9c41d07e 158e16c76afb --stack janitor --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("remove takes findings' IDs, as janitor scan or janitor status shows them")
			}
			ids, err := findingIDs(cmd, args)
			if err != nil {
				return err
			}
			s, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			return a.report(s.engine.Remove(cmd.Context(), ids, !dryRun), "")
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "make every check, and write nothing")
	return cmd
}

// findingIDs takes them as words, or as a list with commas.
func findingIDs(cmd *cobra.Command, args []string) ([]string, error) {
	return config.FindingIDs(cmd.Name(), strings.Split(strings.Join(args, ","), ","))
}
