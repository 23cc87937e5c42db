package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// Read says what a run read, a line for each place. With brief set, many places share one line.
func Read(scanned []engine.Scanned, brief bool) (lines []string) {
	const few = 8
	total := map[string]int{}
	for _, s := range scanned {
		lines = append(lines, "Read in "+NamedPlace(s.Place, s.AccountName)+": "+counts(s.Read)+".")
		for kind, n := range s.Read {
			total[kind] += n
		}
	}
	if brief && len(lines) > few {
		return []string{"Read in " + text.Count(len(lines), "place") + " (--all lists them): " + counts(total) + "."}
	}
	return lines
}

// counts gives "3 target groups" for targetGroups.
func counts(read map[string]int) string {
	capital := regexp.MustCompile(`[A-Z]`)
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(read)) {
		noun := strings.ToLower(capital.ReplaceAllString(strings.TrimSuffix(kind, "s"), " $0"))
		parts = append(parts, text.Count(read[kind], strings.Replace(noun, " ip", " IP", 1)))
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

// Cost totals what the findings cost, or is empty if none has a price.
func Cost(findings []engine.Finding) string {
	priced := lists.Where(findings, func(f engine.Finding) bool { return f.MonthlyCost != 0 })
	if len(priced) == 0 {
		return ""
	}
	return fmt.Sprintf("About $%.2f a month goes on %s with a price (%s).", engine.MonthlyCost(priced),
		text.Count(len(priced), "finding"), judge.PriceBasis)
}

// NotRun names the optional rules that a scan left out, or is empty.
func NotRun(r engine.Report) string {
	if len(r.NotRun) == 0 {
		return ""
	}
	return "Optional rules not run (--rule all runs them): " + strings.Join(r.NotRun, ", ") + "."
}
