package engine

import (
	"maps"
	"strings"
)

// ProtectTag is the key that blocks writes, in any letter case and with any value.
const ProtectTag = "janitor:protect"

// Tags are those of a thing that a write would change, or of one that contains it.
type Tags struct {
	// Of names the thing, as in "the target group".
	Of     string
	Values map[string]string
}

// protectedBy says which tag blocks a write, or returns "".
func (e *Engine) protectedBy(all []Tags) string {
	for _, tags := range all {
		for _, protects := range append([]string{ProtectTag}, e.Config.ProtectTags...) {
			if hasTag(tags.Values, protects) {
				return tags.Of + " has the tag " + protects
			}
		}
	}
	return ""
}

// WithoutProtection returns the tags that do not protect.
func (p *Pass) WithoutProtection(tags map[string]string) map[string]string {
	rest := maps.Clone(tags)
	maps.DeleteFunc(rest, func(key, value string) bool {
		return p.run.protectedBy([]Tags{{Values: map[string]string{key: value}}}) != ""
	})
	return rest
}

// hasTag matches KEY or KEY=VALUE in any letter case. A key can hold "=" itself, so both readings count.
func hasTag(tags map[string]string, wanted string) bool {
	same := func(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }
	wantedKey, wantedValue, hasValue := strings.Cut(wanted, "=")
	for key, value := range tags {
		if same(key, wanted) || same(key+"="+value, wanted) || hasValue && same(key, wantedKey) && same(value, wantedValue) {
			return true
		}
	}
	return false
}
