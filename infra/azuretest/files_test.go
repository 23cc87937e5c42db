package azuretest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

const root = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.2000s", err, text)
	}
	return value
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // the tests' own values always encode
	return string(text)
}

// module returns a file of infra/modules.
func module(t *testing.T, name string) string { return read(t, root, "infra/modules", name) }

// glob fails the test when nothing matches, so that a moved file cannot empty a loop.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func bicepFiles(t *testing.T) []string { return glob(t, "infra/*.bicep", "infra/modules/*.bicep") }

// captures returns the first group of every match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func without(list, others []string) []string {
	return slices.DeleteFunc(set(list), func(s string) bool { return slices.Contains(others, s) })
}

// same reports a difference in either direction.
func same(t *testing.T, what string, has, needs []string) {
	t.Helper()
	if missing := without(needs, has); len(missing) > 0 {
		t.Errorf("%s lacks %v", what, missing)
	}
	if spare := without(has, needs); len(spare) > 0 {
		t.Errorf("%s has %v to spare", what, spare)
	}
}
