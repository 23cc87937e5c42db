package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Many findings are not read one by one. They come after a summary, in sections that say their advice once.

// areMany reports whether findings lie in several accounts, or are mostly a list of costs.
func areMany(findings []engine.Finding) bool {
	const fewPriced = 3
	return slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.HomeAccount() != findings[0].HomeAccount() }) ||
		len(lists.Where(findings, func(f engine.Finding) bool { return f.MonthlyCost != 0 })) > fewPriced
}

// Prose is a finding's advice without its command.
func Prose(f engine.Finding) string {
	return strings.TrimSpace(strings.TrimSuffix(f.Advice, f.Command))
}

// byAdvice returns sections of one outcome, rule and advice: first what failed or was removed, and then the dearest.
func byAdvice(findings []engine.Finding) [][]engine.Finding {
	rank := func(f engine.Finding) int { return slices.Index(engine.Outcomes(), f.Outcome) }
	urgent := slices.Index(engine.Outcomes(), engine.Removed)
	sections := lists.GroupBy(DearestFirst(findings), func(f engine.Finding) [3]string {
		return [3]string{string(f.Outcome), f.Rule, Prose(f)}
	})
	slices.SortStableFunc(sections, func(a, b []engine.Finding) int {
		return cmp.Or(min(rank(a[0]), urgent+1)-min(rank(b[0]), urgent+1), cmp.Compare(b[0].MonthlyCost, a[0].MonthlyCost),
			rank(a[0])-rank(b[0]))
	})
	return sections
}

// size gives "(117, $1234.00 a month)".
func size(section []engine.Finding) string {
	if cost := engine.MonthlyCost(section); cost != 0 {
		return fmt.Sprintf("(%d, %s a month)", len(section), Dollars(cost))
	}
	return fmt.Sprintf("(%d)", len(section))
}

func shareReason(section []engine.Finding) bool {
	return !slices.ContainsFunc(section, func(f engine.Finding) bool { return f.Reason != section[0].Reason })
}

// sharesCommand reports whether a finding's command can take the others' IDs too.
func sharesCommand(f engine.Finding) bool {
	return strings.HasPrefix(f.Command, "janitor ") && strings.Contains(f.Command, f.ID)
}

// sharedCommands gives one for all the findings whose commands differ only in their IDs.
func sharedCommands(section []engine.Finding) []string {
	alike := lists.GroupBy(lists.Where(section, sharesCommand), func(f engine.Finding) string {
		return strings.ReplaceAll(f.Command, f.ID, "")
	})
	return lists.Map(alike, commandForAll)
}

// commandForAll widens the first finding's command. undo and remove take their IDs as words, and --only as one list.
func commandForAll(findings []engine.Finding) string {
	first := findings[0]
	ids := lists.Map(findings, func(f engine.Finding) string { return f.ID })
	items := lists.Map(findings, func(f engine.Finding) string { return f.Item })
	return strings.NewReplacer("--only "+first.ID, "--only "+strings.Join(ids, ","), " "+first.ID, " "+strings.Join(ids, " "),
		instanceIDs+first.Item, instanceIDs+strings.Join(items, " ")).Replace(first.Command)
}

func (p *Page) digest(findings []engine.Finding) {
	for _, section := range byAdvice(findings) {
		first, oneReason := section[0], shareReason(section)
		name, c := title(first.Outcome)
		p.heading(c, name+": "+first.Rule+" "+size(section))
		if oneReason {
			p.Line("  Why:  ", sentence(first.Reason))
		}
		// A command for several names only those that are shown.
		shown := section[:p.shown(len(section), 1)]
		if first.Advice != "" {
			p.Line("  Next: ", adviceForAll(first))
		}
		for _, command := range sharedCommands(shown) {
			p.command("        ", command)
		}
		for _, alike := range lists.GroupBy(shown, func(f engine.Finding) string { return f.Reason }) {
			p.digestItems(alike, !oneReason)
		}
		p.more(len(section)-len(shown), "")
	}
}

// adviceForAll is a section's advice. It cannot end in "run:" where the commands stand beside their findings.
func adviceForAll(f engine.Finding) string {
	if prose, leadsIn := strings.CutSuffix(Prose(f), " run:"); leadsIn && !sharesCommand(f) {
		return prose + " run its command."
	}
	return Prose(f)
}

// digestItems shows findings that have one reason. The reason comes after the last, and above any command that is for one alone.
func (p *Page) digestItems(alike []engine.Finding, withReason bool) {
	const indent = "    "
	for i, f := range alike {
		p.Line("  - ", strings.TrimSuffix(what(f)+" ["+f.ID+"] in "+Where(f)+"; "+Particulars(f), "; "))
		ownCommand := f.Command != "" && !sharesCommand(f)
		if withReason && (ownCommand || i == len(alike)-1) {
			p.Line(indent+"Why:  ", sentence(f.Reason))
		}
		for _, line := range f.Evidence {
			if p.Evidence {
				p.write(faint, indent+"  - ", line)
			}
		}
		if ownCommand {
			p.command(indent, f.Command)
		}
	}
}

func what(f engine.Finding) string {
	if f.ManagedBy == "" {
		return text.Title(f.Name, f.Item)
	}
	return text.Title(f.Name, f.Item) + " (of " + f.ManagedBy + ")"
}

// findings adds a table for each section, without the columns that would be empty.
func (m *Markdown) findings(findings []engine.Finding) {
	type column struct {
		title string
		cell  func(engine.Finding) string
	}
	for _, section := range byAdvice(findings) {
		first, oneReason := section[0], shareReason(section)
		m.Heading(string(first.Outcome) + ": " + first.Rule + " " + size(section))
		if oneReason {
			m.Paragraph("Why: " + sentence(first.Reason))
		}
		if first.Advice != "" {
			m.Paragraph("Next: " + adviceForAll(first))
		}
		for _, command := range sharedCommands(section) {
			m.out.WriteString(code(command) + "\n\n")
		}
		columns := lists.Where([]column{
			{"Cost a month", func(f engine.Finding) string { return escape(Dollars(f.MonthlyCost)) }},
			{"ID", func(f engine.Finding) string { return f.ID }},
			{"What", func(f engine.Finding) string { return escape(what(f)) }},
			{"Team", func(f engine.Finding) string { return escape(f.Team) }},
			{"Where", func(f engine.Finding) string { return escape(Where(f)) }},
			{"Since", func(f engine.Finding) string { return Day(f.Since) }},
			{"Why", func(f engine.Finding) string { return unless(oneReason, escape(sentence(f.Reason))) }},
			{"Command", func(f engine.Finding) string {
				return unless(f.Command == "" || sharesCommand(f), codeInTable(f.Command))
			}},
		}, func(c column) bool {
			return slices.ContainsFunc(section, func(f engine.Finding) bool { return c.cell(f) != "" })
		})
		m.table(lists.Map(columns, func(c column) string { return c.title }), lists.Map(section, func(f engine.Finding) []string {
			return lists.Map(columns, func(c column) string { return c.cell(f) })
		}))
	}
}

func unless(leftOut bool, cell string) string {
	if leftOut {
		return ""
	}
	return cell
}
