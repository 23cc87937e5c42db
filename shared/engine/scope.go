package engine

import (
	"context"
	"maps"
	"slices"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/internal/lists"
)

// Scanned says what a run read in one place.
type Scanned struct {
	Place string `json:"place"`
	// Read counts each kind of thing, such as instances or targetGroups.
	Read map[string]int `json:"read"`
}

// Count adds to what the report says was read. A recheck reads the same things again, and so adds nothing.
func (p *Pass) Count(kind string, n int) {
	if !p.Recheck {
		p.run.read[kind] += n
	}
}

// Expect says whether something that the configuration names, as in "the VPC vpc-0abc", is in this place.
func (p *Pass) Expect(what string, here bool) { p.run.expected[what] = p.run.expected[what] || here }

// ExpectSomewhere is Expect for what may well lie in a place that this run leaves out.
func (p *Pass) ExpectSomewhere(what string, here bool) {
	if !p.run.Narrowed {
		p.Expect(what, here)
	}
}

// LeftOut names the optional rules of the clouds in scope that a request does not run.
func (e *Engine) LeftOut(request Request) (names []string) {
	for _, cloud := range e.Clouds {
		for _, rule := range catalog.Optional(string(cloud.Name())) {
			if !slices.Contains(request.Rules, rule.Name) && (len(request.Rules) > 0 || !e.Config.Runs(rule.Name)) {
				names = append(names, rule.Name)
			}
		}
	}
	return lists.Distinct(names)
}

// checkScopeExists keeps a mistyped name from giving an all-clear. It can tell only when every place of a cloud has been read.
func (e *Engine) checkScopeExists(ctx context.Context, runs []*placeRun, report *Report) {
	for _, ofCloud := range lists.GroupBy(runs, func(p *placeRun) string { return string(p.place.Home().Cloud) }) {
		found, whole := map[string]bool{}, true
		for _, p := range ofCloud {
			whole = whole && p.swept && !p.firstPass.failed
			for what, here := range p.expected {
				found[what] = found[what] || here
			}
		}
		missing := lists.Where(slices.Sorted(maps.Keys(found)), func(what string) bool { return !found[what] })
		if !whole || len(missing) == 0 || e.Narrowed && len(missing) < len(found) {
			continue
		}
		cloud := lists.Where(e.Clouds, func(c Cloud) bool { return c.Name() == ofCloud[0].place.Home().Cloud })[0]
		if all, d, err := e.placesOf(ctx, cloud, false); err != nil || len(all) > len(ofCloud) || len(d.problems(e.Accounts)) > 0 {
			continue
		}
		for _, what := range missing {
			report.Errors = append(report.Errors, what+" is in scope, but is in none of the places that were read: check its name, and the account and region")
		}
	}
}
