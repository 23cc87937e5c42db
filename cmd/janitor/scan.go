package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
)

// sweeping are the flags of the commands that look and may then write.
type sweeping struct {
	apply       bool
	only, rules []string
	plan        string
}

func (w *sweeping) addApply(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.apply, "apply", false, "let the enforced rules write")
}

func (w *sweeping) addOnly(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&w.only, "only", nil, "limit the run to these finding `IDs`")
}

func (w *sweeping) addRules(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&w.rules, "rule", nil, "only these `rules`, or all")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("rule",
		cobra.FixedCompletions(append(catalog.Names(), allRules), cobra.ShellCompDirectiveNoFileComp)))
}

const allRules = "all"

// namedRules returns the rules that --rule spells out, and whether it says all.
func (w *sweeping) namedRules() (names []string, all bool, err error) {
	given := slices.DeleteFunc(slices.Clone(w.rules), func(name string) bool {
		return strings.EqualFold(strings.TrimSpace(name), allRules)
	})
	if names, err = config.RuleNames(given); err != nil {
		return nil, false, fmt.Errorf("--rule: %w", err)
	}
	if all = len(given) < len(w.rules); len(w.rules) > 0 && len(names) == 0 && !all {
		return nil, false, errors.New("--rule names no rule")
	}
	return names, all, nil
}

// request reads --only and --rule. A rule that no cloud in scope has would find nothing, and look like an all-clear.
func (w *sweeping) request(c config.Config) (request engine.Request, err error) {
	names, all, err := w.namedRules()
	if err != nil {
		return request, err
	}
	for _, name := range names {
		if rule := catalog.Find(name); (c.AWS == nil || rule.AWS.Read == nil) && (c.Azure == nil || rule.Azure.Read == nil) {
			cloud, flags := "Azure", "--subscription"
			if rule.AWS.Read != nil {
				cloud, flags = "AWS", "--profile or --region"
			}
			return request, fmt.Errorf("--rule: %s is a rule for %s, which is not in scope; pass %s", name, cloud, flags)
		}
	}
	request.Rules = names
	if all {
		request.Rules = slices.DeleteFunc(catalog.Names(), func(rule string) bool {
			return slices.Contains(c.Exclude, rule) && !slices.Contains(names, rule)
		})
	}
	request.Only, err = config.FindingIDs("--only", w.only)
	return request, err
}

func (w *sweeping) addPlan(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.plan, "out", "", "save what would be removed as a plan `file`")
}

// prepare opens the engine and checks the flags against the configuration, before any call is spent.
func (a *app) prepare(ctx context.Context, w *sweeping) (*session, engine.Request, error) {
	s, err := a.open(ctx)
	if err != nil {
		return nil, engine.Request{}, err
	}
	e := s.engine
	request, err := w.request(e.Config)
	request.Signals, request.Apply = e.Everything(), w.apply
	switch {
	case err != nil:
	case w.apply && w.plan != "":
		err = errors.New("give --apply or --out, not both: a plan is applied with janitor apply")
	case w.apply && !slices.ContainsFunc(catalog.Rules(), func(r catalog.Rule) bool { return r.Writes() && e.Config.Enforces(r.Name) }):
		err = errors.New("--apply has no rule to enforce: add one with --enforce, such as --enforce dead-targets, " +
			"or list it under enforce in the configuration")
	case w.plan != "":
		if _, err = os.Stat(filepath.Dir(w.plan)); err != nil {
			err = fmt.Errorf("--out: %w", err)
		}
	}
	return s, request, err
}

func (a *app) scan() *cobra.Command {
	var w sweeping
	cmd := &cobra.Command{
		Use: "scan", Short: "Sweep everything in scope", Args: cobra.NoArgs,
		Long: "Scan sweeps everything in scope, and teaches the ledger who holds which address.\nWithout --apply it changes nothing " +
			"in the cloud.",
		Example: `  janitor scan --profile prod
  janitor scan --profile prod --out plan.json
  janitor scan --profile prod --rule all -o html > report.html
  janitor scan --region us-east-2 --enforce dead-targets --apply`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, request, err := a.prepare(cmd.Context(), &w)
			if err != nil {
				return err
			}
			r := s.engine.Run(cmd.Context(), request)
			r.NotRun = s.engine.LeftOut(request)
			return s.conclude(cmd.Context(), &w, r, true)
		},
	}
	w.addApply(cmd)
	w.addOnly(cmd)
	w.addRules(cmd)
	w.addPlan(cmd)
	return cmd
}

func (a *app) backfill() *cobra.Command {
	var w sweeping
	var since string
	cmd := &cobra.Command{
		Use: "backfill", Short: "Sweep, and look up what is unexplained in the audit log", Args: cobra.NoArgs,
		Long: "Backfill sweeps, and looks in CloudTrail and the activity log for whose each\nunexplained entry was. " +
			"If it is interrupted, the same command goes on from where\nit stopped.",
		Example: `  janitor backfill --profile prod --since 7d
  janitor backfill --profile prod --since 2026-03-01 --out plan.json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, err := config.ParseSince(since, a.clock.Now())
			if err != nil {
				return fmt.Errorf("--%w", err)
			}
			s, request, err := a.prepare(cmd.Context(), &w)
			if err != nil {
				return err
			}
			r, unfinished := s.engine.Backfill(cmd.Context(), from, request)
			if unfinished {
				return a.report(r, "")
			}
			return s.conclude(cmd.Context(), &w, r, false)
		},
	}
	cmd.Flags().StringVar(&since, "since", "7d", "90m, 7d, 2w or a date")
	w.addApply(cmd)
	w.addOnly(cmd)
	w.addRules(cmd)
	w.addPlan(cmd)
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
