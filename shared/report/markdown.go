package report

import (
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// Markdown gathers a document for a ticket or a pull request. Other people's text cannot add markup, links or mentions to it.
type Markdown struct{ out strings.Builder }

func (m *Markdown) String() string { return strings.TrimSuffix(m.out.String(), "\n") }

func escape(s string) string {
	var out strings.Builder
	s = text.Safe(s)
	for i, r := range s {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '@' || r == ':' && strings.HasPrefix(s[i:], "://") || r == '.' && strings.HasSuffix(s[:i], "www"):
			// A backslash does not stop mentions and bare links; an empty comment does.
			out.WriteString(string(r) + "<!-- -->")
		case strings.ContainsRune("\\`*_[]>|~#&!$", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// code sets a command behind more backticks than it holds.
func code(s string) string {
	fence := "`"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence + " " + text.Safe(s) + " " + fence
}

func codeInTable(s string) string { return strings.ReplaceAll(code(s), "|", `\|`) }

// Paragraph adds plain text.
func (m *Markdown) Paragraph(s string) { m.out.WriteString(escape(s) + "\n\n") }

// Heading starts a section.
func (m *Markdown) Heading(s string) { m.out.WriteString("### " + escape(s) + "\n\n") }

// Table adds rows of plain text.
func (m *Markdown) Table(header []string, rows [][]string) {
	m.table(header, lists.Map(rows, func(row []string) []string { return lists.Map(row, escape) }))
}

func (m *Markdown) table(header []string, rows [][]string) {
	m.header(header)
	for _, row := range rows {
		m.row(row)
	}
	m.out.WriteString("\n")
}

func (m *Markdown) header(titles []string) {
	m.row(titles)
	m.out.WriteString("|" + strings.Repeat("---|", len(titles)) + "\n")
}

func (m *Markdown) row(cells []string) { m.out.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// List adds a section of plain lines, unless there are none.
func (m *Markdown) List(title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	m.Heading(title)
	for _, line := range lines {
		m.out.WriteString("- " + escape(line) + "\n")
	}
	m.out.WriteString("\n")
}

// Report adds a run's totals and findings.
func (m *Markdown) Report(r engine.Report) {
	summary := slices.Concat([]string{Total(r), Cost(r.Findings)}, Read(r.Scanned, true), []string{NotRun(r)})
	m.Paragraph(strings.Join(slices.DeleteFunc(summary, func(s string) bool { return s == "" }), " "))
	if areMany(r.Findings) {
		m.summary(Summarize(r.Findings))
	}
	m.findings(r.Findings)
	var skipped []string
	for _, s := range r.Skipped {
		skipped = append(skipped, text.Title(s.Name, s.Item)+", "+text.Place(s.Place)+" ("+s.ID+"): "+s.Reason)
	}
	m.List("Skipped from the plan", skipped)
	m.List("Errors", r.Errors)
	m.List("Notes", r.Notes)
	if r.Undo != "" {
		m.out.WriteString("To put it all back, run " + code(r.Undo) + "\n\n")
	}
}

// Journal adds a table of writes.
func (m *Markdown) Journal(entries []journal.Entry) {
	m.header([]string{"Time", "ID", "Write", "Where", "Why", "By"})
	for _, e := range entries {
		m.entry(e)
	}
	m.out.WriteString("\n")
}

func (m *Markdown) entry(e journal.Entry) {
	m.row(lists.Map([]string{
		text.Time(e.Time), e.ID, e.Summary(), whereWritten(e), strings.TrimSpace(sentence(e.Reason) + " " + e.Detail), e.By(),
	}, escape))
}

func (m *Markdown) action(a engine.Action) {
	m.row(lists.Map([]string{text.Time(a.Time), a.ID, a.Summary(), a.Account, sentence(a.Reason), a.By}, escape))
}

// Explanation adds what explain found.
func (m *Markdown) Explanation(x explain.Explanation) {
	if x.Local != "" {
		m.Paragraph(LocalState(x))
	}
	m.Paragraph(Answer(x))
	for _, s := range sections(x) {
		m.List(s.title, s.lines)
	}
	for _, f := range x.Findings {
		m.Heading(text.Title(f.Name, f.Item) + ", " + text.Place(f.Place) + ": " + string(f.Outcome))
		m.Paragraph("Why: " + sentence(f.Reason))
		rows := lists.Map(f.Guards, func(v engine.GuardResult) []string { return []string{v.Guard, verdict(v), v.Detail} })
		m.Table([]string{"Guard", "Verdict", "Why"}, rows)
	}
	m.List("Errors", x.Errors)
	m.List("Notes", x.Notes)
}

// Checks adds the doctor's list or, without all, its summary.
func (m *Markdown) Checks(checks []Check, all bool) {
	if !all {
		passed := len(lists.Where(checks, func(c Check) bool { return c.Status == OK }))
		m.Paragraph(fmt.Sprintf("%d of %d checks are ok.", passed, len(checks)))
		checks = summarize(checks)
	}
	rows := lists.Map(checks, func(c Check) []string { return []string{string(c.Status), c.Name, c.Detail, c.Fix} })
	m.Table([]string{"Result", "Check", "Detail", "Fix"}, rows)
}
