package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/doctor"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/report/export"
	"cloudjanitor/shared/state"
)

func (a *app) showStatus() *cobra.Command {
	var w sweeping
	var teams []string
	cmd := &cobra.Command{
		Use: "status", Short: "Show the pause, the budgets and each place's last sweep", Args: cobra.NoArgs,
		Long: "Status shows what the janitor is doing, from its state. For a deployment it also\nchecks that work reaches the function. " +
			"The exit status is as for scan, and 1 when\nno sweep is on record or the deployment is dead.",
		Example: `  janitor status --stack janitor
  janitor status --stack janitor --account 111122223333 --all
  janitor status --stack janitor --team search -o html > search.html`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, all, err := w.namedRules()
			if err != nil {
				return err
			} else if all {
				rules = nil
			}
			s, err := a.begin(cmd.Context())
			if err != nil {
				return err
			}
			if s.engine.Config, err = s.loadConfig(); err != nil {
				return err
			}
			location, err := s.openState(cmd.Context(), true)
			if errors.Is(err, errNoState) {
				s.engine.Store = state.NewMemory(a.clock)
			} else if err != nil {
				return err
			}
			query := s.statusQuery()
			query.Only = config.Filter{Teams: teams, Rules: rules}
			status, err := s.engine.Status(cmd.Context(), query)
			if err != nil {
				return err
			}
			removals, problems := s.removalsForPage(cmd.Context(), query.Only)
			status.Errors = append(status.Errors, problems...)
			s.addWiring(cmd.Context(), &status)
			if status.State, a.status = location, status.ExitStatus(); a.flags.exports() {
				return a.export(export.OfStatus(status, removals))
			}
			return a.print(status, func(p *report.Page) { p.Status(status) }, func(m *report.Markdown) { m.Status(status) })
		},
	}
	w.addRules(cmd)
	cmd.Flags().StringSliceVar(&teams, "team", nil, "only the findings of these `teams`")
	return cmd
}

// addWiring adds what keeps work from a deployment. Whoever may read only the state still gets the rest.
func (s *session) addWiring(ctx context.Context, status *engine.Status) {
	if s.deployment == nil {
		return
	}
	for _, check := range s.deployment.Wiring(ctx) {
		switch check.Status {
		case report.Failing:
			status.Errors = append(status.Errors, check.Name+": "+check.Detail+". "+check.Fix)
		case report.NotChecked:
			status.Notes = append(status.Notes, check.Name+" was not checked: "+check.Detail)
		}
	}
}

// named reports whether a place is among those that --account, --subscription and --region name.
func (f *flags) named(place string) bool {
	among := func(parts []string) bool {
		return len(parts) == 0 || slices.ContainsFunc(parts, func(part string) bool {
			return engine.PlaceHas(place, strings.ToLower(part))
		})
	}
	// There, --region says where the deployment is.
	if f.onLambda() || slices.Contains(f.regions, "all") {
		return among(f.accounts)
	}
	return among(f.accounts) && among(slices.Concat(f.regions, f.subscriptions))
}

func (s *session) statusQuery() engine.StatusQuery {
	query := engine.StatusQuery{
		Configured: s.configured() || s.flags.set.Changed("enforce"), Wanted: s.flags.named, Expected: s.flags.accounts,
	}
	if s.deployment != nil {
		query.Overdue = doctor.Overdue
	}
	if len(s.flags.accounts)+len(s.flags.regions)+len(s.flags.subscriptions) == 0 {
		query.Expected = namedPlaces(s.engine.Config)
	}
	return query
}

// namedPlaces lists the accounts, regions and subscriptions that a configuration spells out.
func namedPlaces(c config.Config) (parts []string) {
	if c.AWS != nil {
		if !c.AWS.AllRegions() {
			parts = slices.Clone(c.AWS.Regions)
		}
		for _, role := range c.AWS.Roles {
			parts = append(parts, strings.Split(role, ":")[4])
		}
	}
	if c.Azure != nil {
		parts = append(parts, c.Azure.Subscriptions...)
	}
	return parts
}
