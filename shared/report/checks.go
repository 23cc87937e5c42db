package report

import (
	"fmt"
	"strings"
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
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Checks lays out the doctor's list.
func (p *Page) Checks(checks []Check) {
	const indent = "             "
	counts := map[Status]int{}
	for _, c := range checks {
		counts[c.Status]++
		p.write(map[Status]colour{Failing: red, NotChecked: yellow}[c.Status], fmt.Sprintf("%-*s", len(indent), c.Status), c.Name+": "+c.Detail)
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
	p.Heading(strings.Join(totals, ", ") + ".")
}
