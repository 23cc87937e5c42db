package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/explain"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

func (p *Page) entry(e journal.Entry) {
	p.write(map[journal.Result]colour{journal.Done: bold, journal.Accepted: yellow, journal.Unrecorded: red}[e.Result],
		text.Time(e.Time)+"  ", e.Summary())
	why := sentence(e.Reason)
	if e.Detail != "" {
		why += " " + sentence("Result: "+e.Detail)
	}
	if e.Result == journal.Unrecorded {
		why += " Its process stopped or could not read it back; the next run finds out."
	}
	p.Line("    Why:  ", why)
	p.Line("    ID:   ", e.ID+" ("+e.Rule+" in "+whereWritten(e)+")")
	p.Line("    By:   ", e.By())
}

func whereWritten(e journal.Entry) string {
	where := Where(engine.Finding{Place: e.Place, Account: e.Account, AccountName: e.AccountName})
	if e.Team != "" {
		where += ", team " + e.Team
	}
	return where
}

func (p *Page) action(a engine.Action) {
	p.write(yellow, text.Time(a.Time)+"  ", a.Summary())
	if a.Reason != "" {
		p.Line("    Why:  ", sentence(a.Reason))
	}
	p.Line("    By:   ", a.By)
}

// Recorded lays out all that the journal has on one write.
func (p *Page) Recorded(e journal.Entry) {
	p.entry(e)
	for _, evidence := range e.Evidence {
		p.Line("          - ", evidence)
	}
	var prior bytes.Buffer
	if json.Indent(&prior, e.Prior, "", "  ") == nil {
		p.Line("    ", "As it was:")
		for line := range strings.SplitSeq(prior.String(), "\n") {
			p.emit(plain, "      ", text.Safe(line))
		}
	}
}

// Explanation starts with the answer to "did the janitor do this?".
func (p *Page) Explanation(x explain.Explanation) {
	if x.Local != "" {
		p.write(yellow, "", LocalState(x))
	}
	p.Heading(Answer(x))
	for _, s := range sections(x) {
		p.List(strings.ToUpper(s.title), s.lines)
	}
	if len(x.Findings) > 0 {
		p.Heading("WHY IT STAYS OR GOES")
	}
	n := p.shown(len(x.Findings), 1)
	for _, f := range x.Findings[:n] {
		f.Reason = string(f.Outcome) + ": " + f.Reason
		p.story([]engine.Finding{f.Finding}, true)
		for _, v := range f.Guards {
			p.write(map[bool]colour{true: faint, false: yellow}[v.Passed], fmt.Sprintf("    %-5s %-12s", verdict(v), v.Guard), v.Detail)
		}
	}
	p.more(len(x.Findings)-n, "")
	p.remarks(x.Errors, x.Notes)
	if undo := x.Undo; undo != "" {
		p.Heading("To put back the last removal, run:")
		p.command("  ", undo)
	}
}

func verdict(v engine.GuardResult) string {
	return map[bool]string{true: "pass", false: "STOP"}[v.Passed]
}

// LocalState comes before the answer, since "no" from a laptop's state says nothing of a deployment.
func LocalState(x explain.Explanation) string {
	return "This knows only this machine's state (" + x.Local + "). A deployed janitor keeps its own: " +
		"pass --stack, --function or --app to ask that."
}

// Answer says in one line what the janitor has done to the subject.
func Answer(x explain.Explanation) string {
	counts := map[journal.Result]int{}
	for _, e := range x.Journal {
		if !e.Undo {
			counts[e.Result]++
		}
	}
	switch {
	case counts[journal.Done]+counts[journal.Accepted] > 0:
		return x.Subject + ": the janitor made " + text.Count(counts[journal.Done]+counts[journal.Accepted], "removal") + "."
	case counts[journal.Unrecorded] > 0:
		return x.Subject + ": the janitor began a removal whose result is not recorded."
	case len(x.Holders)+len(x.Timeline)+len(x.Pointers)+len(x.Findings) == 0:
		return x.Subject + ": this state's journal has no removal, and nothing else is known of it."
	}
	return x.Subject + ": this state's journal has no removal."
}

type section struct {
	title string
	lines []string
}

func sections(x explain.Explanation) []section {
	held := section{title: "Held now by"}
	timeline := section{title: "Timeline"}
	pointers := section{title: "What points at it"}
	for _, h := range x.Holders {
		held.lines = append(held.lines, h.Label()+" in "+path.Base(h.Network)+" ("+text.Place(h.Place)+")")
	}
	for _, m := range x.Timeline {
		timeline.lines = append(timeline.lines, text.Time(m.Time)+"  "+m.What+" ("+text.Place(m.Place)+")")
	}
	for _, at := range x.Pointers {
		pointers.lines = append(pointers.lines, at.Item+" in "+at.Name+", for "+at.Machine+" ("+text.Place(at.Place)+")")
	}
	return []section{held, timeline, pointers}
}
