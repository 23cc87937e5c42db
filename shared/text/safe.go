// Package text handles other people's text: reading files as they are saved, and showing it without letting it act.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// Safe spells out the characters that could move the cursor, start a line or reorder the display.
func Safe(s string) string {
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func unsafe(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsGraphic(r) }

// Command joins words into a line for a POSIX shell, between backticks, which tell the renderers not to break it.
func Command(words ...string) string {
	safe := make([]string, len(words))
	for i, word := range words {
		// A backtick in a name would end the marked span early and leave an open quote on the clipboard.
		safe[i] = strings.ReplaceAll(Safe(word), "`", `\x60`)
	}
	return "`" + shellescape.QuoteCommand(safe) + "`"
}

// Clip shortens s to at most limit bytes, at a character boundary.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len("...")], "") + "..."
}

// Count gives "1 target" or "3 targets".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List names the first few items and counts the rest.
func List(items []string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Time is the one way in which times are shown to people.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

// Duration gives 30m, not 30m0s.
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}
