package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// input opens a file, or standard input for "-".
func (a *app) input(path string) (file io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(a.in), "standard input", nil
	}
	file, err = os.Open(path)
	return file, path, err
}

// saved is what some files of events hold.
type saved struct {
	Signals []event.Signal `json:"signals"`
	Refs    []event.Ref    `json:"refs,omitempty"`
	Ignored int            `json:"ignored"`
	Errors  []string       `json:"errors,omitempty"`
}

// read decodes every file. What is wrong with one does not keep the rest from being read.
func (a *app) read(ctx context.Context, paths []string) (saved, error) {
	done := make(chan saved, 1)
	go func() {
		all := saved{Signals: []event.Signal{}}
		for _, path := range paths {
			file, name, err := a.input(path)
			if err != nil {
				all.Errors = append(all.Errors, err.Error())
				continue
			}
			decoded := event.Decode(file)
			file.Close()
			all.Signals = append(all.Signals, decoded.Signals...)
			all.Refs = append(all.Refs, decoded.Refs...)
			all.Ignored += decoded.Ignored
			for _, problem := range decoded.Problems {
				all.Errors = append(all.Errors, name+": "+problem.Error())
			}
		}
		done <- all
	}()
	// A read of standard input cannot be cancelled, so Ctrl-C leaves it behind.
	select {
	case all := <-done:
		return all, nil
	case <-ctx.Done():
		return saved{}, ctx.Err()
	}
}

func someFiles(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New(cmd.Name() + " takes files of events, or - for standard input")
	}
	return nil
}

func (a *app) replay() *cobra.Command {
	var w sweeping
	cmd := &cobra.Command{
		Use: "replay FILE...", Short: "Handle saved events as the functions would", Args: someFiles,
		Long: "Replay handles saved events in one run. An event only says where to look:\nwhat is removed is decided by fresh reads. " +
			"- is standard input.",
		Example: `  janitor replay cloudtrail/*.json.gz --profile prod
  az monitor activity-log list | janitor replay - --subscription "$ID"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, request, err := a.prepare(cmd.Context(), &w)
			if err != nil {
				return err
			}
			events, err := a.read(cmd.Context(), args)
			if err != nil {
				return err
			}
			request.Signals, request.Refs = events.Signals, events.Refs
			r := s.engine.Run(cmd.Context(), request)
			r.Add(engine.Report{Errors: events.Errors, Ignored: events.Ignored})
			return a.report(r, "")
		},
	}
	w.addApply(cmd)
	w.addRules(cmd)
	return cmd
}

func (a *app) decode() *cobra.Command {
	return &cobra.Command{
		Use: "decode FILE...", Short: "Show the signals in saved events", Args: someFiles,
		Long: "Decode shows what the janitor would take from saved events. It touches no cloud\nand needs no configuration. " +
			"- is standard input.",
		Example: "  janitor decode events/*.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			events, err := a.read(cmd.Context(), args)
			if err != nil {
				return err
			}
			var rows [][]string
			for _, s := range events.Signals {
				rows = append(rows, []string{string(s.Cloud), string(s.Kind), s.Resource})
			}
			for _, r := range events.Refs {
				rows = append(rows, []string{strings.Split(r.Place, "/")[0], "recheck", text.Title(r.Resource, r.Item)})
			}
			total := fmt.Sprintf("%s; %s ignored.", text.Count(len(rows), "signal"), text.Count(events.Ignored, "event"))
			err = a.print(events, func(p *report.Page) {
				p.Rows(rows, len("azure  "), len(event.Registered+"  "))
				p.Heading(total)
			}, func(m *report.Markdown) {
				m.Paragraph(total)
				m.Table([]string{"Cloud", "Kind", "Resource"}, rows)
			})
			for _, problem := range events.Errors {
				a.status = engine.ExitTrouble
				a.complain(errors.New(problem))
			}
			return err
		},
	}
}
