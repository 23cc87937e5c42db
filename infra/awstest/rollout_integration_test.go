//go:build integration

package awstest

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
)

const rollOutScript = "../../scripts/deploy-organization.sh"

// standIn logs its call, and prints the reply that is kept under its operation's name. Its first look at an operation finds it running.
const standIn = `#!/usr/bin/env bash
echo "$*" >>"$REPLIES/calls"
if [[ $2 == describe-stack-set-operation && ! -e $REPLIES/looked ]]; then
  : >"$REPLIES/looked"
  echo '{"StackSetOperation": {"Status": "RUNNING"}}'
elif [[ $2 == list-stack-set-operation-results && -e $REPLIES/results-$4 && $6 != 3 ]]; then
  cat "$REPLIES/results-$4"
elif [[ $(<"$REPLIES/$2") == "An error"* ]]; then
  cat "$REPLIES/$2" >&2
  exit 254
else
  cat "$REPLIES/$2"
fi
`

// rollOut runs the real script for a stack, with a PATH on which nothing can reach AWS.
func rollOut(t *testing.T, s *stack, replies map[string]string) (calls []string, said string, err error) {
	type entry struct{ ParameterKey, ParameterValue, OutputKey, OutputValue string }
	var described struct{ Parameters, Outputs []entry }
	for name := range s.source.Parameters {
		described.Parameters = append(described.Parameters, entry{ParameterKey: name, ParameterValue: s.values[name]})
	}
	for name, o := range s.source.Outputs {
		if o.Condition == "" || s.holds(o.Condition) {
			described.Outputs = append(described.Outputs, entry{OutputKey: name, OutputValue: s.output(name)})
		}
	}
	encoded, err := json.Marshal(described)
	must(t, err)
	dir, files := t.TempDir(), map[string]string{
		"aws": standIn, "sleep": "#!/usr/bin/env bash\n", "calls": "", "describe-stacks": `{"Stacks": [` + string(encoded) + `]}`,
		"describe-organization":         `{"Organization": {"Id": "` + organization + `", "MasterAccountId": "` + sim.Account + `"}}`,
		"describe-organizations-access": `{"Status": "ENABLED"}`, "list-roots": `{"Roots": [{"Id": "r-ab12"}]}`,
		"describe-regions": `{"Regions": [{"RegionName": "us-east-2"}, {"RegionName": "eu-west-1"}]}`,
		"list-stack-sets":  `{"Summaries": []}`, "create-stack-set": "{}", "deploy": "", "describe-stack-set": "{}",
		"update-stack-set": `{"OperationId": "1"}`, "create-stack-instances": `{"OperationId": "2"}`,
		"delete-stack-instances":           `{"OperationId": "3"}`,
		"describe-stack-set-operation":     `{"StackSetOperation": {"Status": "SUCCEEDED"}}`,
		"list-stack-set-operation-results": `{"Summaries": []}`,
	}
	maps.Copy(files, replies)
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	for _, name := range []string{"bash", "cat", "dirname", "jq", "mktemp", "rm"} {
		path, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	cmd := exec.CommandContext(t.Context(), "bash", rollOutScript, "--stack", stackName)
	cmd.Env = []string{"PATH=" + dir, "REPLIES=" + dir}
	out, err := cmd.CombinedOutput()
	return strings.Split(string(read(t, filepath.Join(dir, "calls"))), "\n"), string(out), err
}

func callsOf(calls []string, operation string) []string {
	return slices.DeleteFunc(slices.Clone(calls), func(call string) bool {
		return !strings.HasPrefix(call, "cloudformation "+operation+" ")
	})
}

func wantWords(t *testing.T, said string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(said, word) {
			t.Errorf("%q is not in: %s", word, said)
		}
	}
}

func TestFromTheManagementAccountBothStackSetsFollowTheWholeOrganization(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{
		"Organization": organization, "Regions": "all", "EnforceStaleDnsRecords": "true", "DnsZones": zonesOf(sim.Account, member),
	})
	calls, said, err := rollOut(t, s, nil)
	sets, instances, own := callsOf(calls, "create-stack-set"), callsOf(calls, "create-stack-instances"), callsOf(calls, "deploy")
	if err != nil || len(sets) != 2 || len(instances) != 2 || len(own) != 1 {
		t.Fatalf("%v: %s\n%q", err, said, calls)
	}
	wantWords(t, sets[0], "member-role.yaml", "SERVICE_MANAGED", "Enabled=true", "--call-as SELF")
	wantWords(t, sets[1], "forward-events.yaml", s.output("InboxArn"))
	wantWords(t, instances[0], "OrganizationalUnitIds=r-ab12", `--regions ["us-east-2"]`)
	wantWords(t, instances[1], `--regions ["eu-west-1","us-east-2"]`)
	wantWords(t, own[0], "--region eu-west-1")

	var passed []struct{ ParameterKey, ParameterValue string }
	must(t, json.Unmarshal([]byte(regexp.MustCompile(`--parameters (\S+)`).FindStringSubmatch(sets[0])[1]), &passed))
	given := parameters{}
	for _, p := range passed {
		given[p.ParameterKey] = p.ParameterValue
	}
	for name := range deploy(t, memberTemplate, given).source.Parameters {
		want, shared := s.values[name]
		if got, set := given[name]; !set || shared && got != want {
			t.Errorf("the member role's %s is %q", name, got)
		}
	}
}

func TestADelegatedAdministratorUpdatesTheSetsOfItsUnits(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{"Organization": organization, "OrganizationUnits": "ou-ab12-prod0001,ou-ab12-test0001"})
	calls, said, err := rollOut(t, s, map[string]string{
		"describe-organization": `{"Organization": {"Id": "` + organization + `", "MasterAccountId": "999999999999"}}`,
		"list-stack-sets":       `{"Summaries": [{"StackSetName": "janitor-role"}, {"StackSetName": "janitor-events"}]}`,
	})
	if err != nil || len(callsOf(calls, "update-stack-set")) != 2 ||
		len(callsOf(calls, "create-stack-set"))+len(callsOf(calls, "deploy")) > 0 {
		t.Fatalf("%v: %s\n%q", err, said, calls)
	}
	for _, call := range calls {
		if strings.Contains(call, " --stack-set-name ") {
			wantWords(t, call, "--call-as DELEGATED_ADMIN")
		}
	}
	wantWords(t, callsOf(calls, "create-stack-instances")[0], "OrganizationalUnitIds=ou-ab12-prod0001,ou-ab12-test0001")
}

func TestTheRollOutNamesWhatIsWrong(t *testing.T) {
	for want, c := range map[string]struct {
		organization string
		replies      map[string]string
		deployed     int
	}{
		"has no Organization":           {},
		"is not the one":                {organization: "o-another1234"},
		"activate-organizations-access": {organization, map[string]string{"describe-organizations-access": `{"Status": "DISABLED"}`}, 0},
		"janitor-role in " + member: {organization, map[string]string{
			"list-stack-set-operation-results": `{"Summaries": [{"Account": "` + member +
				`", "Region": "us-east-2", "Status": "FAILED", "StatusReason": "It exists"}]}`,
		}, 2},
	} {
		calls, said, err := rollOut(t, deploy(t, janitorTemplate, parameters{"Organization": c.organization}), c.replies)
		if err == nil || !strings.Contains(said, want) || len(callsOf(calls, "create-stack-instances")) != c.deployed {
			t.Errorf("want %q, got %v: %s", want, err, said)
		}
	}
}

func TestARegionThatAPolicyDeniesIsOutsideAllAndAFailureWhenItIsNamed(t *testing.T) {
	results := map[string]string{"results-janitor-events": `{"Summaries": [
		{"Account": "` + member + `", "Region": "us-east-2", "Status": "SUCCEEDED"},
		{"Account": "` + member + `", "Region": "eu-west-1", "Status": "FAILED",
			"StatusReason": "an explicit deny in a service control policy"}]}`}
	calls, said, err := rollOut(t, deploy(t, janitorTemplate, parameters{"Organization": organization, "Regions": "all"}), results)
	dropped := callsOf(calls, "delete-stack-instances")
	if err != nil || len(dropped) != 1 {
		t.Fatalf("%v: %s\n%q", err, said, calls)
	}
	wantWords(t, said, "eu-west-1 is left out in "+member)
	wantWords(t, dropped[0], `--regions ["eu-west-1"]`, "--retain-stacks")

	calls, said, err = rollOut(t, deploy(t, janitorTemplate, parameters{
		"Organization": organization, "Regions": "us-east-2,eu-west-1",
	}), results)
	if err == nil || len(callsOf(calls, "delete-stack-instances")) > 0 {
		t.Errorf("a region that is named was left out: %s", said)
	}
}

func TestOnlyTheRefusalThatSaysSoIsBlamedOnTheAccount(t *testing.T) {
	for cause, blamed := range map[string]bool{
		"(ValidationError): Account used is not a delegated administrator": true, "(Throttling)": false,
	} {
		_, said, err := rollOut(t, deploy(t, janitorTemplate, parameters{"Organization": organization}), map[string]string{
			"describe-organization":         `{"Organization": {"Id": "` + organization + `", "MasterAccountId": "999999999999"}}`,
			"describe-organizations-access": "An error occurred " + cause,
		})
		if err == nil || !strings.Contains(said, cause) || strings.Contains(said, "neither the management account") != blamed {
			t.Errorf("after %s it gave %v: %s", cause, err, said)
		}
	}
}
