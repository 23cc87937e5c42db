package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/text"
)

func (a *app) log() *cobra.Command {
	var since string
	var w sweeping
	cmd := &cobra.Command{
		Use: "log", Short: "Show the journal of writes, pauses and ignores", Args: cobra.NoArgs,
		Long: "Log shows every write that the janitor began, and every pause and ignore, oldest\nfirst. It reads only the state.",
		Example: `  janitor log --stack janitor --since 2h
  janitor log --rule dead-targets -o markdown`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var from time.Time
			if since != "" {
				if from, err = config.ParseSince(since, a.clock.Now()); err != nil {
					return fmt.Errorf("--%w", err)
				}
			}
			rules, all, err := w.namedRules()
			if err != nil {
				return err
			}
			s, err := a.begin(cmd.Context())
			if err != nil {
				return err
			}
			location, err := s.openState(cmd.Context(), true)
			if errors.Is(err, errNoState) {
				a.complain(err)
				return a.printLog(report.Log{State: location, Entries: func(func(journal.Entry) error) error { return nil }})
			} else if err != nil {
				return err
			}
			only := config.Filter{Accounts: a.flags.accounts}
			if !all {
				only.Rules = rules
			}
			return s.showLog(cmd.Context(), location, from, only)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "90m, 7d, 2w or a date (default: all)")
	w.addRules(cmd)
	return cmd
}

func (s *session) showLog(ctx context.Context, location string, from time.Time, only config.Filter) error {
	actions, err := s.engine.Actions(ctx, from)
	if err != nil {
		return err
	}
	// A pause concerns every rule, and without an account all of those.
	actions = slices.DeleteFunc(actions, func(a engine.Action) bool {
		return a.Rule != "" && !(config.Filter{Rules: only.Rules}).Admits("", "", a.Rule) ||
			a.Account != "" && !(config.Filter{Accounts: only.Accounts}).Admits("", a.Account, "")
	})
	return s.printLog(report.Log{State: location, Actions: actions, Entries: func(visit func(journal.Entry) error) error {
		return s.engine.EachJournalEntry(ctx, from, func(e journal.Entry) error {
			if !only.Admits("", engine.AccountOf(e.Place), e.Rule) && !only.Admits("", e.Account, e.Rule) {
				return nil
			}
			return visit(e)
		})
	}})
}

func (a *app) printLog(log report.Log) (err error) {
	a.printed = true
	out := bufio.NewWriter(a.out)
	switch a.flags.output {
	case asJSON:
		err = log.AsJSON(out)
	case asMarkdown:
		err = log.AsMarkdown(out)
	default:
		err = log.AsText(out, a.styleFor(a.out))
	}
	return cmp.Or(err, out.Flush())
}

func (a *app) explain() *cobra.Command {
	var sweep bool
	cmd := &cobra.Command{
		Use: "explain ADDRESS_OR_ID", Short: "Say who holds it, who held it, and why it stays or goes",
		Args: exactly("an address, an instance, a scale set, a target group or a finding's ID"),
		Long: "Explain answers \"did the janitor do this?\" for an address, an instance, a scale\nset, a target group or a finding's ID. " +
			"It changes nothing in the cloud.",
		Example: `  janitor explain 10.0.145.39 --stack janitor
  janitor explain i-0a1b2c3d4e5f60001 --profile prod`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if oneLine(args[0]) == "" {
				return fmt.Errorf("explain: %q names nothing", text.Clip(args[0], 40))
			}
			s, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			x, err := explain.Subject(cmd.Context(), s.engine, args[0], sweep)
			if err != nil {
				return err
			}
			if where, _ := state.ParseWhere(s.location); s.deployment == nil && where.Scheme == "" {
				x.Local = s.location
			}
			// As for a scan, but of this subject's findings alone.
			r := engine.Report{Errors: x.Errors}
			for _, f := range x.Findings {
				r.Findings = append(r.Findings, f.Finding)
			}
			a.status = r.ExitStatus()
			return a.print(x, func(p *report.Page) { p.Explanation(x) }, func(m *report.Markdown) { m.Explanation(x) })
		},
	}
	cmd.Flags().BoolVar(&sweep, "sweep", false, "read every target group, however many")
	return cmd
}
