package hostile

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

const (
	// assumedLag is the most by which a read may be behind for the safety claim to hold.
	assumedLag = time.Minute
	settle     = time.Minute
	grace      = 10 * time.Minute

	// The second pod range is no larger than one node's part of the first.
	podRange, smallPodRange = "10.244.0.0/16", "10.250.0.0/24"
	addressHeld             = "its address is held"
)

// Result is the verdict on one history.
type Result struct {
	Counts     Counts
	Violations []string
	// Story tells the history, a line for each step.
	Story []string
}

// cloud is one provider's side of a history.
type cloud interface {
	home() event.Signal
	// parts are the VPCs or resource groups to which a run can be narrowed. The last holds nothing that is in the first.
	parts() []string
	narrowed(scope []string) config.Config
	// thingOf returns what a finding or a journal entry is about, or nil.
	thingOf(resource, item string) *thing
	// removed and putBack are told of the janitor's writes.
	removed(t *thing, kind string)
	putBack(t *thing)
	// witness is told of a sweep that ran alone and without a mishap. It reports whether that sweep could see everything.
	witness(shownBy time.Time) bool
	// heldByMachineSince reports whether a machine that had the thing's address at that time still has it.
	heldByMachineSince(t *thing, at stamp) bool
	// mend ends the faults that are part of the world.
	mend()
}

// game is one history being played.
type game struct {
	*stage.Stage
	settings
	cloud cloud
	aws   *awsWorld
	az    *azureWorld
	moves []move
	zones zones
	// scope is the configured one.
	scope []string

	things   []*thing
	byName   map[string]*thing
	pause    thing
	sequence int

	queue        []message
	savedFile    *savedFile
	notInFile    []*sim.Machine
	plan         []byte
	lastFindings []engine.Finding

	acting    *janitor
	running   int
	callTimes []time.Time
	paidFor   []*removal
	owedNews  []string
	told      map[string]bool
	// weekPassed says that records may have expired, and runStalled that time has passed in the middle of a run.
	weekPassed, runStalled bool
	result                 Result
}

// Play runs a history, and then holds the janitor to what it must have removed.
func Play(h History) Result {
	if h.settings.organization {
		return playOrganization(h)
	}
	g := &game{
		Stage: stage.New(), settings: h.settings, moves: movesOf(h.settings.azure),
		byName: map[string]*thing{}, told: map[string]bool{}, result: Result{Counts: Counts{}},
	}
	g.setUp()
	g.tell("settings: %s", g.settings)
	for _, s := range h.steps {
		g.play(s)
	}
	if g.calm {
		g.finishCalm()
	} else {
		g.finishWithSweeps()
	}
	g.checkRecords()
	return g.result
}

func (g *game) setUp() {
	c := &g.Config
	c.Enforce = slices.DeleteFunc(writingRules(), func(rule string) bool { return rule == g.unenforced })
	c.ProtectTags = []string{"env=pci"}
	c.Settle, c.Grace, c.Duplicates.StopFirst = settle, grace, g.stopFirst
	c.PodCIDRs = []netip.Prefix{netip.MustParsePrefix(podRange), netip.MustParsePrefix(smallPodRange)}
	c.Limits.RemovalsPerHour, c.Limits.TerminationsPerHour = g.removals, g.terminations
	if g.removeUnattributed {
		c.Unattributed = config.Remove
	}
	if g.calm {
		g.beCalm()
	}
	g.setUpClusters()
	g.PageSize, g.OnChange = g.pageSize, g.onChange
	g.Intercept = func(c sim.Call) *sim.Fault { return g.acting.onCall(c) }
	if g.azure {
		g.az = newAzureWorld(g)
		g.cloud = g.az
	} else {
		g.aws = newAWSWorld(g)
		g.cloud = g.aws
	}
	g.review()
	g.pass(5 * time.Minute)
}

func (g *game) now() time.Time { return g.Time.Now() }

func (g *game) tell(format string, args ...any) {
	g.result.Story = append(g.result.Story, g.now().Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

func (g *game) play(s step) {
	switch {
	case s.kind == twoJanitors:
		first := g.newJanitor(step{pick(s.a, scheduledSweep, queuedEvents, scanAndApply, undo), s.a, 0, s.mishaps})
		second := g.newJanitor(step{kind: pick(s.b, scheduledSweep, scanAndApply, queuedEvents), a: s.b})
		if first != nil && second != nil {
			g.count(WayIn, twoJanitors)
			interleave(uint64(s.a*1000+s.b), first, second)
		}
	case slices.ContainsFunc(g.moves, func(m move) bool { return m.name == s.kind }):
		g.change(s, "")
	default:
		if j := g.newJanitor(s); j != nil {
			j.run()
			if len(s.mishaps) > 0 {
				return
			}
			for _, heard := range j.heard {
				heard()
			}
			if j.seesAll {
				g.witness(j.began.at.Add(-g.lag))
			}
			g.review()
		}
	}
}

// witness starts the wait again for all that a clean sweep has seen to be wanted.
func (g *game) witness(shownBy time.Time) {
	if !g.cloud.witness(shownBy) {
		return
	}
	for _, t := range g.things {
		// Without the cluster, a run sees only what an old file says, or nothing.
		sawIt := inScope(g.scope, t.part) && (!g.fileAlone() || t.rule != "duplicate-instances" && t.rule != "leaked-interfaces")
		if !sawIt {
			continue
		}
		t.witnessWish(shownBy)
		for i, w := range t.wants {
			if w.untilSeen != nil && !w.since.at.After(shownBy) && w.untilSeen() {
				t.wants[i].hidden = ""
			}
		}
		if t.shownWantedBy(shownBy) {
			t.unwantedFrom = time.Time{}
		}
	}
}
