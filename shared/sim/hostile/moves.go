package hostile

import (
	"context"
	"slices"
	"time"
)

// move is one way in which the world changes. do returns what it did, or "" if there was nothing to do it to.
type move struct {
	name   string
	weight int
	do     func(g *game, a, b int) string
	// needs, if set, says in which histories it can occur.
	needs func(settings) bool
}

const (
	wait            = "wait"
	pause           = "pause"
	saveTheMachines = "save the machines"
)

func notCalm(s settings) bool { return !s.calm }

func movesOf(azure bool) []move {
	common := []move{
		{name: wait, weight: 6, do: (*game).letTimePass},
		{name: pause, weight: 2, do: (*game).togglePause, needs: notCalm},
		{name: "ignore", weight: 2, do: (*game).ignore, needs: notCalm},
		{name: saveTheMachines, weight: 3, needs: func(s settings) bool {
			return s.machinesFile && s.staleFile
		}, do: func(g *game, _, _ int) string {
			if !g.machinesFile {
				return ""
			}
			g.saveMachines(g.now())
			return "the machines are saved to a file"
		}},
	}
	if azure {
		return slices.Concat(common, azureMoves(), azureLookAlikes(), dnsMoves(azure))
	}
	return slices.Concat(common, awsMoves(), awsPeople(), accidentMoves(), awsLookAlikes(), dnsMoves(azure))
}

// change makes a move on a whole second, which is all that an event's time can say.
func (g *game) change(s step, prefix string) {
	g.pass(g.now().Truncate(time.Second).Add(time.Second).Sub(g.now()))
	before, queued := g.leftovers(), len(g.queue)
	did := g.moves[slices.IndexFunc(g.moves, func(m move) bool { return m.name == s.kind })].do(g, s.a, s.b)
	if did == "" {
		return
	}
	g.tell("%s%s", prefix, did)
	g.count(Move, cloudName(g.azure)+": "+s.kind)
	g.review()
	if g.calm && s.kind != wait {
		g.setDueTimes(before, slices.Clone(g.queue[queued:]))
		g.pass(0)
	}
}

// The numbers that pick those waits.
const (
	justOverGrace = 0
	overAnHour    = 9
	overAWeek     = 40
)

func (g *game) letTimePass(a, b int) string {
	d := pick(a, grace+time.Second, grace+time.Second, 2*time.Second, 30*time.Second, settle+time.Second, 2*settle, 2*settle, grace/2,
		2*grace+time.Second, 65*time.Minute)
	if b%40 == 0 && !g.calm {
		d, g.weekPassed = 8*24*time.Hour, true
	}
	g.pass(d)
	return d.String() + " pass"
}

func (g *game) togglePause(a, _ int) string {
	const why = "the janitor is paused"
	operator := g.Engine()
	if g.pause.release(why) {
		g.must(operator.Resume(context.Background()))
		return "the janitor is resumed"
	}
	if a%3 != 0 {
		return ""
	}
	g.must(operator.Pause(context.Background(), ""))
	g.want(&g.pause, want{why: why, shownBy: sign{read: action(readOfPause)}})
	return why
}

func (g *game) must(_ any, err error) {
	if err != nil {
		g.violate("%v", err)
	}
}

// ignore changes the configuration, which a run that is under way has already read.
func (g *game) ignore(a, _ int) string {
	if len(g.lastFindings) == 0 || g.running > 0 {
		return ""
	}
	f := pick(a, g.lastFindings...)
	t := g.cloud.thingOf(f.Resource, f.Item)
	if t == nil || t.name != key(f.Resource, f.Item) {
		return ""
	}
	g.Config.Ignore = append(slices.Clone(g.Config.Ignore), f.ID)
	g.want(t, want{why: "its finding is listed under ignore", onlyForbids: true})
	return t.name + " is ignored"
}
