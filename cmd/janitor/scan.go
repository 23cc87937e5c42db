package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/permit"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// sweeping are the flags of the commands that look and may then write.
type sweeping struct {
	apply bool
	only  []string
	plan  string
}

func (w *sweeping) addApply(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.apply, "apply", false, "let the enforced rules write")
}

func (w *sweeping) addOnly(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&w.only, "only", nil, "limit the run to these finding `IDs`")
}

func (w *sweeping) addPlan(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.plan, "out", "", "save what would be removed as a plan `file`")
}

// request checks the flags against the configuration, before any call is spent.
func (w *sweeping) request(e *engine.Engine) (engine.Request, error) {
	only, err := config.FindingIDs("--only", w.only)
	request := engine.Request{Signals: e.Everything(), Apply: w.apply, Only: only}
	switch {
	case w.apply && w.plan != "":
		return request, errors.New("give --apply or --out, not both: a plan is applied with janitor apply")
	case w.apply && !slices.ContainsFunc(permit.Rules(), func(r permit.Rule) bool { return r.Writes() && e.Config.Enforces(r.Name) }):
		return request, errors.New("--apply has no rule to enforce: add one with --enforce, such as --enforce dead-targets, or list it under enforce in the configuration")
	case w.plan != "" && err == nil:
		if _, err = os.Stat(filepath.Dir(w.plan)); err != nil {
			err = fmt.Errorf("--out: %w", err)
		}
	}
	return request, err
}

// conclude saves the plan, if one is wanted, and prints the report.
func (a *app) conclude(e *engine.Engine, w *sweeping, r engine.Report) error {
	if w.plan == "" {
		return a.report(r, "")
	}
	plan := engine.NewPlan(r, a.clock.Now())
	if err := savePlan(w.plan, plan); err != nil {
		r.Errors = append(r.Errors, "the plan was not saved: "+err.Error())
		return a.report(r, "")
	}
	if len(plan.Items) == 0 {
		return a.report(r, "The plan is empty: only what is would-remove goes into it.")
	}
	return a.report(r, "The plan has "+text.Count(len(plan.Items), "removal")+". Review it, and then run "+e.Command("apply", w.plan)+".")
}

// savePlan replaces the file in one step, so that a failure cannot leave half of a reviewed plan.
func savePlan(path string, plan engine.Plan) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".plan-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(report.JSON(file, plan), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return os.Rename(file.Name(), path)
}

func (a *app) scan() *cobra.Command {
	var w sweeping
	cmd := &cobra.Command{
		Use: "scan", Short: "Sweep everything in scope", Args: cobra.NoArgs,
		Long: "Scan sweeps everything in scope, and teaches the ledger who holds which address.\nWithout --apply it changes nothing in the cloud.",
		Example: `  janitor scan --profile prod
  janitor scan --profile prod --out plan.json
  janitor scan --region us-east-2 --enforce dead-targets --apply`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			request, err := w.request(e)
			if err != nil {
				return err
			}
			return a.conclude(e, &w, e.Run(cmd.Context(), request))
		},
	}
	w.addApply(cmd)
	w.addOnly(cmd)
	w.addPlan(cmd)
	return cmd
}

func (a *app) backfill() *cobra.Command {
	var w sweeping
	var since string
	cmd := &cobra.Command{
		Use: "backfill", Short: "Learn from CloudTrail and the activity log, then sweep", Args: cobra.NoArgs,
		Long: "Backfill learns who held which address before the janitor was there, and then\nsweeps. If it is interrupted, the same command goes on from where it stopped.",
		Example: `  janitor backfill --profile prod --since 7d
  janitor backfill --profile prod --since 2026-03-01 --out plan.json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, err := config.ParseSince(since, a.clock.Now())
			if err != nil {
				return fmt.Errorf("--%w", err)
			}
			e, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			request, err := w.request(e)
			if err != nil {
				return err
			}
			r, unfinished := e.Backfill(cmd.Context(), from, request)
			if unfinished {
				return a.report(r, "")
			}
			return a.conclude(e, &w, r)
		},
	}
	cmd.Flags().StringVar(&since, "since", "7d", "90m, 7d, 2w or a date")
	w.addApply(cmd)
	w.addPlan(cmd)
	return cmd
}

func (a *app) apply() *cobra.Command {
	var w sweeping
	cmd := &cobra.Command{
		Use: "apply PLAN", Short: "Carry out a reviewed plan", Args: exactly("the plan's file, as scan --out wrote it"),
		Long: "Apply proves each item of a plan again, and removes those that still qualify.\nThe plan is the permission, so enforce is not consulted. Every other guard holds.\n" +
			"A plan carries no settings: give the same scope and flags as for its scan.",
		Example: "  janitor apply plan.json --profile prod",
		RunE: func(cmd *cobra.Command, args []string) error {
			only, err := config.FindingIDs("--only", w.only)
			if err != nil {
				return err
			}
			file, name, err := a.input(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			plan, err := engine.ReadPlan(file)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			e, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			return a.report(e.Apply(cmd.Context(), plan, only), "")
		},
	}
	w.addOnly(cmd)
	return cmd
}

// exactly wants one argument, and says which.
func exactly(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("%s takes one argument: %s", cmd.Name(), what)
		}
		return nil
	}
}
