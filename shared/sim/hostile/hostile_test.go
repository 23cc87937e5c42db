package hostile

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNoHistoryBreaksAPromise(t *testing.T) {
	t.Parallel()
	counts := Counts{}
	for seed := range uint64(400) {
		h := Generate(seed + 1)
		result := Play(h)
		if len(result.Violations) > 0 {
			t.Fatalf("seed %d:\n%s", h.Seed, strings.Join(Play(Shrink(h)).Story, "\n"))
		}
		counts.Add(result.Counts)
	}
	for _, what := range counts.Missing() {
		t.Errorf("among the %s, no history had %q, so nothing was shown about it", what.Group, what.Name)
	}
}

func TestTheManualListsEverySituationThatCannotBeToldAndNoOther(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/safety.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed []situation
	_, section, _ := strings.Cut(string(manual), "## What you must protect by tag")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\*`).FindAllStringSubmatch(section, -1) {
		listed = append(listed, situation(row[1]))
	}
	if !slices.Equal(listed, situations()) {
		t.Errorf("the manual lists %q, and the histories name %q", listed, situations())
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		if Generate(seed).settings.organization {
			continue // its places run side by side, in no fixed order
		}
		if first, second := Play(Generate(seed)), Play(Generate(seed)); !reflect.DeepEqual(first, second) {
			t.Fatalf("seed %d:\n%s\n\nand then:\n%s", seed, strings.Join(first.Story, "\n"), strings.Join(second.Story, "\n"))
		}
	}
}

func TestShrinkingKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	t.Parallel()
	needed := []string{"kill", scanAndApply}
	h := History{
		steps: []step{
			{kind: "wait"}, {kind: "kill"}, {kind: "stop"},
			{kind: scanAndApply, mishaps: []mishap{{kind: denial}, {kind: death}}}, {kind: scan},
		},
	}
	got := shrink(h, func(h History) bool {
		return slices.ContainsFunc(h.steps, func(s step) bool { return s.kind == "kill" }) &&
			slices.ContainsFunc(h.steps, func(s step) bool {
				return slices.ContainsFunc(s.mishaps, func(m mishap) bool { return m.kind == death })
			})
	})
	if len(got.steps) != len(needed) || got.steps[0].kind != needed[0] || len(got.steps[1].mishaps) != 1 {
		t.Errorf("shrunk to %+v", got.steps)
	}
}

func BenchmarkHistory(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		Play(Generate(seed))
	}
}

func TestEveryMutantStillHasItsPlaceInTheCode(t *testing.T) {
	t.Parallel()
	table, err := os.ReadFile("../../../scripts/mutants.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		if source, err := os.ReadFile("../../" + fields[1]); err != nil || strings.Count(string(source), fields[2]) != 1 {
			t.Errorf("%s: %s does not hold %q exactly once (%v)", fields[0], fields[1], fields[2], err)
		}
	}
}
