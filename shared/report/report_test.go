package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/expect"
)

func findings(n int, name string) engine.Report {
	r := engine.NewReport()
	for i := range n {
		id := fmt.Sprintf("%012x", i)
		command := "janitor undo " + id + strings.Repeat(" --long-flag", 8)
		r.Findings = append(r.Findings, engine.Finding{
			ID: id, Place: "aws/111122223333/us-east-2", Rule: "dead-targets", Name: fmt.Sprint(name, i%3),
			Item: fmt.Sprintf("10.0.%d.%d:443", i/200, i%200), Outcome: engine.Outcomes()[i%2*2],
			Reason: strings.Repeat("a long reason ", 12) + name, Evidence: []string{name},
			Advice: "To put it back, run: " + command, Command: command,
		})
	}
	return r
}

func page(style report.Style, r engine.Report) string {
	p := report.Page{Style: style}
	p.Report(r)
	return p.String()
}

func TestThousandsOfFindingsFitAFewScreensAndOnlyCommandsPassTheMargin(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(page(report.Style{Width: 80, MaxPerOutcome: 5}, findings(3000, "web"))), "\n")
	if len(lines) > 80 {
		t.Errorf("%d lines", len(lines))
	}
	for _, line := range lines {
		if len(line) > 80 && !strings.HasSuffix(line, "--long-flag") {
			t.Errorf("too wide: %q", line)
		}
	}
	expect.Equal(t, "last line", lines[len(lines)-1], "3000 findings: 1500 failed, 1500 removed.")
	expect.Mentions(t, strings.Join(lines, "\n"), "FAILED (1500)", "and 1495 more (--all shows them): 499 in web")
}

func TestAPipeGetsEverythingAndNoColour(t *testing.T) {
	text := page(report.Style{}, findings(300, "web"))
	expect.Equal(t, "findings", strings.Count(text, "Why:"), 300)
	expect.Equal(t, "escapes", strings.Count(text, "\x1b"), 0)
	expect.Mentions(t, page(report.Style{Colour: true}, findings(1, "web")), "\x1b[1;31mFAILED (1) in ")
}

func TestOtherPeoplesTextStaysTextInEveryForm(t *testing.T) {
	const hostile = "x\x1b[2J\nREMOVED (9)\u202e\u009b|<img src=x>[a](https://b) @team `y`"
	r := findings(1, hostile)
	r.Errors = []string{hostile}
	var m report.Markdown
	m.Report(r)
	var encoded strings.Builder
	var decoded engine.Report
	if err := report.JSON(&encoded, r); err != nil || json.Unmarshal([]byte(encoded.String()), &decoded) != nil {
		t.Fatal(err)
	}
	expect.Equal(t, "the JSON's value", decoded.Errors, r.Errors)
	for _, text := range []string{page(report.Style{Evidence: true}, r), m.String(), encoded.String()} {
		if strings.Contains(text, "\nREMOVED") || strings.ContainsFunc(text, func(r rune) bool {
			return r != '\n' && !unicode.IsGraphic(r)
		}) {
			t.Errorf("%q", text)
		}
	}
	for _, markup := range []string{"<img", "[a]", "@team", "https://", " `y`", "u009b|"} {
		if strings.Contains(m.String(), markup) {
			t.Errorf("%q is still markup in:\n%s", markup, m.String())
		}
	}
}

func TestAnEmptyReportWithErrorsIsNotCalledClean(t *testing.T) {
	expect.Equal(t, "total", report.Total(engine.Report{Errors: []string{"denied"}}), "No findings, but this is no all-clear; 1 error.")
}
