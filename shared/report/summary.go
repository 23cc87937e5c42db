package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Share is one team's, rule's or account's part of what is left.
type Share struct {
	Name        string
	Findings    int
	MonthlyCost float64
}

// Summary is what is left, what it costs and whose it is. Each list has the dearest first.
type Summary struct {
	Left                      []engine.Finding
	ByTeam, ByRule, ByAccount []Share
}

// Summarize leaves out what was removed.
func Summarize(findings []engine.Finding) Summary {
	left := lists.Where(findings, func(f engine.Finding) bool { return f.Outcome != engine.Removed })
	return Summary{left, sharesBy(left, Team), sharesBy(left, func(f engine.Finding) string { return f.Rule }), sharesBy(left, Account)}
}

// sharesBy takes Search and search for one team.
func sharesBy(findings []engine.Finding, name func(engine.Finding) string) []Share {
	groups := lists.GroupBy(findings, func(f engine.Finding) string { return strings.ToLower(name(f)) })
	shares := lists.Map(groups, func(same []engine.Finding) Share { return Share{name(same[0]), len(same), engine.MonthlyCost(same)} })
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.MonthlyCost, a.MonthlyCost), b.Findings-a.Findings, cmp.Compare(a.Name, b.Name))
	})
	return shares
}

// DearestFirst keeps the order of those that cost the same.
func DearestFirst(findings []engine.Finding) []engine.Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b engine.Finding) int {
		return cmp.Compare(b.MonthlyCost, a.MonthlyCost)
	})
}

// Team is a finding's, or says that it has none.
func Team(f engine.Finding) string { return cmp.Or(f.Team, "(no team)") }

// Account gives the name and the ID of the account that has a finding's resource.
func Account(f engine.Finding) string {
	if f.AccountName == "" {
		return f.HomeAccount()
	}
	return f.AccountName + " (" + f.HomeAccount() + ")"
}

// Where says where a finding's resource is and, if that is another account, where its machine was.
func Where(f engine.Finding) string {
	if f.Account == "" {
		return NamedPlace(f.Place, f.AccountName)
	}
	cloud, _, _ := strings.Cut(f.Place, "/")
	return NamedPlace(cloud+"/"+f.Account, f.AccountName) + ", for " + text.Place(f.Place)
}

// NamedPlace gives "prod-eu (account 111122223333, eu-west-1)", or what there is of it.
func NamedPlace(place, accountName string) string {
	if accountName == "" {
		return text.Place(place)
	}
	return accountName + " (" + text.Place(place) + ")"
}

// Dollars is empty for what has no price.
func Dollars(monthlyCost float64) string {
	if monthlyCost == 0 {
		return ""
	}
	return fmt.Sprintf("$%.2f", monthlyCost)
}

// Day is empty for the zero time.
func Day(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}

// Particulars gives a finding's team, cost and age, as far as it has them.
func Particulars(f engine.Finding) string {
	var parts []string
	if f.Team != "" {
		parts = append(parts, "team "+f.Team)
	}
	if f.MonthlyCost != 0 {
		parts = append(parts, Dollars(f.MonthlyCost)+" a month")
	}
	if !f.Since.IsZero() && f.Outcome != engine.Removed {
		parts = append(parts, "since "+Day(f.Since))
	}
	return strings.Join(parts, ", ")
}

type breakdown struct {
	of     string
	shares []Share
}

func (s Summary) breakdowns() []breakdown {
	all := []breakdown{{"Team", s.ByTeam}, {"Rule", s.ByRule}, {"Account", s.ByAccount}}
	return lists.Where(all, func(b breakdown) bool { return len(b.shares) > 0 })
}

// summary has the shares side by side with their names last, since a name can be of any length.
func (p *Page) summary(s Summary) {
	for _, b := range s.breakdowns() {
		p.Heading("BY " + strings.ToUpper(b.of))
		n := p.shown(len(b.shares), 2)
		for _, share := range b.shares[:n] {
			p.Line(fmt.Sprintf("  %10s  %5d  ", Dollars(share.MonthlyCost), share.Findings), share.Name)
		}
		p.more(len(b.shares)-n, "")
	}
}

func (m *Markdown) summary(s Summary) {
	for _, b := range s.breakdowns() {
		m.Table([]string{b.of, "Findings", "Cost a month"}, lists.Map(b.shares, func(share Share) []string {
			return []string{share.Name, fmt.Sprint(share.Findings), Dollars(share.MonthlyCost)}
		}))
	}
}
