package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cloudjanitor/shared/internal/deadline"
	"cloudjanitor/shared/text"
)

// Run applies the rules to every place that the request concerns, and makes the writes that every guard permits.
// When ctx ends it starts no new write, records the one in flight and returns the report so far.
func (e *Engine) Run(ctx context.Context, request Request) Report {
	ctx, cancel := deadline.Keep(ctx, e.Clock, request.Deadline, leftToCaller)
	defer cancel()
	report := NewReport()
	request.id = cmp.Or(request.id, newRunID())
	if request.ignored == nil {
		request.ignored = e.ignoredIDs(ctx)
	}
	places := e.route(ctx, &request, &report)
	shareReads(places)

	inParallel(places, func(p *placeRun) {
		if !p.postponeIfLate(slices.Index(places, p)) {
			p.readAndGuard(ctx)
		}
	})
	guests := e.guestsOf(&request, places)
	inParallel(guests, func(p *placeRun) { p.readAndGuard(ctx) })
	places = append(places, guests...)
	dropJudgedElsewhere(places)
	keepOneOfEach(ctx, places)
	e.confirmUnits(ctx, places)
	// The budget is judged on the whole run, so no place writes before all have been read.
	e.applyRunLimits(ctx, places)
	inParallel(places, func(p *placeRun) {
		p.recheckAndWrite(ctx)
		p.completeReport(ctx)
		p.finishFindings()
		p.recordStatus(ctx)
	})

	for _, p := range places {
		report.addPlace(p, len(places) > 1)
	}
	report.noteWhatIsLeftOut(places)
	e.checkScope(ctx, places, &report)
	e.finishRun(ctx, request, &report)
	return report
}

func newRunID() string { return strings.ToLower(rand.Text()[:10]) }

func inParallel(places []*placeRun, do func(*placeRun)) {
	var group errgroup.Group
	group.SetLimit(placesAtOnce)
	for _, p := range places {
		group.Go(func() error { do(p); return nil })
	}
	_ = group.Wait()
}

func (e *Engine) finishRun(ctx context.Context, request Request, report *Report) {
	// A question is not worth a walk through the whole state.
	if len(report.swept) > 0 && ctx.Err() == nil && !request.LeavesWaits {
		if err := e.Store.Prune(ctx); err != nil {
			report.Notes = append(report.Notes, "expired records were not pruned: "+message(err))
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		report.fail(failure{message: "the run's time was up; this report covers what was done until then"})
	} else if ctx.Err() != nil {
		report.dropCancelledReads(ctx)
		report.fail(failure{message: "the run was interrupted; this report covers what was done until then"})
	}
	for _, id := range request.Only {
		if !request.onRequest && !slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.ID == id }) {
			report.Notes = append(report.Notes, "no finding has the ID "+id)
		}
	}
	if warning := e.GraceWarning(); slices.ContainsFunc(report.Findings, Finding.Terminates) && warning != "" {
		report.Notes = append(report.Notes, warning)
	}
	report.Undo = e.undoAllCommand(request.id, report.Findings)
	if err := e.leaveRemovals(ctx, request.id, *report); err != nil {
		report.Notes = append(report.Notes, "no receiver will hear of this run: "+message(err))
	}
	report.tidy()
}

// GraceWarning is for a termination, and is empty if the grace is long enough for one.
func (e *Engine) GraceWarning() string {
	const shortest = 10 * time.Minute
	if e.Config.Grace >= shortest {
		return ""
	}
	return "warning: a termination would rest on a grace of only " + text.Duration(e.Config.Grace) +
		". A new instance can take ten minutes to be tagged, claimed and put to work, so keep the grace at 10m or more"
}
