package hostile

import (
	"math/rand/v2"
	"net/http"
	"strings"

	"cloudjanitor/shared/sim"
)

// The mishaps. One that does not fit the operation it meets does the nearest thing.
const (
	meanwhile   = "the world changes"
	death       = "the janitor dies"
	throttling  = "calls are throttled"
	denial      = "the call is denied from here on"
	garbling    = "the call's replies are garbled from here on"
	cutPages    = "later pages fail"
	lostWrite   = "a write is lost"
	falseAlarm  = "a write succeeds and reports failure"
	superseding = "a write is superseded"
	storeFails  = "the store fails"
)

func mishapKinds() []string {
	return []string{
		meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, death, death, throttling,
		denial, denial, denial, garbling, garbling, garbling, cutPages, lostWrite, falseAlarm, superseding, storeFails,
	}
}

// mishap strikes a run at its nth operation of a sort: any at all, a write, or one whose action ends as given.
type mishap struct {
	kind, at string
	n        int
	// meanwhile is the change to the world, for that kind of mishap. Its numbers also choose the details of the others.
	meanwhile step
}

const (
	anyOperation = ""
	anyWrite     = "a write"
)

func newMishap(r *rand.Rand, azure bool, change step) mishap {
	if r.IntN(3) > 0 {
		return aimedMishap(r, azure, change)
	}
	return mishap{kind: pick(r.Int(), mishapKinds()...), at: anyOperation, n: 1 + r.IntN(45), meanwhile: change}
}

// aimedMishap strikes where it hurts most: at a read that a proof needs, or in the moments around a write.
func aimedMishap(r *rand.Rand, azure bool, change step) mishap {
	m := mishap{kind: pick(r.Int(), mishapKinds()...), meanwhile: change}
	reads := []string{
		"DescribeTags", "DescribeNetworkInterfaces", "DescribeInstances", "DescribeTargetHealth", "DescribeRouteTables",
		"ListResourceRecordSets", "ListTagsForResource", "kube:machines", "kube:nodes", notify,
	}
	spite := []string{
		"reuse", "reuse", "reuse", "launch", "protect", "route", moveTheClaim, loseTheKeeper, putToWork, protectTheSpare, pause,
	}
	if azure {
		reads = []string{
			"virtualMachineScaleSets/read", "checkIpAddressAvailability/read", "virtualMachines/read", "networkInterfaces/read",
			"loadBalancers/read", "kube:machines", notify, enqueue,
		}
		spite = []string{"reuse", "reuse", "grow", "grow", "protect", "route", "attach", "update", pause}
	}
	m.at = pick(r.Int(), anyWrite, anyWrite, "store:lease", "store:lease", readOfPause)
	m.n = pick(r.Int(), 1, 1, 2)
	m.meanwhile.kind = pick(r.Int(), spite...)
	switch m.kind {
	case denial, garbling, throttling, cutPages:
		m.at = pick(r.Int(), reads...)
	case lostWrite, falseAlarm, superseding:
		m.at = anyWrite
	}
	return m
}

// strike counts an operation and sets off the mishaps that are due at it.
func (j *janitor) strike(what string, write bool) {
	for i := range j.mishaps {
		m := &j.mishaps[i]
		if !strings.HasSuffix(what, m.at) && (m.at != anyWrite || !write) {
			continue
		}
		m.n--
		if m.n != 0 {
			continue
		}
		j.count(Fault, m.kind)
		if m.kind == meanwhile {
			j.runStalled = j.runStalled || m.meanwhile.kind == wait
			j.change(m.meanwhile, "  before "+what+": ")
			continue
		}
		j.tell("  at %s: %s", what, m.kind)
		switch j.armed[m.kind] = 1 + m.meanwhile.a%4; m.kind {
		case denial:
			j.broken[what] = new(sim.Denied())
		case garbling:
			j.broken[what] = new(pick(m.meanwhile.b, sim.ForeignReplies()...))
		}
	}
}

func (j *janitor) spend(kind string) bool {
	j.armed[kind]--
	return j.armed[kind] >= 0
}

func (j *janitor) onCall(c sim.Call) *sim.Fault {
	j.strike(c.Action, c.Write)
	j.callTimes = append(j.callTimes, j.now())
	switch {
	case j.armed[death] > 0:
		// At a write, it may die with the request on its way.
		defer j.die()
		return &sim.Fault{Cut: true, After: c.Write && j.armed[death]%2 == 0}
	case j.broken[c.Action] != nil:
		return j.broken[c.Action]
	case j.spend(throttling):
		return &sim.Fault{Status: http.StatusTooManyRequests, Code: "Throttling"}
	case c.Continued && j.armed[cutPages] > 0:
		return &sim.Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
	case !c.Write:
		j.trail = append(j.trail, operation{c, j.tick(), j.now().Add(-j.lagNow)})
	case j.spend(lostWrite):
		return &sim.Fault{Lost: true}
	case j.spend(falseAlarm):
		return &sim.Fault{After: true, Status: http.StatusInternalServerError, Code: "InternalError"}
	case j.azure && j.spend(superseding):
		return &sim.Fault{Superseded: true}
	}
	return nil
}
