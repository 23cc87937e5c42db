//go:build integration

package awstest

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
)

const boundary = "arn:aws:iam::aws:policy/PowerUserAccess"

// standInPackage is a zip for moto to store. The function that runs is built for this machine.
func standInPackage(t *testing.T, dir string) string {
	file, err := os.Create(filepath.Join(dir, "aws.zip"))
	must(t, err)
	archive := zip.NewWriter(file)
	_, err = archive.Create("bootstrap")
	must(t, err)
	must(t, archive.Close())
	must(t, file.Close())
	return file.Name()
}

// stackNames maps what the module has made to what the tests call the stack's resources.
func stackNames(s *stack, planned map[string]json.RawMessage) *strings.Replacer {
	attribute := func(address, name string) string {
		all := leaves{}
		all.add("", planned[address])
		return all["."+name]
	}
	var pairs []string
	for alarm, key := range alarms() {
		pairs = append(pairs, attribute(`aws_cloudwatch_metric_alarm.this["`+key+`"]`, "arn"), s.attribute(alarm+".Arn"))
	}
	return strings.NewReplacer(append(pairs,
		attribute("aws_sqs_queue.work", "url"), s.attribute("Queue"),
		attribute("aws_sqs_queue.dead_letters", "url"), s.attribute("DeadLetters"),
		attribute("aws_iam_role.function", "arn"), s.attribute("Role.Arn"),
		attribute("aws_kms_key.topic", "arn"), s.attribute("TopicKey.Arn"),
		attribute("aws_sns_topic.news", "arn"), s.attribute("Topic"), "/aws/lambda/janitor", "Log", "janitor-state", "Table",
		"janitor-work", "Queue", "janitor-dead-letters", "DeadLetters", "--function", "--stack",
		"the configuration, and", "the Config parameter, and",
	)...)
}

func everyParameter(t *testing.T) parameters {
	given := with(everyOption(), parameters{
		"Email": "sre@example.com", "Regions": "all", "Organization": organization, "OrganizationUnits": unit,
		"OrganizationId": "o-another1234", "ForwardingAccounts": member + ",999999999999", "NotifySecrets": secret, "TopicFormat": "chat",
		"EnforceIn": member + "," + unit,
		"Exclude":   "orphan-nodes", "PermissionsBoundary": boundary, "SweepMinutes": "10", "Concurrency": "7", "LogDays": "90",
	})
	for name, p := range deploy(t, janitorTemplate, nil).source.Parameters {
		if *p.Default == "false" {
			given[name] = "true"
		} else if given[name] == "" && name != "QueuePolicyRevision" {
			t.Errorf("no test gives the module %s", name)
		}
	}
	return given
}

func TestTheTerraformModule(t *testing.T) {
	t.Setenv("MOTO_ACCOUNT_ID", sim.Account)
	moto := rig.Moto(t)
	tf := newTofu(t, moto)
	pack := "-var=package=" + standInPackage(t, tf.dir)
	tf.run("fmt", "-check", "-recursive", "-diff")
	tf.run("init")
	tf.apply(pack, `-var=enforce=["dead-targets"]`, "-var=config={settle: 5s}", "-var=email=sre@example.com")

	t.Run("equals the SAM template", func(t *testing.T) {
		byName := parameters{"MemberRoleName": "theirs", "OrganizationId": organization, "EnforceIn": member}
		for _, given := range []parameters{nil, everyParameter(t), byName} {
			s := deploy(t, janitorTemplate, given)
			// A stack names its function itself, and the tests call that Function.
			s.values["Function"] = stackName
			planned := tf.in(t, ".").planned(append(variablesOf(s), pack)...)
			s.equals(planned, stackNames(s, planned))
		}
	})

	t.Run("refuses a mistake before anything is changed", func(t *testing.T) {
		said := tf.in(t, ".").exit(1, "plan", "-refresh=false", pack, `-var=enforce=["dead-target"]`, `-var=include=["orphan-disk"]`)
		expect.Mentions(t, said, "enforce takes only", "include takes only")
	})

	t.Run("has a member role that equals its template", func(t *testing.T) {
		role := tf.in(t, "modules/member-role")
		role.run("init")
		everything := parameters{"OperatorArn": "arn:aws:iam::" + sim.Account + ":role/sre", "RoleName": "theirs"}
		for name, value := range everyParameter(t) {
			if _, has := deployMember(t, nil).values[name]; has {
				everything[name] = value
			}
		}
		for _, given := range []parameters{{"EnforceIn": unit}, everything} {
			s := deploy(t, memberTemplate, with(given, parameters{"JanitorRoleArn": memberRole}))
			s.equals(role.planned(variablesOf(s)...), strings.NewReplacer())
		}
	})

	t.Run("has forwarding that equals its template", func(t *testing.T) {
		forwarding := tf.in(t, "modules/forwarding")
		forwarding.run("init")
		s := deploy(t, forwardTemplate, parameters{
			"InboxArn": "arn:aws:events:eu-west-1:" + member + ":event-bus/janitor-inbox", "PermissionsBoundary": boundary,
		})
		variables := append(variablesOf(s), `-var=regions=["`+sim.RegionName+`"]`, "-var=name=Role")
		forwarding.run(append([]string{"apply", "-auto-approve", "-target=aws_iam_role.this"}, variables...)...)
		s.equals(forwarding.planned(variables...), strings.NewReplacer())
	})

	t.Run("has examples that are valid", func(t *testing.T) {
		examples, err := os.ReadDir(filepath.Join(tf.dir, "examples"))
		must(t, err)
		expect.Equal(t, "examples", len(examples), 2)
		for _, example := range examples {
			folder := tf.in(t, "examples/"+example.Name())
			folder.run("init")
			folder.run("validate")
		}
	})

	t.Run("gives a janitor that works from the event to the undo", func(t *testing.T) { playTheChain(t, moto) })
}
