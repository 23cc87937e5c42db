package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A configuration holds webhook URLs and routing keys, and a slip of a comma or an indent can put one anywhere.
// Its errors reach logs and chats, so they repeat only what is plainly a few words or numbers.

// quoteIfPlain is empty for text that could be a secret.
func quoteIfPlain(text string) string {
	const longest, word = 32, `(?:[A-Za-z]{1,20}\d{0,2}|\d{1,12}[a-z]{0,7})`
	if len(text) > longest || !regexp.MustCompile(`^-?(?:`+word+`(?:[-_./, ]`+word+`)*[-*]?)?$`).MatchString(text) {
		return ""
	}
	return strconv.Quote(text)
}

func quote(value string) string { return cmp.Or(quoteIfPlain(value), "the value") }

// quoteEntry counts i from 0.
func quoteEntry(value string, i int) string {
	return cmp.Or(quoteIfPlain(value), fmt.Sprint("entry ", i+1))
}

// isReference reports whether text can be a path, an ARN or a URL, as opposed to the content of a file or that in base64.
func isReference(text string) bool {
	const longestName = 255
	return !strings.ContainsAny(text, "\n{\"") && !strings.Contains(text, ": ") &&
		!slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' }), func(name string) bool {
			return len(name) > longestName
		})
}
