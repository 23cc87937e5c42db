package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

func title(o engine.Outcome) (string, colour) {
	name := strings.ToUpper(strings.ReplaceAll(string(o), "-", " "))
	switch o {
	case engine.Failed, engine.Unknown:
		return name, red
	case engine.Removed:
		return name, green
	case engine.Waiting:
		return name, bold
	}
	return name, yellow
}

func with(findings []engine.Finding, o engine.Outcome) []engine.Finding {
	return lists.Where(findings, func(f engine.Finding) bool { return f.Outcome == o })
}

// Report lays out a run: the findings by outcome, then the errors, then one line of totals.
func (p *Page) Report(r engine.Report) {
	many := areMany(r.Findings)
	if many {
		p.write(bold, "", strings.TrimSpace(Total(r)+" "+Cost(r.Findings)))
		p.summary(Summarize(r.Findings))
	}
	p.Findings(r.Findings)
	if len(r.Skipped) > 0 {
		p.heading(yellow, fmt.Sprintf("SKIPPED (%d)", len(r.Skipped)))
		lines := make([]string, len(r.Skipped))
		for i, s := range r.Skipped {
			lines[i] = text.Title(s.Name, s.Item) + ", " + text.Place(s.Place) + " [" + s.ID + "]: " + sentence(s.Reason)
		}
		p.bullets(lines)
	}
	p.remarks(r.Errors, r.Notes)
	p.Gap()
	for _, line := range Read(r.Scanned, !p.Evidence) {
		p.Line("", line)
	}
	if cost := Cost(r.Findings); cost != "" && !many {
		p.Line("", cost)
	}
	p.write(bold, "", Total(r))
	if r.Undo != "" && r.Count(engine.Removed) != 1 { // a single removal has shown its own command
		p.Line("", "To put back all that this run removed and can put back, run:")
		p.command("  ", r.Undo)
	}
}

func (p *Page) remarks(errors, notes []string) {
	if len(errors) > 0 {
		p.heading(red, fmt.Sprintf("ERRORS (%d)", len(errors)))
		p.bullets(errors)
	}
	p.List("NOTES", notes)
}

// List lays out a section of plain lines, unless there are none.
func (p *Page) List(title string, lines []string) {
	if len(lines) > 0 {
		p.Heading(title)
		p.bullets(lines)
	}
}

func (p *Page) bullets(lines []string) {
	p.Rows(lists.Map(lines, func(line string) []string { return []string{"  - ", line} }), 0)
}

// Findings lays out findings by outcome and place. Those that one dead machine left are shown together.
func (p *Page) Findings(findings []engine.Finding) {
	if areMany(findings) {
		p.digest(findings)
		return
	}
	for _, outcome := range engine.Outcomes() {
		list := DearestFirst(with(findings, outcome))
		if len(list) == 0 {
			continue
		}
		name, c := title(outcome)
		groups, heading := byMachine(list), fmt.Sprintf("%s (%d)", name, len(list))
		onePlace := !slices.ContainsFunc(list, func(f engine.Finding) bool { return Where(f) != Where(list[0]) })
		if onePlace {
			heading += " in " + Where(list[0])
		}
		p.heading(c, heading)
		n := p.shown(len(groups), 1)
		for _, group := range groups[:n] {
			p.group(group, !onePlace)
		}
		hidden := slices.Concat(groups[n:]...)
		p.more(len(hidden), ": "+byResource(hidden))
	}
}

// byMachine also puts together the instances that are reported for one reason, such as those of a launch loop.
func byMachine(findings []engine.Finding) [][]engine.Finding {
	return lists.GroupBy(findings, func(f engine.Finding) string {
		if strings.Contains(f.Command, instanceIDs) {
			return f.Place + " " + f.Reason
		}
		return f.Place + " " + cmp.Or(f.Machine, f.ID)
	})
}

// group says each reason and each piece of advice once, for the findings in a row that share them.
func (p *Page) group(findings []engine.Finding, withPlace bool) {
	if len(findings) > 1 && findings[0].Machine != "" {
		p.write(faint, "  ", "Left by "+findings[0].Machine+":")
	}
	for len(findings) > 0 {
		n := 1
		for n < len(findings) && sameStory(findings[0], findings[n]) {
			n++
		}
		p.story(findings[:n], withPlace)
		findings = findings[n:]
	}
}

func sameStory(a, b engine.Finding) bool {
	asB := strings.NewReplacer(a.ID, b.ID, instanceIDs+a.Item, instanceIDs+b.Item)
	oneCommand := a.Command == b.Command || a.Advice == "" || strings.HasPrefix(a.Command, "janitor ") ||
		strings.Contains(a.Command, instanceIDs)
	return a.Reason == b.Reason && asB.Replace(a.Advice) == b.Advice && oneCommand
}

// instanceIDs is the flag of AWS's commands that takes many instances.
const instanceIDs = " --instance-ids "

func (p *Page) story(findings []engine.Finding, withPlace bool) {
	first := findings[0]
	evidence := lists.Distinct(lists.FlatMap(findings, func(f engine.Finding) []string { return f.Evidence }))
	n := p.shown(len(findings), rowsPerItem)
	for _, f := range findings[:n] {
		p.write(bold, "  ", text.Title(f.Name, f.Item)+"  ["+f.Rule+" "+f.ID+"]  "+Particulars(f))
		if f.ManagedBy != "" {
			p.Line("    Of:   ", f.ManagedBy)
		}
	}
	p.more(len(findings)-n, "")
	if withPlace {
		p.Line("    In:   ", Where(first))
	}
	p.Line("    Why:  ", sentence(first.Reason))
	for _, line := range evidence {
		if p.Evidence {
			p.write(faint, "          - ", line)
		}
	}
	if first.Advice != "" {
		p.Line("    Next: ", Prose(first))
	}
	if first.Command != "" {
		p.command("          ", commandForAll(findings))
	}
}

// byResource counts findings in their resources, fullest first.
func byResource(findings []engine.Finding) string {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.Name]++
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%d in %s", counts[name], name)
	}
	return text.List(names)
}

// Total sums a report up in one line.
func Total(r engine.Report) string {
	parts := byOutcome(r.Count)
	total := text.Count(len(r.Findings), "finding") + ": " + parts
	switch {
	case parts != "":
	case len(r.Errors) > 0:
		total = "No findings, but this is no all-clear"
	case len(r.Skipped) > 0:
		total = "Nothing was removed"
	case len(r.Scanned) == 0:
		total = "Nothing was read, so this is no all-clear"
	case r.Partial:
		total = "No findings in what was judged, and the notes say what was not"
	default:
		total = "Nothing stale was found"
	}
	if n := len(lists.Where(r.Findings, engine.Finding.TakenAway)); n > r.Count(engine.Removed) {
		total += "; " + text.Count(n, "removal") + " made in all"
	}
	if len(r.Skipped) > 0 {
		total += fmt.Sprintf("; %d skipped", len(r.Skipped))
	}
	if len(r.Errors) > 0 {
		total += "; " + text.Count(len(r.Errors), "error")
	}
	if r.Ignored > 0 {
		total += "; " + text.Count(r.Ignored, "event") + " ignored"
	}
	return total + "."
}

func byOutcome(count func(engine.Outcome) int) string {
	var parts []string
	for _, outcome := range engine.Outcomes() {
		if n := count(outcome); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	return strings.Join(parts, ", ")
}
