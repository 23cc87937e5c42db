package engine

import (
	"strings"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/text"
)

func (p *placeRun) onlyOnce(f *Finding) GuardResult {
	last := p.lastRemovals[f.ID]
	advice := "To hear no more of it, give its ID to janitor ignore."
	switch {
	case catalog.Find(f.Rule).OfEntries:
		advice += " If it is not wanted, run " + p.Command("remove", f.ID) + "."
	case f.Proof != nil && f.Proof.ByHand != "":
		advice += " If it is not wanted, run " + f.Proof.ByHand + "."
	}
	switch {
	case last.Key == "" || p.newDeath(f, last):
		return allow("once", "it has not been removed before for this death")
	case f.Proof != nil && f.Proof.isSecondStep() && f.Proof.FirstStep.Key == last.Key && last.PutBack.IsZero():
		return allow("once", "nobody has taken back the janitor's "+last.Action)
	case !last.Made(), f.Proof != nil && f.Proof.OneShot:
		return stop("once", Reported, "the repair was tried at "+text.Time(last.Time)+" without lasting effect",
			"Open a case with the provider, or give its ID to janitor ignore.")
	case !last.NextStep.IsZero():
		return stop("once", Reported, "the janitor's "+last.Action+" of "+text.Time(last.Time)+" was taken back, so it stays", advice)
	case last.Result == journal.Accepted:
		return stop("once", Reported, "the cloud accepted its removal at "+text.Time(last.Time)+
			", so it may have been put back, and it stays", advice)
	}
	return stop("once", Reported, "the janitor removed it at "+text.Time(last.Time)+" and it was put back, so it stays", advice)
}

// newDeath reports whether the finding rests on a machine that lived after the last removal, or after its undo.
// An owner that merely differs is not enough: the janitor may only have learned more about the first one.
func (p *placeRun) newDeath(f *Finding, last journal.Entry) bool {
	// An undo tells only the ledger of the place that made the removal. Another cannot know that the entry is older than its machine.
	if f.Proof == nil || f.Owner == "" || !last.PutBack.IsZero() && last.Place != f.Place {
		return false
	}
	if !f.Proof.AliveWasStranger && f.Proof.OwnerLastAliveAt.After(last.Time) && f.Proof.OwnerLastAliveAt.After(last.PutBack) {
		return true
	}
	remedy, _ := p.place.Remedy(f.Rule)
	if remedy.TargetName == nil || f.Proof.TargetName == "" || f.Owner == last.Owner {
		return false
	}
	named := remedy.TargetName(last.Change)
	return named != "" && !strings.EqualFold(named, f.Proof.TargetName)
}
