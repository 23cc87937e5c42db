package hostile

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
)

// The mishaps. One that does not fit the operation it meets does the nearest thing.
const (
	meanwhile   = "the world changes"
	death       = "the janitor dies"
	throttling  = "calls are throttled"
	denial      = "the call is denied from here on"
	cutPages    = "later pages fail"
	lostWrite   = "a write is lost"
	falseAlarm  = "a write succeeds and reports failure"
	superseding = "a write is superseded"
	storeFails  = "the store fails"
)

func mishapKinds() []string {
	return []string{meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, meanwhile, death, death, throttling, denial, denial, cutPages, lostWrite, falseAlarm, superseding, storeFails}
}

var errInjected = errors.New("injected failure")

// janitor is one process. Every call and store operation that it makes passes through it.
type janitor struct {
	*game
	name    string
	request engine.Request
	mishaps []mishap
	lagNow  time.Duration
	hurried bool

	alone     bool
	startedAt time.Time
	// previous is the earlier removal of the item that is being written, if there was one.
	previous    *removal
	storeFailed bool
	began       int
	// trail is its successful reads and other operations, in order.
	trail []operation
	// armed are the mishaps that have struck and still act.
	armed  map[string]int
	denied string
	dead   bool
	kill   context.CancelFunc
	// yield lets the other janitor run, if there is one.
	yield func()
}

type operation struct {
	sim.Call
	stamp
	// sees is the time that a read shows.
	sees time.Time
}

func (g *game) newJanitor(s step, kind string, luck int) *janitor {
	j := &janitor{game: g, name: kind, mishaps: slices.Clone(s.mishaps), armed: map[string]int{}, yield: func() {}, alone: true, lagNow: pick(luck, g.lag, 0, g.lag, g.lag/3)}
	j.request.Apply = kind != scan
	if j.hurried = luck%41 == 0; j.hurried {
		j.request.Deadline = g.now().Add(time.Minute + 300*time.Millisecond)
	}
	if kind != deliver {
		j.request.Signals = []event.Signal{{Cloud: map[bool]event.Cloud{true: event.Azure, false: event.AWS}[g.azure], Kind: event.Sweep}}
		return j
	}
	r := rand.New(rand.NewPCG(uint64(luck), 1))
	r.Shuffle(len(g.inbox), func(a, b int) { g.inbox[a], g.inbox[b] = g.inbox[b], g.inbox[a] })
	g.inbox = slices.DeleteFunc(g.inbox, func(payload []byte) bool {
		if r.IntN(4) == 0 {
			return false // delayed
		}
		decoded := event.DecodeBytes(payload)
		j.request.Signals = append(j.request.Signals, decoded.Signals...)
		j.request.Refs = append(j.request.Refs, decoded.Refs...)
		return r.IntN(3) > 0 // or else it comes again
	})
	return j
}

func (j *janitor) run() engine.Report {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	j.kill, j.began, j.startedAt = kill, j.tick().sequence, j.now()
	j.Intercept = func(c sim.Call) *sim.Fault { return j.acting.onCall(c) }
	var hints []string
	for _, s := range j.request.Signals {
		hints = append(hints, string(s.Kind)+" "+engine.ShortName(s.Resource))
	}
	j.tell("janitor: %s (%s; %d follow-ups), reads %s behind", j.name, strings.Join(hints, ", "), len(j.request.Refs), j.lagNow)
	return j.EngineOn(j, gatedStore{j}).Run(ctx, j.request)
}

// concluded takes a finished run's report, and queues follow-ups as the functions do.
func (g *game) concluded(j *janitor, r engine.Report) {
	if j.dead {
		return
	}
	g.tell("  %s", report.Total(r))
	var work event.Work
	for _, f := range r.Findings {
		g.hear(j, f)
		if f.Outcome == engine.Waiting {
			work.Refs = append(work.Refs, f.Ref())
		}
	}
	bodies, _ := event.Encode(work, 1<<20) // a few short references fit
	g.inbox = append(g.inbox, bodies...)
}

// RoundTrip lets the other janitor in first, and keeps a dead one from calling.
func (j *janitor) RoundTrip(r *http.Request) (*http.Response, error) {
	if j.yield(); j.dead {
		return nil, context.Canceled
	}
	j.acting, j.AWS.Lag, j.Azure.Lag = j, j.lagNow, j.lagNow
	return j.World.RoundTrip(r)
}

// strike counts an operation and sets off the mishaps that are due at it.
func (j *janitor) strike(what string, write bool) {
	for i := range j.mishaps {
		m := &j.mishaps[i]
		if !strings.HasSuffix(what, m.at) && (m.at != anyWrite || !write) {
			continue
		}
		if m.n--; m.n != 0 {
			continue
		}
		if m.kind == meanwhile {
			j.change(m.meanwhile, "  before "+what+": ")
			continue
		}
		j.tell("  at %s: %s", what, m.kind)
		j.armed[m.kind] = 1 + m.meanwhile.a%4
		if m.kind == denial {
			j.denied = what
		}
	}
}

func (j *janitor) spend(kind string) bool {
	j.armed[kind]--
	return j.armed[kind] >= 0
}

func (j *janitor) die() {
	j.dead = true
	j.kill()
}

func (j *janitor) onCall(c sim.Call) *sim.Fault {
	j.strike(c.Action, c.Write)
	switch {
	case j.armed[death] > 0:
		// At a write, it may die with the request on its way.
		defer j.die()
		return &sim.Fault{Cut: true, After: c.Write && j.armed[death]%2 == 0}
	case c.Action == j.denied:
		return new(sim.Denied())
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

// interleave runs two janitors, one operation at a time, in an order that the seed decides.
func interleave(seed uint64, janitors ...*janitor) {
	r := rand.New(rand.NewPCG(seed, 2))
	turns := []chan struct{}{make(chan struct{}), make(chan struct{})}
	running, done := []bool{true, true}, make(chan struct{})
	for i, j := range janitors {
		other := 1 - i
		j.alone = false
		j.yield = func() {
			if running[other] && r.IntN(2) == 0 {
				turns[other] <- struct{}{}
				<-turns[i]
			}
		}
		go func() {
			<-turns[i]
			j.concluded(j, j.run())
			if running[i] = false; running[other] {
				turns[other] <- struct{}{}
			} else {
				close(done)
			}
		}()
	}
	turns[0] <- struct{}{}
	<-done
}
