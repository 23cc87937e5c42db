package handler

import (
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/notify"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// SNS's limits, less room for the attributes.
const (
	maxSubject = 99
	maxMessage = 200_000
)

// letter words the news for e-mail or, with forChat, for Amazon Q.
// The subject holds none of anybody's text, so it is always one line of ASCII.
func letter(e *engine.Engine, stack string, forChat bool, news []engine.Finding) (subject, body string, err error) {
	m := notify.NewMessage(e, stack, news)
	subject = text.Clip("["+stack+"] "+m.Summary(), maxSubject)
	if forChat {
		encoded, err := m.ForAmazonQ()
		return subject, string(encoded), err
	}
	page := report.Page{Style: report.Style{Width: 76, MaxPerOutcome: 25, Evidence: true}}
	page.Line("", m.Title())
	page.Findings(news)
	page.Gap()
	page.Line("", "A finding is mailed once, and again only if its outcome changes. The function's log has them all.")
	return subject, text.Clip(page.String(), maxMessage), nil
}

// attributes are what a subscription can filter on.
func attributes(stack string, news []engine.Finding) map[string][]string {
	all := map[string][]string{"stack": {stack}}
	for _, f := range news {
		place := append(strings.Split(f.Place, "/"), "", "")
		for name, value := range map[string]string{"outcome": string(f.Outcome), "rule": f.Rule, "account": place[1], "region": place[2]} {
			if !slices.Contains(all[name], value) {
				all[name] = append(all[name], value)
			}
		}
	}
	return all
}
