//go:build integration

package awstest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/sim/rig"
)

// run returns a program's output, and fails the test unless it exits with the wanted status.
func run(t *testing.T, wanted int, env []string, program string, args ...string) string {
	t.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...), &said
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != wanted {
		t.Fatalf("%s %s: %v\n%s\n%s", program, strings.Join(args, " "), err, out[max(len(out)-4000, 0):], &said)
	}
	if wanted != 0 {
		return string(out) + said.String()
	}
	return string(out)
}

// tofu is a copy of the module, with OpenTofu set to install from a folder alone and to call moto alone.
type tofu struct {
	t   *testing.T
	dir string
	env []string
}

func newTofu(t *testing.T, moto string) tofu {
	dir, mirror := t.TempDir(), t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../terraform")))
	settings := filepath.Join(mirror, "settings")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n filesystem_mirror { path = %q }\n}\n", mirror), 0o600))
	tf := tofu{t, dir, append(rig.AWSEnv(moto), "TF_CLI_CONFIG_FILE="+settings, "TF_CLI_ARGS=-no-color", "TF_INPUT=0")}

	// conda files the provider under another registry's name than OpenTofu looks for, and only the last folder may be a link.
	tf.run("get")
	host := regexp.MustCompile(`provider\[([^/]+)/`).FindStringSubmatch(tf.run("providers"))[1]
	installed, err := filepath.Glob(filepath.Join(os.Getenv("CONDA_PREFIX"), "plugins/*/hashicorp/aws/*/*/terraform-provider-*"))
	if err != nil || len(installed) != 1 {
		t.Fatalf("the integration tests need conda-forge's terraform-provider-aws, and found %v (%v)", installed, err)
	}
	_, below, _ := strings.Cut(installed[0], "/hashicorp/")
	link := filepath.Join(mirror, host, "hashicorp", below)
	must(t, os.MkdirAll(filepath.Dir(link), 0o700))
	must(t, os.Symlink(installed[0], link))
	return tf
}

// in is the same for a folder below.
func (tf tofu) in(t *testing.T, folder string) tofu {
	return tofu{t, filepath.Join(tf.dir, folder), tf.env}
}

func (tf tofu) run(args ...string) string { return tf.exit(0, args...) }

func (tf tofu) exit(wanted int, args ...string) string {
	tf.t.Helper()
	return run(tf.t, wanted, tf.env, "tofu", append([]string{"-chdir=" + tf.dir}, args...)...)
}

// apply leaves out what moto lacks, and the mapping, for which it would start Docker.
func (tf tofu) apply(variables ...string) {
	tf.t.Helper()
	tf.run(slices.Concat([]string{
		"apply", "-auto-approve", "-parallelism=30", "-exclude=aws_lambda_function_recursion_config.this",
		"-exclude=aws_lambda_event_source_mapping.work",
	}, variables)...)
}

// planned returns each resource's attributes, by its address, as they would be after an apply with these variables.
func (tf tofu) planned(variables ...string) map[string]json.RawMessage {
	tf.t.Helper()
	tf.run(append([]string{"plan", "-refresh=false", "-out=plan"}, variables...)...)
	var plan struct {
		Changes []struct {
			Address string
			Change  struct{ After json.RawMessage }
		} `json:"resource_changes"`
	}
	must(tf.t, json.Unmarshal([]byte(tf.run("show", "-json", "plan")), &plan))
	resources := map[string]json.RawMessage{}
	for _, r := range plan.Changes {
		if string(r.Change.After) != "null" {
			resources[r.Address] = r.Change.After
		}
	}
	return resources
}

// variableOf spells a template's parameter as the module does.
func variableOf(parameter string) string {
	return strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(parameter, "${1}_$2"))
}

// variablesOf gives a module all that a stack was given. Each of the stack's parameters must have its variable.
func variablesOf(s *stack) (flags []string) {
	lists := map[string][]string{"enforce": nil, "include": nil}
	for name, p := range s.source.Parameters {
		variable, value := variableOf(name), s.values[name]
		switch list, rule, _ := strings.Cut(variable, "_"); {
		case name == "QueuePolicyRevision", value == "", value == "false":
		case value == "true":
			lists[list] = append(lists[list], strings.ReplaceAll(rule, "_", "-"))
		case p.Type == "CommaDelimitedList":
			lists[variable] = strings.Split(value, ",")
		default:
			flags = append(flags, "-var="+variable+"="+value)
		}
	}
	for variable, values := range lists {
		if len(values) > 0 {
			flags = append(flags, "-var="+variable+`=["`+strings.Join(values, `", "`)+`"]`)
		}
	}
	return flags
}
