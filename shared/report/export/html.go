package export

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Page is what the HTML report shows.
type Page struct {
	// Source says where its findings come from, as in "a scan".
	Source string
	At     time.Time
	// Report needs its Findings, Scanned, Errors, Notes and Partial.
	engine.Report
	Removals engine.RecentRemovals
	// Settings are labels and values. Ignores are those that the state holds.
	Settings [][]string
	Ignores  []engine.Ignore
}

// OfStatus is the page of a state.
func OfStatus(s engine.Status, removals engine.RecentRemovals) Page {
	scanned := lists.Map(s.Places, func(p engine.PlaceStatus) engine.Scanned { return p.Scanned })
	source := "the state"
	swept := lists.Pick(s.Places, func(p engine.PlaceStatus) (time.Time, bool) { return p.LastSweep, !p.LastSweep.IsZero() })
	if len(swept) > 0 {
		source += ", whose oldest sweep is of " + text.Time(slices.MinFunc(swept, time.Time.Compare))
	}
	return Page{
		Source: source, At: s.Now, Removals: removals, Settings: report.Settings(s), Ignores: s.Ignores,
		Report: engine.Report{Findings: s.Findings, Scanned: scanned, Errors: s.Errors, Notes: s.Notes, Partial: len(s.Notes) > 0},
	}
}

// chart is one breakdown of what is left. Filter names the list's filter that a bar sets.
type chart struct {
	Title, Filter string
	Bars          []bar
}

// bar has its two lengths as percentages of the longest.
type bar struct {
	report.Share
	ByCost, ByCount float64
}

// newChart puts the smallest shares together. The list's filters still offer each.
func newChart(title, filter string, shares []report.Share) chart {
	const most = 8
	if len(shares) > most {
		rest := report.Share{Name: fmt.Sprintf("%d others", len(shares)-most+1)}
		for _, share := range shares[most-1:] {
			rest.Findings, rest.MonthlyCost = rest.Findings+share.Findings, rest.MonthlyCost+share.MonthlyCost
		}
		shares = append(slices.Clone(shares[:most-1]), rest)
	}
	var cost, count float64
	for _, share := range shares {
		cost, count = max(cost, share.MonthlyCost), max(count, float64(share.Findings))
	}
	return chart{title, filter, lists.Map(shares, func(share report.Share) bar {
		return bar{share, 100 * share.MonthlyCost / cmp.Or(cost, 1), 100 * float64(share.Findings) / count}
	})}
}

// view is a Page with what the template cannot work out.
type view struct {
	Page
	report.Summary
	// Listed are all the findings, dearest first.
	Listed  []engine.Finding
	Charts  []chart
	Filters []filter
	// Policy lets nothing load or run but the page's own style and script.
	Policy string
	Style  template.CSS
	Script template.JS
}

// filter is a choice among the values that the findings have.
type filter struct {
	Name, Label string
	Values      []string
}

func newView(p Page) view {
	digest := func(s string) string {
		sum := sha256.Sum256([]byte(s))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	// A browser hashes the text after it has made every line end alike, and a checkout on Windows may not have.
	css, js := strings.ReplaceAll(style, "\r", ""), strings.ReplaceAll(script, "\r", "")
	v := view{
		Page: p, Summary: report.Summarize(p.Findings), Listed: report.DearestFirst(p.Findings),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + digest(css) + "; script-src " + digest(js),
		Style:  template.CSS(css), Script: template.JS(js), //nolint:gosec // both are this package's own files
	}
	v.Charts = []chart{newChart("By team", "team", v.ByTeam), newChart("By rule", "rule", v.ByRule)}
	if len(v.ByAccount) > 1 {
		v.Charts = append(v.Charts, newChart("By account", "account", v.ByAccount))
	}
	choice := func(name, label string, of func(engine.Finding) string) filter {
		values := lists.GroupBy(lists.SortedSet(lists.Map(p.Findings, of)), strings.ToLower)
		return filter{name, label, lists.Map(values, func(spellings []string) string { return spellings[0] })}
	}
	v.Filters = []filter{
		choice("team", "Team", report.Team), choice("rule", "Rule", func(f engine.Finding) string { return f.Rule }),
		choice("account", "Account", report.Account),
		choice("outcome", "Outcome", func(f engine.Finding) string { return string(f.Outcome) }),
	}
	return v
}

// Teams counts those that have something left.
func (v view) Teams() int { return len(v.ByTeam) - min(v.Unowned(), 1) }

// Unowned counts what is left and has no team.
func (v view) Unowned() int {
	return len(lists.Where(v.Left, func(f engine.Finding) bool { return f.Team == "" }))
}

// Priced counts what is left and has a price.
func (v view) Priced() int {
	return len(lists.Where(v.Left, func(f engine.Finding) bool { return f.MonthlyCost != 0 }))
}

// HTML writes one file that loads nothing.
func HTML(w io.Writer, p Page) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"safe": text.Safe, "key": func(s string) string { return strings.ToLower(text.Safe(s)) }, "title": text.Title, "count": text.Count,
		"time": text.Time, "day": report.Day, "dollars": report.Dollars, "cost": engine.MonthlyCost, "team": report.Team,
		"account": report.Account, "where": report.Where, "prose": report.Prose, "total": report.Total, "read": report.Read,
		"notRun": report.NotRun, "ignored": report.Ignored, "priceBasis": func() string { return judge.PriceBasis },
		"urgency": func(o engine.Outcome) int { return slices.Index(engine.Outcomes(), o) },
		"placeOf": func(e journal.Entry) string {
			return report.Where(engine.Finding{Place: e.Place, Account: e.Account, AccountName: e.AccountName})
		},
	}).Parse(markup)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	return cmp.Or(page.Execute(out, newView(p)), out.Flush())
}
