package sim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// selected applies EC2's filters and paging. field gives a thing's values for a filter's name, and false for one that is not modelled.
// EC2 cuts the page first and filters it then, so a page can be empty and have a next one.
// Only a filter with an index comes before the cut.
func selected[T any](q *query, all []T, field func(T, string) ([]string, bool), indexes ...string) ([]T, *Fault) {
	names := q.list("Filter", ".Name")
	if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(indexes, name) }) {
		part, fault := paged(q, all)
		if fault != nil {
			return nil, fault
		}
		return filtered(q, part, field)
	}
	found, fault := filtered(q, all, field)
	if fault != nil {
		return nil, fault
	}
	return paged(q, found)
}

func filtered[T any](q *query, all []T, field func(T, string) ([]string, bool)) ([]T, *Fault) {
	total := 0
	for n, name := range q.list("Filter", ".Name") {
		values := q.list("Filter."+strconv.Itoa(n+1)+".Value", "")
		if total += len(values); total > 200 {
			return nil, refused("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
		}
		matches, known := matcher(values), true
		all = slices.DeleteFunc(all, func(thing T) bool {
			has, ok := field(thing, name)
			known = known && ok
			return !slices.ContainsFunc(has, matches)
		})
		if !known {
			return nil, refused("InvalidParameterValue", "The filter '"+name+"' is invalid")
		}
	}
	return all, nil
}

func paged[T any](q *query, all []T) ([]T, *Fault) {
	if !q.form.Has("MaxResults") {
		return all, nil
	}
	size, _ := strconv.Atoi(q.form.Get("MaxResults"))
	if size < 5 || size > 1000 {
		return nil, refused("InvalidParameterValue", "MaxResults must be between 5 and 1000")
	}
	part, next := page(q.world, all, q.form.Get("NextToken"), size)
	q.set("nextToken", next)
	return part, nil
}

// matcher treats * and ? as wildcards, as EC2 does.
func matcher(values []string) func(string) bool {
	exact := map[string]bool{}
	var patterns []string
	for _, v := range values {
		exact[v] = true
		if strings.ContainsAny(v, "*?") {
			patterns = append(patterns, strings.NewReplacer(`\*`, ".*", `\?`, ".?").Replace(regexp.QuoteMeta(v)))
		}
	}
	if patterns == nil {
		return func(s string) bool { return exact[s] }
	}
	wild := regexp.MustCompile("(?s)^(?:" + strings.Join(patterns, "|") + ")$")
	return func(s string) bool { return exact[s] || wild.MatchString(s) }
}

func one(value string) ([]string, bool) { return []string{value}, true }

func tagField(tags Tags, filter string) ([]string, bool) {
	key, isTag := strings.CutPrefix(filter, "tag:")
	if value, has := tags[key]; isTag && has {
		return one(value)
	}
	return nil, isTag
}

func where[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
