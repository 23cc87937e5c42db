package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/demo"
	"cloudjanitor/shared/report"
)

func (a *app) demo() *cobra.Command {
	return &cobra.Command{
		Use: "demo [NAME]", Short: "Replay incidents on the built-in simulator", Args: cobra.MaximumNArgs(1), ValidArgs: demo.Names(),
		Long: "Demo runs the real engine and SDK clients on a simulated cloud and clock. It\nneeds no account, network or set-up. " +
			"The incidents are:\n\n  " + strings.Join(demo.Names(), "\n  ") +
			"\n\nWith -o html or -o csv it gives the report of an organization, a month in.",
		Example: `  janitor demo
  janitor demo dead-master
  janitor demo -o html > report.html`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if a.flags.exports() {
				return a.exportDemo(cmd.Context(), names)
			}
			stories, err := demo.Play(names...)
			if err != nil {
				return err
			}
			return a.print(struct {
				Version   int          `json:"version"`
				Incidents []demo.Story `json:"incidents"`
			}{1, stories}, func(p *report.Page) {
				p.Width, p.MaxPerOutcome = cmp.Or(p.Width, 80), 0
				for _, story := range stories {
					story.Show(p)
				}
			}, func(m *report.Markdown) {
				for _, story := range stories {
					story.Write(m)
				}
			})
		},
	}
}

func (a *app) exportDemo(ctx context.Context, names []string) error {
	if len(names) > 0 {
		return errors.New("-o " + a.flags.output + " gives the report of a whole organization, so name no incident")
	}
	page, err := demo.Month(ctx)
	if err != nil {
		return err
	}
	return a.export(page)
}
