package hostile

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/plan"
)

// wayIn is one way in which the janitor is set to work. prepare leaves the janitor's work nil if there is nothing to do it to.
type wayIn struct {
	name    string
	weight  int
	prepare func(j *janitor, a, b int)
}

const (
	scheduledSweep = "the function's sweep"
	queuedEvents   = "the function's queue"
	scan           = "scan"
	scanAndApply   = "scan --apply"
	narrowedRun    = "a run narrowed to one VPC or resource group"
	applyPlan      = "apply PLAN"
	backfill       = "backfill"
	clean          = "clean"
	undo           = "undo"
	remove         = "remove"

	// These are counted as ways in too.
	twoJanitors      = "two janitors at once"
	followUp         = "a follow-up"
	withIdentityTags = "identityTags"
	withMachinesFile = "--machines"
	withStopFirst    = "stopFirst"
)

func waysIn() []wayIn {
	return []wayIn{
		{scheduledSweep, 4, (*janitor).sweepOnSchedule},
		{queuedEvents, 7, (*janitor).takeFromQueue},
		{"a manual request to the function", 2, (*janitor).requestByHand},
		{scan, 3, func(j *janitor, _, _ int) { j.sweepByCommand(engine.Request{}) }},
		{scanAndApply, 3, func(j *janitor, _, _ int) { j.sweepByCommand(engine.Request{Apply: true}) }},
		{"scan --only", 1, func(j *janitor, a, _ int) {
			if only := j.chooseFinding(a); only != nil {
				j.sweepByCommand(engine.Request{Apply: true, Only: only})
			}
		}},
		{narrowedRun, 2, func(j *janitor, a, _ int) {
			j.sweepByCommand(engine.Request{Apply: true})
			j.scope, j.seesAll = []string{pick(a, j.cloud.parts()...)}, false
		}},
		{"replay", 1, (*janitor).replay},
		{applyPlan, 2, (*janitor).applyPlan},
		{backfill, 4, func(j *janitor, _, b int) {
			j.file = j.savedMachines()
			j.work = func(ctx context.Context, e *engine.Engine) engine.Report {
				report, _ := e.Backfill(ctx, j.now().Add(-pick(b, 10*time.Minute, 3*time.Hour)), engine.Request{Apply: true})
				return report
			}
		}},
		{clean, 2, (*janitor).clean},
		{undo, 3, (*janitor).undo},
		{remove, 2, (*janitor).remove},
	}
}

// sweepByCommand keeps the plan of a scan for a later apply.
func (j *janitor) sweepByCommand(request engine.Request) {
	j.file, j.seesAll = j.savedMachines(), true
	if !request.Apply {
		j.rules = nil
	}
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report {
		request.Signals = e.Everything()
		report := e.Run(ctx, request)
		if reviewed := engine.NewPlan(report, j.now()); len(reviewed.Items) > 0 && !j.dead {
			j.plan, _ = json.Marshal(reviewed) // a plan always encodes
		}
		return report
	}
}

// clean may remove what can be undone and, half of the time, what one rule that it is given would.
func (j *janitor) clean(_, b int) {
	var named []string
	j.rules = []string{"dead-targets", "stale-pool-members", dnsRule}
	if j.azure {
		j.rules = append(j.rules, "stale-routes")
	}
	if b%2 == 0 {
		named = []string{pick(b/2, writingRules()...)}
		j.rules = named
	}
	j.file = j.savedMachines()
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report {
		return e.Accept(ctx, e.Review(ctx, j.now().Add(-3*time.Hour), engine.Request{Rules: named}, named))
	}
}

// chooseFinding limits the janitor to one finding of the last report, and returns its ID.
func (j *janitor) chooseFinding(luck int) []string {
	if len(j.lastFindings) == 0 {
		return nil
	}
	f := pick(luck, j.lastFindings...)
	j.findings = map[string]string{}
	if t := j.cloud.thingOf(f.Resource, f.Item); t != nil {
		j.findings[t.name] = ""
	}
	return []string{f.ID}
}

func (j *janitor) replay(a, _ int) {
	request := engine.Request{Apply: true}
	for _, m := range j.someMessages(a) {
		request.Signals = append(request.Signals, event.DecodeBytes(m.body).Signals...)
	}
	j.file = j.savedMachines()
	if len(request.Signals) > 0 {
		j.work = func(ctx context.Context, e *engine.Engine) engine.Report { return e.Run(ctx, request) }
	}
}

// applyPlan takes the last plan however old it is, or else has one made first. It may leave out the file that the plan was made with.
func (j *janitor) applyPlan(a, b int) {
	if j.plan == nil {
		j.play(step{kind: scan, a: a})
	}
	reviewed, err := plan.Read(bytes.NewReader(j.plan))
	if err != nil {
		return
	}
	// A reviewer takes an item out.
	if n := len(reviewed.Items); n > 1 {
		reviewed.Items = slices.Delete(reviewed.Items, b%n, b%n+1)
	}
	j.rules, j.findings = writingRules(), map[string]string{}
	for _, item := range reviewed.Items {
		j.findings[j.cloud.thingOf(item.Resource, item.Item).name] = item.Action
	}
	if b%4 > 0 {
		j.file = j.savedMachines()
	}
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report { return e.Apply(ctx, reviewed, nil) }
}

func (j *janitor) undo(a, b int) {
	entries := slices.DeleteFunc(j.journal(time.Time{}), func(e journal.Entry) bool {
		t := j.cloud.thingOf(e.Resource, e.Item)
		return e.Undo || e.Result == journal.NotMade || t == nil || t.removal == nil
	})
	if len(entries) == 0 {
		return
	}
	// Entries of one instant are in no fixed order.
	slices.SortStableFunc(entries, func(x, y journal.Entry) int { return bytes.Compare([]byte(x.ID), []byte(y.ID)) })
	entry := pick(a, entries...)
	j.rules, j.undoing, j.forced = nil, j.cloud.thingOf(entry.Resource, entry.Item), b%3 == 0
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report {
		// Even an undo that fails tells the janitor to leave the thing alone.
		j.undoing.provable = nil
		_, err := e.Undo(ctx, entry.ID, j.forced)
		j.tell("  undo of %s: %v", j.undoing.name, err)
		return engine.NewReport()
	}
}

// remove names any finding of the last report, as a careless person might. One time in five it is a dry run.
func (j *janitor) remove(a, b int) {
	ids := j.chooseFinding(a)
	if ids == nil {
		return
	}
	j.rules = nil
	for name := range j.findings {
		j.asked = j.byName[name]
	}
	apply := b%5 > 0
	if apply {
		j.rules = []string{"dead-targets", "stale-pool-members", dnsRule}
	}
	j.work = func(ctx context.Context, e *engine.Engine) engine.Report { return e.Remove(ctx, ids, apply) }
}
