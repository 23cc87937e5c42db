package awstest

import (
	"fmt"
	"testing"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/sim"
)

// BenchmarkADay counts the usage that docs/deploy-aws.md prices: one day of a 1,000-instance account.
func BenchmarkADay(b *testing.B) {
	for b.Loop() {
		countADay(b)
	}
}

func countADay(b *testing.B) {
	const instances, groups, sweeps, deathsPerSweep = 1000, 100, 48, 2
	l := deploy(b, janitorTemplate, parameters{"EnforceDeadTargets": "true"}).lambda()
	for range groups {
		l.AWS.AddGroup("service", 443)
	}
	launch := func(n int) *sim.Instance {
		i := l.AWS.Launch(fmt.Sprint("node-", n), fmt.Sprintf("10.0.%d.%d", n/250, 4+n%250))
		l.AWS.Groups[n%groups].Register(i.Address(), 443)
		return i
	}
	for n := range instances {
		launch(n)
	}
	// Each event gets an invocation of its own, and each death leaves a target and sends a letter: the dearest case.
	deliver := func(events ...[]byte) {
		for _, event := range events {
			l.Send(event)
			l.Drain()
		}
	}
	deliver(l.AWS.Schedule())
	l.Usage, l.Requests, l.Calls = lambdatest.Usage{}, nil, nil
	l.Log.Reset()
	start, stored := l.Time.Now(), l.Stored()
	for n := range sweeps * deathsPerSweep {
		fresh, old := launch(instances+n), l.AWS.Instances[n]
		deliver(l.AWS.LaunchRecord(fresh), l.AWS.StateChange(fresh, "pending"), l.AWS.StateChange(fresh, "running"))
		old.State = "shutting-down"
		// The second stands for CloudTrail's record of the termination, which gives the same signal.
		deliver(l.AWS.StateChange(old, "shutting-down"), l.AWS.StateChange(old, "shutting-down"))
		l.AWS.Terminate(old)
		deliver(l.AWS.StateChange(old, "terminated"))
		if (n+1)%deathsPerSweep == 0 {
			l.Wait(start.Add(time.Duration(n+1) * 24 * time.Hour / (sweeps * deathsPerSweep)).Sub(l.Time.Now()))
			deliver(l.AWS.Schedule())
		}
	}
	if len(l.Changes) != sweeps*deathsPerSweep {
		b.Fatalf("%d targets were removed", len(l.Changes))
	}
	for unit, count := range map[string]int{
		"invocations": l.Usage.Invocations, "seconds-running": int(l.Usage.Running.Seconds()), "messages": l.Usage.Messages,
		"read-units": l.Usage.ReadUnits, "write-units": l.Usage.WriteUnits, "KB-stored": (l.Stored() - stored) / 1000,
		"letters": len(l.Letters), "KB-logged": l.Log.Len() / 1000, "EC2-and-ELB-calls": len(l.Calls),
	} {
		b.ReportMetric(float64(count), unit)
	}
}
