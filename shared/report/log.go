package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

// The journal can be far larger than memory should be, so each form of the log writes an entry as soon as it has it.

// Entries hands over a journal's entries, oldest first.
type Entries func(visit func(journal.Entry) error) error

// LogAsText keeps only the latest entries if the style limits them.
func LogAsText(w io.Writer, style Style, state string, each Entries) error {
	var latest []journal.Entry
	total := 0
	show := func(e journal.Entry) error {
		page := Page{Style: style}
		page.entry(e)
		_, err := io.WriteString(w, page.String())
		return err
	}
	page := Page{Style: style}
	err := each(func(e journal.Entry) error {
		if total++; style.MaxPerOutcome == 0 {
			return show(e)
		}
		latest = append(latest, e)
		latest = latest[len(latest)-page.shown(total, 2):]
		return nil
	})
	if err != nil {
		return err
	}
	if hidden := total - len(latest); style.MaxPerOutcome > 0 && hidden > 0 {
		page.write(faint, "", fmt.Sprintf("... %d earlier writes (--all shows them; --since and --rule narrow them)", hidden))
	}
	for _, e := range latest {
		page.entry(e)
	}
	if total == 0 {
		page.write(bold, "", "The journal has no write in that time.")
	} else {
		page.out.WriteByte('\n')
		page.write(bold, "", text.Count(total, "write")+". janitor undo ID puts one back.")
	}
	page.Line("State: ", state)
	_, err = io.WriteString(w, page.String())
	return err
}

// LogAsMarkdown writes one table.
func LogAsMarkdown(w io.Writer, each Entries) error {
	var empty Markdown
	empty.Journal(nil)
	if _, err := io.WriteString(w, strings.TrimSuffix(empty.String(), "\n")); err != nil {
		return err
	}
	return each(func(e journal.Entry) error {
		var m Markdown
		m.entry(e)
		_, err := io.WriteString(w, m.String())
		return err
	})
}

// LogAsJSON writes one object. If the journal cannot be read to its end, the object's errors say so, and so does the result.
func LogAsJSON(w io.Writer, state string, each Entries) error {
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
	if err := add("{\n  \"version\": 1,\n  \"state\": ", state); err != nil {
		return err
	}
	out.WriteString(",\n  \"entries\": [")
	separator, end := "\n    ", "]"
	readErr := each(func(e journal.Entry) error {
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
