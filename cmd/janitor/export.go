package main

import (
	"context"
	"errors"
	"fmt"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/report/export"
	"cloudjanitor/shared/text"
)

func (f *flags) exports() bool { return f.output == asCSV || f.output == asHTML }

// export prints a page, or its findings as a table. A table has no room for what went wrong, so that goes to standard error.
func (a *app) export(page export.Page) error {
	a.progress.clear()
	a.printed = true
	for _, problem := range page.Errors {
		a.complain(errors.New(problem))
	}
	if a.flags.output == asHTML {
		return export.HTML(a.out, page)
	}
	for _, note := range append(page.Notes, report.Total(page.Report)) {
		fmt.Fprintln(a.err, text.Safe(note))
	}
	return export.CSV(a.out, page.Findings)
}

// removalsForPage reads the journal only for the page that shows it. A failure spoils none of the rest.
func (s *session) removalsForPage(ctx context.Context, only config.Filter) (removals engine.RecentRemovals, problems []string) {
	if s.flags.output != asHTML {
		return removals, nil
	}
	removals, err := s.engine.RecentRemovals(ctx, s.flags.named, only)
	if err != nil {
		problems = []string{"the count of removals is too low: " + err.Error()}
	}
	return removals, problems
}

// exportScan is report for a scan that is to be sent round.
func (s *session) exportScan(ctx context.Context, r engine.Report) error {
	removals, problems := s.removalsForPage(ctx, config.Filter{})
	r.Errors = append(r.Errors, problems...)
	s.status = r.ExitStatus()
	return s.export(export.Page{Source: "a scan", At: s.clock.Now(), Report: r, Removals: removals})
}
