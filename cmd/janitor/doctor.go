package main

import (
	"cmp"
	"context"
	"errors"
	"path"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/notify"

	"cloudjanitor/shared/doctor"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
)

func (a *app) doctor() *cobra.Command {
	var sendTest bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check configuration, credentials, state, clusters and permissions", Args: cobra.NoArgs,
		Long: `Doctor checks the set-up and changes nothing. For a deployment it checks the
function's permissions, that events reach it and that it has swept. Otherwise it
checks your own permissions. The exit status is 1 if a check failed or could not
be made.`,
		Example: `  janitor doctor --profile prod --enforce dead-targets
  janitor doctor --stack janitor`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks := a.examine(cmd.Context(), sendTest)
			if !doctor.Healthy(checks) {
				a.status = engine.ExitTrouble
			}
			return a.print(struct {
				Version int            `json:"version"`
				Checks  []report.Check `json:"checks"`
			}{1, checks}, func(p *report.Page) { p.Checks(checks) }, func(m *report.Markdown) { m.Checks(checks, a.flags.all) })
		},
	}
	cmd.Flags().BoolVar(&sendTest, "notify", false, "send a test message to each receiver")
	return cmd
}

func (a *app) examine(ctx context.Context, sendTest bool) []report.Check {
	s, err := a.begin(ctx)
	if err == nil {
		err = s.configure()
	}
	if err != nil {
		return []report.Check{
			{Name: "configuration", Status: report.Failing, Detail: err.Error(), Fix: "Fix that; docs/configuration.md lists every key."},
			{Name: "state, credentials, permissions and clusters", Status: report.NotChecked, Detail: "they need the configuration"},
		}
	}
	setup := doctor.Setup{Engine: s.engine, AWS: s.aws, Azure: s.azure, Clusters: s.clusters, Deployment: s.deployment}
	if setup.State, err = s.openState(ctx, true); !errors.Is(err, errNoState) {
		setup.StateErr = err
	}
	if sendTest {
		setup.Notifier = s.notifier()
	}
	return setup.Examine(ctx)
}

// notifier reads the receivers' secrets with the operator's own credentials.
func (s *session) notifier() *notify.Notifier {
	name, sources := cmp.Or(s.flags.stack, s.flags.function, path.Base(cmp.Or(s.flags.app, "doctor"))), s.sources()
	return &notify.Notifier{Engine: s.engine, Name: name, Secrets: notify.Secrets{"aws": sources.SecretsManager, "azure": sources.KeyVault}}
}
