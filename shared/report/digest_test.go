package report_test

import (
	"fmt"
	"strings"
	"testing"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim/expect"
)

// organization has 117 disks and 78 dead targets in 40 accounts.
func organization() engine.Report {
	r := engine.NewReport()
	for n := range 195 {
		id, cost := fmt.Sprintf("%012x", n), []float64{0.8, 8, 220}[n%3]
		f := engine.Finding{
			ID: id, Place: fmt.Sprintf("aws/%012d/us-east-2", n%40), AccountName: fmt.Sprint("account-", n%40),
			Team: []string{"search", "Search", "payments", ""}[n%4], Rule: "dead-targets", Name: "web", Item: fmt.Sprint("10.0.1.", n),
			Outcome: engine.WouldRemove, Reason: fmt.Sprint("its machine ", n, " is gone"), Command: "janitor remove " + id,
		}
		prose := "To remove it, run: "
		if n >= 78 {
			f.Rule, f.Outcome, f.Name, f.Item, f.MonthlyCost = "orphan-disks", engine.Reported, fmt.Sprint("vol-", n), "", cost
			f.Reason, f.Command = fmt.Sprint("the volume costs ", cost), "aws ec2 delete-volume --volume-id "+f.Name
			prose = "Its data cannot be had back. If it is not wanted, run: "
		}
		f.Advice = prose + f.Command
		r.Findings = append(r.Findings, f)
	}
	return r
}

func TestAnOrganizationsReportBeginsWithItsSummarySaysAdviceOnceAndHasTheDearestFirst(t *testing.T) {
	r := organization()
	var m report.Markdown
	m.Report(r)
	for form, shown := range map[string]string{"text": page(report.Style{}, r), "Markdown": strings.ReplaceAll(m.String(), `\`, "")} {
		summary, list, _ := strings.Cut(shown, "cannot be had back")
		expect.Mentions(t, summary, "195 findings", "$8923.20", "payments", "(no team)", "account-39")
		expect.Equal(t, form+": spellings of one team", strings.Count(strings.ToLower(summary), "search"), 1)
		expect.Equal(t, form+": repeats of the advice", strings.Count(list, "cannot be had back"), 0)
		expect.Equal(t, form+": commands to remove", strings.Count(list, "janitor remove"), 1)
		cheap := strings.Index(list, "$0.80")
		if strings.LastIndex(list, "$220.00") > cheap || cheap > strings.Index(list, "10.0.1.") {
			t.Errorf("%s does not have the dearest first:\n%s", form, list)
		}
		for _, f := range r.Findings {
			expect.Mentions(t, list, f.ID, strings.TrimPrefix(f.Command, "janitor remove"))
		}
	}
}

func TestAReasonStandsBetweenItsFindingAndTheCommandThatDeletesIt(t *testing.T) {
	r := organization()
	r.Findings = r.Findings[78:80]
	expect.Mentions(t, page(report.Style{}, r), "If it is not wanted, run its command.",
		"$8.00 a month\n    Why:  the volume costs 8.\n    aws ec2 delete-volume --volume-id vol-79\n  - vol-78")
}
