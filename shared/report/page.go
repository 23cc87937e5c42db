// Package report renders what the engine returns, for terminals, tickets and programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

// Style says how text is laid out. Its zero value suits a pipe: no colour, no wrapping, nothing left out.
type Style struct {
	Colour bool
	// Width, unless 0, is where lines are wrapped.
	Width int
	// MaxPerOutcome, unless 0, is how many items of a section are shown in full.
	MaxPerOutcome int
	// Evidence adds each finding's evidence.
	Evidence bool
}

type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "1;31"
	green  colour = "1;32"
	yellow colour = "1;33"
	cyan   colour = "36"
)

// Page gathers lines. All text passes through it, and so through text.Safe.
type Page struct {
	Style
	out strings.Builder
}

func (p *Page) String() string { return p.out.String() }

// Gap leaves one empty line, unless the page is empty.
func (p *Page) Gap() {
	if p.out.Len() > 0 && !strings.HasSuffix(p.out.String(), "\n\n") {
		p.out.WriteByte('\n')
	}
}

// Heading starts a section.
func (p *Page) Heading(title string) { p.heading(bold, title) }

func (p *Page) heading(c colour, title string) {
	p.Gap()
	p.write(c, "", title)
}

// Line wraps a text after a lead, and indents the further lines as far.
func (p *Page) Line(lead, body string) { p.write(plain, lead, body) }

func (p *Page) write(c colour, lead, body string) {
	lead = text.Safe(lead)
	indent := utf8.RuneCountInString(lead)
	line, used := "", indent
	for word := range strings.SplitSeq(text.Safe(body), " ") {
		size := utf8.RuneCountInString(word)
		if p.Width > 0 && line != "" && used+size > p.Width {
			p.emit(c, lead, line)
			lead = strings.Repeat(" ", indent)
			line = ""
			used = indent
		}
		line, used = line+word+" ", used+size+1
	}
	p.emit(c, lead, line)
}

// Advice sets the command that advice may end in on a line of its own.
func (p *Page) Advice(lead, advice string) {
	prose, command := text.SplitAdvice(advice)
	p.Line(lead, prose)
	if command != "" {
		p.command(strings.Repeat(" ", max(len(lead), 2)), command)
	}
}

// Rows lays out a table. All columns but the last have the given widths.
func (p *Page) Rows(rows [][]string, widths ...int) {
	n := p.shown(len(rows), rowsPerItem)
	for _, row := range rows[:n] {
		lead := ""
		for i, width := range widths {
			lead += fmt.Sprintf("%-*s", width, row[i])
		}
		p.Line(lead, row[len(widths)])
	}
	p.more(len(rows)-n, "")
}

func (p *Page) more(hidden int, detail string) {
	if hidden > 0 {
		p.write(faint, "  ", fmt.Sprintf("... and %d more (--all shows them)%s", hidden, detail))
	}
}

// command is never wrapped, so that it can be pasted.
func (p *Page) command(indent, line string) { p.emit(cyan, indent, text.Safe(line)) }

func (p *Page) emit(c colour, lead, line string) {
	line = strings.TrimRight(line, " ")
	if p.Colour && c != plain {
		line = "\x1b[" + string(c) + "m" + line + "\x1b[0m"
	}
	p.out.WriteString(lead + line + "\n")
}

// An item such as a finding takes about as much room as this many rows of a list.
const rowsPerItem = 4

// shown returns how many of n things to show, when perItem of them take the room of one item.
func (p *Page) shown(n, perItem int) int {
	if most := p.MaxPerOutcome * perItem; most > 0 && n > most+1 {
		return most
	}
	return n
}

// JSON writes one value. Characters that could act on a terminal are escaped, which leaves the value the same.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(textio.SafeJSON{To: w})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func sentence(s string) string {
	if s == "" || strings.HasSuffix(s, ".") {
		return s
	}
	return s + "."
}
