package awstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// recordingGo writes, in place of a program, how it was asked to build one. The two paths are left out, as they must differ.
const recordingGo = `#!/usr/bin/env bash
call="CGO_ENABLED=$CGO_ENABLED $GOOS/$GOARCH"
while [[ $# -gt 0 ]]; do
  case $1 in
  -C) cd "$2" && shift ;;
  -o) output=$2 && shift ;;
  *) call+=" $1" ;;
  esac
  shift
done
[[ -f go.mod ]] && mkdir -p "$(dirname "$output")" && echo "$call" >"$output"
`

func TestSAMBuildsTheSameSmallProgramAsThePackagingScript(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("make is not installed")
	}
	var template struct {
		Resources map[string]struct {
			Metadata struct {
				BuildMethod string `yaml:"BuildMethod"`
			} `yaml:"Metadata"`
			Properties struct {
				CodeURI string `yaml:"CodeUri"`
			} `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	must(t, yaml.Unmarshal(read(t, janitorTemplate), &template))
	function := template.Resources["Function"]
	if function.Metadata.BuildMethod != "makefile" {
		t.Fatalf("the builder %q does not run the Makefile", function.Metadata.BuildMethod)
	}

	work := filepath.Join(t.TempDir(), "it's a $folder")
	bin, scratch, artifacts, dist := filepath.Join(work, "bin"), filepath.Join(work, "scratch"), filepath.Join(work, "artifacts"),
		filepath.Join(work, "dist")
	must(t, os.MkdirAll(bin, 0o700))
	must(t, os.WriteFile(filepath.Join(bin, "go"), []byte(recordingGo), 0o700))
	must(t, os.WriteFile(filepath.Join(bin, "zip"), []byte("#!/bin/sh\n: >\"$2\"\n"), 0o700))
	// SAM builds in a copy of CodeUri, so what the build needs must be below that.
	must(t, os.MkdirAll(filepath.Join(scratch, "scripts"), 0o700))
	for _, name := range []string{"Makefile", "go.mod", "scripts/package.sh"} {
		content := read(t, filepath.Join(filepath.Dir(janitorTemplate), function.Properties.CodeURI, name))
		must(t, os.WriteFile(filepath.Join(scratch, name), content, 0o600))
	}
	for output, command := range map[string][]string{
		"ARTIFACTS_DIR=" + artifacts: {"make", "--makefile", filepath.Join(scratch, "Makefile"), "build-Function"},
		"DIST=" + dist:               {"bash", "scripts/package.sh", "aws"},
	} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = scratch
		cmd.Env = append(cmd.Environ(), output, "VERSION=1", "CGO_ENABLED=1", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}

	built, packaged := string(read(t, filepath.Join(artifacts, "bootstrap"))), string(read(t, filepath.Join(dist, "aws/bootstrap")))
	if built != packaged {
		t.Errorf("SAM builds with %q, and the script with %q", built, packaged)
	}
	for _, part := range []string{"CGO_ENABLED=0", "linux/arm64", "-trimpath", "-tags lambda.norpc", "-ldflags -s -w", "./functions/aws"} {
		if !strings.Contains(built, part) {
			t.Errorf("the build lacks %s: %s", part, built)
		}
	}
	if files, err := os.ReadDir(artifacts); err != nil || len(files) != 1 {
		t.Errorf("SAM would upload %v (%v)", files, err)
	}
}
