package report

import (
	"cmp"
	"fmt"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Status is a check's result.
type Status string

// The results. A check that could not be made is never OK.
const (
	OK         Status = "ok"
	Failing    Status = "failed"
	NotChecked Status = "not checked"
	// Note is information, with nothing to pass or fail.
	Note Status = "note"
)

// Check is one line of the doctor's list.
type Check struct {
	Name string `json:"name"`
	// Kind is the name without its place, for a check that is made in each.
	Kind   string `json:"-"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Checks lays out what failed, the notes and a summary. With Evidence set it lists every check.
func (p *Page) Checks(checks []Check) {
	const indent = "             "
	counts := map[Status]int{}
	for _, c := range checks {
		counts[c.Status]++
	}
	if !p.Evidence {
		checks = summarize(checks)
	}
	for _, c := range checks {
		p.write(map[Status]colour{Failing: red, NotChecked: yellow}[c.Status],
			fmt.Sprintf("%-*s", len(indent), c.Status), c.Name+": "+c.Detail)
		if c.Fix != "" {
			p.Advice(indent+"Fix: ", c.Fix)
		}
	}
	var totals []string
	for _, s := range []Status{OK, Failing, NotChecked} {
		if counts[s] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[s], s))
		}
	}
	if p.Evidence {
		p.Heading(strings.Join(totals, ", ") + ".")
	} else {
		p.Heading(strings.Join(totals, ", ") + ". --all lists every check.")
	}
}

// summarize leaves out what passed, and makes one line of the checks that say the same of several places.
func summarize(checks []Check) []Check {
	notOK := lists.Where(checks, func(c Check) bool { return c.Status != OK })
	alike := lists.GroupBy(notOK, func(c Check) Check {
		if c.Status == Note && c.Kind != "" {
			c.Detail = ""
		}
		return Check{Status: c.Status, Kind: cmp.Or(c.Kind, c.Name), Detail: c.Detail}
	})
	return lists.Map(alike, func(same []Check) Check {
		if len(same) > 1 {
			same[0].Name += " and " + text.Count(len(same)-1, "more place")
		}
		return same[0]
	})
}
