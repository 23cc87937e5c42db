package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
)

// Rule is what the engine runs. View is one pass's reads of a place, Clients is what writes there, and Facts is what Judge needs.
type Rule[View, Clients, Facts any] struct {
	// Name is that of its entry in the catalogue.
	Name string
	// On are the signals after which it looks. After one of OnIfEnforced it looks only if it may write: the call would
	// merely start a grace early. Every rule looks in a sweep, and at its own findings.
	On, OnIfEnforced []event.Kind
	// List hands over each candidate. It returns an error only when it can list no more; what it has handed over stands.
	List  func(ctx context.Context, view View, add func(Candidate[Facts])) error
	Judge func(Facts) judge.Verdict
	// Remedy is nil for a rule that only reports.
	Remedy func(Clients) Remedy
	// PinsNothing says that it keeps no dead machine's record. Otherwise none expires before the rule has seen everything.
	PinsNothing bool
}

// Thing is what a finding is about.
type Thing struct {
	// Resource is an ARN or a resource ID, Name its short form, and Item the part of it that is meant.
	Resource, Name, Item string
	// Owner is the machine on which the finding rests, and Subjects are further resources whose events lead here.
	Owner    string
	Subjects []string
	// Team is what its own tags name. Failing that the engine takes its owner's, and then that of what contains it.
	Team string
	// Incidental says that nothing led the run to it: it was met in a resource that was read for another's sake.
	Incidental bool
	// Account, if set, is the account or subscription that has the resource. MetElsewhere says that other places may meet the thing too.
	Account      string
	MetElsewhere bool
}

// Candidate is a thing that a rule has listed.
type Candidate[Facts any] struct {
	Thing
	Facts Facts
	// Read, if set, makes the calls that this thing alone needs, and fills in all but Thing. The engine calls it as time allows.
	Read func(context.Context, *Candidate[Facts]) error
	// Unread, if set, is the failed read that keeps it from being judged.
	Unread error
	// ManagedBy names the controller that its resource belongs to.
	ManagedBy string
	// Evidence says what the reads showed. The verdict's own follows it.
	Evidence []string
	// Tags and Proof count only if the verdict is to remove it. Without Tags nothing is removed.
	Tags  []Tags
	Proof Proof
}

// Proof is what the guards and the write need to know of a removal.
type Proof struct {
	// SettlesFrom is where settle counts from: the death, or the time at which the address came free if that was later.
	SettlesFrom time.Time
	// OwnerSlot tells a replacement from a stranger.
	OwnerSlot judge.Slot
	// OwnerLastAliveAt is the latest time at which the owner is known to have lived. No grace counts from before it,
	// and only a time after an earlier removal makes this a new death.
	OwnerLastAliveAt time.Time
	// AliveWasStranger says that OwnerLastAliveAt is a stranger's, who only had the address. That delays the grace, and is no new death.
	AliveWasStranger bool
	// TargetName is the machine that the item itself names, as a route does its next hop. With another name it is another item.
	TargetName string
	// Sources are what was consulted besides the cloud. A plan's item is carried out only with all of them.
	Sources []string
	// NeedsRecheck says that costly reads were left to the recheck. Until then it is shown as nothing but waiting.
	NeedsRecheck bool
	// Unchanged says that an earlier run has made those reads, and this one's lists show no change. Only a write needs them again.
	Unchanged bool
	// Protected says what protects the thing, and Unprotect how to lift that. A rule sets them only for the provider's own protections.
	Protected, Unprotect string
	// BusyReason says why the cloud would refuse the write for now.
	BusyReason string
	// Interval, unless zero, makes Change a first step: the finding then waits this long for the second.
	// FirstStep is set on the second, to the journal's entry of the first.
	Interval  time.Duration
	FirstStep *journal.Entry
	// ByHand is the provider's own command for the change, between backticks. Advice gives it where janitor remove does not apply.
	ByHand string
	// OneShot is for a repair that is tried once, whether or not it works.
	OneShot bool
	Change  journal.Change

	// direct and onRequest come from the verdict, and the others from the catalogue.
	direct, onRequest, terminates, reversible bool
}

// DelaySettle moves the start of settle on to the time at which the address came free somewhere else.
func (p *Proof) DelaySettle(freed time.Time) {
	if !p.SettlesFrom.IsZero() && freed.After(p.SettlesFrom) {
		p.SettlesFrom = freed
	}
}

func (p *Proof) isFirstStep() bool  { return p.Interval > 0 && p.FirstStep == nil }
func (p *Proof) isSecondStep() bool { return p.FirstStep != nil }

// Rules are those of one cloud, in the order in which they run.
type Rules[View, Clients any] []interface {
	prepare(view View, pass *Pass) (ruleRun, bool)
	remedy(name string) func(Clients) Remedy
}

// Run runs each rule that the pass concerns.
func (rules Rules[View, Clients]) Run(ctx context.Context, view View, pass *Pass) {
	var concerned []ruleRun
	for _, rule := range rules {
		if run, is := rule.prepare(view, pass); is {
			concerned = append(concerned, run)
		}
	}
	pass.takeTurns(ctx, concerned)
}

// Remedy looks up a rule's writes.
func (rules Rules[View, Clients]) Remedy(name string, clients Clients) (Remedy, bool) {
	for _, rule := range rules {
		if remedy := rule.remedy(name); remedy != nil {
			return remedy(clients), true
		}
	}
	return Remedy{}, false
}

func (r Rule[View, Clients, Facts]) remedy(name string) func(Clients) Remedy {
	if name != r.Name {
		return nil
	}
	return r.Remedy
}

func (r Rule[View, Clients, Facts]) prepare(view View, pass *Pass) (run ruleRun, concerned bool) {
	if !pass.runs(r.Name) {
		pass.mayLackPins = pass.mayLackPins || !r.PinsNothing && pass.Config.Runs(r.Name)
		return run, false
	}
	signalled := len(pass.SignalsOf(r.On...)) > 0 || pass.run.enforces(r.Name, pass.Account()) && len(pass.SignalsOf(r.OnIfEnforced...)) > 0
	asked := slices.ContainsFunc(pass.Refs, func(ref event.Ref) bool { return ref.Rule == r.Name })
	run = ruleRun{r.Name, !r.PinsNothing, func(ctx context.Context) error { return r.listAndJudge(ctx, view, pass) }}
	return run, pass.Sweep || signalled || asked
}

func (r Rule[View, Clients, Facts]) listAndJudge(ctx context.Context, view View, pass *Pass) error {
	write := catalog.Find(r.Name).On(string(pass.run.place.Home().Cloud)).Write
	var things []Thing
	var reads []func(context.Context, *Candidate[Facts]) error
	err := r.List(ctx, view, func(c Candidate[Facts]) {
		if c.Read == nil {
			r.decide(pass, c, write)
		} else {
			things, reads = append(things, c.Thing), append(reads, c.Read)
		}
	})
	pass.readInTime(things, func(i int) bool {
		c := Candidate[Facts]{Thing: things[i]}
		if c.Unread = reads[i](ctx, &c); c.Unread != nil && ctx.Err() != nil && !pass.cutOff.IsZero() {
			return false
		}
		r.decide(pass, c, write)
		return true
	})
	return err
}

func (r Rule[View, Clients, Facts]) decide(pass *Pass, c Candidate[Facts], write catalog.Write) {
	if c.Unread != nil {
		pass.Unknown(c.Thing, c.Unread)
		return
	}
	verdict := r.Judge(c.Facts)
	if verdict.Kind == judge.Fine {
		pass.Cover(c.Thing, Fine)
		if verdict.NotJudged != "" {
			pass.PassOver(c.Thing, verdict.NotJudged)
		}
		return
	}
	f := pass.newFinding(c.Thing)
	f.Evidence, f.unattributed = slices.Concat(c.Evidence, verdict.Evidence), verdict.Unattributed
	f.nothingKnown = verdict.NothingKnown
	for _, tags := range c.Tags {
		f.Team = cmp.Or(f.Team, pass.TeamOf(tags.Values))
	}
	f.lacksSetting, f.shownAfterGrace = verdict.LacksSetting, verdict.ShownAfterGrace
	f.Machine, f.ManagedBy, f.MonthlyCost = verdict.Machine, c.ManagedBy, verdict.MonthlyCost
	switch {
	case verdict.Kind == judge.Report:
		pass.add(f.as(Reported, verdict.Reason, verdict.Advice))
	case verdict.Kind == judge.Wait:
		pass.add(f.as(Waiting, verdict.Reason, verdict.Advice))
	case verdict.Kind != judge.Remove || write.Action == "":
		pass.Unknown(c.Thing, errors.New("the rule gave no verdict that it may give"))
	case c.Tags == nil && !c.Proof.NeedsRecheck:
		pass.Unknown(c.Thing, errors.New("its tags were not read"))
	default:
		proof := c.Proof
		proof.direct, proof.onRequest = verdict.Direct, verdict.OnRequest
		proof.terminates = write.Terminates
		proof.reversible = write.Reversible && !proof.Change.Final
		proof.Change.ID, proof.Change.Resource, proof.Change.Item = f.ID, f.Resource, f.Item
		proof.Change.Account = f.Account
		proof.Change.Action = cmp.Or(proof.Change.Action, write.Action)
		if why := pass.run.protectedBy(c.Tags); why != "" {
			proof.Protected, proof.Unprotect = why, "Remove that tag to let the janitor act."
		}
		f.Reason, f.Proof = verdict.Reason, &proof
		pass.add(f)
	}
}

// OfCluster is a cluster, or one of its objects.
func OfCluster(cluster, item string) Thing {
	return Thing{Resource: "cluster/" + cluster, Name: "cluster " + cluster, Item: item}
}
