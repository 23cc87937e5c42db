package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNoGeneratedPartIsStale(t *testing.T) {
	for _, file := range files() {
		content, err := os.ReadFile(filepath.Join("..", root, file))
		if err != nil {
			t.Fatal(err)
		}
		fresh, err := rewrite(file, content)
		if diff := cmp.Diff(string(fresh), string(content)); err != nil || diff != "" {
			t.Errorf("%s is stale; run go generate ./... (%v):\n%s", file, err, diff)
		}
	}
}

func TestAPartIsReplacedAtItsIndentAndAllElseIsKept(t *testing.T) {
	const before, after = "a:\n  # generated from the catalogue: aws-enforced\n", "  # end of the generated part\nb: 1\n"
	got, err := rewrite("template.yaml", []byte(before+"  - old\n"+after))
	part, kept := strings.CutPrefix(string(got), before)
	if err != nil || !kept || !strings.HasSuffix(part, after) || !strings.HasPrefix(part, `  - !If [DeadTargets, dead-targets, ""]`+"\n") ||
		strings.Contains(part, "old") {
		t.Errorf("got %v:\n%s", err, got)
	}
}

func TestAFileThatHasLostItsMarksIsAnError(t *testing.T) {
	if _, err := rewrite("template.yaml", []byte("a: 1\n")); err == nil {
		t.Error("there was no error")
	}
}
