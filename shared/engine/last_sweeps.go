package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/ledger"
)

// followDirectories adds what is wrong with the scope and what of it was never swept, and drops the places that have left the scope.
func (e *Engine) followDirectories(ctx context.Context, s *Status, sweeps []sweepRecord) ([]sweepRecord, error) {
	directories, err := e.recentDirectories(ctx)
	for _, ofCloud := range lists.GroupBy(directories, func(d Directory) string { return string(d.Cloud) }) {
		s.Errors = append(s.Errors, ofCloud[len(ofCloud)-1].problems(e.Accounts)...)
		swept := lists.Set(sweeps, func(r sweepRecord) string { return r.Place })
		listed := lists.SortedSet(ofCloud[len(ofCloud)-1].places())
		s.NeverSwept = append(s.NeverSwept, lists.Where(listed, func(place string) bool { return !swept[place] })...)
		sweeps = slices.DeleteFunc(sweeps, func(r sweepRecord) bool {
			listed := slices.ContainsFunc(ofCloud, func(d Directory) bool { return d.has(r.Place) })
			return within(r.Place, string(ofCloud[0].Cloud)) && !listed && s.Now.Sub(r.At) > directoryMaxAge/2
		})
	}
	for _, ofCloud := range lists.GroupBy(sweeps, func(r sweepRecord) string { return strings.Split(r.Place, "/")[0] }) {
		// A place that is listed and not yet swept may have what the others miss.
		places := lists.Map(ofCloud, func(r sweepRecord) string { return r.Place })
		places = append(places, lists.Where(lists.FlatMap(directories, Directory.places), func(place string) bool {
			return within(place, strings.Split(ofCloud[0].Place, "/")[0])
		})...)
		s.Errors = append(s.Errors, scopeProblems(lists.SortedSet(places), ofCloud)...)
	}
	return sweeps, err
}

// lastSweeps includes the places that only the ledger has a sweep of, as after an upgrade.
func (e *Engine) lastSweeps(ctx context.Context) ([]sweepRecord, error) {
	records, err := e.storedSweeps().All(ctx)
	marks, markErr := ledger.LastSweeps(ctx, e.Store)
	if err = cmp.Or(err, markErr); err != nil {
		return nil, err
	}
	for i, r := range records {
		if !r.Finished {
			records[i].At = marks[r.Place]
		}
		delete(marks, r.Place)
	}
	for _, place := range slices.Sorted(maps.Keys(marks)) {
		if at := marks[place]; e.Clock.Now().Sub(at) < statusLife {
			records = append(records, sweepRecord{
				Scanned: Scanned{Place: place}, At: at, Errors: []string{"its open findings are on record only from its next sweep"},
			})
		}
	}
	return records, nil
}

// functionSweep is kept apart from sweepRecord, which a person's scan replaces. That scan must not hide a function that is dead.
type functionSweep struct {
	Place string    `json:"place"`
	At    time.Time `json:"at"`
}

// LastSweeps says when each place's last sweep came to its end: by anyone or, with byFunction, by a deployed function.
func (e *Engine) LastSweeps(ctx context.Context, byFunction bool) (map[string]time.Time, error) {
	sweeps, err := e.lastSweeps(ctx)
	last := lists.ToMap(lists.Where(sweeps, func(r sweepRecord) bool { return !byFunction || !r.ByCommand && !r.InFunction }),
		func(r sweepRecord) (string, time.Time) { return r.Place, r.At })
	if err != nil || !byFunction {
		return last, err
	}
	own, err := e.storedFunctionSweeps().All(ctx)
	for _, sweep := range own {
		if sweep.At.After(last[sweep.Place]) {
			last[sweep.Place] = sweep.At
		}
	}
	return last, err
}
