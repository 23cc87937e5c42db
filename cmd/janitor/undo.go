package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

func (a *app) undo() *cobra.Command {
	var w sweeping
	var options engine.UndoOptions
	var yes bool
	var since, run string
	cmd := &cobra.Command{
		Use: "undo ID...", Short: "Put back what the janitor removed",
		Long: "Undo puts back what the janitor removed, exactly as it was, and the janitor then\nleaves it alone. " +
			"It goes on past one that fails, and works while paused.\n" +
			"On a terminal it asks before --since or --run.",
		Example: `  janitor undo 3f2a9c41d07e --stack janitor
  janitor undo --since 2h --rule dead-targets --stack janitor`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			which := engine.Removals{Run: strings.ToLower(run)}
			if (len(args) > 0) == (since != "" || run != "") || len(args) > 0 && len(w.rules) > 0 {
				return errors.New("undo takes either findings' IDs, as janitor log shows them, or --since or --run, " +
					"which --rule can narrow")
			}
			if len(args) > 0 {
				if which.IDs, err = findingIDs(cmd, args); err != nil {
					return err
				}
			}
			if since != "" {
				if which.Since, err = config.ParseSince(since, a.clock.Now()); err != nil {
					return fmt.Errorf("--%w", err)
				}
			}
			s, request, err := a.prepare(cmd.Context(), &w)
			if err != nil {
				return err
			}
			which.Rules = request.Rules
			if len(args) == 0 && !options.DryRun && !yes && a.canAsk() {
				if agreed, err := s.askBeforeUndo(cmd.Context(), &which); err != nil || !agreed {
					return err
				}
			}
			results, err := s.engine.UndoAll(cmd.Context(), which, options)
			if err != nil {
				return err
			}
			if len(args) > 0 && len(which.IDs) == 1 {
				return a.printUndone(results[0])
			}
			return a.printAllUndone(results, s.location, options.DryRun)
		},
	}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "make every check, and write nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.Force, "force", false, "even if a stranger holds the address, or a tag protects")
	cmd.Flags().StringVar(&since, "since", "", "all removals since: 90m, 7d, 2w or a date")
	cmd.Flags().StringVar(&run, "run", "", "all removals of the run with this `ID`")
	w.addRules(cmd)
	return cmd
}

// askBeforeUndo narrows which to the removals that it shows, so that none made while the question stands is undone unseen.
func (s *session) askBeforeUndo(ctx context.Context, which *engine.Removals) (agreed bool, err error) {
	removals, err := s.engine.ToUndo(ctx, *which)
	if err != nil || len(removals) == 0 {
		return err == nil, err
	}
	which.IDs = nil
	var lines []string
	for _, r := range removals {
		which.IDs = append(which.IDs, r.ID)
		lines = append(lines, text.Time(r.Time)+"  "+r.Action+" "+text.Title(r.Name, r.Item)+", in "+text.Place(r.Place))
	}
	if s.ask(ctx, func(p *report.Page) { p.List("TO UNDO", lines) }, "Undo "+text.Count(len(removals), "removal")+"?") {
		return true, nil
	}
	s.status = engine.ExitLeftOver
	return false, s.say(undoReport{Version: 1, Results: []engine.Undone{}, Errors: []string{}}, "Nothing was changed.")
}

// undoReport is the JSON answer to an undo of several removals.
type undoReport struct {
	Version int             `json:"version"`
	Results []engine.Undone `json:"results"`
	Errors  []string        `json:"errors"`
}

func (a *app) printUndone(undone engine.Undone) error {
	if undone.Err == nil {
		return a.say(undone, report.Undone(undone))
	}
	if !errors.Is(undone.Err, engine.ErrFinal) {
		return undone.Err
	}
	a.status = engine.ExitTrouble
	const sentence = "This cannot be undone. The journal recorded:"
	return a.print(struct {
		engine.Undone
		Errors []string `json:"errors"`
	}{undone, []string{undone.Error}}, func(p *report.Page) {
		p.Heading(sentence)
		p.Recorded(*undone.Removal)
	}, func(m *report.Markdown) {
		m.Paragraph(sentence)
		m.Journal([]journal.Entry{*undone.Removal})
		m.Paragraph("As it was: " + string(undone.Removal.Prior))
	})
}

func (a *app) printAllUndone(results []engine.Undone, location string, dryRun bool) error {
	var back []string
	failures := []string{}
	for _, undone := range results {
		if undone.Err == nil {
			back = append(back, report.Undone(undone))
		} else {
			a.status, failures = engine.ExitTrouble, append(failures, report.Undone(undone))
		}
	}
	total := fmt.Sprintf("%d of %s are back.", len(back), text.Count(len(results), "removal"))
	yes, no := "Back", "Not back"
	if dryRun {
		yes, no = "Would be back", "Would not be back"
		total = fmt.Sprintf("%d of %s would be back. This was a dry run, so nothing was changed.", len(back),
			text.Count(len(results), "removal"))
	}
	if len(results) == 0 {
		total = "The journal in " + location + " has no such removal in scope that is still to be undone."
	}
	return a.print(undoReport{1, results, failures}, func(p *report.Page) {
		p.List(strings.ToUpper(yes), back)
		p.MaxPerOutcome = 0
		p.List(strings.ToUpper(no), failures)
		p.Heading(total)
	}, func(m *report.Markdown) {
		m.Paragraph(total)
		m.List(yes, back)
		m.List(no, failures)
	})
}
