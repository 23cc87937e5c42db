// Package lists has the operations on slices that the standard library lacks. None changes its argument, and each keeps the order.
package lists

import "slices"

// Map converts each item. The result is never nil, so it is [] in JSON.
func Map[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// Pick converts each item, and leaves out those for which convert says false.
func Pick[From, To any](list []From, convert func(From) (To, bool)) (picked []To) {
	for _, item := range list {
		if converted, wanted := convert(item); wanted {
			picked = append(picked, converted)
		}
	}
	return picked
}

// FlatMap joins the lists that the items give.
func FlatMap[From, To any](list []From, expand func(From) []To) []To {
	return slices.Concat(Map(list, expand)...)
}

// Where returns the wanted items. The result is nil only if the list is.
func Where[T any](list []T, wanted func(T) bool) []T {
	kept := list[:0:0]
	for _, item := range list {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// ToMap makes an entry of each item. Of two with one key, the later wins.
func ToMap[T any, K comparable, V any](list []T, entry func(T) (K, V)) map[K]V {
	entries := make(map[K]V, len(list))
	for _, item := range list {
		key, value := entry(item)
		entries[key] = value
	}
	return entries
}

// Set has the key of each item.
func Set[T any, K comparable](list []T, key func(T) K) map[K]bool {
	return ToMap(list, func(item T) (K, bool) { return key(item), true })
}

// GroupBy splits a list by key, in the order of first appearance.
func GroupBy[T any, K comparable](list []T, key func(T) K) (groups [][]T) {
	position := map[K]int{}
	for _, item := range list {
		k := key(item)
		if _, seen := position[k]; !seen {
			position[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[k]] = append(groups[position[k]], item)
	}
	return groups
}

// Distinct drops repeats.
func Distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return Where(list, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return !repeated
	})
}

// SortedSet drops repeats, and alone of these functions sorts.
func SortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
