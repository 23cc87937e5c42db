package hostile

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
)

// janitor is one process. Every call and store operation that it makes passes through it.
type janitor struct {
	*game
	name string
	work func(context.Context, *engine.Engine) engine.Report
	// What it may write: by rule, by VPC or resource group and, unless findings is nil, by thing, with the action that a plan names.
	rules, scope []string
	findings     map[string]string
	// undoing is what undo puts back, forced or not, and asked what janitor remove takes away.
	undoing, asked *thing
	forced         bool
	deadline       time.Time
	file           *savedFile
	inFunction     bool
	// heard are those of the messages that it has handled.
	heard []func()
	// seesAll is set for a sweep of the whole scope that has time to finish.
	seesAll bool

	mishaps []mishap
	lagNow  time.Duration
	// armed are the mishaps that have struck and still act, and broken the calls that fail from now on.
	armed  map[string]int
	broken map[string]*sim.Fault

	began stamp
	// trail is its successful reads and store operations, in order.
	trail             []operation
	storeFailed, dead bool
	kill              context.CancelFunc
	// yield lets the other janitor run, if there is one.
	yield func()
}

type operation struct {
	sim.Call
	stamp
	// sees is the time that a read shows.
	sees time.Time
}

// newJanitor returns nil if the way in has nothing to work on.
func (g *game) newJanitor(s step) *janitor {
	j := &janitor{
		game: g, name: s.kind, rules: g.Config.Enforce, scope: g.scope, mishaps: slices.Clone(s.mishaps),
		lagNow: pick(s.a, g.lag, 0, g.lag, g.lag/3),
		armed:  map[string]int{}, broken: map[string]*sim.Fault{}, yield: func() {},
	}
	ways := waysIn()
	ways[slices.IndexFunc(ways, func(w wayIn) bool { return w.name == s.kind })].prepare(j, s.a, s.b)
	if j.work == nil {
		return nil
	}
	return j
}

func (j *janitor) run() {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	j.running++
	defer func() { j.running-- }()
	j.kill, j.began = kill, j.tick()
	j.count(WayIn, j.name)
	j.tell("janitor: %s, reads %s behind", j.name, j.lagNow)

	own := *j.Stage
	own.Config = j.cloud.narrowed(j.scope)
	if j.file != nil {
		own.Saved = j.file.Saved
		j.count(WayIn, withMachinesFile)
	}
	r := j.work(ctx, own.EngineOn(j, gatedStore{j}))
	j.review()
	if j.dead {
		return
	}
	j.tell("  %s", report.Total(r))
	for _, f := range r.Findings {
		j.hear(f)
	}
	if len(r.Findings) > 0 {
		j.lastFindings = r.Findings
	}
}

func (j *janitor) die() {
	j.dead = true
	j.kill()
}

// RoundTrip lets the other janitor in first, and keeps a dead one from calling.
func (j *janitor) RoundTrip(r *http.Request) (*http.Response, error) {
	j.yield()
	if j.dead {
		return nil, context.Canceled
	}
	j.acting, j.AWS.Lag, j.Azure.Lag = j, j.lagNow, j.lagNow
	changes := len(j.Changes)
	response, err := j.World.RoundTrip(r)
	if len(j.Changes) > changes {
		j.review()
	}
	return response, err
}

// interleave runs two janitors, one operation at a time, in an order that the seed decides.
func interleave(seed uint64, janitors ...*janitor) {
	r := rand.New(rand.NewPCG(seed, 2))
	turns := []chan struct{}{make(chan struct{}), make(chan struct{})}
	running, done := []bool{true, true}, make(chan struct{})
	for i, j := range janitors {
		other := 1 - i
		j.yield = func() {
			if running[other] && r.IntN(2) == 0 {
				turns[other] <- struct{}{}
				<-turns[i]
			}
		}
		go func() {
			<-turns[i]
			j.run()
			running[i] = false
			if running[other] {
				turns[other] <- struct{}{}
			} else {
				close(done)
			}
		}()
	}
	turns[0] <- struct{}{}
	<-done
}
