package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

func (a *app) clean() *cobra.Command {
	var w sweeping
	var since string
	var yes bool
	cmd := &cobra.Command{
		Use: "clean", Short: "Find old leftovers, show them, ask, and remove them", Args: cobra.NoArgs,
		Long: "Clean sweeps, looks in the audit log for what it cannot explain, shows what\nwould go, asks, waits out settle, " +
			"and removes it. It ends with the command that\nundoes it all. A second question offers the entries of which " +
			"nothing is known;\n" +
			"--yes leaves those alone.\n" +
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
			switch offered := len(review.Offer.Items) > 0; {
			case ctx.Err() != nil:
				return a.report(review.Report, "Nothing was changed.")
			case yes:
			case a.canAsk():
				a.askAbout(ctx, &review)
			case offered:
				return a.report(review.Report, "Nothing was changed, as there is no terminal to ask on. To carry out the "+
					report.Removals(review.Offer.Items)+", run "+s.engine.Command(cleanAgain(cmd, &w, since)...)+".")
			}
			if len(review.Offer.Items) == 0 && !review.OnRequest || ctx.Err() != nil {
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

// askAbout leaves in the review what the person agrees to.
func (a *app) askAbout(ctx context.Context, review *engine.Review) {
	if items := review.Offer.Items; len(items) > 0 && !a.ask(ctx, func(p *report.Page) { p.Offer(*review) }, report.Question(items)) {
		review.Offer.Items = nil
	}
	if unexplained := review.Unexplained; len(unexplained) > 0 && ctx.Err() == nil {
		review.OnRequest = a.ask(ctx, func(p *report.Page) { p.Unexplained(unexplained) },
			"Remove "+text.Count(len(unexplained), "item")+" on your word alone?")
	}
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
