package judge

import (
	"slices"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

func (t Twins) byHand() string {
	return "If it is meant to be there, give it a name of its own. If nothing needs it, run " + t.Terminate + "."
}

// oneOfMany is worded alike for each of a group, so that a report can show hundreds as one, with one command.
// One that is known to be at work is kept apart, and so out of that command.
func (t Twins) oneOfMany(reason string, others []Instance, more int) Verdict {
	v := report(reason, "Give each that is meant to be there a name of its own, and leave it out of this command. "+
		"To end the rest for good, run "+t.Terminate+".")
	if t.Spared {
		v = report(reason+"; this one shows a sign of work, or cannot be stopped without loss", t.byHand())
	}
	return v.with("they are " + text.ListAndMore(lists.SortedSet(append(ids(others), t.Subject.ID)), more))
}

// adviseClaim offers a claim only if the judge would then remove the subject, and says what the claim costs.
func (t Twins) adviseClaim(opening string, keeper Instance) string {
	claimed := t
	claimed.Others = slices.Clone(t.Others)
	claimed.Others[slices.IndexFunc(t.Others, func(o Instance) bool { return o.ID == keeper.ID })].Claim = Claim{By: "the tag " +
		t.ClaimTag}
	if then, _ := Twin(claimed); then.Kind != Remove || t.Spared {
		return "The janitor would not end it even if the other were claimed. " + t.byHand()
	}
	return opening + " If a Machine or the tag " + t.ClaimTag + " claims " + keeper.ID + ", then " + t.Subject.ID +
		" is terminated once the rule is enforced, unless it is protected or a load balancer, a route or a DNS record shows it at work. " +
		"To end it now, run " + t.Terminate + "."
}
