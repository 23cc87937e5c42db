// Package text handles other people's text: reading files as they are saved, and showing it without letting it act.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"cloudjanitor/shared/internal/lists"
)

// Safe spells out the characters that could move the cursor, start a line or reorder the display.
func Safe(s string) string {
	if !strings.ContainsFunc(s, IsUnsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if IsUnsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsUnsafe reports whether a terminal or a log viewer could act on the character, or hide it.
func IsUnsafe(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsGraphic(r) }

// Command joins words into a line for a POSIX shell, between backticks.
func Command(words ...string) string { return Commands(words) }

// Commands is Command for several that run one after the other.
func Commands(commands ...[]string) string {
	lines := lists.Map(commands, func(words []string) string { return Safe(shellescape.QuoteCommand(words)) })
	return "`" + strings.Join(lines, " && ") + "`"
}

// SplitAdvice parts advice that ends in a command, as in "To fix it, run `x`.", into "To fix it, run:" and the bare command.
// Only the first and the last backtick count, so one inside a quoted name stays as it is.
func SplitAdvice(advice string) (prose, command string) {
	prose, command, _ = strings.Cut(advice, "`")
	command, ends := strings.CutSuffix(command, "`.")
	if !ends {
		return advice, ""
	}
	return strings.TrimRight(prose, ": ") + ":", command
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
func List(items []string) string { return ListAndMore(items, 0) }

// ListAndMore is List for the first items of a list that has so many more.
func ListAndMore(items []string, more int) string {
	const shown = 10
	if more += max(len(items)-shown, 0); more == 0 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:min(shown, len(items))], ", "), more)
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

// Title names an item in its resource.
func Title(name, item string) string {
	if item == "" || strings.Contains(name, item) {
		return name
	}
	return item + " in " + name
}

// Place spells aws/ACCOUNT/REGION or azure/SUBSCRIPTION for people.
func Place(name string) string {
	if account, isAWS := strings.CutPrefix(name, "aws/"); isAWS {
		return "account " + strings.Replace(account, "/", ", ", 1)
	}
	return strings.Replace(name, "azure/", "subscription ", 1)
}

// Size gives "16 MiB" for a round number of bytes, and the exact count otherwise.
func Size(bytes int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if one := int64(1) << (30 - 10*i); bytes > 0 && bytes%one == 0 {
			return fmt.Sprintf("%d %s", bytes/one, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}
