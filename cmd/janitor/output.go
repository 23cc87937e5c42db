package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

const (
	// Longer lines are hard to read, however wide the terminal.
	widest = 120
	// shownOnTerminal is how many items of a section fit the screen of someone who cannot grep it.
	shownOnTerminal = 5
)

// width returns the columns of a terminal, and 0 for anything else.
func width(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil || columns < 40 {
		return 80
	}
	return min(columns, widest)
}

func (a *app) styleFor(w io.Writer) report.Style {
	style := report.Style{Width: width(w), Evidence: a.flags.all}
	if style.Width > 0 {
		style.Colour = a.env.Get("NO_COLOR") == "" && a.env.Get("TERM") != "dumb"
		if !a.flags.all {
			style.MaxPerOutcome = shownOnTerminal
		}
	}
	return style
}

// print writes the command's one result in the chosen form.
func (a *app) print(value any, onPage func(*report.Page), inMarkdown func(*report.Markdown)) (err error) {
	a.progress.clear()
	a.printed = true
	switch a.flags.output {
	case asJSON:
		return report.JSON(a.out, value)
	case asMarkdown:
		var m report.Markdown
		inMarkdown(&m)
		_, err = io.WriteString(a.out, m.String())
	default:
		page := report.Page{Style: a.styleFor(a.out)}
		onPage(&page)
		_, err = io.WriteString(a.out, page.String())
	}
	return err
}

// say prints a result that is a sentence or a few.
func (a *app) say(value any, sentences ...string) error {
	return a.print(value, func(p *report.Page) {
		for _, sentence := range sentences {
			p.Line("", sentence)
		}
	}, func(m *report.Markdown) {
		for _, sentence := range sentences {
			m.Paragraph(sentence)
		}
	})
}

// report prints a run. next, unless empty, is advice for what to do after it.
func (a *app) report(r engine.Report, next string) error {
	a.status = r.ExitStatus()
	return a.print(r, func(p *report.Page) {
		p.Report(r)
		if next != "" {
			p.Advice("", next)
		}
		if line := report.NotRun(r); line != "" {
			p.Line("", line)
		}
	}, func(m *report.Markdown) { m.Report(r) })
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// progress is a line on standard error that rewrites itself.
type progress struct {
	mu    sync.Mutex
	to    io.Writer
	shown bool
}

// startProgress returns nil unless standard error is a terminal.
func (a *app) startProgress() func(what string, done, total int) {
	columns := width(a.err)
	if columns == 0 || a.env.Get("TERM") == "dumb" {
		return nil
	}
	p := &a.progress
	p.to = a.err
	return func(what string, done, total int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.shown = true
		fmt.Fprint(p.to, "\r\x1b[K", text.Clip(text.Safe(fmt.Sprintf("%d of %d %s", done, total, what)), columns-1))
	}
}

// notice goes to standard error even if that is no terminal, so that a job's log shows why it is silent.
func (a *app) notice(sentence string) {
	a.progress.clear()
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	page := report.Page{Style: a.styleFor(a.err)}
	page.Line("", sentence)
	fmt.Fprint(a.err, page.String())
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
	p.shown = false
}
