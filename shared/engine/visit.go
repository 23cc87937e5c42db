package engine

import (
	"context"
	"slices"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/ledger"
)

// visit is one run's work in one place.
type visit struct {
	*Engine
	request *Request
	place   Place
	name    string
	focus   Focus

	findings map[string]*Finding
	// order keeps the findings' IDs as the rules gave them, so that a run is repeatable.
	order []string
	// earlier holds the sightings of earlier runs that still stand. This run's own never count towards grace.
	earlier map[string]sighting
	// past holds the last removal for each finding.
	past map[string]Entry

	troubles []trouble
	notes    []string
	again    []event.Signal
	swept    bool
	// backOff is how long the provider has asked to be left alone before the next attempt.
	backOff time.Duration
}

func newVisit(e *Engine, request *Request, place Place) *visit {
	v := &visit{
		Engine: e, request: request, place: place, name: PlaceName(place), focus: Focus{Resume: request.Resume},
		findings: map[string]*Finding{}, earlier: map[string]sighting{}, past: map[string]Entry{},
	}
	if !request.Deadline.IsZero() {
		// Reading stops early enough to leave a quarter of the usable time for the writes.
		now := e.Clock.Now()
		v.focus.Until = now.Add((request.Deadline.Sub(now) - quietBeforeDeadline) * 3 / 4)
	}
	return v
}

// take adds a signal to the focus if it concerns this place.
func (v *visit) take(s event.Signal) bool {
	home := v.place.Home()
	switch {
	case s.Cloud != home.Cloud:
		return false
	case s.Kind == event.Sweep:
		mine := s.Account == "" || s.Account == home.Account && s.Region == home.Region
		v.focus.Sweep = v.focus.Sweep || mine
		return mine
	case v.place.Covers(s):
		v.focus.Signals = append(v.focus.Signals, s)
		return true
	}
	return false
}

// look is the first pass: it settles what an earlier process left open, runs the rules and applies the guards.
func (v *visit) look(ctx context.Context) {
	if !v.focus.Until.IsZero() {
		// A place that does not answer must not use up the time of the places that share its run.
		const overrun = 20 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(v.focus.Until.Sub(v.Clock.Now()), 0)+overrun)
		defer cancel()
	}
	unsettled := v.settle(ctx)
	s := v.survey(ctx, v.focus)
	v.swept = s.Sweep && !s.partial[""] && !slices.ContainsFunc(s.again, func(g event.Signal) bool { return g.Kind == event.Sweep })
	for _, f := range s.findings {
		v.keep(f)
	}
	v.weigh(ctx, s, v.all(), unsettled)
	v.aftermath(ctx, s.Ledger)
}

func (v *visit) survey(ctx context.Context, focus Focus) *Survey {
	s := &Survey{
		Focus: focus, Config: &v.Config, Ledger: ledger.Open(v.Store, v.name, v.Clock.Now()), Progress: v.progress,
		place: v.name, covered: map[string]bool{}, partial: map[string]bool{},
	}
	v.place.Survey(ctx, s)
	saveCtx, cancel := afterwards(ctx)
	defer cancel()
	if err := s.Ledger.Save(saveCtx); err != nil {
		s.troubles = append(s.troubles, trouble{place: v.name, message: message(err)})
	}
	v.troubles, v.notes, v.again = append(v.troubles, s.troubles...), append(v.notes, s.notes...), append(v.again, s.again...)
	return s
}

// afterwards is a context for recording what was done, which an interruption must not prevent.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
}

// keep adds a finding to the run, unless the configuration or the request leaves it out.
func (v *visit) keep(f Finding) {
	_, planned := v.request.planned[f.ID]
	// A resource that could not be read may hide one of the findings that were asked for.
	asked := f.Outcome == Unknown && f.Item == "" ||
		(v.request.planned == nil || planned) && (len(v.request.Only) == 0 || slices.Contains(v.request.Only, f.ID))
	if v.findings[f.ID] == nil && asked && !slices.Contains(v.Config.Ignore, f.ID) {
		v.findings[f.ID], v.order = &f, append(v.order, f.ID)
	}
}

func (v *visit) all() []*Finding { return v.where(func(*Finding) bool { return true }) }

func (v *visit) where(wanted func(*Finding) bool) []*Finding {
	var list []*Finding
	for _, id := range v.order {
		if f := v.findings[id]; f != nil && wanted(f) {
			list = append(list, f)
		}
	}
	return list
}

func (v *visit) fail(err error) {
	v.troubles = append(v.troubles, trouble{place: v.name, message: message(err)})
}

// weigh puts proven findings through the guards. Guards that cannot read their records let nothing pass.
func (v *visit) weigh(ctx context.Context, s *Survey, findings []*Finding, err error) {
	if tracking := v.track(ctx, s); tracking != nil {
		v.fail(tracking)
		err = tracking
	}
	proven := slices.DeleteFunc(slices.Clone(findings), func(f *Finding) bool { return f.Proof == nil })
	if err == nil && !s.Recheck {
		if err = v.recall(ctx, proven); err != nil {
			v.fail(err)
		}
	}
	for _, f := range proven {
		if err != nil {
			f.conclude(Unknown, "the guards could not be checked: "+message(err), "Mend the state and run again.")
		} else {
			v.judge(f)
		}
	}
}

// recheck runs the rule again for these findings, on fresh reads, and replaces them with what it finds now.
func (v *visit) recheck(ctx context.Context, findings []*Finding) {
	focus := Focus{Recheck: true, Until: v.focus.Until}
	for _, f := range findings {
		focus.Refs = append(focus.Refs, f.Ref())
	}
	s := v.survey(ctx, focus)
	fresh := map[string]Finding{}
	for _, f := range s.findings {
		fresh[f.ID] = f
	}
	var still []*Finding
	for _, f := range findings {
		now, found := fresh[f.ID]
		whole, unread := fresh[FindingID(f.Rule, f.Resource, "")]
		switch {
		case found:
			now.Subjects = append(now.Subjects, f.Subjects...)
			*f = now
			still = append(still, f)
		case unread && whole.Outcome == Unknown:
			*f = f.As(Unknown, whole.Reason, whole.Advice)
		case s.partial[f.Rule] || s.partial[""]:
			*f = f.As(Unknown, f.claim+"; the recheck failed", "See the errors, and run again.")
		default:
			f.Outcome = ""
			delete(v.findings, f.ID)
		}
	}
	v.weigh(ctx, s, still, nil)
}

// confirm rechecks the provisional findings that are wanted, so that none is shown as proven on less than a write would need.
func (v *visit) confirm(ctx context.Context, wanted func(*Finding) bool) {
	provisional := v.where(func(f *Finding) bool {
		return f.Proof != nil && f.Proof.Provisional && f.Outcome != Unknown && wanted(f)
	})
	for _, group := range groupBy(provisional, func(f *Finding) string { return f.Rule }) {
		before := make([]Finding, len(group))
		for i, f := range group {
			before[i] = *f
		}
		v.recheck(ctx, group)
		for i, f := range group {
			// The pause and the budget were judged on the whole run, and their word stands.
			if held := before[i]; f.Outcome == due && held.Outcome != due {
				f.Outcome, f.Reason, f.Advice, f.overBudget = held.Outcome, held.Reason, held.Advice, held.overBudget
			}
		}
	}
}

func (v *visit) unknown(findings []*Finding, err error) {
	for _, f := range findings {
		f.conclude(Unknown, message(err), "Mend that and run again; nothing was written.")
	}
	v.troubles = append(v.troubles, trouble{place: v.name, message: message(err), shown: true})
}

// groupBy splits a list by key, keeping the order of first appearance.
func groupBy[T any](list []T, key func(T) string) [][]T {
	var groups [][]T
	at := map[string]int{}
	for _, item := range list {
		i, seen := at[key(item)]
		if !seen {
			i, at[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
