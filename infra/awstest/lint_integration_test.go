//go:build integration

package awstest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func lint(t *testing.T, templates ...string) (string, error) {
	// The launcher that conda-forge ships does not start, so the module is called directly.
	cmd := exec.CommandContext(t.Context(), "python", append([]string{"-c", "from cfnlint.runner import main; main()", "--include-checks",
		"I", "--regions", "us-east-1", "us-gov-west-1", "cn-north-1", "--template"}, templates...)...)
	cmd.Env = append(cmd.Environ(), "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestCfnLintFindsNothingInAnyTemplate(t *testing.T) {
	templates, err := filepath.Glob("../*.yaml")
	must(t, err)
	templates = slices.DeleteFunc(templates, func(path string) bool { return !bytes.Contains(read(t, path), []byte("\nResources:")) })
	if !slices.Contains(templates, memberTemplate) {
		t.Fatalf("found only %v", templates)
	}
	if out, err := lint(t, append(templates, janitorTemplate, "../drill/aws.yaml")...); err != nil || out != "" {
		t.Errorf("cfn-lint: %v\n%s", err, out)
	}
}

func TestCfnLintFailsOnAWarning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "template.yaml")
	unused := bytes.Replace(read(t, forwardTemplate), []byte("Parameters:\n"), []byte("Parameters:\n  Unused: {Type: String}\n"), 1)
	must(t, os.WriteFile(path, unused, 0o600))
	if out, err := lint(t, path); err == nil || !bytes.Contains([]byte(out), []byte("W2001")) {
		t.Errorf("cfn-lint: %v\n%s", err, out)
	}
}
