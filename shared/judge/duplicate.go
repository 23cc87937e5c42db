package judge

import (
	"strings"
	"time"

	"cloudjanitor/shared/text"
)

// Duplicate is the facts about an instance that may be one too many.
type Duplicate struct {
	Twins
	// Work is read only for what Twin would remove. GroupsUnread says that it lacks the target groups.
	Work         *Work
	GroupsUnread bool
	// StoppedAt is when the janitor stopped it, if it has. Undo is the command that starts it again.
	StoppedAt               time.Time
	StartedSince, UndoAsked bool
	Undo                    string
	// DisownedBy is a cluster whose tag it has, though no Machine or Node there is its.
	DisownedBy  string
	ByKarpenter bool
}

// Verdict removes a twin that is idle, and says what stands in the way of any other.
func (d Duplicate) Verdict() Verdict {
	stopped := "the janitor stopped it as a duplicate at " + text.Time(d.StoppedAt)
	if d.UndoAsked {
		return report(stopped+", and undo was asked for since, so it stays; but it is stopped", "To start it, run "+d.Undo+".")
	}
	if d.StartedSince {
		return report(stopped+", and somebody has started it since, so it stays", "If it is not wanted, run "+d.Terminate+".")
	}
	v, keeper := Twin(d.Twins)
	if v.Kind == Remove {
		if d.Work == nil {
			return Verdict{}
		}
		// Idle's evidence says that it is no target, which unread groups cannot show.
		if idle := d.Idle(v, keeper, *d.Work); idle.Kind != Remove || !d.GroupsUnread {
			v = idle
		}
	}
	switch {
	case v.Kind == Remove && d.NotCompared != "":
		v = v.but("its user data has not yet been compared: "+d.NotCompared,
			"Enforce duplicate-instances to have the two compared. If you know that nothing needs it, run "+d.Terminate+".")
		v.LacksSetting = true
	case v.Kind != Remove && !d.StoppedAt.IsZero():
		reason := strings.TrimSuffix(stopped+", and the proof no longer holds: "+v.Reason, ": ")
		return report(reason, "It stays stopped. To start it again, run "+d.Undo+".").with(v.Evidence...)
	case v.Kind == Fine && d.DisownedBy != "" && d.ByKarpenter:
		return report("Karpenter launched it for cluster "+d.DisownedBy+", and it is no Node there, so it runs no pod and goes on costing",
			"Look for its NodeClaim, and for why it did not join. If nothing needs it, run "+d.Terminate+".").
			with("it was started at " + text.Time(d.Subject.Started))
	case v.Kind == Fine && d.DisownedBy != "":
		return report("it is tagged as owned by cluster "+d.DisownedBy+", but no Machine claims it and it is not known as a Node",
			"The janitor terminates only second launches, and this is none. If nothing needs it, run "+d.Terminate+".").
			with("it was started at " + text.Time(d.Subject.Started))
	}
	return v
}
