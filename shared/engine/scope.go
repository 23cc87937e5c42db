package engine

import (
	"context"
	"maps"
	"path"
	"slices"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Scanned says what a run read in one place.
type Scanned struct {
	Place       string `json:"place"`
	AccountName string `json:"accountName,omitempty"`
	// Read counts each kind of thing, such as instances or targetGroups.
	Read map[string]int `json:"read"`
}

func (p *placeRun) scanned() Scanned {
	return Scanned{p.name, p.ofCloud.directory.Names[p.account()], p.read}
}

// Count adds to what the report says was read. A recheck reads the same things again, and so adds nothing.
func (p *Pass) Count(kind string, n int) {
	if !p.Recheck {
		p.run.read[kind] += n
	}
}

// Expect says whether something that the configuration names, as in "the VPC vpc-0abc", is in this place.
func (p *Pass) Expect(what string, here bool) {
	p.expect(what+" is in scope, but is in none of the places that were read: check its name, and the account and region", here)
}

func (p *Pass) expect(problem string, here bool) {
	p.run.expected[problem] = p.run.expected[problem] || here
}

// ExpectSomewhere is Expect for what may well lie in a place that a flag leaves out. problem is the error if it lies nowhere.
func (p *Pass) ExpectSomewhere(t Thing, problem string, here bool) {
	switch {
	case !p.run.Narrowed:
		p.expect(problem, here)
	case here:
		p.Cover(t, Fine)
	default:
		p.PassOver(t, "what the configuration lists outside the places of this run")
	}
}

// DenyPlace takes the place out of scope, because a service control policy keeps everyone out of it. No rule is to run after that.
func (p *Pass) DenyPlace() { p.run.denied = true }

// LeftOut names the optional rules of the clouds in scope that a request does not run.
func (e *Engine) LeftOut(request Request) (names []string) {
	for _, cloud := range e.Clouds {
		for _, rule := range catalog.Optional(string(cloud.Name())) {
			if !slices.Contains(request.Rules, rule.Name) && (len(request.Rules) > 0 || !e.Config.Runs(rule.Name)) &&
				!slices.Contains(e.Config.Exclude, rule.Name) {
				names = append(names, rule.Name)
			}
		}
	}
	return lists.Distinct(names)
}

// missing can be told only by a sweep that has read everything.
func (p *placeRun) missing() []string {
	if !p.swept || p.firstPass.failed {
		return nil
	}
	missing := lists.Where(slices.Sorted(maps.Keys(p.expected)), func(problem string) bool { return !p.expected[problem] })
	if p.Narrowed && len(missing) < len(p.expected) {
		return nil // the others may lie in the places that a flag leaves out
	}
	return missing
}

// checkScope keeps a mistyped name, or a policy that denies every region, from giving an all-clear.
func (e *Engine) checkScope(ctx context.Context, runs []*placeRun, report *Report) {
	for _, cloud := range e.Clouds {
		ofCloud := lists.Where(runs, func(p *placeRun) bool { return p.place.Home().Cloud == cloud.Name() })
		sweeps := lists.Map(ofCloud, (*placeRun).asSweepRecord)
		report.Notes = append(report.Notes, deniedNotes(sweeps)...)
		if !slices.ContainsFunc(ofCloud, func(p *placeRun) bool { return p.work.Sweep && (p.denied || len(p.missing()) > 0) }) {
			continue
		}
		if places, d, err := e.placesOf(ctx, cloud, false); err == nil && len(d.problems(e.Accounts)) == 0 {
			report.Errors = append(report.Errors, scopeProblems(lists.Map(places, PlaceName), sweeps)...)
		}
	}
}

// scopeProblemsOnRecord is for a function, which sweeps each place in a run of its own. It tells of the sweep before this one.
func (e *Engine) scopeProblemsOnRecord(ctx context.Context, places []Place) []string {
	if len(places) < 2 {
		return nil
	}
	sweeps, _ := e.storedSweeps().All(ctx) // each of the sweeps that follow reports a state that cannot be read
	return scopeProblems(lists.Map(places, PlaceName), lists.Where(sweeps, func(r sweepRecord) bool { return r.InFunction }))
}

// scopeProblems says what only the sweeps of all of a cloud's places, or of all of an account's, can show together.
func scopeProblems(places []string, sweeps []sweepRecord) (problems []string) {
	byPlace := lists.ToMap(sweeps, func(r sweepRecord) (string, sweepRecord) { return r.Place, r })
	isOpen := func(place string) bool { return !byPlace[place].Denied }
	for _, ofAccount := range lists.GroupBy(places, path.Dir) {
		if !slices.ContainsFunc(ofAccount, isOpen) {
			problems = append(problems, text.Place(path.Dir(ofAccount[0]))+
				" has no region left in scope: a service control policy denies each of them")
		}
	}
	open := lists.Where(places, isOpen)
	if len(open) == 0 {
		return problems
	}
	return append(problems, lists.Where(byPlace[open[0]].Missing, func(problem string) bool {
		return !slices.ContainsFunc(open, func(place string) bool { return !slices.Contains(byPlace[place].Missing, problem) })
	})...)
}

// deniedNotes gives one note for each region.
func deniedNotes(sweeps []sweepRecord) []string {
	denied := lists.Pick(sweeps, func(r sweepRecord) (string, bool) { return r.Place, r.Denied })
	return lists.Map(lists.GroupBy(denied, path.Base), func(places []string) string {
		accounts := lists.Map(places, func(place string) string { return path.Base(path.Dir(place)) })
		return path.Base(places[0]) + " is left out of all regions, since a service control policy denies it in " +
			text.Count(len(accounts), "account") + ": " + text.List(accounts)
	})
}
