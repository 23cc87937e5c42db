// Package judge holds decisions as pure functions: plain facts go in, and one verdict comes out. It reads nothing, not even the time.
package judge

// Kind is what should happen to a thing. The zero value is none of them, so a verdict has to be chosen.
type Kind int

// The kinds of verdict.
const (
	// Fine needs no finding.
	Fine Kind = iota + 1
	// Report looks wrong, and is not proven.
	Report
	// Wait cannot be told yet.
	Wait
	// Remove is proven. The guards still have their say.
	Remove
)

// Verdict is a decision with its reasons, in words for an operator.
type Verdict struct {
	Kind           Kind
	Reason, Advice string
	Evidence       []string
	// Machine names the dead machine that left the thing, if one did.
	Machine string
	// Direct proof waits only settle. Any other waits the grace.
	Direct bool
	// Unattributed says that the address is free and the entry has no owner.
	Unattributed bool
	// NothingKnown adds that nothing shows why the entry is there either: no holder of its address, and no registration.
	NothingKnown bool
	// OnRequest says that a removal rests on a person's word, which stands in for the waits and for the once guard.
	OnRequest bool
	// LacksSetting marks a report that a run with other settings could prove. It resets no grace that such a run has started.
	LacksSetting bool
	// ShownAfterGrace marks a report of what is normal for a while. It is shown once it has stood for the grace.
	ShownAfterGrace bool
	// NotJudged, on a thing that gets no finding, says that it is not known to be fine. It describes all such things, in the plural.
	NotJudged string
	// MonthlyCost is an estimate in US dollars, and is zero if there is none.
	MonthlyCost float64
}

// LaterRun is the advice for what only needs time.
const LaterRun = "Nothing to do: a later run decides."

func fine() Verdict { return Verdict{Kind: Fine} }

func notJudged(kind string) Verdict { return Verdict{Kind: Fine, NotJudged: kind} }

func report(reason, advice string) Verdict {
	return Verdict{Kind: Report, Reason: reason, Advice: advice}
}

func (v Verdict) with(evidence ...string) Verdict {
	v.Evidence = append(v.Evidence[:len(v.Evidence):len(v.Evidence)], evidence...)
	return v
}

func (v Verdict) leftBy(owner Owner) Verdict {
	v.Machine = owner.Label
	return v
}

// but turns a case for removal into a report.
func (v Verdict) but(objection, advice string) Verdict {
	return Verdict{Kind: Report, Reason: v.Reason + ", but " + objection, Advice: advice, Evidence: v.Evidence, Machine: v.Machine}
}
