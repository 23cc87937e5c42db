package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/text"
)

const (
	// findingsShown is as many as a person reads in a chat.
	findingsShown = 8
	// longestParagraph keeps the whole within every service's limit, even when each character has to be escaped.
	longestParagraph = 550
	longestName      = 60
)

// Message is one run's news. One with neither findings nor actions is a test.
type Message struct {
	id, janitor string
	engine      *engine.Engine
	findings    []engine.Finding
	// actions are pauses and their ends, oldest first.
	actions []engine.Action
	// undoRuns are the commands that undo the runs whose writes it tells of.
	undoRuns []string
}

// NewMessage puts terminations, removals and failures first, and then the dearest.
func NewMessage(e *engine.Engine, janitor string, findings []engine.Finding) Message {
	rank := func(f engine.Finding) int { return slices.Index(engine.Outcomes(), f.Outcome) }
	findings = slices.SortedStableFunc(slices.Values(findings), func(a, b engine.Finding) int {
		return cmp.Or(urgency(a)-urgency(b), cmp.Compare(b.MonthlyCost, a.MonthlyCost), rank(a)-rank(b), cmp.Compare(a.Place, b.Place))
	})
	return Message{janitor: janitor, engine: e, findings: findings}
}

// urgency is lowest for a termination that is made or under way, which a person may still want to prevent.
// It goes by the fields that a stored finding keeps.
func urgency(f engine.Finding) int {
	underWay := f.Written || f.Outcome == engine.Waiting
	switch {
	case underWay && f.Action != "" && catalog.Find(f.Rule).AWS.Write.Terminates:
		return 0
	case f.Outcome == engine.Failed:
		return 1
	case f.Written:
		return 2
	}
	return 3
}

// Places names the findings' places, in order.
func (m Message) Places() []string {
	return lists.SortedSet(lists.Map(m.findings, func(f engine.Finding) string { return f.Place }))
}

// Summary has the counts and the place, and none of anybody's text.
func (m Message) Summary() string {
	var pause string
	if len(m.actions) > 0 {
		pause = "A person " + m.actions[len(m.actions)-1].Summary() + "."
	}
	if len(m.findings) == 0 {
		return cmp.Or(pause, "This is a test. Nothing was found or changed.")
	}
	places := m.Places()
	where := text.Place(places[0])
	if len(places) > 1 {
		where = text.Count(len(places), "place")
	}
	if cost := engine.MonthlyCost(m.findings); cost != 0 {
		where += ", about " + report.Dollars(cost) + " a month"
	}
	return strings.TrimSpace(strings.TrimSuffix(report.Total(engine.Report{Findings: m.findings}), ".") + " in " + where + ". " + pause)
}

// Title names the janitor, and sums the message up.
func (m Message) Title() string { return m.sender() + ": " + m.Summary() }

// sender adds the deployment's name, unless that says no more than "janitor".
func (m Message) sender() string {
	if slices.Contains([]string{"", "janitor", "cloud-janitor"}, strings.ToLower(m.janitor)) {
		return "Cloud janitor"
	}
	return "Cloud janitor (" + text.Clip(text.Safe(m.janitor), longestName) + ")"
}

// paragraphs is what follows the title: the first few findings, and the commands.
// It is plain text, which each format must keep from acting as markup.
func (m Message) paragraphs(shown int) (all []string) {
	all = m.pauses()
	for _, f := range m.findings[:min(len(m.findings), shown)] {
		f.Team, f.AccountName = text.Clip(text.Safe(f.Team), longestName), text.Clip(text.Safe(f.AccountName), longestName)
		heading := strings.TrimSuffix(fmt.Sprintf("%s: %s [%s %s] in %s; %s", strings.ToUpper(string(f.Outcome)),
			text.Clip(text.Safe(text.Title(f.Name, f.Item)), 150), f.Rule, f.ID, report.Where(f), report.Particulars(f)), "; ")
		paragraph := text.Clip(heading+"\n"+text.Safe(f.Reason)+".", longestParagraph)
		// A command is shown whole or not at all.
		if advice := "\n" + text.Safe(f.Advice); !f.Written && len(paragraph+advice) <= longestParagraph {
			paragraph += advice
		}
		all = append(all, paragraph)
	}
	if more := len(m.findings) - shown; more > 0 {
		all = append(all, fmt.Sprintf("And %d more. To see them all, run:\n%s", more, strings.Join(m.listCommands(), "\n")))
	}
	if undo := m.undoCommands(); len(undo) > 0 {
		all = append(all, "To put back what was removed, run:\n"+strings.Join(undo, "\n"))
	}
	return all
}

// pauses is one paragraph about the last few, or none.
func (m Message) pauses() []string {
	const shown, longestLine = 2, 240
	if len(m.actions) == 0 {
		return nil
	}
	latest := m.actions[max(len(m.actions)-shown, 0):]
	lines := lists.Map(latest, func(a engine.Action) string {
		said := strings.TrimSuffix(text.Time(a.Time)+": "+a.By+" "+a.Summary()+": "+a.Reason, ": ")
		return text.Clip(text.Safe(said), longestLine)
	})
	if earlier := len(m.actions) - len(latest); earlier > 0 {
		lines = append(lines, fmt.Sprintf("janitor log shows %d more before that.", earlier))
	}
	return []string{strings.Join(lines, "\n")}
}

func (m Message) command(words ...string) string {
	return strings.Trim(m.engine.Command(words...), "`")
}

// listCommands show all of the findings: the journal has the writes, and the status those that are open.
func (m Message) listCommands() (commands []string) {
	if len(m.actions) > 0 || slices.ContainsFunc(m.findings, func(f engine.Finding) bool { return f.Written }) {
		commands = append(commands, m.command("log", "--all"))
	}
	if slices.ContainsFunc(m.findings, func(f engine.Finding) bool { return !f.Written }) {
		commands = append(commands, m.command("status", "--all"))
	}
	return commands
}

func (m Message) undoCommands() []string {
	const mostIDs, mostRuns = 20, 4
	ids := lists.Pick(m.findings, func(f engine.Finding) (string, bool) {
		return f.ID, f.Written && strings.HasPrefix(f.Command, "janitor undo")
	})
	switch {
	case len(ids) == 0:
		return nil
	case len(ids) <= mostIDs:
		return []string{m.command(append([]string{"undo"}, ids...)...)}
	case len(m.undoRuns) > 0 && len(m.undoRuns) <= mostRuns:
		return m.undoRuns
	}
	return []string{m.command("undo", "--since", "TIME")}
}
