package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/memo"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/text"
)

const duplicateRule = "duplicate-instances"

type duplicateCandidate = engine.Candidate[judge.Duplicate]

func duplicateInstances() rule[judge.Duplicate] {
	return rule[judge.Duplicate]{
		Name: duplicateRule, PinsNothing: true, On: []event.Kind{event.Appeared, event.Changed},
		List: listDuplicates, Judge: judge.Duplicate.Verdict, Remedy: terminating,
	}
}

// duplicates is the reads that one pass makes about twins.
type duplicates struct {
	*view
	lookAlikes
	census   memo.Reads[struct{}, kube.Census]
	crowds   memo.Reads[judge.Identity, crowd]
	userData memo.Reads[string, string]
	nextHops memo.Reads[string, map[string]string]
	// classicMembers maps instances to a Classic load balancer, and hasStore says whether a type has an instance store.
	classicMembers memo.Reads[struct{}, map[string]string]
	hasStore       memo.Reads[string, bool]
}

func listDuplicates(ctx context.Context, v *view, add func(duplicateCandidate)) error {
	if v.unreadable != nil {
		return v.unreadable
	}
	d := &duplicates{view: v, lookAlikes: newLookAlikes(v)}
	subjects, unread := d.subjectsInFocus(ctx)
	if unread != nil && len(subjects) == 0 {
		return unread
	}
	stops, err := v.pass.FirstSteps(ctx, lists.Map(lists.Where(subjects, (*instance).stopped), d.thing))
	if err != nil {
		return err
	}
	for _, i := range subjects {
		add(duplicateCandidate{Thing: d.thing(i), Read: func(ctx context.Context, c *duplicateCandidate) error {
			if unread != nil {
				return unread
			}
			return d.addFacts(ctx, c, i, stops[i.id])
		}})
	}
	return nil
}

// subjectsInFocus makes a recheck's slowest reads first, so that tags and claims are the freshest.
// Their answers, or their errors, are remembered.
func (d *duplicates) subjectsInFocus(ctx context.Context) ([]*instance, error) {
	if d.pass.Recheck {
		_, _, _ = d.everyGroup(ctx)
	}
	return d.subjects(ctx)
}

func (d *duplicates) thing(i *instance) engine.Thing {
	return engine.Thing{
		Resource: d.arn("ec2", "instance/"+i.id), Name: i.label(), Item: i.id, Subjects: []string{i.id}, Team: d.pass.TeamOf(i.tags),
	}
}

func (d *duplicates) terminateCommand(i *instance) string {
	return text.Command("aws", "ec2", "terminate-instances", "--region", d.region, "--instance-ids", i.id)
}

// addFacts reads only as far as the answer can matter. stop is the journal's entry, if the janitor has stopped the instance.
func (d *duplicates) addFacts(ctx context.Context, c *duplicateCandidate, i *instance, stop *journal.Entry) (err error) {
	if stop != nil {
		c.Facts = judge.Duplicate{StoppedAt: stop.Time, Undo: d.pass.Command("undo", stop.ID)}
		c.Facts.UndoAsked, c.Facts.StartedSince = !stop.PutBack.IsZero(), startedSince(stop.Change, i)
	}
	c.Facts.Terminate = d.terminateCommand(i)
	if stop == nil && i.running() && judge.OfKarpenter(i.tags) {
		c.Facts.Subject, c.Facts.ByKarpenter = d.factsOf(i), true
		return d.addDisowned(ctx, &c.Facts, i)
	}
	if c.Facts.StartedSince || c.Facts.UndoAsked || stop == nil && (!i.running() || i.inFleet() || i.batched) {
		return nil
	}
	alike, leftOut, err := d.sampleOfCrowd(ctx, i)
	if err == nil && alike == nil {
		alike, err = d.lookAlikesOf(ctx, i)
		alike, leftOut = d.thinUntagged(ctx, i, alike)
	}
	if err != nil {
		return err
	}
	if c.Facts.Twins, err = d.twinFacts(ctx, i, alike); err != nil {
		return err
	}
	c.Facts.LeftOut = leftOut
	switch verdict, keeper := judge.Twin(c.Facts.Twins); {
	case verdict.Kind == judge.Remove:
		return d.addProof(ctx, c, i, alike[slices.IndexFunc(alike, func(other *instance) bool { return other.id == keeper.ID })], stop)
	case verdict.Kind == judge.Fine && stop == nil:
		return d.addDisowned(ctx, &c.Facts, i)
	}
	return nil
}

// addProof looks for every sign of work in a twin and, if there is none, for what protects it.
func (d *duplicates) addProof(ctx context.Context, c *duplicateCandidate, i, keeper *instance, stop *journal.Entry) error {
	c.Proof = engine.Proof{Interval: d.pass.Config.Duplicates.StopFirst, FirstStep: stop, Sources: d.Sources(), ByHand: c.Facts.Terminate}
	work, action := new(i.work()), terminateAction
	work.Node = d.nodeOf(ctx, i)
	if stop != nil {
		work.Stopped, work.FailedBefore = true, priorOf(stop.Change).Failing
	}
	c.Facts.Work = work
	idle := func() bool { verdict := c.Facts.Verdict(); return verdict.Kind == judge.Remove || verdict.LacksSetting }
	whole, err := d.readWork(ctx, i, work, idle)
	// Read last: a sign of work, or a persistent request, matters more to whoever then decides by hand.
	if err == nil && idle() && stop == nil && c.Proof.Interval > 0 {
		action = stopAction
		work.CannotStop, err = d.cannotStop(ctx, i)
	}
	if err != nil || !idle() {
		return err
	}
	c.Owner, c.Facts.GroupsUnread, c.Proof.NeedsRecheck = keeper.id, !whole, !whole
	switch {
	case c.Facts.NotCompared != "":
		return nil
	case !whole && d.pass.Recheck:
		c.Proof.BusyReason = "every target group of the region must be read first, and this run has too little time left; " +
			"the command line has no such limit"
	case i.state == types.InstanceStateNameStopping:
		c.Proof.BusyReason = "it is still stopping"
	}
	if c.Proof.Change, err = changeTo(action, i, keeper, work.Targets); err != nil {
		return err
	}
	return d.addProtection(ctx, c, i)
}

// nodeOf gives the instance's name as a Node. It follows a read of the clusters that has worked.
func (d *duplicates) nodeOf(ctx context.Context, i *instance) string {
	census, _ := d.readCensus(ctx)
	node, _ := census.Node(i.id, i.addresses())
	return node.Name
}

// twinFacts spends a cluster's read, or one of user data, only where the answer can matter.
func (d *duplicates) twinFacts(ctx context.Context, i *instance, alike []*instance) (judge.Twins, error) {
	t := judge.Twins{
		Subject: d.factsOf(i), ClaimTag: d.pass.Config.Duplicates.ClaimTag, Now: d.Clock.Now(), Terminate: d.terminateCommand(i),
	}
	if len(alike) == 0 {
		return t, nil
	}
	t.Others, t.Subject.Tags = lists.Map(alike, d.factsOf), d.pass.WithoutProtection(i.tags)
	if !d.pass.MayReadForWrite() {
		t.NotCompared = "that may hold secrets, so a function reads it only while this rule is enforced"
	} else if err := d.addUserData(ctx, &t); Denied(err) && !d.pass.Enforced() {
		// A member role that only reports is not granted the read.
		t.NotCompared, t.Others, t.Subject.UserData = "this role may not read it (ec2:DescribeInstanceAttribute)",
			lists.Map(alike, d.factsOf), ""
	} else if err != nil {
		return t, err
	}
	if verdict, _ := judge.Twin(t); verdict.Kind == judge.Fine {
		return t, nil // while no claim is known, anything that has a twin is reported
	}
	census, err := d.readCensus(ctx)
	if err != nil {
		return t, err
	}
	t.Subject.Claim = d.claimOn(i, census)
	work, m := i.work(), d.ledger.Machine(i.id)
	work.Node = d.nodeOf(ctx, i)
	m.NoteWork(work.Lasting())
	// A Spot request is persistent, and would launch another, or one-time, and cannot be stopped.
	unstoppable := d.pass.Config.Duplicates.StopFirst > 0 && (i.spotRequest != "" || i.instanceStore)
	t.Spared = work.Lasting() != "" || m != nil && m.SignOfWork != "" || work.Forwards || unstoppable
	t.Clusters = judge.Clusters{FileSaved: census.FileSaved, FileStandsIn: census.FileStandsIn}
	for n, other := range alike {
		t.Others[n].Claim = d.claimOn(other, census)
	}
	t.Clusters.Unsettled = lists.Map(census.Unsettled, func(m kube.Machine) string { return m.Name })
	return t, nil
}

func (d *duplicates) addUserData(ctx context.Context, t *judge.Twins) (err error) {
	i, sameIdentity := t.Subject, t.SameIdentity()
	if !i.Untagged && (len(sameIdentity) != 1 || !i.LaunchedLike(sameIdentity[0])) {
		return nil
	}
	if t.Subject.UserData, err = d.userDataOf(ctx, i.ID); err != nil || i.Untagged && t.Subject.UserData == "" {
		return err
	}
	for n, other := range t.Others {
		if other.Shape == i.Shape && (i.Untagged || other.Untagged || other.Identity == i.Identity) {
			if t.Others[n].UserData, err = d.userDataOf(ctx, other.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *duplicates) readCensus(ctx context.Context) (kube.Census, error) {
	return d.census.Get(struct{}{}, func() (kube.Census, error) { return d.clusters.Census(ctx) })
}

// claimOn prefers the tag to a file, which grows old, unless the proof needs that file anyway. A live Machine beats both.
func (d *duplicates) claimOn(i *instance, census kube.Census) judge.Claim {
	m, claimed := census.Claims[i.id]
	if tag := d.pass.Config.Duplicates.ClaimTag; (!claimed || m.FromFile && !census.FileStandsIn) && i.hasTag(tag) {
		return judge.Claim{By: "the tag " + tag}
	}
	if !claimed {
		return judge.Claim{}
	}
	return judge.Claim{By: m.String(), Machine: m.Name, FromFile: m.FromFile}
}

// addDisowned looks for a cluster's instance that has outlived its Machine.
// A cluster that cannot be read is one finding, not one for each instance.
func (d *duplicates) addDisowned(ctx context.Context, facts *judge.Duplicate, i *instance) error {
	own := lists.Where(judge.ClustersOf(i.tags), d.clusters.Has)
	if len(own) == 0 || len(facts.SameIdentity()) > 0 || !d.pass.Sweep || d.Clock.Now().Sub(i.started) < d.pass.Config.Grace {
		return nil
	}
	census, err := d.readCensus(ctx)
	if err != nil {
		d.pass.Unknown(engine.OfCluster(own[0], ""), err)
		return nil
	}
	if _, joined := census.Node(i.id, i.addresses()); joined || d.claimOn(i, census).By != "" {
		return nil
	}
	// Karpenter's instances have no Machine, so only the Nodes count. A file may lack those.
	if facts.ByKarpenter {
		if !census.FileStandsIn && d.clusters.IsConfigured(own[0]) {
			facts.DisownedBy = own[0]
		}
		return nil
	}
	// A file may list only some Machines, and a cluster without any disowns nothing.
	machines, err := d.clusters.Machines(ctx, own[0])
	if err == nil && machines.Installed && machines.Saved.IsZero() {
		facts.DisownedBy = own[0]
	}
	return err
}
