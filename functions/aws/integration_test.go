//go:build integration

package main

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/state/dynamo"
)

const allDone = `{"batchItemFailures":[]}`

func TestTheBuiltFunction(t *testing.T) {
	a := newAccount(t)

	t.Run("removes a dead target by its follow-up, journals it and tells once", func(t *testing.T) {
		// The follow-up's delay passes in real time, so settle is as short as still leaves the first run too early.
		invoke := a.start(t, "JANITOR_CONFIG={settle: 10s}", "JANITOR_ENFORCE=dead-targets,,,")
		deliver := func(what string, body []byte) {
			t.Helper()
			if reply := invoke(lambdatest.Batch(body)); reply != allDone {
				t.Fatalf("%s was answered with %s", what, reply)
			}
		}
		next := func(what string) []byte {
			t.Helper()
			messages := a.receive(a.queue, 20)
			if len(messages) != 1 {
				t.Fatalf("%d messages came in place of %s", len(messages), what)
			}
			return []byte(*messages[0].Body)
		}
		region := a.world.AWS
		var master *sim.Instance
		var group *sim.Group
		a.world.Do(func() {
			master = region.Launch("master-0", "10.0.145.39")
			group = region.AddGroup("api", 6443, master.Address(), region.Launch("master-1", "10.0.178.16").Address())
		})
		members := func() (list string) {
			a.world.Do(func() { list = strings.Join(group.Members(), " ") })
			return list
		}

		deliver("the launch", region.StateChange(master, "running"))
		a.world.Do(func() { region.Terminate(master) })
		deliver("the death", region.StateChange(master, "terminated"))
		if got := members(); got != "10.0.145.39 10.0.178.16" {
			t.Fatalf("before settle was over, the group held %s", got)
		}
		deliver("the follow-up", next("the follow-up"))
		if got := members(); got != "10.0.178.16" {
			t.Fatalf("after the follow-up, the group held %s", got)
		}
		deliver("the schedule", region.Schedule())
		deliver("the sweep", next("the sweep"))

		reader := engine.Engine{Store: dynamo.New(a.moto, "state", clock.System{})}
		entries, err := reader.Journal(t.Context(), time.Time{})
		if err != nil || len(entries) != 1 || entries[0].Item != "10.0.145.39:6443" || entries[0].Result != journal.Done ||
			entries[0].Owner != master.ID {
			t.Errorf("the journal: %+v, %v", entries, err)
		}
		letters := a.receive(a.mailbox, 1)
		if len(letters) != 1 || !strings.Contains(*letters[0].Body, "1 removed") ||
			!strings.Contains(*letters[0].Body, "10.0.145.39:6443") {
			t.Errorf("%d notifications, and none or not only the removal's", len(letters))
		}
	})

	t.Run("terminates the unclaimed one of a double launch, and none of a fleet", func(t *testing.T) {
		invoke := a.start(t, "JANITOR_CONFIG={grace: 0s}", "JANITOR_ENFORCE=duplicate-instances")
		var spare *sim.Instance
		a.world.Do(func() {
			region := a.world.AWS
			spare = region.Launch("worker-a", "10.0.2.1")
			region.Launch("worker-a", "10.0.2.2").Tags["janitor:claimed"] = "true"
			region.Launch("fleet", "10.0.2.3").Tags["janitor:claimed"] = "true"
			region.Launch("fleet", "10.0.2.4")
			region.Launch("fleet", "10.0.2.5")
			a.world.Changes = nil
		})
		// A termination needs two runs that agree.
		for range 2 {
			invoke([]byte(`{"command": "scan", "apply": true}`))
		}
		a.world.Do(func() {
			if changes := a.world.Changes; len(changes) != 1 || changes[0].Item != spare.ID {
				t.Errorf("the changes: %v", changes)
			}
		})
	})

	t.Run("fails a message that does not parse, and no other", func(t *testing.T) {
		var node *sim.Instance
		a.world.Do(func() { node = a.world.AWS.Launch("node", "10.0.3.3") })
		running := a.world.AWS.StateChange(node, "running")
		reply := a.start(t)(lambdatest.Batch(running, running[:40], running))
		if reply != `{"batchItemFailures":[{"itemIdentifier":"1"}]}` {
			t.Errorf("the batch was answered with %s", reply)
		}
	})

	t.Run("answers with the mistake in its configuration", func(t *testing.T) {
		reply := a.start(t, "JANITOR_CONFIG={setle: 1m}")(lambdatest.Batch(a.world.AWS.Schedule()))
		if !strings.Contains(reply, "errorMessage") || !strings.Contains(reply, "setle") {
			t.Errorf("the batch was answered with %s", reply)
		}
	})
}
