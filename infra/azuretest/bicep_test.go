//go:build integration

package azuretest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/sim"
)

// bicep fails on a warning too, since a misspelt property is only that.
func bicep(t *testing.T, args ...string) string {
	t.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bicep", append(args, "--stdout", "--no-restore")...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil || said.Len() > 0 {
		t.Fatalf("bicep %v: %v\n%s", args, err, &said)
	}
	return string(out)
}

// A build reports the warnings of every file that it reaches, so one build covers them all.
func TestEveryBicepFileBuildsWithNoWarning(t *testing.T) {
	bicep(t, "build", filepath.Join(root, "infra/main.bicep"))
	reached := glob(t, "infra/main.bicep")
	for i := 0; i < len(reached); i++ {
		for _, name := range captures(`(?m)^(?:module \w+|import .* from) '(.+?)'`, read(t, reached[i])) {
			if file := filepath.Join(filepath.Dir(reached[i]), name); !slices.Contains(reached, file) {
				reached = append(reached, file)
			}
		}
	}
	for _, file := range without(bicepFiles(t), reached) {
		bicep(t, "build", file)
	}
}

// choice is what the template makes of one setting of its parameters.
type choice struct {
	Enforce, Config string
	Roles           []string
}

// evaluate has Bicep compute the expressions, as it does for a parameter file.
func evaluate(t *testing.T, expressions []string) []choice {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"choices.bicep": module(t, "choices.bicep"),
		"sink.bicep":    "param results array\noutput results array = results\n",
		"test.bicepparam": "using 'sink.bicep'\nimport { enforceSetting, grantedRoles, janitorConfig } from 'choices.bicep'\n" +
			"param results = [\n" + strings.Join(expressions, "\n") + "\n]\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	built := decode[struct{ ParametersJSON string }](t, bicep(t, "build-params", filepath.Join(dir, "test.bicepparam")))
	return decode[struct {
		Parameters struct{ Results struct{ Value []choice } }
	}](t, built.ParametersJSON).Parameters.Results.Value
}

func TestForEverySettingARuleIsEnforcedExactlyWhenItHasItsRole(t *testing.T) {
	const given = `{ enforce: ['stale-routes'], settle: '2m', azure: { resourceGroups: ['nodes'] } }`
	_, writing := azureRules()
	var expressions []string
	type setting struct {
		on      []string
		refresh bool
	}
	var wanted []setting
	for _, on := range slices.AppendSeq([][]string{nil, writing}, slices.Chunk(writing, 1)) {
		var switches []string
		for _, rule := range writing {
			switches = append(switches, fmt.Sprintf("'%s': %t", rule, slices.Contains(on, rule)))
		}
		for _, refresh := range []bool{false, true} {
			wanted = append(wanted, setting{on, refresh})
			expressions = append(expressions, fmt.Sprintf(
				"{ enforce: enforceSetting({ %[1]s }), roles: grantedRoles({ %[1]s }, %[2]t), config: string(janitorConfig(%[3]s, "+
					"['%[4]s'], ['platform'], '%[5]s/', %[2]t)) }",
				strings.Join(switches, ", "), refresh, given, sim.Subscription, sim.Endpoint))
		}
	}
	choices := evaluate(t, expressions)
	if len(choices) != len(wanted) {
		t.Fatalf("got %d results for %d settings", len(choices), len(wanted))
	}
	for i, c := range choices {
		settings, err := config.Load("", func(name string) (string, bool) {
			value := map[string]string{"JANITOR_CONFIG": c.Config, "JANITOR_ENFORCE": c.Enforce}[name]
			return value, value != ""
		})
		must(t, err)
		must(t, settings.Check())
		needed := append([]string{reader}, settings.Enforce...)
		if settings.Azure.Refresh && settings.Enforces(poolRule) {
			needed = append(needed, refresh)
		}
		same(t, fmt.Sprintf("with %v on, JANITOR_ENFORCE", wanted[i].on), settings.Enforce, wanted[i].on)
		same(t, fmt.Sprintf("with %v on, the list of roles", wanted[i].on), c.Roles, needed)
		scope := config.Azure{
			Subscriptions: []string{sim.Subscription}, ResourceGroups: []string{"nodes"}, ManagementGroups: []string{"platform"},
			Endpoint: sim.Endpoint, Refresh: wanted[i].refresh,
		}
		if encode(settings.Azure) != encode(scope) || settings.Settle.Minutes() != 2 {
			t.Errorf("JANITOR_CONFIG is %s", c.Config)
		}
	}
}
