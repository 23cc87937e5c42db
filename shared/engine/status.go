package engine

import (
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// Status is what a state says of the janitors that use it.
type Status struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	Paused  bool   `json:"paused"`
	Pause   *Pause `json:"pause,omitempty"`
	// PausedAccounts are the pauses of single accounts.
	PausedAccounts []Pause  `json:"pausedAccounts,omitempty"`
	Enforced       []string `json:"enforced"`
	// EnforceIn, unless empty, is where.
	EnforceIn []string      `json:"enforceIn,omitempty"`
	Budgets   []BudgetLeft  `json:"budgets"`
	Places    []PlaceStatus `json:"places"`
	// NeverSwept are the places that the last listing found, and that no sweep has reached.
	NeverSwept []string  `json:"neverSwept,omitempty"`
	Findings   []Finding `json:"findings"`
	// Ignores are those that the state holds.
	Ignores []Ignore `json:"ignores,omitempty"`
	// MonthlyCost is the open findings' total.
	MonthlyCost float64  `json:"monthlyCost,omitempty"`
	Errors      []string `json:"errors"`
	// Notes name what the last sweeps did not judge.
	Notes []string `json:"notes,omitempty"`
	// Now is for showing ages.
	Now time.Time `json:"-"`
}

// BudgetLeft is what is left of one hourly budget.
type BudgetLeft struct {
	Name  string `json:"name"`
	Left  int    `json:"left"`
	Limit int    `json:"limit"`
}

// PlaceStatus is one place's line.
type PlaceStatus struct {
	Scanned
	LastSweep time.Time `json:"lastSweep,omitzero"`
	// Only names the VPCs, resource groups, rules or findings to which that sweep was limited.
	Only           []string        `json:"only,omitempty"`
	Open           map[Outcome]int `json:"open"`
	RemovedLastDay int             `json:"removedLastDay"`
	// Budgets are its own, if places have any.
	Budgets []BudgetLeft `json:"budgets,omitempty"`
}

// StatusQuery says what the caller knows besides the state.
type StatusQuery struct {
	// Configured says that the engine has the settings that count. Otherwise the latest sweep's do.
	Configured bool
	// Wanted picks places by name. Expected are the accounts, subscriptions and regions that a sweep should have reached.
	Wanted   func(place string) bool
	Expected []string
	// Only picks the findings, ignores and removals to show.
	Only config.Filter
	// Overdue is set for a deployment, to the age at which the function's own last sweep is an error.
	Overdue time.Duration
}

// ExitStatus is as for a report.
func (s Status) ExitStatus() int { return Report{Findings: s.Findings, Errors: s.Errors}.ExitStatus() }

// Status reads only the state.
func (e *Engine) Status(ctx context.Context, query StatusQuery) (s Status, err error) {
	s = Status{Version: reportVersion, Now: e.Clock.Now(), Places: []PlaceStatus{}, Findings: []Finding{}, Errors: []string{}}
	if s.PausedAccounts, err = e.Pauses(ctx); err != nil {
		return s, err
	}
	if all := s.PausedAccounts; len(all) > 0 && all[0].Account == "" {
		s.Paused, s.Pause, s.PausedAccounts = true, &all[0], all[1:]
	}
	sweeps, err := e.lastSweeps(ctx)
	if err == nil {
		sweeps, err = e.followDirectories(ctx, &s, sweeps)
	}
	if err != nil {
		return s, err
	}
	settings := *e
	if !query.Configured && len(sweeps) > 0 {
		if latest := slices.MaxFunc(sweeps, func(a, b sweepRecord) int { return a.At.Compare(b.At) }); latest.Read != nil {
			c := &settings.Config
			c.Enforce, c.EnforceIn, c.Exclude, c.Limits = latest.Enforce, latest.EnforceIn, latest.Exclude, latest.Limits
		}
	}
	s.Enforced, s.EnforceIn = append([]string{}, settings.Config.Enforce...), settings.Config.EnforceIn
	if s.Ignores, err = e.Ignores(ctx); err != nil {
		return s, err
	}
	if s.Budgets, err = readBudgets(ctx, settings.budget(false), settings.budget(true)); err != nil {
		return s, err
	}
	sweeps = lists.Where(sweeps, func(r sweepRecord) bool { return query.Wanted(r.Place) })
	s.Notes = append(deniedNotes(sweeps), excludedNotes(settings.Config.Exclude, nil)...)
	if err := settings.addPlaces(ctx, &s, query, lists.Where(sweeps, func(r sweepRecord) bool { return !r.Denied })); err != nil {
		return s, err
	}
	s.keepOnly(query.Only)
	if s.NeverSwept = lists.Where(s.NeverSwept, query.Wanted); len(s.NeverSwept) > 0 {
		s.Errors = append(s.Errors, "listed and never swept ("+text.Count(len(s.NeverSwept), "place")+"): "+text.List(s.NeverSwept))
	}
	for _, part := range query.Expected {
		if len(s.Places) > 0 && !slices.ContainsFunc(s.Places, func(p PlaceStatus) bool { return PlaceHas(p.Place, part) }) {
			s.Errors = append(s.Errors, part+" is in scope, and no sweep of it is on record")
		}
	}
	if len(s.Places) == 0 {
		next := "for a deployed janitor pass --stack, --function or --app, and otherwise run janitor scan"
		if query.Overdue > 0 {
			next = "unless the function is new, janitor doctor checks why"
		}
		s.Errors = append(s.Errors, "no sweep is on record in this state; "+next)
	}
	sorted := Report{Findings: s.Findings}
	sorted.tidy()
	s.MonthlyCost = sorted.MonthlyCost
	return s, nil
}

// keepOnly says what it leaves out, so that a mistyped team does not look like one with nothing open.
func (s *Status) keepOnly(only config.Filter) {
	all := s.Findings
	s.Findings = slices.DeleteFunc(slices.Clone(all), func(f Finding) bool { return !f.Fits(only) })
	s.Ignores = slices.DeleteFunc(s.Ignores, func(i Ignore) bool { return i.Rule != "" && !only.Admits(i.Team, i.Account, i.Rule) })
	if others := len(all) - len(s.Findings); others > 0 {
		note := "the filter leaves out " + text.Count(others, "other finding")
		teams := lists.Pick(all, func(f Finding) (string, bool) { return f.Team, f.Team != "" })
		if len(s.Findings) == 0 && len(teams) > 0 {
			note += "; their teams are " + text.List(lists.SortedSet(teams))
		}
		s.Notes = append(s.Notes, note)
	}
}

func readBudgets(ctx context.Context, budgets ...budget) (all []BudgetLeft, err error) {
	for _, b := range budgets {
		left, err := b.read(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, BudgetLeft{b.noun + "s", left, b.limit})
	}
	return all, nil
}

func (e *Engine) addPlaces(ctx context.Context, s *Status, query StatusQuery, sweeps []sweepRecord) error {
	removed := map[string]int{}
	err := e.EachJournalEntry(ctx, s.Now.Add(-24*time.Hour), func(entry journal.Entry) error {
		if tookAway(entry, query.Only) {
			removed[entry.Place]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	var byFunction map[string]time.Time
	if query.Overdue > 0 {
		if byFunction, err = e.LastSweeps(ctx, true); err != nil {
			return err
		}
	}
	ignored := lists.Set(s.Ignores, func(i Ignore) string { return i.ID })
	for _, sweep := range sweeps {
		open, err := e.OpenFindings(ctx, sweep.Place)
		if err != nil {
			return err
		}
		line := PlaceStatus{
			Scanned: sweep.Scanned, LastSweep: sweep.At, Only: sweep.Only, Open: map[Outcome]int{}, RemovedLastDay: removed[sweep.Place],
		}
		for _, f := range open {
			if ignored[f.ID] || slices.Contains(e.Config.Ignore, f.ID) || slices.Contains(e.Config.Exclude, f.Rule) {
				continue
			}
			if s.Findings = append(s.Findings, f.Finding); f.Fits(query.Only) {
				line.Open[f.Outcome]++
			}
		}
		own := lists.Where(e.everyBudget(sweep.Place), func(b budget) bool { return b.place != "" })
		if line.Budgets, err = readBudgets(ctx, own...); err != nil {
			return err
		}
		switch {
		case sweep.At.IsZero():
			sweep.Errors = append(sweep.Errors, "no sweep has come to its end")
		case query.Overdue > 0 && byFunction[sweep.Place].IsZero():
			sweep.Errors = append(sweep.Errors, "the function itself has not swept it, and a scan by hand does not count")
		case query.Overdue > 0 && s.Now.Sub(byFunction[sweep.Place]) > query.Overdue:
			sweep.Errors = append(sweep.Errors, "the function's sweep is overdue; check the schedule, its log and the dead letters")
		}
		for _, problem := range sweep.Errors {
			s.Errors = append(s.Errors, text.Place(sweep.Place)+": "+problem)
		}
		for _, note := range sweep.NotJudged {
			s.Notes = append(s.Notes, text.Place(sweep.Place)+": "+note)
		}
		s.Places = append(s.Places, line)
	}
	return nil
}
