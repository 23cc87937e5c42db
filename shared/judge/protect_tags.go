package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// ProtectingTag is one entry of protectTags. It is meant to be KEY or KEY=VALUE, but people copy tags from consoles, filters and
// other tools, and a spelling that protects nothing fails in silence. So it stands for every way in which it can be read.
type ProtectingTag struct {
	Entry    string
	readings []tagPattern
}

// tagPattern is in lower case. Each * stands for any text.
type tagPattern struct{ key, value string }

// ReadProtectingTag reads Team=Platform, Team:Platform, Team="Platform", Key=Team,Value=Platform, tag:Team=Plat* and lists of those alike.
func ReadProtectingTag(entry string) ProtectingTag {
	t := ProtectingTag{Entry: entry}
	plain := strings.Map(func(r rune) rune {
		if strings.ContainsRune("\"'`“”‘’{}[]", r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, strings.ToLower(entry))
	plain = regexp.MustCompile(`(?:key|name)\s*[=:]\s*([^,]+),\s*values?\s*[=:]`).ReplaceAllString(plain, "$1=")
	plain = regexp.MustCompile(`(^|[\s,;])(?:tags?[:.]|tag-key=|key=)`).ReplaceAllString(plain, "$1")
	plain = regexp.MustCompile(`(=\s*[^\s=]+)\s+([^\s=]+\s*=)`).ReplaceAllString(plain, "$1,$2")
	// The entry as it stands comes first: a key or a value may hold any of these characters.
	t.add(strings.ToLower(entry))
	var lastKey string
	for part := range strings.FieldsFuncSeq(plain, func(r rune) bool { return strings.ContainsRune(",;|&", r) }) {
		t.add(part)
		if key, _, hasValue := strings.Cut(part, "="); hasValue {
			lastKey = key
		} else if lastKey != "" {
			t.add(lastKey + "=" + part)
		}
	}
	return t
}

// add takes one tag as a key alone, and as a key and a value at each place where it could be parted.
func (t *ProtectingTag) add(tag string) {
	tag = strings.TrimSpace(tag)
	t.readings = append(t.readings, tagPattern{tag, "*"})
	separators := `\s*=[=>]?\s*`
	if !strings.Contains(tag, "=") {
		separators = `\s*:\s*|\s+`
	}
	for _, at := range regexp.MustCompile(separators).FindAllStringIndex(tag, -1) {
		t.readings = append(t.readings, tagPattern{tag[:at[0]], cmp.Or(tag[at[1]:], "*")})
	}
}

// Protects reports whether a tag is the entry's, in any letter case.
func (t ProtectingTag) Protects(key, value string) bool {
	key, value = strings.ToLower(strings.TrimSpace(key)), strings.ToLower(strings.TrimSpace(value))
	return slices.ContainsFunc(t.readings, func(p tagPattern) bool { return fits(key, p.key) && fits(value, p.value) })
}

func fits(text, pattern string) bool {
	start, rest, wild := strings.Cut(pattern, "*")
	text, starts := strings.CutPrefix(text, start)
	if !wild || !starts {
		return starts && text == ""
	}
	for part := range strings.SplitSeq(rest[:strings.LastIndex(rest, "*")+1], "*") {
		if _, text, starts = strings.Cut(text, part); !starts {
			return false
		}
	}
	return strings.HasSuffix(text, rest[strings.LastIndex(rest, "*")+1:])
}
