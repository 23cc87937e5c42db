package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/sim"
)

func BenchmarkRequests(b *testing.B) {
	for _, size := range []struct{ instances, groups int }{{2000, 100}, {2000, 1000}, {2000, 3000}, {10000, 1000}} {
		b.Run(fmt.Sprintf("%d instances in %d groups", size.instances, size.groups), func(b *testing.B) {
			for b.Loop() {
				e := newEstate(b, size.instances, size.groups, unpaced)
				e.invoke(e.AWS.Schedule())
				e.count()
				e.Wait(sweepInterval)
				e.measure("quiet-sweep", e.AWS.Schedule())
				e.Wait(sweepInterval)
				e.AWS.Assign(e.AWS.Instances[5].Interfaces[0], "10.5.250.250")
				e.measure("pods-sweep", e.AWS.Schedule())
				e.measure("death", e.killMaster())
				e.mustBeClean()
				e.measure("launch", e.AWS.StateChange(e.launch(size.instances), "running"))
				e.measure("full-sweep", e.AWS.Schedule())
			}
		})
	}
}

const sweepInterval = 30 * time.Minute

// measure reports the requests since the last count, after invoking the function with each payload.
func (e *estate) measure(what string, payloads ...[]byte) {
	for _, payload := range payloads {
		e.invoke(payload)
	}
	n := e.count("ec2:", "elasticloadbalancing:", "dynamodb:", "dynamodb:BatchWrite", "dynamodb:Put")
	e.b.ReportMetric(n[0]+n[1], what+"-calls")
	e.b.ReportMetric(n[2], what+"-store-requests")
	e.b.ReportMetric(n[3]+n[4], what+"-store-writes")
}

// BenchmarkDeaths has 2,500 nodes and 1,000 groups, one of them in a second VPC. Settle is off, so no follow-up is counted.
func BenchmarkDeaths(b *testing.B) {
	const nodes = 2000
	for b.Loop() {
		e := newEstate(b, nodes, 989, `{"settle": "0s", "limits": {"callsPerSecond": 100000}}`)
		small := e.AWS.LaunchIn(e.AWS.AddVPC("172.16.0.0/16"), "batch", "172.16.0.5")
		e.AWS.AddGroup("batch", 80, small.Address()).VPC = small.VPC
		var ingress []*sim.Group
		for n := range 10 {
			ingress = append(ingress, e.AWS.AddGroup(fmt.Sprint("ingress-", n), 443))
		}
		var doomed []*sim.Instance
		for n := range 500 {
			doomed = append(doomed, e.launch(nodes+n))
			ingress[n%len(ingress)].Register(address(nodes+n), 443)
		}
		e.invoke(e.AWS.Schedule())
		e.count()

		e.Wait(sweepInterval)
		e.AWS.Terminate(small)
		e.measure("small-VPC-sweep", e.AWS.Schedule())

		spot := e.launch(nodes + len(doomed))
		e.controlPlane[0].Register(spot.Address(), 6443)
		e.invoke(e.AWS.StateChange(spot, "running"))
		e.invoke(e.AWS.Registration(e.controlPlane[0], spot.Address()))
		e.Wait(10 * time.Minute)
		e.AWS.Terminate(spot)
		e.measure("short-life", e.AWS.StateChange(spot, "terminated"))

		var events, batches [][]byte
		for _, i := range doomed {
			e.AWS.Terminate(i)
			events = append(events, e.AWS.StateChange(i, "terminated"))
		}
		for batch := range slices.Chunk(events, len(events)/10) {
			batches = append(batches, lambdatest.Batch(batch...))
		}
		if e.measure("ten-batches", batches...); len(e.Changes) != 2+len(doomed) {
			b.Fatalf("%d targets were removed", len(e.Changes))
		}
	}
}
