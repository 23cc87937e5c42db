package engine

import (
	"maps"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/judge"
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
	configured := lists.Map(e.Config.ProtectTags, judge.ReadProtectingTag)
	for _, tags := range all {
		for key := range tags.Values {
			if isProtectTag(key) {
				return tags.Of + " has the tag " + ProtectTag
			}
		}
		for _, tag := range configured {
			for key, value := range tags.Values {
				if tag.Protects(key, value) {
					return tags.Of + " has the tag " + tag.Entry
				}
			}
		}
	}
	return ""
}

func isProtectTag(key string) bool { return strings.EqualFold(strings.TrimSpace(key), ProtectTag) }

// ProtectedBy says which of a thing's tags protects it, or returns "". It is for advice, since the engine guards its own writes.
func (p *Pass) ProtectedBy(tags map[string]string) string {
	return p.run.protectedBy([]Tags{{Of: "it", Values: tags}})
}

// WithoutProtection returns the tags that do not protect.
func (p *Pass) WithoutProtection(tags map[string]string) map[string]string {
	rest := maps.Clone(tags)
	maps.DeleteFunc(rest, func(key, _ string) bool { return isProtectTag(key) })
	for _, tag := range lists.Map(p.Config.ProtectTags, judge.ReadProtectingTag) {
		maps.DeleteFunc(rest, tag.Protects)
	}
	return rest
}
