package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

// The journal can be far larger than memory should be, so each form of the log writes an entry as soon as it has it.

// Entries hands over a journal's entries, oldest first.
type Entries func(visit func(journal.Entry) error) error

// Log is a state's journal, with what people did to the janitor itself in the same time.
type Log struct {
	State   string
	Entries Entries
	Actions []engine.Action
}

// logLine is a write, or else an action.
type logLine struct {
	entry  *journal.Entry
	action engine.Action
}

// each hands over both kinds, oldest first.
func (l Log) each(visit func(logLine) error) error {
	actions := l.Actions
	upTo := func(due func(engine.Action) bool) (err error) {
		for ; err == nil && len(actions) > 0 && due(actions[0]); actions = actions[1:] {
			err = visit(logLine{action: actions[0]})
		}
		return err
	}
	err := l.Entries(func(e journal.Entry) error {
		if err := upTo(func(a engine.Action) bool { return !a.Time.After(e.Time) }); err != nil {
			return err
		}
		return visit(logLine{entry: &e})
	})
	if err != nil {
		return err
	}
	return upTo(func(engine.Action) bool { return true })
}

func (p *Page) logLine(line logLine) {
	if line.entry != nil {
		p.entry(*line.entry)
	} else {
		p.action(line.action)
	}
}

// AsText keeps only the latest lines if the style limits them.
func (l Log) AsText(w io.Writer, style Style) error {
	var latest []logLine
	total := 0
	page := Page{Style: style}
	err := l.each(func(line logLine) error {
		if total++; style.MaxPerOutcome == 0 {
			one := Page{Style: style}
			one.logLine(line)
			_, err := io.WriteString(w, one.String())
			return err
		}
		latest = append(latest, line)
		latest = latest[len(latest)-page.shown(total, 2):]
		return nil
	})
	if err != nil {
		return err
	}
	if hidden := total - len(latest); style.MaxPerOutcome > 0 && hidden > 0 {
		page.write(faint, "", fmt.Sprintf("... %d earlier ones (--all shows them; --since and --rule narrow them)", hidden))
	}
	for _, line := range latest {
		page.logLine(line)
	}
	if total > 0 {
		page.out.WriteByte('\n')
	}
	if writes := total - len(l.Actions); writes == 0 {
		page.write(bold, "", "The journal has no write in that time.")
	} else {
		page.write(bold, "", text.Count(writes, "write")+". janitor undo ID puts one back.")
	}
	page.Line("State: ", l.State)
	_, err = io.WriteString(w, page.String())
	return err
}

// AsMarkdown writes one table.
func (l Log) AsMarkdown(w io.Writer) error {
	var empty Markdown
	empty.Journal(nil)
	if _, err := io.WriteString(w, strings.TrimSuffix(empty.String(), "\n")); err != nil {
		return err
	}
	return l.each(func(line logLine) error {
		var m Markdown
		if line.entry != nil {
			m.entry(*line.entry)
		} else {
			m.action(line.action)
		}
		_, err := io.WriteString(w, m.String())
		return err
	})
}

// AsJSON writes one object. If the journal cannot be read to its end, the object's errors say so, and so does the result.
func (l Log) AsJSON(w io.Writer) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(textio.SafeJSON{To: &out})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("    ", "  ")
	add := func(before string, value any) error {
		out.WriteString(before)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		out.Truncate(out.Len() - len("\n"))
		_, err := out.WriteTo(w)
		return err
	}
	if err := add("{\n  \"version\": 1,\n  \"state\": ", l.State); err != nil {
		return err
	}
	if len(l.Actions) > 0 {
		if err := add(",\n  \"actions\": ", l.Actions); err != nil {
			return err
		}
	}
	out.WriteString(",\n  \"entries\": [")
	separator, end := "\n    ", "]"
	readErr := l.Entries(func(e journal.Entry) error {
		err := add(separator, e)
		separator, end = ",\n    ", "\n  ]"
		return err
	})
	if out.WriteString(end); readErr != nil {
		_ = add(",\n  \"errors\": ", []string{readErr.Error()}) // a writer that fails does so again below
	}
	out.WriteString("\n}\n")
	_, err := out.WriteTo(w)
	return cmp.Or(readErr, err)
}
