package engine

import (
	"time"

	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

// wait also says what a person can do meanwhile, where that matters.
func (p *placeRun) wait(f *Finding) GuardResult {
	result := p.settleOrGrace(f)
	switch {
	case result.until.IsZero() || f.Proof.isSecondStep():
	case f.Proof.terminates:
		result.advice = p.adviseBeforeTermination(f)
	case f.Proof.ByHand != "":
		result.advice = "A run after that time decides. If it is in the way, as of a teardown, run " + f.Proof.ByHand + "."
	}
	return result
}

func (p *placeRun) adviseBeforeTermination(f *Finding) string {
	next := "terminates it for good"
	if f.Proof.isFirstStep() {
		next = "stops it, and terminates it " + text.Duration(f.Proof.Interval) + " later"
	}
	if !p.enforces(f.Rule, f.HomeAccount()) {
		next += ", once " + f.Rule + " is enforced"
	}
	return "After that time the janitor " + next + ". To keep it, give it the tag " + ProtectTag + "."
}

func (p *placeRun) settleOrGrace(f *Finding) GuardResult {
	if f.Proof.direct && !f.Proof.terminates && !f.Proof.SettlesFrom.IsZero() {
		return p.waitFrom(f.Proof.SettlesFrom, "settle", p.Config.Settle)
	}
	timer, started := p.graceTimers[f.ID]
	switch {
	case started:
		return p.waitFrom(timer.First, "grace", p.Config.Grace)
	case p.request.LeavesWaits:
		return stop("grace", Waiting, "its grace of "+text.Duration(p.Config.Grace)+" has not started", "The next sweep starts it.")
	case f.Proof.NeedsRecheck:
		return stop("grace", Waiting, "its grace has not started, because this run could not read every target group to see whether "+
			"it is in use",
			"The next sweep normally can. If none does, as among very many target groups, run "+p.Command("scan")+".")
	}
	// Even a grace of zero takes a second run.
	return waitUntil(p.Clock.Now().Add(p.Config.Grace), "grace", p.Config.Grace)
}

func (p *placeRun) waitFrom(start time.Time, guard string, length time.Duration) GuardResult {
	if until := start.Add(length); p.Clock.Now().Before(until) {
		return waitUntil(until, guard, length)
	}
	return allow(guard, text.Duration(length)+" have passed since "+text.Time(start))
}

func waitUntil(until time.Time, guard string, length time.Duration) GuardResult {
	why := "the janitor waits " + text.Duration(length) + " (settle) in case a replacement takes over, until " + text.Time(until)
	if guard == "grace" {
		why = "the janitor acts only if that stays so for " + text.Duration(length) + " (the grace), until " + text.Time(until)
	}
	result := stop(guard, Waiting, why, "Nothing to do: a run after that time decides.")
	result.until = until
	return result
}

// interval holds a second step back. It lasts as long as was promised at the first, or longer if the setting has been raised since.
func (p *placeRun) interval(f *Finding) GuardResult {
	first := *f.Proof.FirstStep
	if raised := first.WrittenBy().Add(f.Proof.Interval); raised.After(first.NextStep) {
		first.NextStep = raised
	}
	if !p.Clock.Now().Before(first.NextStep) {
		return allow("interval", "the time to take back the "+first.Action+" ended at "+text.Time(first.NextStep))
	}
	d := stop("interval", Waiting, afterFirstStep(first), "To put it back, run "+p.Command("undo", f.ID)+".")
	d.until = first.NextStep
	return d
}

func afterFirstStep(first journal.Entry) string {
	return "the janitor's " + first.Action + " of " + text.Time(first.Time) + " can be taken back until " + text.Time(first.NextStep) +
		", and then it is removed for good"
}
