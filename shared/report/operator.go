package report

import (
	"fmt"
	"slices"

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

// Removals counts items, and says how many of them cannot be undone.
func Removals(items []plan.Item) string {
	if final := slices.DeleteFunc(slices.Clone(items), plan.Item.CanBeUndone); len(final) > 0 {
		return fmt.Sprintf("%s, of which %d cannot be undone", text.Count(len(items), "removal"), len(final))
	}
	return text.Count(len(items), "removal") + " that can be undone"
}

// Question is what a person is asked before items are removed.
func Question(items []plan.Item) string { return "Carry out " + Removals(items) + "?" }
