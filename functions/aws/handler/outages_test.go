package handler_test

import (
	"testing"
	"testing/synctest"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

// The waits here are synctest's, and take no real time.
func TestTheFunctionAnswersInTimeWhicheverServiceHangs(t *testing.T) {
	for _, service := range []string{"dynamodb:", "dynamodb:BatchWriteItem", "sns:", "sqs:", "ec2:", "elasticloadbalancing:Deregister"} {
		for _, limit := range []time.Duration{8 * time.Second, 70 * time.Second, lambdatest.Timeout} {
			synctest.Test(t, func(t *testing.T) {
				l, master, group := deploy(t, "dead-targets")
				l.AWS.Terminate(master)
				gone := l.AWS.StateChange(master, "terminated")
				l.Wait(2 * time.Minute)

				l.Silent, l.TimeLimit = service, limit
				began := time.Now()
				reply, err := l.Invoke(lambdatest.Batch(gone))
				if took := time.Since(began); err != nil || took >= limit {
					t.Fatalf("with %s silent and a limit of %s, the answer took %s: %s, %v", service, limit, took, reply, err)
				}

				l.Silent, l.TimeLimit = "", lambdatest.Timeout
				l.Wait(2 * time.Minute)
				l.Send(gone, l.AWS.Schedule())
				l.Drain()
				if len(group.Members()) != 0 || len(l.Changes) != 1 || len(l.Letters) == 0 {
					t.Errorf("once %s was back (limit %s): members %v, changes %v, letters %v", service, limit,
						group.Members(), l.Changes, l.Letters)
				}
			})
		}
	}
}

func TestAnEmptyReplyFromTheTablePermitsNoRemoval(t *testing.T) {
	for _, action := range []string{"dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:BatchGetItem", "dynamodb:Query"} {
		l, master, _ := deploy(t, "dead-targets")
		l.AWS.Terminate(master)
		gone := l.AWS.StateChange(master, "terminated")
		l.Wait(2 * time.Minute)
		l.Blank = action
		reply, err := l.Invoke(lambdatest.Batch(gone))
		if want := `{"batchItemFailures":[{"itemIdentifier":"0"}]}`; err != nil || string(reply) != want {
			t.Errorf("%s: the answer is %s, %v", action, reply, err)
		}
		simtest.Untouched(t, l.Stage)
		expect.Mentions(t, l.Log.String(), "not AWS's answer")
	}
}

func TestAClusterWhoseSecretIsInTheOtherCloudHoldsUpNoTermination(t *testing.T) {
	env := environment("duplicate-instances")
	env["JANITOR_CONFIG"] = `{clusters: [{id: on-azure, kubeconfig: "https://ours.vault.azure.net/secrets/prod"}]}`
	l := lambdatest.New(t, env)
	spare := l.AWS.Launch("worker-a", "10.0.1.10")
	l.AWS.Launch("worker-a", "10.0.1.11").Tags["janitor:claimed"] = "true"
	sweep := []byte(`{"command": "scan", "apply": true}`)
	report(t, l, sweep)
	l.Wait(31 * time.Minute)
	expect.Find(t, report(t, l, sweep), engine.Waiting, spare.ID, "janitor undo")
}
