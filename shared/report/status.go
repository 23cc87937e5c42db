package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Settings are the labels and values of what a state is set to do.
func Settings(s engine.Status) [][]string {
	writes, enforced := "not paused", "nothing, so it only reports"
	pauses := lists.Map(s.PausedAccounts, engine.Pause.String)
	if s.Pause != nil {
		pauses = slices.Insert(pauses, 0, s.Pause.String())
	}
	if len(pauses) > 0 {
		writes = "PAUSED: " + strings.Join(pauses, "; ")
	}
	if len(s.Enforced) > 0 {
		if enforced = strings.Join(s.Enforced, ", "); len(s.EnforceIn) > 0 {
			enforced += ", only in " + strings.Join(s.EnforceIn, ", ")
		}
	}
	rows := [][]string{{"State:", s.State}, {"Writes:", writes}, {"Enforced:", enforced}, {"Budgets:", budgetsLeft(s.Budgets)}}
	if cost := Cost(s.Findings); cost != "" {
		rows = append(rows, []string{"Cost:", cost})
	}
	if len(s.Ignores) > 0 {
		rows = append(rows, []string{"Ignored:", text.Count(len(s.Ignores), "finding")})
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
		name := NamedPlace(place.Place, place.AccountName)
		if len(place.Budgets) > 0 {
			name += " (" + budgetsLeft(place.Budgets) + ")"
		}
		rows = append(rows, []string{name, swept, open, fmt.Sprint(place.RemovedLastDay)})
	}
	return rows
}

func openLines(s engine.Status) []string {
	return lists.Map(slices.Concat(byAdvice(s.Findings)...), func(f engine.Finding) string {
		line := fmt.Sprintf("%s: %s [%s %s] in %s; %s", f.Outcome, text.Title(f.Name, f.Item), f.Rule, f.ID, Where(f), Particulars(f))
		return strings.TrimSuffix(line, "; ")
	})
}

// Ignored says what is ignored, by whom, why and for how long.
func Ignored(i engine.Ignore) string {
	return strings.TrimSpace(i.What+" ["+i.ID+"]") + " is ignored until " + text.Time(i.Until) + ", by " + i.By + ": " + sentence(i.Reason)
}

// Status lays out a state on one screen.
func (p *Page) Status(s engine.Status) {
	p.Rows(Settings(s), 10)
	if areMany(s.Findings) {
		p.summary(Summarize(s.Findings))
	}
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
		p.List("IGNORED", lists.Map(s.Ignores, Ignored))
	} else if len(s.Findings) > 0 {
		p.Heading(fmt.Sprintf("OPEN FINDINGS (%d; janitor explain ID says why)", len(s.Findings)))
		p.bullets(openLines(s))
	}
	p.remarks(s.Errors, s.Notes)
}

// Status adds a state's settings, places and open findings.
func (m *Markdown) Status(s engine.Status) {
	m.Table([]string{"Setting", "Value"}, Settings(s))
	if areMany(s.Findings) {
		m.summary(Summarize(s.Findings))
	}
	m.Table([]string{"Place", "Last sweep", "Open findings", "Removed in the last day"}, placeRows(s))
	m.findings(s.Findings)
	m.List("Ignored", lists.Map(s.Ignores, Ignored))
	m.List("Errors", s.Errors)
	m.List("Notes", s.Notes)
}
