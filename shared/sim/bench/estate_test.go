package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloudjanitor/functions/aws/lambdatest"
	"cloudjanitor/shared/sim"
)

// estate is a deployed janitor and an account of one VPC. Each instance is in one group, and the first three are in three more.
type estate struct {
	*lambdatest.Lambda
	b            *testing.B
	controlPlane []*sim.Group
}

// A node has as many addresses as the VPC CNI gives an m5.large, on three interfaces. The nodes are spread evenly over the subnets.
const subnets, interfaces, perInterface = 20, 3, 10

// nodeAddress gives a node's addresses, counted from 0.
func nodeAddress(node, n int) string {
	host := 256 + node/subnets*interfaces*perInterface + n
	return fmt.Sprintf("10.%d.%d.%d", node%subnets, host/256, host%256)
}

func address(node int) string { return nodeAddress(node, 0) }

func (e *estate) launch(node int) *sim.Instance {
	i := e.AWS.Launch(fmt.Sprint("node-", node), address(node))
	for n := 1; n < interfaces*perInterface; n++ {
		if n%perInterface > 0 {
			e.AWS.Assign(i.Interfaces[n/perInterface], nodeAddress(node, n))
			continue
		}
		further := e.AWS.AddInterface(i.VPC, nodeAddress(node, n))
		further.Instance, i.Interfaces = i, append(i.Interfaces, further)
	}
	return i
}

func newEstate(b *testing.B, instances, groups int, config string) *estate {
	e := &estate{b: b, Lambda: lambdatest.New(b, map[string]string{
		"JANITOR_STATE": "dynamodb://janitor", "JANITOR_ENFORCE": "dead-targets", "JANITOR_CONFIG": config,
		"AWS_LAMBDA_FUNCTION_NAME": "janitor",
	})}
	e.AWS.VPC.Ranges = nil
	for n := range subnets {
		e.AWS.VPC.Ranges = append(e.AWS.VPC.Ranges, fmt.Sprintf("10.%d.0.0/16", n))
	}
	for _, name := range []string{"api-internal", "api-external", "machine-config"} {
		e.controlPlane = append(e.controlPlane, e.AWS.AddGroup(name, 6443, address(0), address(1), address(2)))
	}
	var services []*sim.Group
	for n := range groups - len(e.controlPlane) {
		services = append(services, e.AWS.AddGroup(fmt.Sprint("service-", n), 443))
	}
	for n := range instances {
		if e.launch(n); n >= 3 {
			services[n%len(services)].Register(address(n), 443)
		}
	}
	e.Wait(time.Hour)
	return e
}

// unpaced takes the rate limit out of what is measured on the wall clock.
const unpaced = `{"limits": {"callsPerSecond": 100000}}`

func (e *estate) invoke(payload []byte) {
	if reply, err := e.Invoke(payload); err != nil {
		e.b.Fatalf("%v: %s", err, reply)
	}
}

// killMaster returns the event, once settle has passed.
func (e *estate) killMaster() []byte {
	master := e.AWS.Instances[0]
	e.AWS.Terminate(master)
	event := e.AWS.StateChange(master, "terminated")
	e.Wait(2 * time.Minute)
	return event
}

func (e *estate) mustBeClean() {
	for _, g := range e.controlPlane {
		if len(g.Members()) != 2 {
			e.b.Fatalf("%s has %v", g.Name, g.Members())
		}
	}
}

// count returns how many requests since the last count had an action with each prefix.
func (e *estate) count(prefixes ...string) []float64 {
	counts := make([]float64, len(prefixes))
	for _, r := range e.Requests {
		for i, prefix := range prefixes {
			if strings.HasPrefix(r.Action, prefix) {
				counts[i]++
			}
		}
	}
	e.Requests = nil
	return counts
}
