package awstest

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/sim"
)

func TestWithEveryDefaultTheJanitorReportsAndChangesNothing(t *testing.T) {
	l := deploy(t, janitorTemplate, nil).lambda()
	exercise(t, l, l.AWS)
	if len(l.Changes) > 0 || !slices.ContainsFunc(l.Letters, func(m lambdatest.Letter) bool {
		return strings.Contains(m.Subject, "would-remove")
	}) {
		t.Errorf("changes %v, letters %v", l.Changes, l.Letters)
	}
}

func TestTheParametersAloneSayWhatIsEnforced(t *testing.T) {
	eachSetting(t, func(t *testing.T, enforced []catalog.Rule, given parameters) {
		s := deploy(t, janitorTemplate, with(given, parameters{"Config": "{enforce: [stale-routes]}"}))
		env := properties[function](s, "Function").Environment.Variables
		// Neither Lambda nor CloudFormation keeps an empty value.
		loaded, err := config.Load("", func(name string) (string, bool) { return env[name], env[name] != "" })
		must(t, err)
		if !slices.EqualFunc(loaded.Enforce, enforced, func(name string, r catalog.Rule) bool { return name == r.Name }) {
			t.Errorf("JANITOR_ENFORCE=%s enforces %v", env["JANITOR_ENFORCE"], loaded.Enforce)
		}
		if s.output("Enforced") != env["JANITOR_ENFORCE"] || s.output("State") != env["JANITOR_STATE"] {
			t.Errorf("the outputs are %q and %q, and the function has %v", s.output("Enforced"), s.output("State"), env)
		}
	})
}

func TestTheFunctionIsGivenTheVariablesThatItReadsAndNoOthers(t *testing.T) {
	l := deploy(t, janitorTemplate, with(everyOption(), parameters{
		"Organization": organization, "OrganizationUnits": unit, "Regions": "all", "EnforceIn": sim.Account, "Exclude": "orphan-nodes",
	})).lambda()
	_, err := l.Invoke(l.AWS.Schedule())
	must(t, err)
	for name := range l.Env {
		if !l.Asked[name] {
			t.Errorf("nothing reads %s", name)
		}
	}
	for name := range l.Asked {
		if l.Env[name] == "" && !strings.HasPrefix(name, "AWS_LAMBDA_") {
			t.Errorf("nothing sets %s", name)
		}
	}
}

func TestTheQueueFeedsTheFunctionAsTheCodeExpects(t *testing.T) {
	s := deploy(t, janitorTemplate, parameters{"Concurrency": "7"})
	f := properties[function](s, "Function")
	source, env := f.Events["Work"].Properties, f.Environment.Variables
	queue := properties[struct {
		VisibilityTimeout int
		RedrivePolicy     struct{ DeadLetterTargetArn string }
	}](s, "Queue")
	for promise, kept := range map[string]bool{
		"follow-ups go to the queue that feeds it": source.Queue == s.attribute("Queue.Arn") &&
			env["JANITOR_QUEUE_URL"] == s.attribute("Queue"),
		"Lambda does not take them for a loop":  f.RecursiveLoop == "Allow",
		"a bad message fails alone":             slices.Contains(source.FunctionResponseTypes, "ReportBatchItemFailures"),
		"what keeps failing is kept":            queue.RedrivePolicy.DeadLetterTargetArn == s.attribute("DeadLetters.Arn"),
		"the rate is shared by the cap":         source.ScalingConfig.MaximumConcurrency == "7" && env["JANITOR_CONCURRENCY"] == "7",
		"a message is hidden for six time-outs": queue.VisibilityTimeout >= 6*f.Timeout+source.MaximumBatchingWindowInSeconds,
		"the tests have its time-out":           time.Duration(f.Timeout)*time.Second == lambdatest.Timeout,
		"the tests have its batching window":    time.Duration(source.MaximumBatchingWindowInSeconds)*time.Second == lambdatest.Window,
	} {
		if !kept {
			t.Errorf("not so: %s", promise)
		}
	}
}

func TestTheTableHasTheStoresKeysAndOutlivesTheStack(t *testing.T) {
	s := deploy(t, janitorTemplate, nil)
	type key struct{ AttributeName, KeyType string }
	table := properties[struct {
		KeySchema               []key
		TimeToLiveSpecification struct {
			AttributeName string
			Enabled       bool
		}
	}](s, "Table")
	ttl, deletion := table.TimeToLiveSpecification, s.source.Resources["Table"].DeletionPolicy
	if !slices.Equal(table.KeySchema, []key{{"pk", "HASH"}, {"sk", "RANGE"}}) || !ttl.Enabled || ttl.AttributeName != "expires" ||
		!strings.HasPrefix(deletion, "Retain") {
		t.Errorf("the table is %+v, and on deletion: %s", table, deletion)
	}
}

// configCheck needs a look-ahead, which CloudFormation's patterns may have and Go's may not.
func configCheck(t *testing.T) (allowed func(string) bool) {
	pattern := regexp2.MustCompile(deploy(t, janitorTemplate, nil).source.Parameters["Config"].AllowedPattern, regexp2.None)
	return func(given string) bool {
		matches, err := pattern.MatchString(given)
		must(t, err)
		return matches
	}
}

func TestTheLongestConfigThatIsAllowedFitsLambdasEnvironment(t *testing.T) {
	allowed := configCheck(t)
	for _, filler := range []string{"ab", `"a", `, "a\n", `\`} {
		given := "grace: 1h #"
		for allowed(given + filler) {
			given += filler
		}
		s := deploy(t, janitorTemplate, with(everyOption(), parameters{
			"Config": given, "Organization": organization, "OrganizationUnits": unit,
		}))
		env, err := json.Marshal(properties[function](s, "Function").Environment.Variables)
		must(t, err)
		if len(env) > 4096 || len(given) < 1600 {
			t.Errorf("%d characters of %q make an environment of %d bytes", len(given), filler, len(env))
		}
	}
}

func TestAConfigThatWasCutAtItsFirstSpaceIsRefusedAndAWholeOneIsNot(t *testing.T) {
	allowed := configCheck(t)
	for _, whole := range []string{"aws: {vpcs: [vpc-0abc]}", "{aws: {vpcs: [vpc-0abc]}}", `{"aws": {"vpcs": ["vpc-0abc"]}}`,
		"aws:\n  vpcs: [vpc-0abc]"} {
		encoded := "base64:" + base64.StdEncoding.EncodeToString([]byte(whole))
		for _, given := range []string{whole, encoded} {
			loaded, err := config.Load("", func(name string) (string, bool) {
				return map[string]string{"JANITOR_CONFIG": given}[name], false
			})
			if !allowed(given) || err != nil || loaded.AWS == nil || len(loaded.AWS.VPCs) != 1 {
				t.Errorf("%q is allowed: %t, and gives %+v, %v", given, allowed(given), loaded.AWS, err)
			}
		}
		if cut := strings.Fields(whole)[0]; allowed(cut) {
			t.Errorf("%q is allowed", cut)
		}
	}
	for _, spaceless := range []string{"{}", `{"aws":{"vpcs":["vpc-0abc"]}}`, "/var/task/janitor.yaml"} {
		if !allowed(spaceless) {
			t.Errorf("%q is refused", spaceless)
		}
	}
}

func TestTheDashboardsLinkLeadsToThePartitionsOwnConsole(t *testing.T) {
	for partition, console := range map[string]string{"aws": "console.aws.amazon.com", "aws-cn": "console.amazonaws.cn",
		"aws-us-gov": "console.amazonaws-us-gov.com"} {
		got := deploy(t, janitorTemplate, parameters{"AWS::Partition": partition}).output("DashboardUrl")
		if !strings.HasPrefix(got, "https://"+console+"/cloudwatch/") {
			t.Errorf("in %s it is %s", partition, got)
		}
	}
}

func TestRaisingTheRevisionChangesBothQueuePolicies(t *testing.T) {
	first, second := deploy(t, janitorTemplate, nil), deploy(t, janitorTemplate, parameters{"QueuePolicyRevision": "2"})
	names := first.named("AWS::SQS::QueuePolicy")
	for _, name := range names {
		if string(properties[json.RawMessage](first, name)) == string(properties[json.RawMessage](second, name)) {
			t.Errorf("CloudFormation would not write %s again", name)
		}
	}
	if len(names) != 2 {
		t.Errorf("the policies are %v", names)
	}
}
