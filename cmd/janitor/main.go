// Janitor cleans up what dead machines leave behind in AWS and Azure.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

func main() {
	// A scan spends its time waiting for the rate limit, so collecting more often saves memory and costs no time.
	debug.SetGCPercent(50)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C lets the write in flight be recorded. A second one ends the process.
	context.AfterFunc(ctx, stop)
	a := &app{in: os.Stdin, out: os.Stdout, err: os.Stderr, env: os.LookupEnv, clock: clock.System{}}
	os.Exit(a.run(ctx, os.Args[1:]))
}

// app is one run of the command.
type app struct {
	in       io.Reader
	out, err io.Writer
	env      config.Env
	clock    clock.Clock
	flags    flags
	progress progress

	status int
	// printed says that standard output has its one value.
	printed bool
}

func (a *app) run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "janitor",
		Short: "Clean up what dead machines leave behind in AWS and Azure",
		Long: `Janitor cleans up what dead machines leave behind in AWS and Azure: targets,
backend pool entries, duplicate instances, interfaces, routes and DNS values.
Nothing in the cloud changes without --apply, or the commands clean, apply,
remove and undo.

Exit status: 0 nothing stale is left; 2 something is left; 1 bad usage or input,
or something could not be read or written.`,
		Example: `  janitor demo
  janitor clean --profile prod
  janitor status --stack janitor
  janitor pause --stack janitor --reason "investigating"`,
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.flags.check(cmd) },
	}
	a.flags.add(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(a.demo(), a.clean(), a.showStatus(), a.scan(), a.replay(), a.backfill(), a.apply(), a.remove(), a.decode(),
		a.explain(), a.log(), a.undo(), a.pause(), a.resume(), a.ignore(), a.unignore(), a.doctor(), a.version())
	narrowHelp(root)
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.err)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return a.status
	}
	a.progress.clear()
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	a.complain(err)
	if a.flags.output == asJSON && !a.printed {
		failed := engine.NewReport()
		failed.Errors = []string{err.Error()}
		_ = a.print(failed, nil, nil) // the error is on standard error already
	}
	return engine.ExitTrouble
}

func (a *app) complain(err error) { fmt.Fprintln(a.err, "janitor:", text.Safe(oneLine(err.Error()))) }
