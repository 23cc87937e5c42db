package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/plan"
	"cloudjanitor/shared/text"
)

// Offer lays out all that a clean-up would remove, however much: nobody should agree to what they were not shown.
func (p *Page) Offer(review engine.Review) {
	whole := Page{Style: p.Style}
	whole.MaxPerOutcome = 0
	for _, line := range Read(review.Scanned, p.MaxPerOutcome > 0) {
		whole.Line("", line)
	}
	whole.Findings(review.Offered())
	whole.Final(review.Offer.Items, review.Offer.Warnings)
	whole.remarks(review.Errors, nil)
	whole.Gap()
	p.out.WriteString(whole.String())
}

// Unexplained shows all that a clean-up's second question is about.
func (p *Page) Unexplained(findings []engine.Finding) {
	p.MaxPerOutcome = 0
	p.List("NOTHING IS KNOWN OF THESE", lists.Map(findings, func(f engine.Finding) string {
		return text.Title(f.Name, f.Item) + ", in " + text.Place(f.Place) + " [" + f.ID + "]"
	}))
	p.Line("", "Nothing holds their addresses, and no machine is known to have left them. They may be leftovers from before the "+
		"audit log's days, or be set aside for machines to come. Removing them can be undone.")
}

// Final lists the items that cannot be undone.
func (p *Page) Final(items []plan.Item, warnings []string) {
	if items = slices.DeleteFunc(slices.Clone(items), plan.Item.CanBeUndone); len(items) > 0 {
		p.heading(red, fmt.Sprintf("CANNOT BE UNDONE (%d)", len(items)))
	}
	for _, item := range items {
		p.Line("  - ", item.Describe()+" ["+item.ID+"]")
	}
	for _, warning := range warnings {
		p.write(yellow, "", sentence(warning))
	}
}

// Undone says what became of one removal.
func Undone(u engine.Undone) string {
	if u.Removal == nil {
		return sentence(u.Error)
	}
	what := text.Title(u.Removal.Name, u.Removal.Item) + " (" + text.Place(u.Removal.Place) + ")"
	switch {
	case u.Error != "":
		return what + " is not back [" + u.ID + "]: " + sentence(u.Error)
	case u.WouldRestore:
		return what + " would be put back [" + u.ID + "]."
	case u.Restored:
		return what + " is back. The janitor will not remove it again for the same owner."
	}
	return what + " is there already; nothing was written."
}

func settings(s engine.Status) [][]string {
	writes, enforced := "not paused", "nothing, so it only reports"
	pauses := lists.Map(s.PausedAccounts, engine.Pause.String)
	if s.Pause != nil {
		pauses = slices.Insert(pauses, 0, s.Pause.String())
	}
	if len(pauses) > 0 {
		writes = "PAUSED: " + strings.Join(pauses, "; ")
	}
	if len(s.Enforced) > 0 {
		enforced = strings.Join(s.Enforced, ", ")
	}
	rows := [][]string{{"State:", s.State}, {"Writes:", writes}, {"Enforced:", enforced}, {"Budgets:", budgetsLeft(s.Budgets)}}
	if cost := Cost(s.Findings); cost != "" {
		rows = append(rows, []string{"Cost:", cost})
	}
	return rows
}

func budgetsLeft(budgets []engine.BudgetLeft) string {
	parts := lists.Map(budgets, func(b engine.BudgetLeft) string { return fmt.Sprintf("%d of %d %s", b.Left, b.Limit, b.Name) })
	return strings.Join(parts, " and ") + " are left this hour"
}

func placeRows(s engine.Status) (rows [][]string) {
	places := slices.Clone(s.Places)
	// Those with the most to look at come first, since a terminal may not have room for all.
	slices.SortStableFunc(places, func(a, b engine.PlaceStatus) int { return len(b.Open) - len(a.Open) })
	for _, place := range places {
		swept := "never"
		if !place.LastSweep.IsZero() {
			swept = text.Duration(s.Now.Sub(place.LastSweep).Round(time.Second)) + " ago"
		}
		if len(place.Only) > 0 {
			swept += " (only " + text.List(place.Only) + ")"
		}
		open := byOutcome(func(o engine.Outcome) int { return place.Open[o] })
		if open == "" {
			open = "none"
		}
		name := text.Place(place.Place)
		if len(place.Budgets) > 0 {
			name += " (" + budgetsLeft(place.Budgets) + ")"
		}
		rows = append(rows, []string{name, swept, open, fmt.Sprint(place.RemovedLastDay)})
	}
	return rows
}

func openLines(s engine.Status) (lines []string) {
	for _, f := range s.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s [%s %s] in %s", f.Outcome, text.Title(f.Name, f.Item), f.Rule, f.ID, text.Place(f.Place)))
	}
	return lines
}

// Status lays out a state on one screen.
func (p *Page) Status(s engine.Status) {
	p.Rows(settings(s), 10)
	var lines []string
	for _, row := range placeRows(s) {
		lines = append(lines, fmt.Sprintf("%s: swept %s; open: %s; %s removed in the last day", row[0], row[1], row[2], row[3]))
	}
	if len(lines) > 0 {
		p.Heading(fmt.Sprintf("PLACES (%d)", len(lines)))
		p.bullets(lines)
	}
	if p.Evidence {
		p.Findings(s.Findings)
	} else if len(s.Findings) > 0 {
		p.Heading(fmt.Sprintf("OPEN FINDINGS (%d; janitor explain ID says why)", len(s.Findings)))
		p.bullets(openLines(s))
	}
	p.remarks(s.Errors, s.Notes)
}

// Status adds a state's settings, places and open findings.
func (m *Markdown) Status(s engine.Status) {
	m.Table([]string{"Setting", "Value"}, settings(s))
	m.Table([]string{"Place", "Last sweep", "Open findings", "Removed in the last day"}, placeRows(s))
	m.List("Open findings", openLines(s))
	m.List("Errors", s.Errors)
	m.List("Notes", s.Notes)
}

// Removals counts items, and says how many of them cannot be undone.
func Removals(items []plan.Item) string {
	if final := slices.DeleteFunc(slices.Clone(items), plan.Item.CanBeUndone); len(final) > 0 {
		return fmt.Sprintf("%s, of which %d cannot be undone", text.Count(len(items), "removal"), len(final))
	}
	return text.Count(len(items), "removal") + " that can be undone"
}

// Question is what a person is asked before items are removed.
func Question(items []plan.Item) string { return "Carry out " + Removals(items) + "?" }
