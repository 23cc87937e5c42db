package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/report"
)

func (a *app) clean() *cobra.Command {
	var w sweeping
	var since string
	var yes bool
	cmd := &cobra.Command{
		Use: "clean", Short: "Find old leftovers, show them, ask, and remove them", Args: cobra.NoArgs,
		Long: "Clean reads the audit log to learn whose each address was, sweeps, shows what\nwould go, asks, and removes it. " +
			"It ends with the command that undoes it all.\n" +
			"It removes only what can be undone, unless --rule names another rule.\nWith no terminal and no --yes it only shows.",
		Example: `  janitor clean --profile prod
  janitor clean --profile prod --since 7d --yes
  janitor clean --profile prod --rule duplicate-instances`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			from, err := config.ParseSince(since, a.clock.Now())
			if err != nil {
				return fmt.Errorf("--%w", err)
			}
			s, request, err := a.prepare(ctx, &w)
			if err != nil {
				return err
			}
			final, _, _ := w.namedRules() // prepare has checked them
			review := s.engine.Review(ctx, from, request, final)
			offer := report.Removals(review.Offer.Items)
			switch {
			case len(review.Offer.Items) == 0 || ctx.Err() != nil:
				return a.report(review.Report, "Nothing was changed.")
			case yes:
			case !a.canAsk():
				return a.report(review.Report, "Nothing was changed, as there is no terminal to ask on. To carry out the "+offer+", run "+
					s.engine.Command(cleanAgain(cmd, &w, since)...)+".")
			case !a.ask(ctx, func(p *report.Page) { p.Offer(review) }, report.Question(review.Offer.Items)):
				return a.report(review.Report, "Nothing was changed.")
			}
			return a.report(s.engine.Accept(ctx, review), "")
		},
	}
	cmd.Flags().StringVar(&since, "since", "90d", "how far back to read: 90m, 7d, 2w or a date")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	w.addOnly(cmd)
	w.addRules(cmd)
	return cmd
}

// cleanAgain spells the same clean-up with --yes.
func cleanAgain(cmd *cobra.Command, w *sweeping, since string) []string {
	words := []string{"clean", "--yes"}
	for _, flag := range [][2]string{{"since", since}, {"rule", strings.Join(w.rules, ",")}, {"only", strings.Join(w.only, ",")}} {
		if cmd.Flags().Changed(flag[0]) {
			words = append(words, "--"+flag[0], flag[1])
		}
	}
	return words
}
