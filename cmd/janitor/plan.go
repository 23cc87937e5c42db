package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/report"
)

// conclude saves the plan, if one is wanted, and prints the report.
func (s *session) conclude(ctx context.Context, w *sweeping, r engine.Report, pointToClean bool) error {
	var next string
	if w.plan != "" {
		var err error
		if next, err = s.makePlan(ctx, w.plan, r); err != nil {
			r.Errors = append(r.Errors, "the plan was not saved: "+err.Error())
		}
	} else if pointToClean && !w.apply && r.Unattributed() > 0 {
		next = "To find out whose the free addresses were, and review what can then be removed, run " + s.engine.Command("clean") + "."
	}
	if s.flags.exports() {
		return s.exportScan(ctx, r)
	}
	return s.report(r, next)
}

// makePlan returns advice on what to do with it.
func (s *session) makePlan(ctx context.Context, path string, r engine.Report) (next string, err error) {
	e, made := s.engine, engine.NewPlan(r, s.clock.Now())
	id, err := e.StateID(context.WithoutCancel(ctx))
	made.State, made.Warnings = plan.State{Location: s.location, ID: id}, e.Warnings(made.Items)
	if err == nil {
		err = savePlan(path, made)
	}
	switch {
	case err != nil:
		return "", err
	case len(made.Items) == 0:
		return "The plan is empty: only what is would-remove goes into it.", nil
	}
	return "The plan has " + report.Removals(made.Items) + ". Review it, and then run " + e.Command("apply", path) + ".", nil
}

// savePlan replaces the file in one step, so that a failure cannot leave half of a reviewed plan.
func savePlan(path string, reviewed plan.Plan) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".plan-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(report.JSON(file, reviewed), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return os.Rename(file.Name(), path)
}

func (a *app) apply() *cobra.Command {
	var w sweeping
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use: "apply PLAN", Short: "Carry out a reviewed plan", Args: exactly("the plan's file, as scan --out wrote it"),
		Long: "Apply proves each item of a plan again, and removes those that still qualify.\nThe plan is the permission, " +
			"in place of enforce. Every other guard holds.\n" +
			"On a terminal it asks before anything that cannot be undone.\nA plan carries no settings: " +
			"give the same scope and flags as for its scan.",
		Example: "  janitor apply plan.json --profile prod",
		RunE: func(cmd *cobra.Command, args []string) error {
			file, name, err := a.input(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			reviewed, err := plan.Read(file)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			s, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			request, err := w.request(s.engine.Config)
			if err != nil {
				return err
			}
			request.Apply = !dryRun
			items := slices.DeleteFunc(slices.Clone(reviewed.Items), func(item plan.Item) bool { return s.engine.LeavesOut(request, item) })
			if slices.ContainsFunc(items, func(item plan.Item) bool { return !item.CanBeUndone() }) && !dryRun && !yes && a.canAsk() {
				show := func(p *report.Page) { p.Final(items, s.engine.Warnings(items)) }
				if !a.ask(cmd.Context(), show, report.Question(items)) {
					return a.declined(reviewed.Items, "To carry out only the rest, add --rule or --only.")
				}
			}
			return a.report(s.engine.ApplyPart(cmd.Context(), reviewed, request), "")
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "prove each item again, and write nothing")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	w.addOnly(cmd)
	w.addRules(cmd)
	return cmd
}

// declined answers for a plan that was not carried out.
func (a *app) declined(items []plan.Item, advice string) error {
	r := engine.NewReport()
	for _, item := range items {
		r.Skipped = append(r.Skipped, engine.Skipped{
			ID: item.ID, Name: item.Name, Item: item.Item, Place: item.Place, Reason: "the answer was no",
		})
	}
	a.status = engine.ExitLeftOver
	return a.say(r, "Nothing was changed. "+advice)
}
