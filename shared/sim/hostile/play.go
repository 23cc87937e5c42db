package hostile

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

const (
	// assumedLag is the most by which a read may be behind for the safety claim to hold.
	assumedLag = time.Minute
	settle     = time.Minute
	grace      = 10 * time.Minute
)

// Result is the verdict on one history.
type Result struct {
	// Writes counts the changes that the janitor made, by kind.
	Writes map[string]int
	// Races are writes to something that changed after the last read that could have shown it. Taken are those among them in which an address was taken.
	Races, Taken int
	Violations   []string
	// Story tells the history, a line for each step.
	Story []string
}

// cloud is one provider's side of a history: its truth, and the oracle's judgement of it.
type cloud interface {
	// judge is called as a change is about to be made, and returns the rule that it belongs to.
	judge(j *janitor, c sim.Change) (rule string)
	// witness is told of a sweep that ran alone and without a mishap.
	witness()
	// leftovers lists what can be proven dead and is still there.
	leftovers() []leftover
	// present reports whether a finding's item is truly still there.
	present(f engine.Finding) bool
	// calm ends the faults that are part of the world.
	calm()
}

type leftover struct{ rule, what string }

// move is one way in which the world changes. It returns what it did, or "" if there was nothing to do it to.
type move struct {
	name   string
	weight int
	do     func(g *game, a, b int) string
}

func movesOf(azure bool) []move {
	common := []move{
		{"wait", 3, func(g *game, a, _ int) string {
			d := pick(a, 2*time.Second, 30*time.Second, settle+time.Second, 2*settle, 2*settle, grace/2, grace+time.Second, grace+time.Second, 65*time.Minute)
			g.Wait(d)
			return d.String() + " pass"
		}},
		{"pause", 1, (*game).togglePause},
	}
	if azure {
		return append(common, azureMoves()...)
	}
	return append(common, awsMoves()...)
}

// game is one history being played.
type game struct {
	*stage.Stage
	settings
	oracle
	aws   *awsTruth
	az    *azureTruth
	cloud cloud
	moves []move
	// inbox holds the events that have not been lost. A delivery may take any of them, and may leave them for another.
	inbox  [][]byte
	acting *janitor
	// lagged says that reads have been behind in this history, even once they no longer are.
	lagged bool
	result Result
}

// Play runs a history and then, with the faults gone, gives the janitor the stated time to finish.
func Play(h History) Result {
	g := &game{Stage: stage.New(), settings: h.settings, moves: movesOf(h.settings.azure), lagged: h.settings.lag > 0, result: Result{Writes: map[string]int{}}}
	g.oracle = oracle{game: g, changed: map[string]stamp{}, removed: map[string]*removal{}}
	g.setUp()
	g.tell("settings: %s", g.settings)
	for _, s := range h.steps {
		g.play(s)
	}
	g.finish()
	return g.result
}

func (g *game) setUp() {
	c := &g.Config
	c.Enforce = slices.DeleteFunc(writingRules(), func(rule string) bool { return rule == g.unenforced })
	c.Settle, c.Grace, c.PodCIDRs = settle, grace, []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	c.Limits.RemovalsPerHour, c.Limits.TerminationsPerHour = g.removals, g.terminations
	if g.removeUnattributed {
		c.Unattributed = config.Remove
	}
	if g.cluster {
		g.WithCluster()
	}
	g.PageSize, g.OnChange = g.pageSize, g.onChange
	if g.azure {
		g.az = newAzureTruth(g)
		g.cloud = g.az
	} else {
		g.aws = newAWSTruth(g)
		g.cloud = g.aws
	}
}

func (g *game) now() time.Time { return g.Time.Now() }

func (g *game) tell(format string, args ...any) {
	g.result.Story = append(g.result.Story, g.now().Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

func (g *game) play(s step) {
	switch s.kind {
	case sweep, scan, deliver:
		j := g.newJanitor(s, s.kind, s.a)
		g.concluded(j, j.run())
		if s.kind != deliver && len(s.mishaps) == 0 && !j.hurried {
			g.cloud.witness()
		}
	case pair:
		first, second := g.newJanitor(s, pick(s.a, sweep, deliver), s.a), g.newJanitor(step{}, pick(s.b, sweep, sweep, deliver), s.b)
		interleave(uint64(s.a*1000+s.b), first, second)
	default:
		g.change(s, "")
	}
}

func (g *game) change(s step, prefix string) {
	g.Wait(time.Second)
	i := slices.IndexFunc(g.moves, func(m move) bool { return m.name == s.kind })
	if did := g.moves[i].do(g, s.a, s.b); did != "" {
		g.tell("%s%s", prefix, did)
	}
}

// emit sends an event, or one time in four loses it.
func (g *game) emit(luck int, payload []byte) {
	g.Azure.Activity = nil // only failed-operations reads it, and that rule never writes
	if luck/7%4 != 0 {
		g.inbox = append(g.inbox, payload)
	}
}

func (g *game) togglePause(a, _ int) string {
	operator := g.Engine()
	if g.paused {
		_, err := operator.Resume(context.Background())
		g.paused = err != nil
		return "the janitor is resumed"
	}
	if a%3 != 0 {
		return ""
	}
	_, err := operator.Pause(context.Background(), "")
	g.paused = err == nil
	g.touch("pause")
	return "the janitor is paused"
}

// finish holds the janitor to its other promise: two sweeps, grace apart, remove all that can be proven dead.
func (g *game) finish() {
	g.Wait(2 * assumedLag)
	g.tell("the faults stop, and the budgets are raised")
	g.cloud.calm()
	if g.paused {
		g.togglePause(0, 0)
	}
	g.lag, g.PageSize, g.removals, g.terminations = 0, 0, 10_000, 10_000
	g.Config.Limits.RemovalsPerHour, g.Config.Limits.TerminationsPerHour = g.removals, g.terminations
	calmSweep := func() {
		j := g.newJanitor(step{}, sweep, 1)
		g.concluded(j, j.run())
	}
	calmSweep()
	g.Wait(grace + time.Second)
	before := len(g.Changes)
	calmSweep()
	for _, left := range g.cloud.leftovers() {
		if left.rule != g.unenforced {
			g.violate("%s can be proven dead and is still there", left.what)
		}
	}
	// If that sweep wrote nothing, it was the one more.
	if after := len(g.Changes); after > before {
		if calmSweep(); len(g.Changes) > after {
			g.violate("one more sweep wrote again")
		}
	}
	g.checkRegrets()
}
