package lists_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/internal/lists"
)

func TestEachKeepsTheOrderAndLeavesItsArgumentAlone(t *testing.T) {
	given := []string{"b1", "a1", "b2", "a1"}
	initial := func(s string) string { return s[:1] }
	for want, got := range map[string][]string{
		"b a b a":         lists.Map(given, initial),
		"b1 b2":           lists.Where(given, func(s string) bool { return s[0] == 'b' }),
		"1 2":             lists.Pick(given, func(s string) (string, bool) { return strings.CutPrefix(s, "b") }),
		"b 1 a 1 b 2 a 1": lists.FlatMap(given, func(s string) []string { return strings.Split(s, "") }),
		"b1 b2 a1 a1":     slices.Concat(lists.GroupBy(given, initial)...),
		"b1 a1 b2":        lists.Distinct(given),
		"a1 b1 b2":        lists.SortedSet(given),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	if !slices.Equal(given, []string{"b1", "a1", "b2", "a1"}) {
		t.Errorf("the argument became %q", given)
	}
	if last := lists.ToMap(given, func(s string) (string, string) { return initial(s), s }); len(last) != 2 || last["b"] != "b2" {
		t.Errorf("got %v", last)
	}
}

func TestAListOfNothingStaysAListInJSON(t *testing.T) {
	none := func(string) bool { return false }
	encoded, err := json.Marshal([][]string{lists.Map(nil, strings.ToLower), lists.Where([]string{"a"}, none), lists.Distinct([]string{})})
	if string(encoded) != "[[],[],[]]" {
		t.Errorf("got %s, %v", encoded, err)
	}
}
