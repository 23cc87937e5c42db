// Package export writes the reports that are sent round as files. The functions do not import it: html/template would double their size.
package export

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

// field is a column, under its name in the JSON.
type field struct{ name, value string }

func fieldsOf(f engine.Finding) []field {
	var cost, reversible string
	if f.MonthlyCost != 0 {
		cost = strconv.FormatFloat(f.MonthlyCost, 'f', 2, 64)
	}
	if f.Reversible != nil {
		reversible = strconv.FormatBool(*f.Reversible)
	}
	return []field{
		{"id", f.ID}, {"monthlyCost", cost}, {"team", f.Team}, {"accountName", f.AccountName}, {"account", f.HomeAccount()},
		{"place", f.Place}, {"rule", f.Rule}, {"outcome", string(f.Outcome)}, {"since", timestamp(f.Since)}, {"name", f.Name},
		{"item", f.Item}, {"reason", f.Reason}, {"advice", f.Advice}, {"command", f.Command}, {"evidence", strings.Join(f.Evidence, "; ")},
		{"action", f.Action}, {"reversible", reversible}, {"due", timestamp(f.Due)}, {"machine", f.Machine}, {"managedBy", f.ManagedBy},
		{"resource", f.Resource},
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// CSV writes a row for each finding, dearest first.
func CSV(w io.Writer, findings []engine.Finding) error {
	// Without a byte-order mark, Excel reads UTF-8 as the system's code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	// Where the list separator is a semicolon, a spreadsheet begins a cell after each of those too.
	formula := regexp.MustCompile(`^()([\t\r]|\s*[-=+@＝＋－＠])|(;"*)([-=+@])`)
	rows := [][]string{lists.Map(fieldsOf(engine.Finding{}), func(c field) string { return c.name })}
	for _, f := range report.DearestFirst(findings) {
		rows = append(rows, lists.Map(fieldsOf(f), func(c field) string {
			return text.Safe(formula.ReplaceAllString(c.value, "$1$3'$2$4"))
		}))
	}
	return csv.NewWriter(w).WriteAll(rows)
}
