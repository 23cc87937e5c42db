package handler

import (
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// SNS's limits.
const (
	maxSubject = 99
	maxMessage = 250_000
)

// letter words the news for e-mail. The subject holds only counts and the stack's name, so it is always one line of ASCII.
func letter(stack string, news []engine.Finding) (subject, body string) {
	total := report.Total(engine.Report{Findings: news})
	page := report.Page{Style: report.Style{Width: 76, Most: 25, Evidence: true}}
	page.Line("", "News from the janitor "+stack+". "+total)
	page.Findings(news)
	page.Gap()
	page.Line("", "A finding is mailed once, and again only if its outcome changes. The function's log has them all.")
	return text.Clip("["+stack+"] "+total, maxSubject), text.Clip(page.String(), maxMessage)
}
