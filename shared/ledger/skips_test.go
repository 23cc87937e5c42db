package ledger_test

import (
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// sweepSkipping plays a sweep that reads what it may not skip, and finds nothing in any but the troubled. It returns what it read.
func (s shelf) sweepSkipping(all []ledger.Container, troubled ...string) (read []string) {
	s.run(func(l *ledger.Ledger) {
		point := l.BeginSweep(ledger.Backends, false)
		l.PlanSkips(&point, all, true, time.Time{})
		for _, c := range all {
			if !l.MaySkip(point, c) {
				read = append(read, c.ID)
				point.SetQuiet(c, !slices.Contains(troubled, c.ID))
			}
		}
		l.FinishSweep(point, len(all), func(string) bool { return false })
	})
	return read
}

func TestASweepSkipsAQuietContainerUntilSomethingInItsPartEnds(t *testing.T) {
	web, api, far := group("web"), group("api"), ledger.Container{ID: "far", Part: "vpc-far"}
	all := []ledger.Container{web, api, far}
	for name, c := range map[string]struct {
		change func(shelf)
		read   []string
	}{
		"nothing":  {func(shelf) {}, nil},
		"a launch": {func(s shelf) { s.run(lives("a")) }, nil},
		"a death":  {func(s shelf) { s.run(lives("a")); s.run(dies("a")) }, []string{"web", "api"}},
		"a machine that is missing": {
			func(s shelf) { s.run(lives("a")); s.run(func(l *ledger.Ledger) { l.Unlisted("a") }) }, []string{"web", "api"},
		},
		"a death in no known part": {func(s shelf) { s.run(dies("b")) }, []string{"web", "api", "far"}},
		"six hours":                {func(s shelf) { s.time.Advance(6 * time.Hour) }, []string{"web", "api", "far"}},
		"a sweep that lacked one":  {func(s shelf) { s.sweepSkipping([]ledger.Container{web, far}) }, []string{"api"}},
	} {
		s := newShelf(t)
		s.sweepSkipping(all)
		c.change(s)
		equal(t, "read after "+name, s.sweepSkipping(all), c.read)
		equal(t, "read once more after "+name, s.sweepSkipping(all), nil)
	}
}

func TestAContainerThatHadAFindingIsReadUntilItHasNone(t *testing.T) {
	s, all := newShelf(t), []ledger.Container{group("web"), group("api")}
	s.sweepSkipping(all, "api")
	equal(t, "the second sweep", s.sweepSkipping(all), []string{"api"})
	equal(t, "the third", s.sweepSkipping(all), nil)
}

func TestASkippedPartSaysNothingOfAMachineThatCameSinceItsLastRead(t *testing.T) {
	s, all := newShelf(t), []ledger.Container{group("web")}
	s.sweepSkipping(all)
	s.run(lives("a"))
	s.sweepSkipping(all)
	l := s.open()
	equal(t, "a sweep has looked for it", l.SweptFor(l.Machine("a"), ledger.Backends), false)
}

func TestNoTwoRulesOfACloudShareAKindOfContainer(t *testing.T) {
	for _, cloud := range []string{"aws", "azure"} {
		kinds := map[ledger.Kind]string{ledger.AllRules: "the whole sweep"}
		for _, rule := range lists.Where(catalog.Rules(), func(r catalog.Rule) bool { return r.On(cloud).Read != nil }) {
			equal(t, "what else has the kind of "+rule.Name, kinds[ledger.KindOf(rule.Name)], "")
			kinds[ledger.KindOf(rule.Name)] = rule.Name
		}
	}
}
